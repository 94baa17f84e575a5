"""What operations return. The Python client exports these, and `--json` prints them.

Text in them is as its author wrote it: whoever shows it makes it harmless. Times are seconds
since the epoch.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Peer:
    """An agent as others see it. `address` is what reaches it from the caller's project."""

    id: str
    name: str
    address: str
    host: str
    state: str
    device: str
    project: str
    cwd: str
    branch: str
    role: str
    goal: str
    summary: str
    summary_at: float
    working_on: list[str]
    leases: list[str]
    unread: int
    seen_at: float
    glyph: str
    colour: str
    context_tokens: int | None = None
    context_window: int | None = None
    resets_at: float | None = None
    """When its usage limit ends. This and the two above are None unless the host has said."""


@dataclass(frozen=True, slots=True)
class Status:
    """The caller, its policy and settings, and what is wrong with the hub, if anything."""

    agent: Peer
    policy: dict[str, str]
    settings: dict[str, bool | int | str]
    problems: list[str]


@dataclass(frozen=True, slots=True)
class Receipt:
    """Where a message stands with one recipient. The state `refused` means it has no copy."""

    recipient: str
    state: str
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Mail:
    """A message. `source` is `peer`, `operator`, `crewline` or `self`."""

    id: str
    sender: str
    source: str
    to: str
    kind: str
    text: str
    sent_at: float
    topic: str | None = None
    reply_to: str | None = None
    level: str | None = None
    repeat: bool = False
    receipts: list[Receipt] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Inbox:
    """A page of mail, the oldest first, and how many messages it left out."""

    messages: list[Mail]
    remaining: int = 0


@dataclass(frozen=True, slots=True)
class Sent:
    """A message that is on disk and, after a wait, its answer or why there is none."""

    id: str
    receipts: list[Receipt]
    already_sent: bool = False
    answer: Mail | None = None
    earlier: list[Mail] = field(default_factory=list)
    """Unread mail that the answer's sender wrote before it."""
    unanswered: str = ""


@dataclass(frozen=True, slots=True)
class LeaseInfo:
    resource: str
    holder: str
    scope: str
    worktree: str
    note: str
    expires_at: float


@dataclass(frozen=True, slots=True)
class Leases:
    """The leases that `action` acquired, released or listed."""

    action: str
    leases: list[LeaseInfo]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Waited:
    done: bool
    detail: str
