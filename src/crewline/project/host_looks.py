"""Searching a checkout's host folders in a thread, for a step that can't wait for one."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from crewline.hub.base import Clock, KeyedTasks, Part

Found = TypeVar("Found")

_FRESH_SECONDS = 2


class Looks(Part, Generic[Found]):
    """What has just been found. Whoever asked is told when it is there, and asks again."""

    _clock: Clock
    _tell: Callable[[], object]

    def __post_init__(self) -> None:
        self._looking: KeyedTasks[None] = KeyedTasks(self._clock)
        self._fresh: dict[Hashable, Found] = {}

    def forget(self) -> None:
        self._fresh.clear()

    def latest(self, key: Hashable, look: Callable[[], Found]) -> Found | None:
        async def run() -> None:
            self._fresh[key] = await asyncio.to_thread(look)
            self._clock.after(_FRESH_SECONDS, lambda: self._fresh.pop(key, None))
            self._tell()

        if key not in self._fresh:
            self._looking.start(repr(key), run)
        return self._fresh.get(key)
