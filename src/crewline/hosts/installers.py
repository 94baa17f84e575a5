"""The hosts that `crewline setup` knows."""

from crewline.hosts.claude.installer import ClaudeInstaller
from crewline.hosts.codex.installer import CodexInstaller
from crewline.hosts.gemini.installer import GeminiInstaller
from crewline.hosts.installing import Installer
from crewline.hosts.opencode.installer import OpencodeInstaller

_ALL: tuple[type[Installer], ...] = (
    ClaudeInstaller,
    CodexInstaller,
    OpencodeInstaller,
    GeminiInstaller,
)
INSTALLERS = {each.profile.host: each for each in _ALL}
