"""Work that no call drives: a step that is due at a time, and tasks that go on beside the steps."""

import asyncio
import logging
import math
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from crewline.hub.base.clock import Clock, Timer
from crewline.hub.base.parts import Part
from crewline.hub.base.transactions import Transactions

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Work = Callable[[], Coroutine[Any, Any, Result]]

RETRY_SECONDS = 60
LONGEST_SLEEP = 60
"""A timer stands still while the machine sleeps, and knows nothing of a change to the clock."""


class Deadline(Part):
    """Runs a step at one time, which can be moved. A step that can't be stored is run again."""

    _clock: Clock
    _transactions: Transactions
    _step: Callable[[], object]

    def __post_init__(self) -> None:
        self._timer: Timer | None = None

    @property
    def is_set(self) -> bool:
        return self._timer is not None

    def set(self, moment: float, *, at_least: float = 0.001, at_most: float = math.inf) -> None:
        """Infinity means never. With `at_most` the step may run early, and must set it anew."""
        if self._timer:
            self._timer.cancel()
        delay = max(moment - self._clock.now(), at_least)
        self._timer = (
            self._clock.after(min(delay, at_most), self._run) if delay < math.inf else None
        )

    def soon(self) -> None:
        """In a step of its own, after the one that runs."""
        self.set(0, at_least=0)

    def _run(self) -> None:
        self._timer = None
        self._transactions.soon(self._step)
        if self._transactions.failure and not self._timer:
            self.set(0, at_least=RETRY_SECONDS)


class KeyedTasks(Part, Generic[Result]):
    """One task runs for each key at a time. One that fails is run again, so it must be safe to."""

    _clock: Clock
    _retry_seconds: float = RETRY_SECONDS

    def __post_init__(self) -> None:
        self._running: dict[str, asyncio.Task[Result]] = {}

    def start(self, key: str, work: Work[Result]) -> asyncio.Task[Result]:
        def finish(task: asyncio.Task[Result]) -> None:
            if self._running.get(key) is task:
                del self._running[key]
            if not task.cancelled() and task.exception():
                log.error("Could not finish the work on %s", key, exc_info=task.exception())
                self._clock.after(self._retry_seconds, lambda: self.start(key, work))

        if key not in self._running or self._running[key].done():
            self._running[key] = asyncio.create_task(work())
            self._running[key].add_done_callback(finish)
        return self._running[key]

    async def run(self, key: str, work: Work[Result]) -> Result:
        """A caller that gives up leaves the work running."""
        return await asyncio.shield(self.start(key, work))
