"""The hub's only source of time."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol

from crewline.core.jumps import Jump

_LEAST_JUMP = 1
_LONGEST_READING = 0.1


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    _offset: float | None = None

    def now(self) -> float:
        return time.time()

    def awake(self) -> float:
        """What timers go by. Nobody can set it, and it stands still while the machine sleeps."""
        return time.monotonic()

    def after(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return asyncio.get_running_loop().call_later(seconds, callback)

    def jump(self) -> Jump | None:
        """How the two have parted since the last call, if they have."""
        began, now = self.awake(), self.now()
        before, offset = self._offset, now - began
        if before is not None and abs(offset - before) < _LEAST_JUMP:
            self._offset = offset
        elif self.awake() - began < _LONGEST_READING:  # else we were held up between the two
            self._offset = offset
            return None if before is None else Jump(offset - before, now)
        return None
