"""Group commit: the steps of requests that arrive together share one fsync."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import TypeVar, cast

from pydantic import TypeAdapter

from crewline.core.errors import Refusal
from crewline.core.jumps import Jump
from crewline.hub.base.clock import Clock, Timer
from crewline.hub.base.events import Event
from crewline.hub.base.parts import Part
from crewline.hub.base.sessions import Call
from crewline.hub.base.signals import ANYTHING, Signals
from crewline.store.database import Database, StorageFailure
from crewline.store.facts import FactStore

log = logging.getLogger(__name__)

Result = TypeVar("Result")


class Unstored(Refusal):
    """How a `StorageFailure` reaches a caller, once its step has been undone."""

    def __init__(self, failure: StorageFailure) -> None:
        super().__init__(failure.refusal.code, failure.refusal.reason)


class _NotYet(Exception):
    """Ends a step that needs the result of slow work."""

    def __init__(self, key: Hashable, work: Callable[[], object]) -> None:
        self.key, self.work = key, work


_codec = cache(TypeAdapter)

_CROWD = 3
"""Fewer callers than this may be one sender and its receiver, who get their sync at once."""
_TURNS_TO_JOIN = 2
"""One turn of the loop reads a request, and the next runs its step."""
_MOST_WAITING, _MOST_TURNS = 16, 16


class Transactions(Part):
    """Runs steps. Each is stored whole or not at all, and the caches follow the database."""

    _clock: Clock
    _signals: Signals
    _facts: FactStore
    _database: Database

    def __post_init__(self) -> None:
        self._caches: list[tuple[Callable[[], None], set[str]]] = []
        self._waiters: list[asyncio.Future[StorageFailure | None]] = []
        self._flush_is_due = False
        self._last_waiting = 0
        self._in_step = False
        self._at_hand: dict[Hashable, object] | None = None
        """What threads have done for the step that runs. None if nobody can wait for one."""
        self.clock_jumped: Event[[Jump]] = Event()
        """The clock was set, or the machine has slept. No step runs between that and this."""
        self.is_stopping = False
        self.failure: StorageFailure | None = None
        """Why the latest write failed, until one succeeds."""

    def mirror(self, reload: Callable[[], None], *tables: str) -> None:
        """Keep a cache true to these tables: it is read again when a write to one is undone."""
        self._caches.append((reload, set(tables)))

    def reload(self, tables: set[str] | None = None) -> None:
        for reload, mirrored in self._caches:
            if tables is None or tables & mirrored:
                reload()

    def problems(self) -> list[str]:
        return [self.failure.refusal.reason] if self.failure else []

    def stop(self) -> None:
        """Sessions stay as they are: their bridges will find the next hub."""
        self.is_stopping = True

    async def commit(self, step: Callable[[], Result]) -> Result:
        """Run `step` now, and return once all that it wrote or read is on disk."""
        at_hand: dict[Hashable, object] = {}
        while True:
            try:
                result, wrote = self._run(step, at_hand)
            except _NotYet as due:
                at_hand[due.key] = await asyncio.to_thread(due.work)
                continue
            except StorageFailure as error:
                raise Unstored(error) from error
            if not self._database.has_uncommitted:
                return result
            outcome = asyncio.get_running_loop().create_future()
            self._waiters.append(outcome)
            failure = await outcome
            if failure is None:
                return result
            if wrote:
                raise Unstored(failure)
            # It only read, but perhaps what has just been rolled back: read again.

    def aside(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Slow work that a step needs before it changes anything. The work must only read files.

        The step is left, the work is done in a thread, and the step is run again. Only `commit`
        can wait so: elsewhere, and after a write, the work is done on the spot.
        """
        if self._at_hand is not None and key in self._at_hand:
            return cast("Result", self._at_hand[key])
        if self._at_hand is None or self._database.step_wrote:
            return work()
        raise _NotYet(key, work)

    def soon(self, step: Callable[[], object]) -> None:
        """Run `step` now, for work that nobody is waiting to have confirmed."""
        if self._in_step:
            step()
            return
        try:
            self._run(step)
        except StorageFailure:
            pass  # recorded in `failure`, and reported by every health check

    def after(self, seconds: float, step: Callable[[], object]) -> Timer:
        """`soon`, after that long."""
        return self._clock.after(seconds, lambda: self.soon(step))

    async def once(self, call: Call, kind: type[Result], step: Callable[[], Result]) -> Result:
        """Commit a step that must not run twice. A retried call gets the first result."""

        def remembered() -> Result:
            codec = _codec(cast("type", kind))
            if (stored := self._facts.result(call.key)) is not None:
                return cast("Result", codec.validate_json(stored))
            result = step()
            self._facts.keep_result(call.key, codec.dump_json(result).decode(), self._clock.now())
            return result

        return await self.commit(remembered)

    def has_result(self, call: Call) -> bool:
        """Whether it is a retry, which `once` will answer."""
        return self._facts.result(call.key) is not None

    async def probe(self) -> None:
        """A real write, so that `failure` is up to date."""
        with contextlib.suppress(Unstored):
            await self.commit(lambda: self._facts.put("probe", str(self._clock.now())))

    def flush(self) -> None:
        self._flush_is_due = False
        if not self._database.has_uncommitted:
            return
        try:
            self._database.commit()
        except StorageFailure as failure:
            self.reload()
            self._settle(failure)
        else:
            self._settle(None)

    def _flush_when_quiet(self, turn: int = 0, waiting: int = 0, last_joined: int = 0) -> None:
        """In a crowd, requests that have already arrived join this sync too. None is waited for."""
        if len(self._waiters) > waiting:
            waiting, last_joined = len(self._waiters), turn
        is_crowd = max(waiting, self._last_waiting) >= _CROWD and waiting < _MOST_WAITING
        if is_crowd and turn < min(last_joined + _TURNS_TO_JOIN, _MOST_TURNS):
            again = partial(self._flush_when_quiet, turn + 1, waiting, last_joined)
            asyncio.get_running_loop().call_soon(again)
        else:
            self._last_waiting = waiting
            self.flush()

    def _run(
        self, step: Callable[[], Result], at_hand: dict[Hashable, object] | None = None
    ) -> tuple[Result, bool]:
        if jump := self._clock.jump():
            self._follow(jump)
        self._in_step, self._at_hand = True, at_hand
        try:
            result = step()
            wrote = bool(self._database.step_wrote)
            self._database.keep_step()
        except BaseException as error:
            self._undo(error)
            raise
        finally:
            self._in_step, self._at_hand = False, None
            if self._database.has_uncommitted and not self._flush_is_due:
                self._flush_is_due = True
                # Queued behind the tasks that this step woke, so that their writes join in.
                asyncio.get_running_loop().call_soon(self._flush_when_quiet)
        return result, wrote

    def _follow(self, jump: Jump) -> None:
        log.info("The clock has jumped by %+.0f s", jump.seconds)
        try:
            self.soon(lambda: self.clock_jumped(jump))
        except Exception:  # the step that happened to come next is not to blame
            log.exception("Could not follow the clock")

    def _undo(self, error: BaseException) -> None:
        wrote = self._database.step_wrote
        self._database.undo_step()
        if wrote:
            # Only a refusal is known to come before a cache has changed ahead of its table.
            self.reload(wrote if isinstance(error, Refusal) else None)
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
