"""Gemini CLI. docs/gemini.md says how the pieces fit."""

from pathlib import Path

from crewline.hosts.host import Capability, Host

HOST = Host(
    name="gemini",
    title="Gemini CLI",
    tested_version="0.72.0",
    lacks={
        Capability.IDLE_WAKE: "Mail waits for its next turn, and the sender is told so.",
        Capability.USAGE_LIMIT: "At its quota dialog it shows as working, until you choose Stop.",
        Capability.QUOTA: "`crewline usage` shows its limits, and its quota as unknown.",
    },
    folder=lambda env: Path(env.get("GEMINI_CLI_HOME") or Path.home(), ".gemini").absolute(),
    locators=("GEMINI_CLI_HOME",),
    session_variables=("GEMINI_SESSION_ID",),
    guarded=(".gemini",),
    opening=lambda prompt, resumed: ["-r", resumed] if resumed else ["-i", prompt],
    adapters=("adapter:GeminiAdapter",),
    runner="runner:GeminiRunner",
    installer="installer:GeminiInstaller",
)
