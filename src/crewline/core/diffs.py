"""A diff as the operator reviews it, and what their comments on it say to its author."""

from collections.abc import Iterable
from dataclasses import dataclass

from crewline.core.checkouts import LeftOut
from crewline.core.text import token

_QUOTED_CODE = 120


@dataclass(frozen=True, slots=True)
class FileDiff:
    path: str
    how: str
    """`added`, `modified`, `deleted` or `renamed`."""
    added: int | None
    removed: int | None
    """Lines. Both are None for a file that is binary or very large."""
    old_path: str = ""
    note: str = ""
    """What its lines don't say, such as that it became a program, or why they are not shown."""
    patch: str = ""
    """Its hunks, without git's headers."""
    is_older: bool = False
    """It was last written before the task began, so it is somebody else's change."""


@dataclass(frozen=True, slots=True)
class Diff:
    """It is stored with a task's result."""

    base: str = ""
    commit: str = ""
    """Nothing if it ends at a worktree's files, committed or not."""
    worktree: str = ""
    files: tuple[FileDiff, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    problem: str = ""
    """Why there is none."""


@dataclass(frozen=True, slots=True)
class Comment:
    path: str
    line: int
    """In the new file, or if it `is_removed` in the old one."""
    code: str
    text: str
    is_removed: bool = False


def objections(text: str, comments: Iterable[Comment]) -> str:
    """One message. Each comment quotes its line, since line numbers move as the file is mended."""
    parts = [text.strip()]
    for each in sorted(comments, key=lambda each: (each.path, each.line)):
        place = f"{token(each.path)}:{each.line}" + (" (a removed line)" if each.is_removed else "")
        code = " ".join(each.code.split())
        code = code if len(code) <= _QUOTED_CODE else f"{code[:_QUOTED_CODE]}…"
        parts.append(f"{place}{f', at `{code}`' if code else ''}:\n{each.text.strip()}")
    return "\n\n".join(filter(None, parts))
