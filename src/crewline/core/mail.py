"""A message, and the life of its delivery to each recipient."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from crewline.core.errors import Refusal

MAX_TEXT_BYTES = 256 * 1024
MAX_UNREAD = 100_000
WITH_HOST = "host"
"""In place of a link's id: the host has taken the offer, so any sign of life confirms it."""


class DeliveryState(StrEnum):
    QUEUED = auto()
    RELAYED = auto()
    OFFERED = auto()
    READ = auto()
    ANSWERED = auto()
    FAILED = auto()
    REPLACED = auto()
    DISCARDED = auto()


class DeliveryMove(StrEnum):
    RELAY = auto()
    OFFER = auto()
    CONFIRM = auto()
    TAKE_BACK = auto()
    ANSWER = auto()
    FAIL = auto()
    RETRY = auto()
    REPLACE = auto()
    DISCARD = auto()


_TRANSITIONS: dict[DeliveryState, dict[DeliveryMove, DeliveryState]] = {
    DeliveryState.QUEUED: {
        DeliveryMove.RELAY: DeliveryState.RELAYED,
        DeliveryMove.OFFER: DeliveryState.OFFERED,
        DeliveryMove.ANSWER: DeliveryState.ANSWERED,
        DeliveryMove.FAIL: DeliveryState.FAILED,
        DeliveryMove.REPLACE: DeliveryState.REPLACED,
    },
    # On its way to another device, or there. That device's receipts move it on.
    DeliveryState.RELAYED: {
        DeliveryMove.CONFIRM: DeliveryState.READ,
        DeliveryMove.ANSWER: DeliveryState.ANSWERED,
        DeliveryMove.FAIL: DeliveryState.FAILED,
        DeliveryMove.REPLACE: DeliveryState.REPLACED,
    },
    DeliveryState.OFFERED: {
        DeliveryMove.CONFIRM: DeliveryState.READ,
        DeliveryMove.TAKE_BACK: DeliveryState.QUEUED,
        DeliveryMove.ANSWER: DeliveryState.ANSWERED,
    },
    DeliveryState.READ: {DeliveryMove.ANSWER: DeliveryState.ANSWERED},
    # Only the wake-up failed: the message still comes with the next hook or inbox call.
    DeliveryState.FAILED: {
        DeliveryMove.OFFER: DeliveryState.OFFERED,
        DeliveryMove.ANSWER: DeliveryState.ANSWERED,
        DeliveryMove.RETRY: DeliveryState.QUEUED,
        DeliveryMove.REPLACE: DeliveryState.REPLACED,
        DeliveryMove.DISCARD: DeliveryState.DISCARDED,
    },
}
UNREAD = frozenset({DeliveryState.QUEUED, DeliveryState.FAILED})


@dataclass(frozen=True, slots=True)
class Message:
    """What was sent, the same for all its recipients. It is stored."""

    id: str
    sender_id: str
    address: str
    kind: str
    text: str
    sent_at: float
    topic: str | None = None
    reply_to: str | None = None
    level: str | None = None
    at_idle: bool = False
    key: str | None = None
    task_id: str | None = None
    room_id: str | None = None
    seq: int = 0
    """Its place in this hub's order, given when it is stored."""


@dataclass(slots=True)
class Delivery:
    """Where one message stands with one recipient. It is stored."""

    seq: int
    recipient_id: str
    state: DeliveryState
    wakes: bool
    awaited: bool
    """A question whose asker has had neither an answer nor the news that none is coming."""
    offers: int = 0
    link_id: str | None = None
    """With `call_number`: the call whose result carried the latest offer."""
    call_number: int | None = None
    detail: str = ""


def allows(state: DeliveryState, move: DeliveryMove) -> bool:
    return move in _TRANSITIONS.get(state, {})


def after(state: DeliveryState, move: DeliveryMove) -> DeliveryState:
    if not allows(state, move):
        raise Refusal("conflict", f"Can't {move} a message that is {state}.")
    return _TRANSITIONS[state][move]


def due_mid_turn(unread: Sequence[Message]) -> list[bool]:
    """Which messages a busy agent gets now.

    Mail sent for the end of the turn waits, unless later mail of its sender would overtake it.
    """
    last_urgent = {message.sender_id: message.seq for message in unread if not message.at_idle}
    return [message.seq <= last_urgent.get(message.sender_id, -1) for message in unread]
