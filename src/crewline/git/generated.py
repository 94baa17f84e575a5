"""What a project's setup has made in a worktree: not to commit, and no loss. These block.

The list lies in the worktree's own part of the git folder, and so goes when the worktree does.
"""

import json
from pathlib import Path

from crewline.git.checkouts import Checkout
from crewline.system.files import replacing

_BEFORE, _MADE = "crewline-before-setup", "crewline-generated"
_NOT_IGNORED = "--exclude-standard"


class Generated:
    def __init__(self, work: Checkout) -> None:
        self._work = work
        self._made = _read(work, _MADE)
        """When the setup was done with each. A folder's path ends in a slash."""

    def is_untouched(self, path: str) -> bool:
        """Whether the file is as the setup left it, so that the setup can make it again."""
        entries = (path, *(f"{folder}/" for folder in Path(path).parents))
        done_at = max(self._made.get(each, 0) for each in entries)
        return bool(done_at) and _changed_at(self._work.top / path) < done_at

    def not_to_commit(self) -> list[str]:
        """Its folders, whole, and its other files until somebody changes them."""
        return self._among(_untracked(self._work, _NOT_IGNORED)) if self._made else []

    def added_to(self) -> list[str]:
        """Its folders in which there is something newer, which git does not ignore."""
        return [each for each in self.not_to_commit() if self._is_touched(each, _NOT_IGNORED)]

    def whole(self) -> list[str]:
        """Its files and folders, ignored or not, that hold nothing newer."""
        return [each for each in self._among(_untracked(self._work)) if not self._is_touched(each)]

    def _among(self, paths: list[str]) -> list[str]:
        own = (each for each in paths if each in self._made)
        return [each for each in own if each.endswith("/") or self.is_untouched(each)]

    def _is_touched(self, path: str, *options: str) -> bool:
        files = self._work.fields("ls-files", "-z", "--others", *options, f":(literal){path}")
        return any(_changed_at(self._work.top / each) >= self._made[path] for each in files)


def begin(work: Checkout) -> None:
    """Before the setup. What is there now may be somebody's work, unless an earlier try made it."""
    ours = set(Generated(work).whole())
    _write(work, _BEFORE, {path: 0 for path in _untracked(work) if path not in ours})


def finish(work: Checkout) -> None:
    """After it, however it ended."""
    before, made = _read(work, _BEFORE), _read(work, _MADE)
    new = [path for path in _untracked(work) if path not in before]
    now = _changed_at(_write(work, _MADE, made))  # by the file system's own clock
    _write(work, _MADE, made | dict.fromkeys(new, now))


def _changed_at(file: Path) -> int:
    """Unlike the time of modification, no copy or move carries an older one along."""
    try:
        return file.lstat().st_ctime_ns
    except OSError:
        return 0


def _untracked(work: Checkout, *options: str) -> list[str]:
    """A folder with nothing tracked in it is one entry."""
    return work.fields(
        "ls-files", "-z", "--others", "--directory", "--no-empty-directory", *options
    )


def _read(work: Checkout, name: str) -> dict[str, int]:
    try:
        return dict(json.loads((work.folder("--git-dir") / name).read_bytes()))
    except FileNotFoundError:
        return {}


def _write(work: Checkout, name: str, entries: dict[str, int]) -> Path:
    file = work.folder("--git-dir") / name
    with replacing(file) as draft:
        draft.write_text(json.dumps(entries))
    return file
