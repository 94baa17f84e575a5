"""What the hub asks of teams and paired devices about the things that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from crewline.core import board, leases
from crewline.core.agents import Agent
from crewline.core.leases import Lease
from crewline.core.mail import Message
from crewline.core.rooms import Room
from crewline.core.tasks import PersonMark, Task
from crewline.core.views import Note, Receipt
from crewline.hub.base import Call


@dataclass(frozen=True, slots=True)
class Ticket:
    """An order for the team's log. It is stored with its call, so a retry finds the same one."""

    project_id: str
    order: dict[str, Any]


class TeamTasks(Protocol):
    def has_team(self, project_id: str) -> bool: ...

    def can_be_claimed(self, task: Task) -> bool:
        """False for a shared one while the relay is out of reach."""

    def share(self, task: Task) -> None: ...

    def ran(self, command: board.Command, changes: Sequence[board.Change]) -> None:
        """This device has changed shared tasks ahead of the log."""

    def send(self, command: board.Act | board.Edit) -> None:
        """It takes effect when the log has it. If it is refused there, its actor gets mail."""

    def submit(self, command: board.Act | board.Edit) -> Ticket:
        """Like `send`, for a caller that goes on to `await outcome`."""

    async def outcome(self, call: Call, ticket: Ticket) -> bool:
        """Raises the order's refusal. False if it waits for the relay, which a claim never does."""

    def mark_on(self, task: Task) -> PersonMark | None:
        """As the team's log has it."""

    def may_wake(self, task: Task) -> bool:
        """Whether all who had a hand in it are trusted to start a turn here."""


class PairTasks(Protocol):
    def check(self, task: Task, assignee: Agent) -> None:
        """Refuses a task that can't go to this agent of another device and project."""


class Requesters(Protocol):
    def implied(self, asker: Agent) -> str | None:
        """The task that it holds, if that is its only one and a trusted device asked for it."""

    def forward(self, question: Message) -> list[Receipt]:
        """Put an open question on another device's task to that device's operator too."""


class TeamLeases(Protocol):
    def binding(self) -> Sequence[Lease]:
        """The `team` leases that hold on this device."""

    def advisory(self) -> Sequence[Lease]:
        """Other devices' leases, of which agents here are only warned."""

    def ran(self, command: leases.Command, events: Sequence[leases.Event]) -> None: ...

    def send(self, holder: Agent, wanted: Sequence[Lease]) -> None:
        """Ask for `team` leases without waiting. If they are refused, the holder gets mail."""

    async def acquire(
        self, call: Call, holder: Agent, wanted: Sequence[Lease], seconds: float, *, force: bool
    ) -> None:
        """Returns once they are held. Raises `leases.Blocked` if they are not within `seconds`."""


class TeamRooms(Protocol):
    def changed(self, by: Agent, before: Room | None, after: Room | None) -> None: ...

    def posted(self, sender: Agent, room: Room, post: Message) -> None: ...


class TeamNotes(Protocol):
    def changed(self, by: Agent, topic: str, note: Note | None) -> None: ...
