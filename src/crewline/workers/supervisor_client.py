"""The hub's connection to one supervisor."""

import asyncio
import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from crewline.bridge import wire
from crewline.system import loop
from crewline.workers import journal
from crewline.workers.runner import Json


class SupervisorClient(asyncio.Protocol):
    """Sets `news` when the journal has grown, and when the supervisor has gone."""

    def __init__(self, news: asyncio.Event) -> None:
        self._news = news
        self._transport: asyncio.Transport | None = None
        self._sent = 0

    @classmethod
    async def open(cls, folder: Path, news: asyncio.Event) -> Self:
        """It is closed from the start if no supervisor listens."""
        line = cls(news)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, ConnectionError):
            await loop.connect(str(folder / journal.SOCKET), line)
        return line

    @property
    def is_open(self) -> bool:
        return self._transport is not None

    def send(self, instructions: Iterable[Json]) -> None:
        """The empty line makes a supervisor whose journal was full look at it again."""
        fresh = [each for each in instructions if each["number"] > self._sent]
        if self._transport and not self._transport.is_closing():
            self._transport.write(b"".join(map(wire.encode, fresh)) or b"\n")
        self._sent = fresh[-1]["number"] if fresh else self._sent

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]  # uvloop's is no subclass

    def data_received(self, data: bytes) -> None:
        self._news.set()

    def connection_lost(self, error: Exception | None) -> None:
        self._transport = None
        self._news.set()
