"""What this device and each paired one have said to each other of their delegated tasks."""

from dataclasses import replace
from typing import Any

from crewline.core import delegation
from crewline.core.agents import Agent
from crewline.core.delegation import Delegation
from crewline.core.errors import Refusal
from crewline.hub.agents import Roster
from crewline.hub.base import Clock, Part
from crewline.hub.board import Board
from crewline.store.database import Records
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices
from crewline.teams.mail.outbox import Outbox
from crewline.teams.payloads import Card, OnTask, Payload, Progress, Remark


class Ledger(Part):
    """Numbers the items on each task, and knows a repeat."""

    _clock: Clock
    _store: Records[Delegation]
    _roster: Roster
    _board: Board
    _devices: Devices
    _agents: RemoteAgents
    _outbox: Outbox

    def __post_init__(self) -> None:
        self._by_id: dict[str, Delegation] = {}

    def reload(self) -> None:
        self._by_id = {each.id: each for each in self._store.all()}

    def get(self, task_id: str, device_id: str, *, is_ours: bool) -> Delegation | None:
        found = self._by_id.get(f"{task_id}:{device_id}")
        is_meant = found and found.is_ours == is_ours and task_id in self._board.tasks
        return found if is_meant else None

    def open(self, task_id: str, device_id: str, *, is_ours: bool) -> Delegation:
        known = self.get(task_id, device_id, is_ours=is_ours)
        return known or Delegation(f"{task_id}:{device_id}", task_id, device_id, is_ours)

    def all(self, *, is_ours: bool) -> list[Delegation]:
        tasks = self._board.tasks
        return [e for e in self._by_id.values() if e.is_ours == is_ours and e.task_id in tasks]

    def change(self, record: Delegation, **changes: Any) -> Delegation:
        record = self._by_id[record.id] = replace(record, **changes)
        self._store.save(record)
        return record

    def next_number(self, record: Delegation) -> int:
        return delegation.next_number(record.said, self._clock.now())

    def say(self, record: Delegation, kind: type[OnTask], **fields: Any) -> Delegation:
        number = self.next_number(record)
        item = kind.read(
            {"task_id": record.task_id, "round": record.round, "number": number, **fields}
        )
        self.send(record.device, item)
        last = item.written().decode() if isinstance(item, Progress) else ""
        return self.change(record, said=number, last=last)

    def send(self, device_id: str, item: Payload) -> None:
        """A teammate that is not paired hears only that its assignment is declined."""
        is_refusal = isinstance(item, Remark) and item.why == "declined"
        if is_refusal or self._devices.is_paired(device_id):
            self._outbox.queue(device_id, item)

    def card(self, agent_id: str, device_id: str) -> Card | None:
        """None for nobody, a role or Crewline."""
        agent = self._roster.lookup(agent_id)
        return self._agents.card(agent, device_id) if agent else None

    def theirs(self, device_id: str, card: Card) -> Agent:
        """Whoever a card names, it is somebody of the device that sent it."""
        project_id = self._agents.project_of(device_id, card)
        if project_id is None:
            raise Refusal("unknown", "The devices don't share that project.")
        return self._agents.remote(device_id, card, project_id, is_news=False)

    def tidy(self, before: float) -> None:
        for record in list(self._by_id.values()):
            if record.task_id not in self._board.tasks:
                self._store.delete(record.id)
                del self._by_id[record.id]
