"""opencode. docs/opencode.md says how the pieces fit."""

from pathlib import Path

from crewline.hosts.host import Capability, Host

HOST = Host(
    name="opencode",
    title="opencode",
    tested_version="1.19.5",
    lacks={
        Capability.JOINS_AT_START: "It joins with its first prompt.",
        Capability.QUOTA: "`crewline usage` shows its limits, and its quota as unknown.",
    },
    folder=lambda env: Path(env.get("XDG_CONFIG_HOME") or "~/.config", "opencode").expanduser(),
    locators=("XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"),
    session_variables=("OPENCODE_SESSION_ID",),
    guarded=(".opencode", "opencode.json", "opencode.jsonc"),
    project_files=(
        "opencode.json*",
        *(f".opencode/{each}" for each in ("opencode.json*", "plugin*/*", "tool*/*")),
        *(f".opencode/{each}*/**/*.md" for each in ("agent", "mode")),
    ),
    opening=lambda prompt, resumed: ["-s", resumed] if resumed else ["--prompt", prompt],
    adapters=("adapter:OpencodeAdapter", "sidebar:SidebarAdapter"),
    runner="runner:OpencodeRunner",
    installer="installer:OpencodeInstaller",
)
