"""Spoiling a scratch worktree for a probe. It blocks, and can be repeated."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.core.spoiling import SPOILT, to_spoil
from crewline.core.text import token
from crewline.git import worktrees
from crewline.git.checkouts import FILE, PROGRAM
from crewline.system.files import create, is_runnable


@dataclass(frozen=True, slots=True)
class Spoilt:
    files: int
    is_all_source: bool


def spoil(folder: str, base: str, commands: Sequence[str]) -> Spoilt:
    """`base` is the commit at which the work began."""
    if (copy := worktrees.at(folder)) is None:
        raise Refusal("unknown", f"The worktree {token(folder)} has gone.")
    entries = (each.partition("\t") for each in copy.fields("ls-files", "--stage", "-z"))
    tracked = [path for facts, _, path in entries if facts.startswith((FILE, PROGRAM))]
    changed = copy.fields("diff", "--name-only", "--no-renames", "-z", base, "HEAD", "--")
    paths, is_all_source = to_spoil(tracked, changed, commands)
    files = [file for path in paths if _is_its_own(file := copy.top / path)]
    for file in files:
        is_program = is_runnable(file)
        file.unlink()  # the setup may have made it a hard link
        create(file, SPOILT.encode(), is_program=is_program)
    return Spoilt(len(files), is_all_source)


def _is_its_own(file: Path) -> bool:
    """The setup may have put a link to the main checkout on the way. An empty file is no code."""
    return os.path.realpath(file) == str(file) and file.is_file() and file.stat().st_size > 0
