"""Keeping the machine awake while workers are at work."""

import asyncio

from crewline.core.workers import Worker, WorkerState
from crewline.hub.base import Clock, KeyedTasks, Part, Settings, Timer
from crewline.system import sleep
from crewline.workers.service import Workers

GRACE_SECONDS = 120
"""An idle machine sleeps the moment that it may, which would be between a worker and its check."""


class Wakefulness(Part):
    """One hold for all workers. It stores nothing, so its methods need no step."""

    _clock: Clock
    _settings: Settings
    _workers: Workers

    def __post_init__(self) -> None:
        self._program = sleep.keeper()
        self._hold: sleep.Hold | None = None
        self._is_wanted = False
        self._ending: Timer | None = None
        self._following: KeyedTasks[None] = KeyedTasks(self._clock)

    def review(self, *_: object) -> None:
        if self._program is None:
            return
        is_allowed = bool(self._settings.value("workers.keep_awake"))
        is_needed = is_allowed and any(map(_is_at_work, self._workers.all()))
        if is_needed or not is_allowed:
            self._want(is_needed)
        elif self._is_wanted and not self._ending:
            self._ending = self._clock.after(GRACE_SECONDS, lambda: self._want(False))

    def _want(self, is_wanted: bool) -> None:
        if self._ending:
            self._ending.cancel()
            self._ending = None
        if is_wanted != self._is_wanted:
            self._is_wanted = is_wanted
            self._following.start("hold", self._follow)

    async def _follow(self) -> None:
        while self._program and self._is_wanted != bool(self._hold):
            if self._hold:
                await asyncio.to_thread(self._hold.release)
                self._hold = None
            else:
                why = "Workers are running"
                self._hold = await asyncio.to_thread(sleep.hold_off, self._program, "Crewline", why)
                if self._hold is None:
                    return


def _is_at_work(worker: Worker) -> bool:
    """One that waits for the operator does as well on a machine that sleeps."""
    is_backing_off = worker.retry_at is not None and worker.state is not WorkerState.ENDED
    return is_backing_off or worker.state in (WorkerState.STARTING, WorkerState.WORKING)
