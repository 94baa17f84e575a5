"""Waking the calls that wait for something to change.

A signal carries nothing and may be spurious: whoever wakes looks again.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

PRESENCE = "presence"
LEASES = "leases"
TEAM_LEASES = "team leases"
ROSTER = "roster"
POLICY = "policy"
ACTIVITY = "activity"
ANYTHING = "anything"
"""These, and each agent's and worker's id, are the keys."""


class Signals:
    def __init__(self) -> None:
        self._listeners: dict[str, set[asyncio.Future[None]]] = {}

    def fire(self, key: str) -> None:
        for listener in self._listeners.get(key, ()):
            if not listener.done():
                listener.set_result(None)

    @contextmanager
    def listen(self, keys: Sequence[str]) -> Iterator[asyncio.Future[None]]:
        """A future for the next signal. Listen first and look second, or one may be missed."""
        listener = asyncio.get_running_loop().create_future()
        for key in keys:
            self._listeners.setdefault(key, set()).add(listener)
        try:
            yield listener
        finally:
            for key in keys:
                self._listeners[key].discard(listener)
                if not self._listeners[key]:
                    del self._listeners[key]
