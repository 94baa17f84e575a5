"""A rate with some slack."""

import time


class Pace:
    """How far ahead of its rate one connection is."""

    def __init__(self, per_second: float, slack_seconds: float) -> None:
        self._per_second = per_second
        self._slack_seconds = slack_seconds
        self._paid_until = 0.0

    def spend(self, amount: float) -> float:
        """How many seconds too early this comes, or 0."""
        now = time.monotonic()
        self._paid_until = max(self._paid_until, now) + amount / self._per_second
        return max(0.0, self._paid_until - now - self._slack_seconds)
