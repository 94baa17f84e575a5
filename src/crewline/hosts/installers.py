"""The hosts that `crewline setup` knows."""

from crewline.hosts.claude.installer import ClaudeInstaller
from crewline.hosts.installing import Installer

_ALL: tuple[type[Installer], ...] = (ClaudeInstaller,)
INSTALLERS = {each.profile.host: each for each in _ALL}
