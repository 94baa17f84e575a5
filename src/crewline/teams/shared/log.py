"""A team's ordered log, as the hub sees it: entries go in, and every device applies them alike.

Each device numbers its own entries and sends one at a time. An entry counts only if its number is
above its author's last, so one that reaches the log twice is still applied once.
"""

import asyncio
import logging
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from crewline.core.errors import Refusal
from crewline.core.ids import new_id
from crewline.core.teams import Entry, Json, Posting, Team, next_number
from crewline.core.text import quoted
from crewline.teams.members import JOIN, Members
from crewline.teams.payloads import Record, Snapshot

if TYPE_CHECKING:
    from crewline.teams.service import Teams

log = logging.getLogger(__name__)

CONFIRM_SECONDS = 8
MAX_ENTRY_BYTES = 2_000_000
_FAULT = "The team's rules could not apply this. See the hub's log."
_UNKNOWN = "This device was away too long to know what came of this. Look before you try again."


class Replica(Protocol):
    """State that a team has in common. Each method runs within a step."""

    @property
    def kind(self) -> str: ...

    def begin(self, team: Team) -> None:
        """This device has just created or joined the team."""

    def apply(self, team: Team, entry: Entry) -> None:
        """The same on every device. A Refusal is the entry's outcome, and undoes the step."""

    def dump(self, team: Team) -> Any: ...

    def load(self, team: Team, state: Any, device: str) -> None:
        """Replace all state by what that device dumped."""

    def forget(self, team: Team) -> None: ...


def signal(team_id: str) -> str:
    """Fired when a team's log, or what waits to go into it, has changed."""
    return f"team:{team_id}"


class Ledger:
    def __init__(self, teams: "Teams") -> None:
        self._teams = teams
        self._hub = teams.hub
        self._store = teams.hub.team_store
        self._replicas: dict[str, Replica] = {}
        self._awaited: Counter[tuple[str, str]] = Counter()
        self.members = Members(teams)

    def register(self, replica: Replica) -> None:
        self._replicas[replica.kind] = replica

    def post(self, team: Team, kind: str, body: Json) -> None:
        """Within a step. It is applied once, in order, whenever the relay is next reached."""
        self._add(team.id, kind, body, None)

    async def confirm(self, team: Team, kind: str, body: Json, key: str) -> None:
        """Returns once the entry has been applied here, after this device's earlier ones.

        The same key means the same entry. After `unconfirmed` it is not sent again, and if it had
        got through all the same it is applied with `is_late`.
        """
        hub = self._hub

        def add() -> None:
            if self._store.posting_with_key(team.id, key) is None:
                self._add(team.id, kind, body, key)
            hub.signals.fire(signal(team.id))

        self._awaited[team.id, key] += 1
        try:
            async with asyncio.timeout(CONFIRM_SECONDS):
                await hub.transactions.commit(add)
                posting = await self._outcome(team, key)
        except TimeoutError:
            raise _unconfirmed(f"The relay at {team.relay} did not answer in time.") from None
        finally:
            self._awaited -= Counter([(team.id, key)])
        if posting.refusal:
            raise Refusal(*posting.refusal)

    def is_connected(self, team: Team) -> bool:
        return self._teams.network.log(team).problem is None

    def relay_time(self, team: Team) -> float:
        """An estimate, and never before the latest entry."""
        team = self._teams.get(team.id) or team
        return max(team.at, self._hub.clock.now() + team.relay_ahead)

    async def put_blob(self, team: Team, data: bytes) -> str:
        return await self._teams.network.log(team).put_blob(data)

    async def get_blob(self, team: Team, blob_id: str) -> bytes:
        return await self._teams.network.log(team).get_blob(blob_id)

    async def drop_blob(self, team: Team, blob_id: str) -> None:
        await self._teams.network.log(team).drop_blob(blob_id)

    def begin(self, team: Team) -> None:
        self.post(team, JOIN, {"name": self._teams.name})
        for replica in self._replicas.values():
            replica.begin(team)

    def forget(self, team: Team) -> None:
        for replica in self._replicas.values():
            replica.forget(team)
        self._hub.signals.fire(signal(team.id))

    def next_posting(self, team: Team) -> Posting | None:
        """Within a step. One that nobody awaits any more is passed over."""
        keys = [key for team_id, key in self._awaited if team_id == team.id]
        posting = self._store.first_posting(team.id, keys)
        if posting and posting.number <= team.applied.get(self._teams.device, 0):
            # It was passed over and is awaited again, or else this device was a member before.
            for each in [posting] if posting.key else self._store.open_postings(team.id):
                number = self._next_number(team)
                self._store.delete_posting(each)
                self._store.save_posting(replace(each, number=number))
            return self.next_posting(team)
        return posting

    def is_awaited(self, posting: Posting) -> bool:
        return (posting.team_id, posting.key) in self._awaited

    def settle(self, posting: Posting, refusal: Refusal | None) -> None:
        if posting.key is None:
            self._store.delete_posting(posting)
        else:
            outcome = (refusal.code, refusal.reason) if refusal else None
            self._store.save_posting(replace(posting, is_over=True, refusal=outcome, body={}))
        self._hub.signals.fire(signal(posting.team_id))

    def apply(self, team: Team, seq: int, at: float, device: str, record: Record) -> None:
        """Outside a step, for the entry after the cursor. With a full disk the cursor stays."""
        posting = self._store.posting(team.id, record.number)
        if posting and (self._teams.device, posting.id) != (device, record.id):
            posting = None
        is_late = bool(posting and posting.key and not self.is_awaited(posting))
        entry = Entry(record.id, seq, max(at, team.at), device, record.kind, record.body, is_late)

        def step(refusal: Refusal | None) -> None:
            if refusal is None:
                self._run(team, entry)
            applied = {**team.applied, device: record.number}
            self._teams.update(team.id, cursor=seq, at=entry.at, applied=applied)
            if entry.kind not in (*self._replicas, *self.members.kinds):
                self._teams.count_dropped("version")
            if posting:
                self.settle(posting, refusal)

        try:
            self._hub.transactions.soon(lambda: step(None))
        except Exception as error:  # one bad entry must not stop the log for everybody
            if not isinstance(error, Refusal):
                log.exception("Entry %d of team %s could not be applied", seq, team.name)
            refusal = error if isinstance(error, Refusal) else Refusal("invalid", _FAULT)
            self._hub.transactions.soon(lambda: step(refusal))

    def dump(self, team: Team) -> Snapshot:
        return Snapshot(
            epoch=team.epoch,
            at=team.at,
            members=team.members,
            applied=team.applied,
            needs_new_key=team.needs_new_key,
            replicas={kind: replica.dump(team) for kind, replica in self._replicas.items()},
        )

    def load(self, team: Team, seq: int, snapshot: Snapshot, author: str) -> None:
        """Within a step."""
        before, after = (each.applied.get(self._teams.device, 0) for each in (team, snapshot))
        for posting in self._store.open_postings(team.id):
            if team.cursor and before < posting.number <= after:
                self.settle(posting, Refusal("unconfirmed", _UNKNOWN))
        self.members.replace(team, snapshot.members)
        fields = snapshot.model_dump(include={"epoch", "at", "applied", "needs_new_key"})
        team = self._teams.update(team.id, cursor=seq, **fields)
        for kind, replica in self._replicas.items():
            if kind in snapshot.replicas:
                replica.load(team, snapshot.replicas[kind], author)

    def _run(self, team: Team, entry: Entry) -> None:
        if entry.kind != JOIN and entry.device not in team.members:
            raise Refusal("not_allowed", f"That device is not a member of team {team.name}.")
        if entry.kind in self.members.kinds:
            self.members.apply(team, entry)
        elif replica := self._replicas.get(entry.kind):
            replica.apply(team, entry)
        else:
            raise Refusal("unknown", f"This Crewline knows no entry {quoted(entry.kind, 40)}.")

    def _add(self, team_id: str, kind: str, body: Json, key: str | None) -> None:
        hub, team = self._hub, self._teams.get(team_id)
        if team is None:
            raise _left()
        number, entry_id = self._next_number(team), new_id("e", hub.random)
        size = len(Record(id=entry_id, number=number, kind=kind, body=body).written())
        if size > MAX_ENTRY_BYTES:
            reason = f"That is {size:,} bytes, and a team's log takes {MAX_ENTRY_BYTES:,} at once."
            raise Refusal("too_large", reason)
        self._store.save_posting(
            Posting(team.id, number, entry_id, kind, body, hub.clock.now(), key)
        )
        hub.signals.fire(signal(team.id))

    def _next_number(self, team: Team) -> int:
        latest = max(team.applied.get(self._teams.device, 0), self._store.latest_posting(team.id))
        return next_number(latest, self._hub.clock.now())

    async def _outcome(self, team: Team, key: str) -> Posting:
        hub, has_dialled = self._hub, False
        while True:
            with hub.signals.listen([signal(team.id)]) as changed:
                posting = await hub.transactions.commit(
                    lambda: self._store.posting_with_key(team.id, key)
                )
                if posting is None:
                    raise _left()
                if posting.is_over:
                    return posting
                if not has_dialled:
                    has_dialled = True
                    if problem := await self._teams.network.log(team).reach():
                        raise _unconfirmed(problem)
                await changed


def _unconfirmed(problem: str) -> Refusal:
    return Refusal("unconfirmed", f"{problem} The team has not confirmed this. Try again later.")


def _left() -> Refusal:
    return Refusal("unknown", "This device has left the team. See `crewline team`.")
