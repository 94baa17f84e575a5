"""Other devices, the teams that this one is in, and the entries of a team's log."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from crewline.core.errors import Code

AWAY_SECONDS = 90
MAX_MEMBERS = 256
MAX_TEAMS = 50

JOIN, LEAVE, HALT, MEND = "join", "leave", "halt", "mend"
"""The kinds of entry that are about the team itself."""

Json = dict[str, Any]


class Trust(StrEnum):
    INFORM = auto()
    ACT = auto()


class Pairing(StrEnum):
    NONE = auto()
    KNOCKING = auto()
    """It has knocked here."""
    ASKED = auto()
    """This device has knocked there."""
    PAIRED = auto()
    DECLINED = auto()
    """It has rejected the knock, or revoked the pairing."""


class Break(StrEnum):
    """How a team's log on its relay differs from the one that this device has read."""

    NONE = auto()
    FORKED = auto()
    """It lacks entries, or has others in their place."""
    GONE = auto()
    BARRED = auto()
    """The relay doesn't count this device as a member."""
    UNREAD = auto()
    """A recovery has begun, and has yet to read it afresh."""


@dataclass(frozen=True, slots=True)
class Device:
    """Another device. It is remembered after its last link, so that old mail can't be replayed.

    It is stored.
    """

    id: str
    """Its public key, in hex."""
    name: str
    """Unique here, and so not always the one that it gives itself."""
    trust: Trust = Trust.INFORM
    pairing: Pairing = Pairing.NONE
    relays: tuple[str, ...] = ()
    """Where it is paired."""
    queued: int = 0
    received: int = 0
    """With `queued`: the numbers of the latest items to it and from it."""
    pulse: int = 0
    word: int = 0
    """With `pulse`: the numbers of its latest pulse, and of its latest knock or parting."""
    seen_at: float = 0
    confirmed: int = 0
    """The number of the latest item that it has confirmed."""
    settled: int = 0
    """If it confirms a number up to this one, that is no sign of another sender."""
    tag: str = ""
    took: str = ""
    """With `tag`: the random tags of the latest items to it and from it."""
    notices_forks: bool = False
    """Release 0.1 does not."""
    delegates: bool = False
    """It takes a paired device's tasks, and questions on its own. Release 0.1 does not."""
    calls_itself: str = ""
    """Only while `name` is one that the operator here has given it."""


@dataclass(frozen=True, slots=True)
class Team:
    """A team that this device is in, and how far it has read the team's log. It is stored."""

    id: str
    name: str
    project_id: str
    relay: str
    ring: str = field(repr=False)
    """Every key that the team has had, in hex."""
    epoch: int = 0
    """That of the log at the cursor. A device that has just joined has later keys already."""
    members: dict[str, str] = field(default_factory=dict)
    """By each device's id, the name under which it joined. This device is among them."""
    cursor: int = 0
    """The place in the log up to which entries have been applied."""
    at: float = 0
    """The relay's time at the cursor."""
    applied: dict[str, int] = field(default_factory=dict)
    """By device, the number of its latest entry. No entry with a lower one counts any more."""
    needs_new_key: bool = False
    """A member has left, and still knows the key."""
    relay_ahead: float = 0
    """The relay's clock less this one's."""
    mark: str = ""
    """A hash of the entry at the cursor, if that has been seen."""
    broken: Break = Break.NONE
    halts: tuple[str, ...] = ()
    """The devices that have found entries missing, and have yet to recover."""
    absent: tuple[str, ...] = ()
    """Members whom the log has lost. Their trust and their mail wait for their return."""
    is_joining: bool = False
    """Until its own first entry, those under its key are from an earlier membership."""


@dataclass(frozen=True, slots=True)
class Entry:
    """`at` is the relay's time and `device` the verified author. `body` is untrusted."""

    id: str
    seq: int
    at: float
    device: str
    kind: str
    body: Json
    is_late: bool = False
    """It is this device's own, and whoever waited for it has been told `unconfirmed`."""


@dataclass(frozen=True, slots=True)
class Posting:
    """An entry of this device's, until it has been applied. One with a key is then kept a while.

    It is stored.
    """

    team_id: str
    number: int
    id: str
    kind: str
    body: Json
    at: float
    key: str | None = None
    is_over: bool = False
    refusal: tuple[Code, str] | None = None


def next_number(latest: int, now: float) -> int:
    """Numbering starts from the clock, so that it goes on rising after a database is lost."""
    return latest + 1 if latest else int(now * 1_000_000)


def halts_after(halts: tuple[str, ...], device: str, kind: str, body: Json) -> tuple[str, ...]:
    """After that device's `halt` or `mend`."""
    others = tuple(each for each in halts if each != device)
    if kind == HALT:
        return (*others, device)[-MAX_MEMBERS:]
    return () if body.get("all") is True else others
