"""What work has cost, and the limits on it."""

from dataclasses import dataclass

from crewline.core.text import duration

_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that some work may cost. None is no limit. It is stored with a budget."""

    minutes: float | None = None
    tokens: int | None = None
    dollars: float | None = None


@dataclass(frozen=True, slots=True)
class Spending:
    """What some work has cost. It is stored with a job."""

    seconds: float = 0
    """Of work. Time spent idle, paused or waiting for the operator's permission is free."""
    tokens: int = 0
    dollars: float = 0
    """For the tokens that have a price."""
    unpriced_tokens: int = 0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(
            self.seconds + other.seconds,
            self.tokens + other.tokens,
            self.dollars + other.dollars,
            self.unpriced_tokens + other.unpriced_tokens,
        )

    @property
    def price(self) -> str:
        if not self.unpriced_tokens:
            return _dollars(self.dollars)
        return (
            f"{_dollars(self.dollars)} and an unknown amount" if self.dollars else "price unknown"
        )

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.tokens:,} tokens, {self.price}"


@dataclass(frozen=True, slots=True)
class Budget:
    """Limits, which count from what had been spent when the operator last let the work go on.

    It is stored with a job or a group.
    """

    limits: Limits = Limits()
    since: Spending = Spending()

    def left(self, spent: Spending) -> Limits:
        limits, since = self.limits, self.since
        return Limits(
            limits.minutes and limits.minutes - (spent.seconds - since.seconds) / 60,
            limits.tokens and limits.tokens - (spent.tokens - since.tokens),
            limits.dollars and limits.dollars - (spent.dollars - since.dollars),
        )

    def reached(self, spent: Spending) -> str:
        """The limit that has been reached, in words."""
        limits, left = self.limits, self.left(spent)
        for rest, words in (
            (left.minutes, duration((limits.minutes or 0) * 60)),
            (left.tokens, f"{limits.tokens or 0:,} tokens"),
            (left.dollars, _dollars(limits.dollars or 0)),
        ):
            if rest is not None and rest < _ROUNDING:
                return f"It reached its limit of {words}. So far: {spent}."
        return ""

    def renewed(self, spent: Spending) -> "Budget":
        """As much again, if it is used up."""
        return Budget(self.limits, spent) if self.reached(spent) else self


def _dollars(amount: float) -> str:
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"
