"""Group commit: the steps of one turn of the event loop share one fsync."""

import asyncio
import logging
from collections.abc import Callable
from typing import TypeVar

from crewline.hub.base.signals import ANYTHING, Signals
from crewline.store.database import Database, StorageFailure

log = logging.getLogger(__name__)

Result = TypeVar("Result")


class Transactions:
    def __init__(
        self, database: Database, reload_caches: Callable[[], None], signals: Signals
    ) -> None:
        self._database = database
        self._signals = signals
        self._reload_caches = reload_caches
        self._waiters: list[asyncio.Future[StorageFailure | None]] = []
        self._flush_is_due = False
        self._in_step = False
        self.failure: StorageFailure | None = None
        """Why the latest write failed, until one succeeds."""

    async def commit(self, step: Callable[[], Result]) -> Result:
        """Run `step` now, and return once all that it wrote or read is on disk."""
        while True:
            result, wrote = self._run(step)
            if not self._database.has_uncommitted:
                return result
            outcome = asyncio.get_running_loop().create_future()
            self._waiters.append(outcome)
            failure = await outcome
            if failure is None:
                return result
            if wrote:
                raise failure
            # It only read, but perhaps what has just been rolled back: read again.

    def soon(self, step: Callable[[], object]) -> None:
        """Run `step` now, for work that nobody is waiting to have confirmed."""
        if self._in_step:
            step()
            return
        try:
            self._run(step)
        except StorageFailure:
            pass  # recorded in `failure`, and reported by every health check

    def flush(self) -> None:
        self._flush_is_due = False
        if not self._database.has_uncommitted:
            return
        try:
            self._database.commit()
        except StorageFailure as failure:
            self._reload_caches()
            self._settle(failure)
        else:
            self._settle(None)

    def _run(self, step: Callable[[], Result]) -> tuple[Result, bool]:
        self._in_step = True
        try:
            result = step()
            wrote = self._database.step_wrote
            self._database.keep_step()
        except BaseException as error:
            self._undo(error)
            raise
        finally:
            self._in_step = False
            if self._database.has_uncommitted and not self._flush_is_due:
                self._flush_is_due = True
                # Queued behind the tasks that this step woke, so that their writes join in.
                asyncio.get_running_loop().call_soon(self.flush)
        return result, wrote

    def _undo(self, error: BaseException) -> None:
        wrote = self._database.step_wrote
        self._database.undo_step()
        if wrote:
            self._reload_caches()
        if isinstance(error, StorageFailure):
            if self._database.has_uncommitted:
                self.failure = error
            else:
                self._settle(error)

    def _settle(self, failure: StorageFailure | None) -> None:
        if failure is not None and self.failure is None:
            log.error("%s", failure)
        self.failure = failure
        waiters, self._waiters = self._waiters, []
        for waiter in reversed(waiters):  # whoever was woken by a step is the one in a hurry
            if not waiter.done():
                waiter.set_result(failure)
        self._signals.fire(ANYTHING)
