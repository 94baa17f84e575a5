"""The adapters that the hub loads. Installers are listed apart, so that the CLI stays light."""

from crewline.hosts.claude.adapter import ClaudeAdapter
from crewline.hosts.codex.adapter import CodexAdapter
from crewline.hosts.gemini.adapter import GeminiAdapter
from crewline.hosts.opencode.adapter import OpencodeAdapter
from crewline.hosts.opencode.sidebar import SidebarAdapter
from crewline.hosts.probe import ProbeAdapter
from crewline.hub.agents.adapter import Adapter

ADAPTERS: tuple[type[Adapter], ...] = (
    Adapter,
    ClaudeAdapter,
    CodexAdapter,
    OpencodeAdapter,
    SidebarAdapter,
    GeminiAdapter,
    ProbeAdapter,
)
