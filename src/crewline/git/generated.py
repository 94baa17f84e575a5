"""What a project's setup leaves in a worktree where git does not ignore it. These block.

The list lies in the worktree's own part of the git folder, and so goes when the worktree does.
"""

import contextlib
import json
from pathlib import Path

from crewline.git.checkouts import Checkout
from crewline.system.files import replacing

_BEFORE, _MADE = "crewline-before-setup", "crewline-generated"
_OTHERS = ("ls-files", "-z", "--others", "--exclude-standard")


def begin(work: Checkout) -> None:
    """Before the setup. What is there now may be somebody's work, unless an earlier try made it."""
    ours = set(not_to_commit(work)) - set(added_to(work))
    _write(work, _BEFORE, {path: 0 for path in _untracked(work) if path not in ours})


def finish(work: Checkout) -> None:
    """After it, however it ended. Each entry gets the time of its latest change."""
    before, made = _read(work, _BEFORE), _read(work, _MADE)
    for path in _untracked(work):
        if path not in before:
            files = _untracked_in(work, path) if path.endswith("/") else [path]
            made[path] = max((_changed_at(work.top / each) for each in files), default=0)
    _write(work, _MADE, made)


def not_to_commit(work: Checkout) -> list[str]:
    """Its folders, whole, and its other files until somebody changes them."""
    made = _read(work, _MADE)
    untracked = _untracked(work) if made else []
    return [
        path
        for path in untracked
        if path in made and (path.endswith("/") or _is_as_made(work, path, made))
    ]


def untouched(work: Checkout) -> set[str]:
    """The files that are as the setup left them, so that it can make them again."""
    made = _read(work, _MADE)
    return {
        file
        for path in not_to_commit(work)
        for file in _untracked_in(work, path)
        if _changed_at(work.top / file) <= made[path]
    }


def added_to(work: Checkout) -> list[str]:
    """Its folders in which somebody has written since."""
    made = _read(work, _MADE)
    return [
        path
        for path in not_to_commit(work)
        if any(_changed_at(work.top / file) > made[path] for file in _untracked_in(work, path))
    ]


def discard(work: Checkout) -> None:
    for file in untouched(work):
        with contextlib.suppress(OSError):  # a nested repository stays
            (work.top / file).unlink()


def _is_as_made(work: Checkout, path: str, made: dict[str, int]) -> bool:
    return _changed_at(work.top / path) == made[path]


def _changed_at(file: Path) -> int:
    """Unlike the time of modification, no copy or move carries an older one along."""
    try:
        return file.lstat().st_ctime_ns
    except OSError:
        return 0


def _untracked(work: Checkout) -> list[str]:
    """A folder with nothing tracked in it is one entry, which ends in a slash."""
    return work.fields(*_OTHERS, "--directory", "--no-empty-directory")


def _untracked_in(work: Checkout, path: str) -> list[str]:
    return work.fields(*_OTHERS, f":(literal){path}")


def _read(work: Checkout, name: str) -> dict[str, int]:
    try:
        return dict(json.loads((work.folder("--git-dir") / name).read_bytes()))
    except FileNotFoundError:
        return {}


def _write(work: Checkout, name: str, entries: dict[str, int]) -> None:
    with replacing(work.folder("--git-dir") / name) as draft:
        draft.write_text(json.dumps(entries))
