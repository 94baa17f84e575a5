"""Work on the disk that goes on beside the hub's steps, and that several callers may wait for."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Work = Callable[[], Coroutine[Any, Any, Result]]

_RETRY_SECONDS = 60


class KeyedTasks(Generic[Result]):
    """One runs for each key at a time. It must be safe to repeat: one that fails is run again."""

    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._running: dict[str, asyncio.Task[Result]] = {}

    def start(self, key: str, work: Work[Result]) -> asyncio.Task[Result]:
        def finish(task: asyncio.Task[Result]) -> None:
            del self._running[key]
            if not task.cancelled() and task.exception():
                log.error("Could not finish the work on %s", key, exc_info=task.exception())
                self._hub.clock.after(_RETRY_SECONDS, lambda: self.start(key, work))

        if key not in self._running:
            self._running[key] = asyncio.create_task(work())
            self._running[key].add_done_callback(finish)
        return self._running[key]

    async def run(self, key: str, work: Work[Result]) -> Result:
        """A caller that gives up leaves the work running."""
        return await asyncio.shield(self.start(key, work))
