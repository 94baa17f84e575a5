"""What git says of a checkout, and what was kept of it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ChangedFile:
    path: str
    how: str
    """`added`, `modified`, `deleted` or `renamed`."""
    changed_at: float | None
    old_path: str = ""


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    subject: str
    at: float


@dataclass(frozen=True, slots=True)
class Survey:
    branch: str
    head: str
    files: tuple[ChangedFile, ...]
    commits: tuple[Commit, ...]
    more_files: int = 0


@dataclass(frozen=True, slots=True)
class LeftOut:
    path: str
    why: str


@dataclass(frozen=True, slots=True)
class Snapshot:
    commit: str
    base: str
    branch: str
    bundle: str
    left_out: tuple[LeftOut, ...]
