"""Which git is needed, and which is here."""

import re
import subprocess

LEAST = (2, 33)
"""For `worktree add --reason`."""
FOR_MERGES = (2, 38)
"""For `merge-tree --write-tree`, with which a run is applied to a branch that has moved on."""


def installed() -> tuple[int, ...]:
    """Nothing if no git runs."""
    try:
        printed = subprocess.run(["git", "--version"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    found = re.search(rb"(\d{1,9})\.(\d{1,9})", printed)
    return tuple(map(int, found.groups())) if found else ()


def spelled(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
