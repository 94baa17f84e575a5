"""How many briefs are written at once. Each takes memory, and a share of the interpreter."""

import asyncio
from weakref import WeakValueDictionary

from crewline.core.briefs import IN_PLACE, Brief

AT_ONCE = 2


class Lanes:
    """A hook waits for a handoff in place, so such a brief never queues behind parked work."""

    def __init__(self) -> None:
        self._lanes: WeakValueDictionary[tuple[str, bool], asyncio.Semaphore]
        self._lanes = WeakValueDictionary()

    def for_writing(self, brief: Brief) -> asyncio.Semaphore:
        """Git may be slow in one repository, which must not hold up another."""
        return self._lane(brief.project_id, brief)

    def for_reading(self, brief: Brief) -> asyncio.Semaphore:
        """Transcripts compete for the interpreter, whatever their projects."""
        return self._lane("", brief)

    def _lane(self, project_id: str, brief: Brief) -> asyncio.Semaphore:
        key = (project_id, brief.reason in IN_PLACE)
        return self._lanes.setdefault(key, asyncio.Semaphore(AT_ONCE))
