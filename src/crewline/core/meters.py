"""The tokens and dollars that an agent has used, from the running totals that hosts report."""

from dataclasses import dataclass

MAX_RECENT = 30


@dataclass(frozen=True, slots=True)
class Total:
    """What one source has counted so far. None is an unknown price. It is stored."""

    tokens: int = 0
    dollars: float | None = None


@dataclass(frozen=True, slots=True)
class Meter:
    """What one agent has used, over all its sources. It is stored."""

    tokens: int = 0
    dollars: float = 0
    """For the tokens that have a price."""
    unpriced_tokens: int = 0
    recent: tuple[int, ...] = ()
    """The tokens that each of the latest reports added."""

    def after(self, before: Total, now: Total) -> "Meter":
        if now.tokens < before.tokens:
            before = Total()  # the source has begun to count anew
        added = now.tokens - before.tokens
        return Meter(
            self.tokens + added,
            self.dollars + max((now.dollars or 0) - (before.dollars or 0), 0),
            self.unpriced_tokens + (added if now.dollars is None else 0),
            (*self.recent, added)[-MAX_RECENT:] if added else self.recent,
        )
