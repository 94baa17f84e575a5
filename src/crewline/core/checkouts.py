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


@dataclass(frozen=True, slots=True)
class FileChange:
    """The counts are of lines, and None for a binary file."""

    path: str
    added: int | None
    removed: int | None


@dataclass(frozen=True, slots=True)
class Preview:
    """What applying a run would bring. It can't be applied while there are `problems`."""

    branch: str
    commit: str
    onto: str
    commits: list[str]
    files: list[FileChange]
    problems: list[str]
    uncommitted: list[str]
    """Files in the run's worktree whose changes are not on its branch."""
