"""What a supervisor writes and the hub reads, whenever that is. Standard library only.

The journal is a run of files, `journal.0` onwards, of one entry a line. An entry is `>` and a line
from the host, or `!` and a JSON object from the supervisor: `began`, `took` or `ended`. The hub
deletes the parts that it has read.
"""

import contextlib
import os

from crewline.bridge import wire

SAID, NOTED = b">", b"!"
PART_BYTES = 1024 * 1024
MAX_PARTS = 32
"""With this many unread, the host is made to wait, so that nothing need be dropped."""

CLAIM, SOCKET, LOG = "claim", "socket", "log"


def part_path(folder: str, number: int) -> str:
    return f"{folder}/journal.{number}"


class Writer:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._number = self._size = 0
        self._unwritten = bytearray()
        self._is_mid_entry = False

    @property
    def is_full(self) -> bool:
        oldest = part_path(self._folder, self._number - MAX_PARTS)
        return bool(self._unwritten) or os.path.exists(oldest)

    def said(self, line: bytes) -> None:
        self._unwritten += SAID + line + b"\n"

    def note(self, **fields: object) -> None:
        self._unwritten += NOTED + wire.encode(fields)

    def flush(self) -> bool:
        """Returns whether there is news. What a full disk refuses is kept for the next time."""
        if not self._unwritten:
            return False
        is_new = self._size >= PART_BYTES and not self._is_mid_entry
        path = part_path(self._folder, self._number + is_new)
        with contextlib.suppress(OSError), open(path, "ab", buffering=0) as part:
            self._number += is_new
            self._size = part.tell()
            written = part.write(self._unwritten)
            self._size += written
            del self._unwritten[:written]
            self._is_mid_entry = bool(self._unwritten)
        return True


def read(folder: str, place: tuple[int, int]) -> tuple[list[bytes], tuple[int, int]]:
    """The whole entries from a place to the end of its part, and the place after them."""
    number, offset = place
    is_complete = os.path.exists(part_path(folder, number + 1))
    try:
        with open(part_path(folder, number), "rb") as part:
            part.seek(offset)
            data = part.read()
    except FileNotFoundError:
        data = b""
    *entries, unfinished = data.split(b"\n")
    end = offset + len(data) - len(unfinished)
    return entries, (number + 1, 0) if is_complete else (number, end)


def discard(folder: str, place: tuple[int, int]) -> None:
    """Delete what has been read, but for one part, which shows what led up to a failure."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            kind, _, number = name.partition(".")
            if kind == "journal" and number.isdecimal() and int(number) < place[0] - 1:
                os.unlink(f"{folder}/{name}")
