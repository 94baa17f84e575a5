"""What the layers below `hosts` may know of a host.

A type can't be computed, so the names are spelled out here for the `spawn` tool's schema and the
Python client. A test compares them with `hosts.registry`. All else is handed down from there.
"""

from dataclasses import dataclass
from typing import Literal, get_args

HostName = Literal["claude", "codex", "opencode", "gemini"]
VENDORS: tuple[str, ...] = get_args(HostName)


@dataclass(frozen=True, slots=True, kw_only=True)
class HostFacts:
    """The part of a `Host` that running it as a worker takes."""

    name: str
    """Also the name of its program and of its package."""
    locators: tuple[str, ...]
    """The variables that say where its configuration is. Setup keeps their values for workers."""
    guarded: tuple[str, ...]
    """Names of the files and folders through which a repository configures it. No worker of any
    host edits those unasked."""
    project_files: tuple[str, ...] = ()
    """Patterns of a repository's configuration that it follows with no trust of its own given."""
