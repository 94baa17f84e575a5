"""For a part that decides from what is stored: one pending look at how things stand."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crewline.hub.base.clock import Timer

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

LONGEST_SLEEP = 60
"""A timer stands still while the machine sleeps, and knows nothing of a change to the clock."""


class Review:
    def __init__(self, hub: "Hub", step: Callable[[], float | None]) -> None:
        """`step` returns when it is next due, if it is."""
        self._hub = hub
        self._step = step
        self._timer: Timer | None = None

    @property
    def is_due(self) -> bool:
        return self._timer is not None

    def soon(self) -> None:
        self._after(0)

    def now(self) -> None:
        """Inside a step."""
        due_at = self._step()
        if due_at is not None and self._timer is None:
            self._after(min(max(due_at - self._hub.clock.now(), 0.01), LONGEST_SLEEP))

    def _after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._hub.clock.after(seconds, self._run)

    def _run(self) -> None:
        self._timer = None
        self._hub.settings.refresh()
        self._hub.transactions.soon(self.now)
        if self._hub.transactions.failure:
            self._after(LONGEST_SLEEP)
