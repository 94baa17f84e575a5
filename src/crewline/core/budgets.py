"""What work has cost, and the limits on it."""

from dataclasses import dataclass

from crewline.core.text import duration


@dataclass(frozen=True, slots=True)
class Limits:
    minutes: float | None = None
    tokens: int | None = None
    dollars: float | None = None


@dataclass(frozen=True, slots=True)
class Spending:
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
            return f"${self.dollars:,.2f}"
        return f"${self.dollars:,.2f} and more, unknown" if self.dollars else "price unknown"

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.tokens:,} tokens, {self.price}"
