"""The adapters that the hub loads. Installers are listed apart, so that the CLI stays light."""

from crewline.hosts.claude.adapter import ClaudeAdapter
from crewline.hosts.probe import ProbeAdapter
from crewline.hub.adapter import Adapter

ADAPTERS: tuple[type[Adapter], ...] = (
    Adapter,
    ClaudeAdapter,
    ProbeAdapter,
)
