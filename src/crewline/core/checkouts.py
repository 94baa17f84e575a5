"""What git says of a checkout, and what was kept of it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from crewline.core.text import token

_NAMED_FOR_A_REASON, _LONGEST_NAME = 8, 120


@dataclass(frozen=True, slots=True)
class ChangedFile:
    """A file with uncommitted changes. It is stored with a survey."""

    path: str
    how: str
    """`added`, `modified`, `deleted` or `renamed`."""
    changed_at: float | None
    old_path: str = ""


@dataclass(frozen=True, slots=True)
class Commit:
    """A recent commit. It is stored with a survey."""

    id: str
    subject: str
    at: float


@dataclass(frozen=True, slots=True)
class Survey:
    """A checkout's branch, changes and recent commits. It is stored with a brief."""

    branch: str
    head: str
    files: tuple[ChangedFile, ...]
    commits: tuple[Commit, ...]
    more_files: int = 0


@dataclass(frozen=True, slots=True)
class LeftOut:
    """What a snapshot lacks. It is stored with that snapshot."""

    path: str
    why: str
    count: int = 1
    """More, if it stands for those that were too many to list."""


def in_short(left_out: Iterable[LeftOut]) -> str:
    """Every reason, each with its first few paths, so that no kind can hide another."""
    by_reason: defaultdict[str, list[LeftOut]] = defaultdict(list)
    for each in left_out:
        by_reason[each.why].append(each)
    parts = []
    for why, group in by_reason.items():
        paths = (each.path for each in group[:_NAMED_FOR_A_REASON])
        short = (f"…{path[-_LONGEST_NAME:]}" if path[_LONGEST_NAME:] else path for path in paths)
        rest = sum(each.count for each in group[_NAMED_FOR_A_REASON:])
        parts.append(
            ", ".join(map(token, short)) + (f" and {rest:,} more" if rest else "") + f" ({why})"
        )
    return "; ".join(parts)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Uncommitted work, kept as a commit on top of `base`. It is stored with a brief."""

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
