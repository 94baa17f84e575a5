"""Reading the end of a host's transcript: a file of JSON lines that it is still writing."""

import json
import os
import stat
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeVar, cast

from crewline.hub.sessions import Usage

Row = dict[str, Any]
Found = TypeVar("Found")

_TAIL_BYTES = 1024 * 1024


def usage_in(path: str, read: Callable[[Iterator[Row]], Usage]) -> Usage:
    return read_end(path, read) or Usage()


def read_end(path: str, read: Callable[[Iterator[Row]], Found]) -> Found | None:
    """What `read` makes of the latest rows, the newest first. An unchanged file is read once."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):  # opening a pipe would hang the hub
            return cast("Found", _read(path, status.st_size, status.st_mtime_ns, read))
    except (OSError, ValueError):
        pass
    return None


def at(row: object, *keys: str) -> Any:
    """What lies under nested keys, or None."""
    for key in keys:
        row = row.get(key) if isinstance(row, dict) else None
    return row


def whole(value: object) -> int | None:
    """A count or a time from a host, or None if it can't be one."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value < 2**53 else None


@lru_cache(maxsize=1024)
def _read(path: str, size: int, changed_at: int, read: Callable[[Iterator[Row]], object]) -> object:
    with open(path, "rb") as file:
        file.seek(max(0, size - _TAIL_BYTES))
        return read(_rows(file.read(_TAIL_BYTES)))


def _rows(tail: bytes) -> Iterator[Row]:
    for line in reversed(tail.split(b"\n")):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue  # the first line is cut, and the last may be unfinished
        if isinstance(row, dict):
            yield row
