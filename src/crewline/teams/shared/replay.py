"""Applying a team's log, which every device does alike: to its members, and to each replica.

Only entries under the team's key say who is a member, and never the relay.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crewline.core.errors import Refusal
from crewline.core.teams import (
    HALT,
    JOIN,
    LEAVE,
    MAX_MEMBERS,
    MEND,
    Break,
    Entry,
    Team,
    halts_after,
)
from crewline.core.text import quoted
from crewline.hub.agents import operator_id
from crewline.hub.base import HubPart
from crewline.hub.mail import Mailboxes
from crewline.store.teams import TeamStore
from crewline.teams.devices import Devices
from crewline.teams.payloads import Named, Record, Snapshot
from crewline.teams.shared.findings import Findings
from crewline.teams.shared.log import TeamLog, signal
from crewline.teams.shared.replica import Replica
from crewline.teams.teams import Teams

log = logging.getLogger(__name__)

_OWN_KINDS = (JOIN, LEAVE, HALT, MEND)
_WRITTEN_BY_COPY = "the log of team {} has entries under its key that it did not write"
_FOUND = ("cursor", "mark", "at", "epoch", "members", "applied", "halts", "needs_new_key")
_FAULT = "The team's rules could not apply this. See the hub's log."
_UNKNOWN = "This device was away too long to know what came of this. Look before you try again."


class Replay(HubPart):
    """Gives each entry and snapshot to the replica of its kind, and moves the team's cursor."""

    _store: TeamStore
    _mailboxes: Mailboxes
    _teams: Teams
    _devices: Devices
    _log: TeamLog
    _replicas: Sequence[Replica[Any, Any]]

    def __post_init__(self) -> None:
        self._by_kind = {each.kind: each for each in self._replicas}

    def begin(self, team: Team) -> None:
        """Within a step. This device has just created or joined the team."""
        self._teams.save(replace(team, is_joining=True))
        self._log.post(team, JOIN, {"name": self._devices.own_name})
        for replica in self._replicas:
            replica.begin(team)
        self._devices.links_changed()

    def forget(self, team: Team) -> None:
        """Within a step."""
        if self._teams.get(team.id) is None:
            return
        unsent = self._log.unsent(team)
        for replica in self._replicas:
            replica.forget(team)
            for posting in unsent:
                if posting.kind == replica.kind:
                    replica.never_sent(team, replica.order(posting.body))
        team = self._teams.delete(team.id)
        for device_id in {*team.members, *team.absent}:
            self._devices.review(device_id)
        self._signals.fire(signal(team.id))
        self._devices.links_changed()

    def apply(
        self, team: Team, seq: int, at: float, mark: str, device: str, record: Record
    ) -> None:
        """Outside a step, for the entry after the cursor. With a full disk the cursor stays."""
        posting = self._store.posting(team.id, record.number)
        if posting and (self._devices.own_id, posting.id) != (device, record.id):
            posting = None
        is_own = device == self._devices.own_id and record.kind != HALT
        if is_own and not (posting or team.is_joining):
            self._devices.notice_copy(_WRITTEN_BY_COPY.format(team.name))
            return
        is_late = bool(posting and posting.key and not self._log.is_awaited(posting))
        entry = Entry(record.id, seq, max(at, team.at), device, record.kind, record.body, is_late)

        def step(refusal: Refusal | None) -> None:
            if refusal is None:
                self._run(team, entry)
            applied = {**team.applied, device: record.number}
            place = {"cursor": seq, "mark": mark, "at": entry.at, "applied": applied}
            self._teams.update(team.id, **place, is_joining=team.is_joining and not posting)
            if entry.kind not in (*self._by_kind, *_OWN_KINDS):
                self._devices.count_dropped("version")
            if posting:
                self._log.settle(posting, refusal)

        try:
            self._transactions.soon(lambda: step(None))
        except Exception as error:  # one bad entry must not stop the log for everybody
            if not isinstance(error, Refusal):
                log.exception("Entry %d of team %s could not be applied", seq, team.name)
            refusal = error if isinstance(error, Refusal) else Refusal("invalid", _FAULT)
            self._transactions.soon(lambda: step(refusal))

    def dump(self, team: Team) -> Snapshot:
        return Snapshot(
            epoch=team.epoch,
            at=team.at,
            members=team.members,
            applied=team.applied,
            needs_new_key=team.needs_new_key,
            halts=team.halts,
            replicas={kind: replica.dump(team) for kind, replica in self._by_kind.items()},
        )

    def load(self, team: Team, seq: int, snapshot: Snapshot, author: str) -> None:
        """Within a step."""
        before, after = (each.applied.get(self._devices.own_id, 0) for each in (team, snapshot))
        if not team.is_joining and after > max(before, self._store.latest_posting(team.id)):
            self._devices.notice_copy(_WRITTEN_BY_COPY.format(team.name))
            return
        for posting in self._store.open_postings(team.id):
            if team.cursor and before < posting.number <= after:
                self._log.settle(posting, Refusal("unconfirmed", _UNKNOWN))
        self.set_members(team, snapshot.members)
        fields = snapshot.model_dump(include={"epoch", "at", "applied", "needs_new_key", "halts"})
        team = self._teams.update(team.id, cursor=seq, mark="", **fields)
        for kind, replica in self._by_kind.items():
            if kind in snapshot.replicas:
                replica.load(team, snapshot.replicas[kind], author)

    def findings(self, team: Team) -> Findings:
        """Those of an empty log, from which to read it afresh."""
        unsent = {each.id for each in self._log.unsent(team)}
        return Findings(self._by_kind, team, self._devices.own_id, unsent)

    def mend(self, found: Findings, ring: str, absent: set[str]) -> dict[str, int]:
        """Within a step. Take the log as found, and post what it lacks. Counts that, by kind."""
        devices, known = self._devices, self._teams[found.known.id]
        waiting = [each for each in self._log.unsent(known) if each.id not in found.landed]
        waiting = [each for each in waiting if each.kind not in _OWN_KINDS]
        for posting in waiting:
            found.waiting[posting.kind].append(posting.body)
        self._store.drop_postings(known.id)
        team = self._teams.update(
            known.id,
            **{name: getattr(found, name) for name in _FOUND},
            ring=ring,
            absent=tuple(sorted(absent)),
            broken=Break.NONE,
            is_joining=True,
        )
        for device_id in found.members.keys() - {devices.own_id}:
            devices.meet(device_id, None if device_id in devices else found.members[device_id])
        for device_id in known.members.keys() - found.members.keys() - absent:
            devices.review(device_id)
        self._log.post(team, JOIN, {"name": devices.own_name})
        again = {each.kind: each.mend(team, found) for each in self._replicas}
        for posting in waiting:
            self._log.post(team, posting.kind, posting.body)
        self._log.post(team, MEND, {})
        devices.links_changed()
        return {kind: count for kind, count in again.items() if count}

    def go_on(self, team: Team) -> None:
        """Within a step. The operator no longer waits for the devices that have halted the team."""
        self._log.post(team, MEND, {"all": True})

    def set_members(self, team: Team, members: dict[str, str]) -> None:
        devices = self._devices
        self._teams.update(team.id, members=members)
        for device_id in sorted((members.keys() ^ team.members.keys()) - {devices.own_id}):
            if device_id in members:
                name = devices.meet(device_id, members[device_id]).name
                news = f"{name} has joined team {team.name}. `crewline team members` shows it."
                devices.links_changed()
            else:
                news = f"{devices[device_id].name} is no longer in team {team.name}."
                devices.review(device_id)
            if devices.own_id in team.members:  # else this is history, read on joining
                self._mailboxes.notify(operator_id(team.project_id), news)

    def _run(self, team: Team, entry: Entry) -> None:
        if entry.kind != JOIN and entry.device not in team.members:
            raise Refusal("not_allowed", f"That device is not a member of team {team.name}.")
        if entry.kind in (JOIN, LEAVE):
            self._join_or_leave(team, entry)
        elif entry.kind in (HALT, MEND):
            halts = halts_after(team.halts, entry.device, entry.kind, entry.body)
            self._teams.update(team.id, halts=halts)
        elif replica := self._by_kind.get(entry.kind):
            replica.apply(team, entry)
        else:
            raise Refusal("unknown", f"This Crewline knows no entry {quoted(entry.kind, 40)}.")

    def _join_or_leave(self, team: Team, entry: Entry) -> None:
        members = {each: name for each, name in team.members.items() if each != entry.device}
        if entry.kind == LEAVE:
            self._teams.update(team.id, needs_new_key=True)
        elif len(members) >= MAX_MEMBERS:
            raise Refusal("full", f"A team has at most {MAX_MEMBERS} devices.")
        else:
            members[entry.device] = Named.read(entry.body).name
        self.set_members(team, members)
