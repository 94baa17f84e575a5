"""The loop guard: two agents that only talk, or talk too much, are paused."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class GuardLimits:
    exchanges: int
    messages_per_hour: int


@dataclass(frozen=True, slots=True)
class GuardCounter:
    """The talk between two agents. An exchange is two turns: a message and one back.

    It is stored.
    """

    turns: int = 0
    last_sender: str = ""
    by_minute: tuple[tuple[int, int], ...] = ()
    paused_for: str = ""


def after_message(
    pair: GuardCounter, sender_id: str, wakes: bool, limits: GuardLimits, now: float
) -> GuardCounter:
    """Count one message. The one that reaches a limit still goes through; the next does not."""
    minute = int(now // 60)
    counts = {when: number for when, number in pair.by_minute if 0 <= minute - when < 60}
    counts[minute] = counts.get(minute, 0) + 1
    takes_turn = wakes and sender_id != pair.last_sender
    turns = pair.turns + takes_turn
    paused_for = ""
    if turns >= 2 * limits.exchanges:
        paused_for = (
            f"{limits.exchanges} exchanges with no operator input, file edit or task change"
        )
    elif sum(counts.values()) >= limits.messages_per_hour:
        paused_for = f"{limits.messages_per_hour} messages in an hour"
    last_sender = sender_id if takes_turn else pair.last_sender
    return GuardCounter(turns, last_sender, tuple(counts.items()), paused_for)


def after_progress(pair: GuardCounter) -> GuardCounter:
    """Real work happened. The hourly count stands, and only the operator lifts a pause."""
    return replace(pair, turns=0, last_sender="")
