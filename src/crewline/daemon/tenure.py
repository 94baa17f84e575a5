"""Whether the home that a hub opened is still the one at its path.

A lock on a file says nothing once that file is deleted or replaced: the next hub locks the new one.
"""

import logging
import os
import time
from collections.abc import Callable
from typing import NoReturn

from crewline.bridge.home import Home

log = logging.getLogger(__name__)

_FRESH_SECONDS = 0.005
"""No other hub can start in this time."""
_STILL_SECONDS, _STILL_LOOKS = 0.25, 8

_Stamp = tuple[int, ...] | None


class Tenure:
    """A hub's hold on its home. The process ends as soon as that is seen to be lost."""

    def __init__(self, home: Home, lock: int) -> None:
        self._home = home
        self.on_deleted: Callable[[], object] = lambda: None
        """Called before the end if there is no home any more, so that nobody makes one unasked."""
        self._lock = _stamp(lock)
        self._database = _stamp(home.database)
        self._checked_at = -_FRESH_SECONDS

    def check(self) -> None:
        """Before anything is answered or written."""
        if (now := time.monotonic()) - self._checked_at > _FRESH_SECONDS:
            found = _stamp(self._home.hub_lock), _stamp(self._home.database)
            if found != (self._lock, self._database):
                self._leave()
            self._checked_at = now

    def renew(self) -> None:
        """After a commit, which may have changed the database's file, and before it is told."""
        before, now = self._database, _stamp(self._home.database)
        is_same_file = before and now and before[:2] == now[:2]
        if not is_same_file or _stamp(self._home.hub_lock) != self._lock:
            self._leave()
        self._database, self._checked_at = now, time.monotonic()

    def _leave(self) -> NoReturn:
        """As if killed, which bridges and workers outlive. A tidy end would write by path."""
        log.warning("%s was deleted, moved or replaced, so this hub ends", self._home.path)
        _wait_until_still(self._home)
        if not os.path.exists(self._home.database):
            self.on_deleted()
        os._exit(0)


def _wait_until_still(home: Home) -> None:
    """A hub that started while the folder is being copied or deleted would get half of it."""
    paths = (home.path, home.database, f"{home.database}-wal")
    for _ in range(_STILL_LOOKS):
        before = list(map(_stamp, paths))
        time.sleep(_STILL_SECONDS)
        if before == list(map(_stamp, paths)):
            return


def _stamp(file: str | int) -> _Stamp:
    """Which file it is, and when it changed: a copy over a file keeps its inode."""
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_ctime_ns
