"""Gemini CLI. docs/gemini.md says how the pieces fit."""

from pathlib import Path

from crewline.hosts.host import Capability, Host

HOST = Host(
    name="gemini",
    title="Gemini CLI",
    tested_version="0.72.0",
    lacks={
        Capability.IDLE_WAKE: "Mail waits for its next turn, and the sender is told so.",
        Capability.USAGE_LIMIT: "Its quota dialog fires no hook, so it still shows as working.",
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
