"""Replacing a file whole, opening one that can't be trusted, and marking programs."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(
    path: Path,
    *,
    draft_name: str = "",
    is_private: bool = False,
    keeps_mode: bool = False,
    is_durable: bool = True,
) -> Iterator[Path]:
    """Yields an empty draft to write, which then takes the place of `path`, whole or not at all.

    A link at `path` is replaced, not followed. The draft's name is fixed, so that the next write
    clears away what a crash has left: writers that may overlap each need a `draft_name`.
    """
    draft = path.with_name(draft_name or f".{path.name}.draft")
    has_mode = keeps_mode and path.exists()
    draft.unlink(missing_ok=True)
    try:
        draft.touch(0o600 if is_private or has_mode else 0o666, exist_ok=False)
        yield draft
        with draft.open("r+b") as file:
            if has_mode:
                shutil.copymode(path, draft)
            if is_durable:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def open_untrusted(path: str | Path, *, follows_link: bool) -> BinaryIO:
    """For reading. It may be a pipe, which an ordinary `open` would wait on for ever."""
    wary = os.O_NONBLOCK | (0 if follows_link else os.O_NOFOLLOW)
    return open(path, "rb", opener=lambda at, flags: os.open(at, flags | wary))


def create(path: Path, content: bytes, *, is_program: bool) -> None:
    path.touch(mode=0o777 if is_program else 0o666)
    path.write_bytes(content)


def make_runnable(path: Path) -> None:
    path.chmod(0o755)


def is_runnable(path: Path) -> bool:
    return os.access(path, os.X_OK)


def sync_folder(path: Path) -> None:
    """So that the names in it outlast a loss of power."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
