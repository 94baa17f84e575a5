"""When a context is full enough for a handoff."""

import re
from dataclasses import dataclass

from crewline.core.errors import Refusal
from crewline.core.text import quoted

CHARACTERS_A_TOKEN = 4
FRESH_ROOM = 40_000
_BELOW_COMPACTION = 0.95
_AMOUNT = re.compile(r"(\d{1,10})(?:\.0)? ?(%|k|m)?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Gauge:
    """What a host says of its context. None is unknown, never a guess."""

    tokens: int | None
    window: int | None
    compacts_at: int | None = None
    unmeasured: int = 0
    """Characters of tool output that have come since `tokens` was counted."""

    @property
    def fill(self) -> int | None:
        return None if self.tokens is None else self.tokens + self.unmeasured // CHARACTERS_A_TOKEN


def read_threshold(typed: str) -> str:
    """A share of the window, as in `80%`, or a number of tokens."""
    if found := _AMOUNT.fullmatch(typed.replace(",", "").replace("_", "")):
        number, unit = int(found[1]), found[2]
        if unit == "%" and 1 <= number <= 100:
            return f"{number}%"
        if unit != "%" and (tokens := number * {"k": 1000, "m": 10**6}.get(unit, 1)) >= 1000:
            return str(tokens)
    raise Refusal(
        "invalid",
        "handoff.threshold must be a share such as 80%, or at least 1000 tokens, "
        f"not {quoted(typed, 40)}.",
    )


def threshold(setting: str, gauge: Gauge, fresh_tokens: int | None = None) -> int | None:
    """`fresh_tokens` is the size at which a handoff left this conversation."""
    if not setting.endswith("%"):
        wanted = int(setting)
    elif gauge.window:
        wanted = gauge.window * int(setting[:-1]) // 100
    else:
        return None
    if fresh_tokens is not None:
        room = min(FRESH_ROOM, gauge.window // 5) if gauge.window else FRESH_ROOM
        wanted = max(wanted, fresh_tokens + room)
    ceiling = gauge.compacts_at or gauge.window
    return min(wanted, int(ceiling * _BELOW_COMPACTION)) if ceiling else wanted
