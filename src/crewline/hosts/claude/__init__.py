"""Claude Code. docs/claude-code.md says how the pieces fit."""

from pathlib import Path

from crewline.core.settings import Setting
from crewline.hosts.host import Host

_IN_A_SKILL = ("SKILL.md", ".claude-plugin/plugin.json", ".mcp.json", "hooks/*")

CHANNEL = Setting("claude.channel", False, "Experimental: also wake Claude Code by channel push")

HOST = Host(
    name="claude",
    title="Claude Code",
    tested_version="2.1.358",
    folder=lambda env: Path(env.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser(),
    locators=("CLAUDE_CONFIG_DIR",),
    session_variables=("CLAUDE_PID", "CLAUDE_CODE_SESSION_ID"),
    guarded=(".claude", ".mcp.json"),
    project_files=(
        ".mcp.json",
        ".claude/settings*.json",
        ".claude/agents/**/*.md",
        ".claude/commands/**/*.md",
        *(f".claude/skills/*/{each}" for each in _IN_A_SKILL),
    ),
    settings=(CHANNEL,),
    opening=lambda prompt, resumed: [*(["--resume", resumed] if resumed else []), prompt],
    adapters=("adapter:ClaudeAdapter",),
    runner="runner:ClaudeRunner",
    installer="installer:ClaudeInstaller",
)
