"""What every envelope shares: its first two bytes, its signed contents, and how it is refused."""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import Literal

from nacl.utils import random

VERSION = 1
ID_BYTES = 16
MAX_PAYLOAD_BYTES = 2 << 20  # room for 256 KiB of text, however much JSON must escape
OVERHEAD_BYTES = 256  # no envelope adds more than this to its payload

Why = Literal["malformed", "version", "unreadable", "forged", "replayed", "stale"]
Seen = Callable[[str, str], bool]  # (author, id): has the reader accepted this one before?


class Kind(IntEnum):
    """Every signature covers its kind, so none can be passed off as another."""

    LETTER = 1
    ENTRY = 2
    ROTATION = 3
    SNAPSHOT = 4
    BLOB = 5
    WELCOME = 6
    CARD = 7
    LOGIN = 8
    JOIN = 9

    @property
    def header(self) -> bytes:
        return bytes([VERSION, self])


class Rejected(Exception):
    """Bytes from elsewhere that are to be dropped and counted. `why` is for the counter."""

    def __init__(self, why: Why, reason: str) -> None:
        super().__init__(reason)
        self.why: Why = why


class Reader:
    """Takes fields off the front of untrusted bytes."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._offset = 0

    def take(self, count: int) -> bytes:
        start, self._offset = self._offset, self._offset + count
        if self._offset > len(self._data):
            raise Rejected("malformed", "The envelope is cut short.")
        return self._data[start : self._offset]

    def number(self, width: int) -> int:
        return int.from_bytes(self.take(width))

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._offset)

    def kind(self, *expected: Kind) -> Kind:
        version, kind = self.take(2)
        if version != VERSION:
            raise Rejected("version", f"The envelope is of version {version}. Update Crewline.")
        if kind not in expected:
            raise Rejected("malformed", "The envelope is of another kind.")
        return Kind(kind)


def new_id() -> str:
    """For a log, a letter or an entry. The relay sees these, so they must mean nothing."""
    return random(ID_BYTES).hex()


def id_bytes(id_: str) -> bytes:
    if not re.fullmatch("[0-9a-f]{32}", id_):
        raise ValueError("An id is 32 lower-case hex digits.")
    return bytes.fromhex(id_)


def bounded(payload: bytes, limit: int) -> bytes:
    if len(payload) > limit:
        raise ValueError(f"This envelope holds at most {limit:,} bytes, not {len(payload):,}.")
    return payload
