"""A team's board: the rules of `core.board`, and which device may ask for what."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from crewline.core import board
from crewline.core.board import CREWLINE, Change, Denied
from crewline.core.errors import Refusal
from crewline.core.names import SYSTEM
from crewline.core.requests.basic import MAX_PATH, MAX_PATHS, Line, Short
from crewline.core.shared import orders
from crewline.core.shared.orders import PersonOrNobody, TaskId, Time, Wire, device_of
from crewline.core.tasks import ENDED, HELD, Actor, Task, TaskMove, TaskState
from crewline.core.text import one_line

MAX_TEXT = 30_000
MAX_STEPS = 30
KEEP_ENDED_SECONDS = 30 * 86400
PARCEL_SECONDS = 60
"""How long parked work waits for its brief before another device may claim it without."""
_HISTORY_CHARACTERS = 2 * MAX_TEXT


def _plain(assignee: str) -> str:
    if assignee != one_line(assignee):
        raise ValueError
    return assignee


Text = Annotated[str, Field(max_length=MAX_TEXT)]
Title = Annotated[str, Field(max_length=200)]
Assignee = Annotated[
    str, Field(pattern=f"^({orders.PERSON}|role:.{{1,100}})?$"), AfterValidator(_plain)
]
TaskIds = Annotated[tuple[TaskId, ...], Field(max_length=board.MAX_DEPENDENCIES)]
Criteria = Annotated[tuple[Line, ...], Field(max_length=20)]
Files = Annotated[
    tuple[Annotated[str, Field(max_length=MAX_PATH)], ...], Field(max_length=MAX_PATHS)
]


class Terms(Wire):
    """A `Task`, without what only one device knows of it."""

    id: TaskId
    title: Title
    requester_id: orders.Person
    assignee: Assignee = ""
    state: TaskState = TaskState.QUEUED
    holder_id: PersonOrNobody = ""
    author_id: PersonOrNobody = ""
    after: TaskIds = ()
    criteria: Criteria = ()
    files: Files = ()
    needs_review: bool = False
    created_at: Time = 0
    changed_at: Time = 0

    @classmethod
    def of(cls, task: Task) -> "Terms":
        return cls(**{name: getattr(task, name) for name in cls.model_fields})

    def task(self) -> Task:
        return Task(project_id="", **dict(self))


class Step(Wire):
    """One line of a task's history. With no device, the rules themselves made the move."""

    at: Time
    device: orders.Device | None = None
    actor: orders.Name
    move: TaskMove
    text: Text = ""


class Parcel(Wire):
    """The blobs that hold parked work."""

    brief_id: Annotated[str, orders.id_of("b")]
    device: orders.Device
    brief: Short
    bundle: Short = ""


History = Annotated[tuple[Step, ...], Field(min_length=1, max_length=MAX_STEPS)]


class Mark(Wire):
    """Parked work needs a person. No rule reads it, so release 0.1 can pass it over."""

    resume_at: Time | None = None


class Card(Wire):
    task: Terms
    history: History
    """The first step and the latest, for devices that catch up."""
    steps: Annotated[int, Field(ge=1, lt=2**40)]
    hands: Annotated[tuple[orders.Device, ...], Field(max_length=1000)]
    """Every device that has changed it."""
    parcel: Parcel | None = None
    parcel_due: Time = 0
    needs_person: Mark | None = None


class Share(Wire):
    """A task comes to the team's board as it stands."""

    op: Literal["share"] = "share"
    task: Terms
    history: History
    parcel: Parcel | None = None
    needs_person: Mark | None = None


class Act(Wire):
    op: Literal["act"] = "act"
    task_id: TaskId
    move: TaskMove
    text: Text = ""
    holder: PersonOrNobody | None = None
    """If given, the order is void once the task has changed hands."""


class Edit(Wire):
    op: Literal["edit"] = "edit"
    task_id: TaskId
    title: Title | None = None
    assignee: Assignee | None = None
    criteria: Criteria | None = None
    files: Files | None = None
    after: TaskIds = ()
    blocks: TaskIds = ()


class Park(Wire):
    op: Literal["park"] = "park"
    task_id: TaskId
    text: Text = ""
    assignee: Assignee | None = None
    parcel_follows: bool = False
    needs_person: Mark | None = None


class Attach(Wire):
    op: Literal["attach"] = "attach"
    task_id: TaskId
    parcel: Parcel


class Transfer(Wire):
    op: Literal["transfer"] = "transfer"
    agent_id: orders.AgentId
    heir_id: orders.AgentId


class Tidy(Wire):
    op: Literal["tidy"] = "tidy"


Command = Share | Act | Edit | Park | Attach | Transfer | Tidy


class TaskOrder(orders.Order):
    role: Short = ""
    command: Annotated[Command, Field(discriminator="op")]
    ahead: Annotated[tuple[TaskId, ...], Field(max_length=board.MAX_TASKS)] = ()
    """The tasks that its own device has changed already, without waiting for the log."""


class SharedBoard(orders.State[Card]):
    """A team's tasks by id, as stored cards and as the table that the rules take."""

    def __init__(self, rows: Iterable[tuple[str, Card]] = ()) -> None:
        super().__init__(rows)
        self._index()

    def check(self) -> None:
        for key, card in self.rows.items():
            if key != card.task.id or (card.task.state in HELD) != bool(card.task.holder_id):
                raise Refusal("invalid", "A task contradicts itself.")
            self._require(*card.task.after)

    def play(self, order: TaskOrder, device: str, at: float) -> list[tuple[Change, Step | None]]:
        match command := order.command:
            case Share():
                return self._share(command, device, at)
            case Attach():
                self._attach(command, device)
                return []
            case Tidy():
                for task_id in self.expired(at):
                    self.drop(task_id)
                self._index()
                return []
        changes = board.decide(self.table, self._as_rule(order, command, device, at), at)
        if order.by == SYSTEM and changes and changes[0].before and changes[0].move:
            # Only its own Crewline speaks to a device as Crewline.
            changes[0] = replace(changes[0], actor_id=changes[0].before.holder_id)
        is_due = isinstance(command, Park) and command.parcel_follows
        due = at + PARCEL_SECONDS if is_due else 0
        return [(each, self._record(each, order, device, at, due)) for each in changes]

    def expired(self, now: float) -> list[str]:
        return [
            task.id
            for task in self.table.tasks.values()
            if task.state in ENDED and task.changed_at < now - KEEP_ENDED_SECONDS
            if not self.table.dependents(task.id)
        ]

    def _index(self) -> None:
        self.table = board.Board(card.task.task() for card in self.rows.values())

    def _require(self, *task_ids: str) -> None:
        for task_id in task_ids:
            if task_id not in self.rows:
                raise Refusal("unknown", f"{task_id} is not on the team's board.")

    def _as_rule(
        self, order: TaskOrder, command: Act | Edit | Park | Transfer, device: str, at: float
    ) -> board.Command:
        if isinstance(command, Transfer):
            giver, heir = (orders.person(e, device) for e in (command.agent_id, command.heir_id))
            return board.Transfer(giver, heir)
        self._require(command.task_id)
        task = self.table.tasks[command.task_id]
        actor = Actor(order.author(device), order.role, order.is_operators)
        if order.by == SYSTEM:
            if not isinstance(command, Act) or device_of(task.holder_id) != device:
                raise Denied("not_yours", "Its holder is not on this device.", task)
            actor = CREWLINE
        match command:
            case Act():
                self._check_act(command, task, device, at)
                return board.Act(actor, task.id, command.move, command.text)
            case Park():
                return board.Park(actor, task.id, "", command.text, command.assignee)
            case Edit():
                self._require(*command.after, *command.blocks)
                return board.Edit(actor, **command.model_dump(exclude={"op"}))

    def _check_act(self, command: Act, task: Task, device: str, at: float) -> None:
        if command.holder not in (None, task.holder_id):
            raise Denied("conflict", "It has changed hands meanwhile.", task)
        is_early = at < self.rows[task.id].parcel_due and device_of(task.author_id) != device
        if command.move is TaskMove.CLAIM and is_early:
            raise Denied("conflict", "Its brief is on its way. Claim it again in a minute.", task)

    def _share(self, command: Share, device: str, at: float) -> list[tuple[Change, Step | None]]:
        task = command.task.task()
        if task.id in self.rows:
            raise Refusal("conflict", f"{task.id} is on the team's board already.")
        if len(self.rows) >= board.MAX_TASKS:
            raise Refusal("full", f"A team's board keeps {board.MAX_TASKS:,} tasks.")
        self._require(*task.after)
        people = filter(None, (task.requester_id, task.holder_id, task.author_id))
        speakers = {*map(device_of, people), command.parcel.device if command.parcel else device}
        if speakers != {device} or (task.state in HELD) != bool(task.holder_id):
            raise Refusal("not_yours", "A device can share only a task of its own.")
        if task.state in (TaskState.QUEUED, TaskState.BLOCKED):
            state = TaskState.BLOCKED if self.table.unmet(task) else TaskState.QUEUED
            task = replace(task, state=state)
        task = replace(task, created_at=min(task.created_at, at), changed_at=at)
        history = abridged(
            each.model_copy(update={"device": device, "at": min(each.at, at)})
            for each in command.history
        )
        card = Card(
            task=Terms.of(task),
            history=history,
            steps=len(history),
            hands=(device,),
            parcel=command.parcel,
            needs_person=command.needs_person,
        )
        self.table.apply(task)
        self.put(task.id, card)
        return [(Change(task, None, task.requester_id, TaskMove.CREATE), None)]

    def _attach(self, command: Attach, device: str) -> None:
        self._require(command.task_id)
        card = self.rows[command.task_id]
        had_it_last = device in (device_of(card.task.author_id), device_of(card.task.holder_id))
        if not had_it_last or command.parcel.device != device or card.task.state in ENDED:
            raise Refusal("conflict", f"{command.task_id} has moved on since it was parked.")
        changes = {"parcel": command.parcel, "parcel_due": 0, "hands": _with(card.hands, device)}
        self.put(command.task_id, card.model_copy(update=changes))

    def _record(
        self, change: Change, order: TaskOrder, device: str, at: float, parcel_due: float
    ) -> Step | None:
        task, card, step = change.task, self.rows[change.task.id], None
        changes: dict[str, object] = {"task": Terms.of(task), "hands": _with(card.hands, device)}
        if change.move:
            is_by_rule = change.actor_id == SYSTEM
            step = Step(
                at=at,
                device=None if is_by_rule else device,
                actor=SYSTEM if is_by_rule else order.names.get(change.actor_id, ""),
                move=change.move,
                text=change.text,
            )
            changes |= {"history": abridged([*card.history, step]), "steps": card.steps + 1}
        if change.move in (TaskMove.PARK, TaskMove.CLAIM):
            changes["parcel_due"] = parcel_due
        if change.move is TaskMove.PARK and isinstance(order.command, Park):
            changes["needs_person"] = order.command.needs_person
        elif task.holder_id or task.state in ENDED or _is_given_by_person(change, order):
            changes["needs_person"] = None
        if task.state in ENDED:
            changes["parcel"] = None
        self.table.apply(task)
        self.put(task.id, card.model_copy(update=changes))
        return step


def _is_given_by_person(change: Change, order: TaskOrder) -> bool:
    assignee = change.task.assignee
    is_new = change.before is not None and change.before.assignee != assignee
    return order.is_operators and is_new and assignee.startswith("a-")


def _with(hands: tuple[str, ...], device: str) -> tuple[str, ...]:
    return tuple(sorted({*hands, device}))


def abridged(steps: Iterable[Step]) -> tuple[Step, ...]:
    kept = list(steps)
    while len(kept) > MAX_STEPS or sum(len(each.text) for each in kept) > _HISTORY_CHARACTERS:
        del kept[1]
    return tuple(kept)
