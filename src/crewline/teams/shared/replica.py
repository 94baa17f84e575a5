"""What the replicas have in common: their storage, their snapshots, and the fate of an order."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from random import Random
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import Field

from crewline.core.errors import Refusal
from crewline.core.ids import new_id
from crewline.core.shared.orders import VERSION, Name, Order, Person, State, Wire
from crewline.core.teams import Entry, Json, Team
from crewline.core.text import abridged
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart, mint
from crewline.hub.mail import Mailboxes
from crewline.store.facts import FactStore
from crewline.store.shared import SharedStore
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices
from crewline.teams.shared.findings import Findings
from crewline.teams.shared.log import TeamLog
from crewline.teams.shared.people import People
from crewline.teams.teams import Teams

_QUOTED = 30_000

Rules = TypeVar("Rules", bound=State[Any])
Kind = TypeVar("Kind", bound=Order)


class Dump(Wire):
    v: int
    rows: list[tuple[str, Json]]
    names: Annotated[dict[Person, Name], Field(max_length=100_000)]


class Replica(HubPart, Generic[Rules, Kind]):
    """One kind of state for every team, as the log has left it."""

    _facts: FactStore
    _store: SharedStore
    _roster: Roster
    _mailboxes: Mailboxes
    _teams: Teams
    _devices: Devices
    _agents: RemoteAgents
    _log: TeamLog
    kind: ClassVar[str]
    state_type: ClassVar[type[Rules]]
    row_type: ClassVar[type[Wire]]
    order_type: ClassVar[type[Kind]]

    def __post_init__(self) -> None:
        self._states: dict[str, Rules] = {}
        self._awaited: set[str] = set()

    def play(self, team: Team, entry: Entry, order: Kind, people: People) -> None:
        """Run the rules, and show here what they decided. Only the rules may refuse."""
        raise NotImplementedError

    def refused(self, team: Team, order: Kind, refusal: Refusal) -> Refusal:
        """Undo what was done ahead of an order of this device's, and word its refusal."""
        return refusal

    def catch_up(self, before: Rules, after: Rules, people: People) -> None:
        """Show here what has changed between two states, the later of them from a snapshot."""
        raise NotImplementedError

    def restore(self, before: Rules, after: Rules, people: People, found: Findings) -> int:
        """As `catch_up`, but order again what `after` has lost. Returns for how many things."""
        raise NotImplementedError

    def never_sent(self, team: Team, order: Kind) -> None:
        """This device has left the team with that order still waiting."""

    def words_in(self, order: Kind) -> str:
        """What its author wrote in it, if that is kept nowhere else."""
        return ""

    def named_in(self, state: Rules) -> Iterable[str]:
        return ()

    def begin(self, team: Team) -> None:
        """Bring to a team what the project had before it."""

    def reload(self) -> None:
        self._states = {}

    def state(self, team: Team) -> Rules:
        if team.id not in self._states:
            rows = self._store.rows(team.id, self.kind)
            read = self.row_type.model_validate_json
            self._states[team.id] = self.state_type((key, read(value)) for key, value in rows)
        return self._states[team.id]

    def people(self, team: Team, source: str = "", heard: Mapping[str, str] = {}) -> People:
        """As `source` names them, or else as this device does."""
        team, source = self._teams.get(team.id) or team, source or self._devices.own_id
        return People(self._roster, self._devices, self._agents, team, source, heard)

    def new_order(self, people: People, by_id: str, key: str = "", **fields: Any) -> Kind:
        """One with a key has the same id whenever it is made again."""
        order_id = new_id("o", Random(key)) if key else mint("o")
        by = people.speaker(by_id)
        return self.order_type.read({"id": order_id, "by": by, "names": people.named, **fields})

    def post(self, people: People, by_id: str, **fields: Any) -> Kind:
        order = self.new_order(people, by_id, **fields)
        self.send_order(people.team, order)
        return order

    def send_order(self, team: Team, order: Kind) -> None:
        self._log.post(team, self.kind, body_of(order))

    async def confirm(self, team: Team, order: Json) -> None:
        """Raises the order's refusal, or `unconfirmed`."""
        if self.is_outdated(team):
            raise Refusal("unconfirmed", self._outdated(team))
        with self.awaiting(order["id"]):
            await self._log.confirm(team, self.kind, order, order["id"])
        await self._transactions.commit(lambda: self.decided(order["id"]))

    @contextmanager
    def awaiting(self, order_id: str) -> Iterator[None]:
        """Its caller will pass on a refusal, so no mail need."""
        self._awaited.add(order_id)
        try:
            yield
        finally:
            self._awaited.discard(order_id)

    def decided(self, order_id: str) -> bool | None:
        """True once the log has had an order of this device's, else None. Raises its refusal."""
        stored = self._facts.result(order_id)
        if stored and (refusal := json.loads(stored)):
            raise Refusal(*refusal)
        return None if stored is None else True

    def is_outdated(self, team: Team) -> bool:
        return self._facts.get(self._outdated_key(team)) == str(VERSION)

    def problems(self) -> Iterable[str]:
        return [self._outdated(team) for team in self._teams.all() if self.is_outdated(team)]

    def apply(self, team: Team, entry: Entry) -> None:
        """The same on every device. A Refusal is the entry's outcome, and undoes the step."""
        if self._is_too_new(team, entry.body):
            return
        order = self.order_type.read(entry.body)
        people = self.people(team, entry.device, order.names)
        outcome = None
        with self._changing(team, entry.device):
            try:
                self.play(team, entry, order, people)
            except Refusal as refusal:
                if self.state(team).changes():  # so it is not the rules' refusal
                    raise
                outcome = refusal
        if entry.device == self._devices.own_id:
            self._conclude(team, order, outcome)

    def dump(self, team: Team) -> Json:
        state, people = self.state(team), self.people(team)
        for who in set(self.named_in(state)):
            people.mention(who)
        rows = [[key, body_of(row)] for key, row in state.rows.items()]
        return {"v": VERSION, "rows": rows, "names": people.named}

    def load(self, team: Team, state: Json, device: str) -> None:
        """Replace all state by what that device dumped."""
        if self._is_too_new(team, state):
            return
        (after, names), before = self.parsed(state), self.state(team)
        with self._changing(team, device):
            self._replace(team, after)
            self.catch_up(before, after, self.people(team, device, names))

    def mend(self, team: Team, found: Findings) -> int:
        """Replace all state by what the log was found to hold."""
        before, after = self.state(team), found.states[self.kind]
        self._facts.put(self._outdated_key(team), str(VERSION) * (self.kind in found.too_new))
        people = self.people(team, found.source, found.names)
        with self._changing(team, found.source):
            self._replace(team, after)
            return self.restore(before, after, people, found)

    def parsed(self, dump: Json | None) -> tuple[Rules, Mapping[str, str]]:
        """A snapshot's state and names. With none, the state of a new team."""
        if dump is None:
            return self.state_type(), {}
        read = Dump.read(dump)
        state = self.state_type((key, self.row_type.read(row)) for key, row in read.rows)
        state.check()
        return state, read.names

    def order(self, body: Json) -> Kind:
        return self.order_type.read(body)

    def tell_author(self, team: Team, order: Kind, news: str) -> None:
        if author_id := self.people(team).find(order.author(self._devices.own_id)):
            if words := self.words_in(order):
                news += f" You wrote:\n{abridged(words, _QUOTED)}"
            self._mailboxes.notify(author_id, news)

    def _replace(self, team: Team, state: Rules) -> None:
        self._store.clear(team.id, self.kind)
        for key, row in list(state.rows.items()):
            state.put(key, row)
        self._states[team.id] = state

    def forget(self, team: Team) -> None:
        self._store.clear(team.id, self.kind)
        self._facts.put(self._outdated_key(team), "")
        self._states.pop(team.id, None)

    @contextmanager
    def _changing(self, team: Team, device: str) -> Iterator[None]:
        try:
            with self._mailboxes.hushed(not self._devices.may_act(device)):
                yield
            state = self.state(team)
            for key, (_, row) in state.changes().items():
                if row is None:
                    self._store.drop(team.id, self.kind, key)
                else:
                    self._store.put(team.id, self.kind, key, row.model_dump_json())
            state.mark_saved()
        except BaseException:
            self._states.pop(team.id, None)
            raise

    def _conclude(self, team: Team, order: Kind, refusal: Refusal | None) -> None:
        refusal = refusal and self.refused(team, order, refusal)
        if self._facts.result(order.id) is None:
            outcome = json.dumps(refusal and [refusal.code, refusal.reason])
            self._facts.keep_result(order.id, outcome, self._clock.now())
        if refusal and order.id not in self._awaited and self.is_news(order):
            news = f"The team's log has refused your change to a {self.kind}. {refusal.reason}"
            self.tell_author(team, order, news)
        self._signals.fire(order.id)

    def is_news(self, order: Kind) -> bool:
        """Whether its author should hear that it was refused."""
        return True

    def _is_too_new(self, team: Team, body: Json) -> bool:
        """Under rules that this device lacks, it could no longer tell who has won a claim."""
        version = body.get("v")
        if is_too_new := isinstance(version, int) and version > VERSION:
            self._facts.put(self._outdated_key(team), str(VERSION))
        return is_too_new

    def _outdated_key(self, team: Team) -> str:
        return f"outdated:{team.id}:{self.kind}"

    def _outdated(self, team: Team) -> str:
        return (
            f"A teammate's Crewline shares {self.kind}s under newer rules. Upgrade this one, then "
            f"leave {team.name} and join it again."
        )


def body_of(wire: Wire) -> Json:
    return wire.model_dump(mode="json")
