"""What a team's log comes to when it is played afresh, with nothing shown and nobody told."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from crewline.core.errors import Refusal
from crewline.core.names import name_key
from crewline.core.shared.notes import Write
from crewline.core.shared.orders import VERSION
from crewline.core.teams import HALT, JOIN, LEAVE, MAX_MEMBERS, MEND, Json, Team, halts_after
from crewline.teams.payloads import Named, Record, Snapshot


class Rules(Protocol):
    """What a replica knows of its kind's state and orders."""

    def parsed(self, dump: Json | None) -> tuple[Any, Mapping[str, str]]: ...

    def order(self, body: Json) -> Any: ...


@dataclass(slots=True)
class Findings:
    rules: Mapping[str, Rules]
    known: Team
    """The team as this device had it."""
    source: str
    """The device on whose word it all rests: this one, or the writer of a snapshot."""
    unsent: set[str]
    """The ids of the postings that wait here."""
    landed: set[str] = field(default_factory=set)
    """Those of them that the log holds already."""
    cursor: int = 0
    mark: str = ""
    at: float = 0
    epoch: int = 0
    members: dict[str, str] = field(default_factory=dict)
    applied: dict[str, int] = field(default_factory=dict)
    halts: tuple[str, ...] = ()
    needs_new_key: bool = False
    is_intact: bool = False
    """The log still holds all that this device had read."""
    names: dict[str, str] = field(default_factory=dict)
    states: dict[str, Any] = field(default_factory=dict)
    too_new: set[str] = field(default_factory=set)
    first_written: dict[str, float] = field(default_factory=dict)
    """By key, when each note's text was written, which for one that was put back is earlier."""
    waiting: defaultdict[str, list[Json]] = field(default_factory=lambda: defaultdict(list))
    """By kind, the orders that this device has yet to send."""

    def __post_init__(self) -> None:
        self.states = {kind: each.parsed(None)[0] for kind, each in self.rules.items()}
        self.is_intact = not self.known.cursor

    def has_lost(self, device: str) -> bool:
        """Whether entries of that device are gone, and it has not yet recovered."""
        is_behind = self.applied.get(device, 0) < self.known.applied.get(device, 0)
        return not self.is_intact and (is_behind or device in self.halts)

    def load(self, seq: int, snapshot: Snapshot, author: str) -> None:
        self.cursor, self.at, self.epoch, self.source = seq, snapshot.at, snapshot.epoch, author
        self.members, self.applied = dict(snapshot.members), dict(snapshot.applied)
        self.halts, self.needs_new_key = snapshot.halts, snapshot.needs_new_key
        self.is_intact = seq >= self.known.cursor and snapshot.covers(self.known.applied)
        for kind in self.rules.keys() & snapshot.replicas.keys():
            if not self._is_too_new(kind, snapshot.replicas[kind]):
                self.states[kind], names = self.rules[kind].parsed(snapshot.replicas[kind])
                self.names |= names

    def reach(self, seq: int, mark: str) -> None:
        self.cursor, self.mark = seq, mark
        self.is_intact = self.is_intact or (seq, mark) == (self.known.cursor, self.known.mark)

    def play(self, at: float, device: str, record: Record) -> None:
        """To the same outcome as `Replay.apply`."""
        if record.number <= self.applied.get(device, 0):
            return
        self.applied[device], self.at = record.number, max(at, self.at)
        self.landed |= self.unsent & {record.id}
        if record.kind == JOIN or device in self.members:
            with contextlib.suppress(Refusal):
                self._run(device, record.kind, record.body)

    def _run(self, device: str, kind: str, body: Json) -> None:
        if kind == JOIN and len(self.members.keys() - {device}) < MAX_MEMBERS:
            self.members[device] = Named.read(body).name
        elif kind == LEAVE:
            del self.members[device]
            self.needs_new_key = True
        elif kind in (HALT, MEND):
            self.halts = halts_after(self.halts, device, kind, body)
        elif kind in self.rules and not self._is_too_new(kind, body):
            order, state = self.rules[kind].order(body), self.states[kind]
            state.play(order, device, self.at)
            self.names |= order.names
            if isinstance(write := order.command, Write):
                self.first_written[name_key(write.topic)] = write.first_at or self.at

    def _is_too_new(self, kind: str, body: Json) -> bool:
        if is_too_new := isinstance(version := body.get("v"), int) and version > VERSION:
            self.too_new.add(kind)
        return is_too_new
