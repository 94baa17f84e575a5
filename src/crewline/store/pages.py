"""Reading rows straight from a database's pages, since SQLite stops at the first bad one.

The layout is that of https://www.sqlite.org/fileformat2.html. Nothing here writes.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from crewline.store.opening import MAGIC

Values = tuple[int | float | str | bytes | None, ...]

_HEADER_BYTES, _USUAL_SIZE = 100, 4096
_SIZES = {2**power for power in range(9, 17)}
_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_LOG_ORDERS = {0x377F0682: "<", 0x377F0683: ">"}
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_GARBLED = (ValueError, LookupError, struct.error)


class Header(NamedTuple):
    application_id: int
    version: int


class Entry(NamedTuple):
    rowid: int | None
    """None in an index, and in a table without rowids."""
    values: Values


@dataclass(slots=True)
class Page:
    has_rowids: bool = False
    entries: list[Entry] = field(default_factory=list)
    children: list[int] = field(default_factory=list)
    is_whole: bool = True


class Pages:
    """A database's file, with what its log has committed."""

    def __init__(self, file: BinaryIO, log: BinaryIO | None) -> None:
        self._file, self._log = file, log
        self._size = self._usable = _USUAL_SIZE
        self._frames: dict[int, int] = {}
        self._visited: set[int] = set()
        start = file.read(_HEADER_BYTES)
        if start.startswith(MAGIC) and (size := _number(start, 16, 2)) in _SIZES:
            self._size = size
        self._count = file.seek(0, 2) // self._size
        if log:
            self._read_log(log)
        self._first = first = self._bytes(1)
        self.header: Header | None = None
        self._usable = self._size
        if first.startswith(MAGIC) and len(first) == self._size:
            self.header = Header(_number(first, 68), _number(first, 60))
            self._usable -= first[20]

    def tree(self, root: int, *, has_rowids: bool) -> Iterator[Page]:
        """Each page belongs to the first tree that reaches it."""
        pending = [root]
        while pending:
            number = pending.pop()
            page = self._page(number) if number not in self._visited else None
            if page is None or page.has_rowids != has_rowids:
                yield Page(is_whole=False)
            else:
                self._visited.add(number)
                pending += reversed(page.children)
                yield page

    def strays(self) -> Iterator[Page]:
        """Pages in use that no tree has reached. None if they can't be told from deleted ones."""
        free = self._free()
        for number in range(2, self._count + 1) if free is not None else ():
            is_stray = number not in self._visited and number not in (free or ())
            if is_stray and (page := self._page(number)):
                yield page

    def _free(self) -> set[int] | None:
        if self.header is None:
            return None
        free, trunk = set[int](), _number(self._first, 32)
        with suppress(*_GARBLED):
            while trunk and trunk not in free:
                data = self._bytes(trunk)
                free |= {trunk, *struct.unpack_from(f">{_number(data, 4)}I", data, 8)}
                trunk = _number(data, 0)
        return free if len(free) == _number(self._first, 36) else None

    def _read_log(self, log: BinaryIO) -> None:
        """Frames count up to the last commit whose running checksum holds."""
        head = log.read(32)
        order, size = _LOG_ORDERS.get(_number(head, 0)), _number(head, 8)
        if len(head) < 32 or order is None or size not in _SIZES:
            return
        self._size, sums, pending = size, _summed((0, 0), head[:24], order), {}
        while len(frame := log.read(24 + size)) == 24 + size and frame[8:16] == head[16:24]:
            sums = _summed(sums, frame[:8] + frame[24:], order)
            if sums != struct.unpack_from(">II", frame, 16):
                break
            pending[_number(frame, 0)] = log.tell() - size
            if count := _number(frame, 4):
                self._frames |= pending
                self._count, pending = count, {}

    def _bytes(self, number: int) -> bytes:
        if self._log and number in self._frames:
            self._log.seek(self._frames[number])
            return self._log.read(self._size)
        if 0 < number <= self._count:
            with suppress(OSError):  # a bad sector
                self._file.seek((number - 1) * self._size)
                return self._file.read(self._size)
        return b""

    def _page(self, number: int) -> Page | None:
        data, start = self._bytes(number), _HEADER_BYTES if number == 1 else 0
        kind = data[start] if len(data) == self._size else 0
        if kind not in (_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF):
            return None
        page = Page(has_rowids=kind in (_TABLE_BRANCH, _TABLE_LEAF))
        is_branch = kind in (_INDEX_BRANCH, _TABLE_BRANCH)
        first, cells = start + (12 if is_branch else 8), _number(data, start + 3, 2)
        if (end := first + 2 * cells) > self._usable:
            return None
        for at in struct.unpack_from(f">{cells}H", data, first):
            try:
                if not end <= at < self._usable:
                    raise ValueError("a cell outside its page")
                if is_branch:
                    page.children.append(_number(data, at))
                if kind != _TABLE_BRANCH:
                    page.entries.append(self._entry(data, at + 4 * is_branch, page.has_rowids))
            except _GARBLED:
                page.is_whole = False
        page.children += [_number(data, start + 8)] * is_branch
        return page

    def _entry(self, data: bytes, at: int, has_rowid: bool) -> Entry:
        size, at = _varint(data, at)
        rowid, at = _varint(data, at) if has_rowid else (None, at)
        room = self._usable - 4
        most = self._usable - 35 if has_rowid else (self._usable - 12) * 64 // 255 - 23
        if size <= most:
            return Entry(rowid, _record(data[at : at + size]))
        least = (self._usable - 12) * 32 // 255 - 23
        here = least + (size - least) % room
        here = here if here <= most else least
        parts, following, seen = [data[at : at + here]], _number(data, at + here), set[int]()
        for _ in range(here, size, room):
            if following in seen or len(more := self._bytes(following)) < self._size:
                raise ValueError("a broken chain of pages")
            seen.add(following)
            parts.append(more[4 : self._usable])
            following = _number(more, 0)
        if following or not any(parts[-1]):
            raise ValueError("the last page of a chain is overwritten")
        return Entry(rowid, _record(b"".join(parts)[:size]))


def _record(data: bytes) -> Values:
    body, at = _varint(data, 0)
    end = body
    values: list[int | float | str | bytes | None] = []
    while at < end:
        kind, at = _varint(data, at)
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == 7 else _INTEGER_BYTES.get(kind, 0)
        raw, body = data[body : body + size], body + size
        if kind >= 12:
            values.append(raw.decode() if kind % 2 else raw)
        elif kind == 7:
            values.append(struct.unpack(">d", raw)[0])
        else:
            values.append(int.from_bytes(raw, signed=True) if size else {0: None, 8: 0, 9: 1}[kind])
    if body != len(data):
        raise ValueError("a record of another length than its cell")
    return tuple(values)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the place after it."""
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    raise ValueError("a number larger than any that Crewline's rows have")


def _number(data: bytes, at: int, size: int = 4) -> int:
    return int.from_bytes(data[at : at + size])


def _summed(sums: tuple[int, int], data: bytes, order: str) -> tuple[int, int]:
    first, second = sums
    for even, odd in struct.iter_unpack(f"{order}II", data):
        first = (first + even + second) & 0xFFFFFFFF
        second = (second + odd + first) & 0xFFFFFFFF
    return first, second
