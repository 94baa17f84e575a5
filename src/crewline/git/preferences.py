"""What the operator has chosen for git, which this package can't look up by itself.

It holds for the whole process, as an environment does. The hub names its source once, with
`follow`. Any other process has its own variables, and the defaults.
"""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from crewline.core.settings import DEFAULTS

VARIABLES = (
    *("PATH", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL"),
    *("GNUPGHOME", "SSH_AUTH_SOCK"),
)
"""Where git finds its programs, its configuration, the operator's identity and their keys."""


@dataclass(frozen=True, slots=True)
class Preferences:
    worktree_folder: str = str(DEFAULTS["worktree.folder"])
    signs_commits: bool = False
    approved_filters: Collection[str] = ()
    """Digests of the repository's own filter commands."""


class Source:
    """Both methods are called in threads."""

    def variables(self) -> Mapping[str, str]:
        """Those of `VARIABLES` that the operator's terminal has. Nothing if that is unknown."""
        return {}

    def preferences(self, checkout: str) -> Preferences:
        return Preferences()


_source = Source()


def follow(source: Source) -> None:
    global _source
    _source = source


def of(checkout: str | Path) -> Preferences:
    return _source.preferences(str(checkout))


def environment() -> dict[str, str]:
    """Without git's other variables, which would point it at another repository or index."""
    shared = _source.variables()
    chosen = shared or {name: os.environ[name] for name in VARIABLES if name in os.environ}
    own = (name for name in os.environ if not name.startswith("GIT_") and name not in VARIABLES)
    path = os.pathsep.join([shared.get("PATH", ""), os.environ.get("PATH", os.defpath)])
    # A relative entry would find programs in whichever checkout git runs in.
    folders = dict.fromkeys(filter(os.path.isabs, path.split(os.pathsep)))
    return {**{name: os.environ[name] for name in own}, **chosen, "PATH": os.pathsep.join(folders)}
