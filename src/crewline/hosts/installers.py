"""The hosts that `crewline setup` knows."""

from crewline.hosts.claude.installer import ClaudeInstaller
from crewline.hosts.installing import Installer

INSTALLERS: dict[str, type[Installer]] = {each.host: each for each in (ClaudeInstaller,)}
