"""The board's rules: a board, a command and the time give changes, or a refusal.

`decide` changes nothing and `apply` decides nothing, so whoever replays the same commands with
the same times reaches the same board. The loss of a holder is a command too.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from crewline.core.errors import Code, Refusal
from crewline.core.names import OPERATOR, SYSTEM
from crewline.core.tasks import ENDED, HELD, TRANSITIONS, Actor, Task, TaskMove, TaskState
from crewline.core.text import quoted

MAX_TASKS = 100_000
MAX_DEPENDENCIES = 100
CREWLINE = Actor(SYSTEM, is_crewline=True)
_SHOWN_OF_CYCLE = 20


@dataclass(frozen=True, slots=True)
class Create:
    actor: Actor
    task: Task
    text: str = ""
    blocks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Act:
    actor: Actor
    task_id: str
    move: TaskMove
    text: str = ""


@dataclass(frozen=True, slots=True)
class Edit:
    """None leaves a thing as it is."""

    actor: Actor
    task_id: str
    title: str | None = None
    assignee: str | None = None
    criteria: tuple[str, ...] | None = None
    files: tuple[str, ...] | None = None
    after: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    is_new: bool = False
    """The task was created in this same step, so a refusal undoes that too."""
    not_after: tuple[str, ...] = ()
    is_reworded: bool = False
    """Its description has changed. A team's log carries neither of these two."""


@dataclass(frozen=True, slots=True)
class Park:
    """Its holder can't or won't go on. It then waits for `assignee`, its role, or anyone."""

    actor: Actor
    task_id: str
    worktree: str
    text: str
    assignee: str | None = None


@dataclass(frozen=True, slots=True)
class Place:
    """Its new holder has been given the parked work."""

    task_id: str
    worktree: str
    text: str


@dataclass(frozen=True, slots=True)
class Transfer:
    """Two agents have become one."""

    agent_id: str
    heir_id: str


@dataclass(frozen=True, slots=True)
class Settle:
    """A shared task has changed, and this device's own may come after it."""

    task_id: str


Command = Create | Act | Edit | Park | Place | Transfer | Settle


@dataclass(frozen=True, slots=True)
class Change:
    """A task as it now is. Without a move there is nothing for its history."""

    task: Task
    before: Task | None
    actor_id: str
    move: TaskMove | None
    text: str = ""


class Denied(Refusal):
    """The hub adds how the task stands, since it knows the names."""

    def __init__(self, code: Code, reason: str, task: Task) -> None:
        super().__init__(code, reason)
        self.task = task


class Board:
    """Every task, indexed so that no common command has to look at them all."""

    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        self.tasks: dict[str, Task] = {}
        self._index: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)
        for task in tasks:
            self.apply(task)

    def queued_for(self, project_id: str, assignee: str) -> Iterator[Task]:
        """The one that has waited longest comes first."""
        return self._under(("queued", project_id, assignee))

    def in_project(self, project_id: str) -> list[Task]:
        return list(self._under(("project", project_id)))

    def has_tasks(self, project_id: str) -> bool:
        return ("project", project_id) in self._index

    def for_operator(self, project_id: str) -> list[Task]:
        """Those that may be waiting for the operator: in review, blocked, or their own."""
        return list(self._under(("operator", project_id)))

    def returned(self, project_id: str) -> Iterator[Task]:
        """Those that somebody began and that now wait for anyone."""
        return self._under(("returned", project_id))

    def held_by(self, holder_id: str) -> list[Task]:
        return list(self._under(("held", holder_id)))

    def holders(self) -> set[str]:
        return {task.holder_id for task in self._under("held")}

    def dependents(self, task_id: str) -> list[Task]:
        return list(self._under(("after", task_id)))

    def unmet(self, task: Task) -> list[Task]:
        earlier = (self.tasks[each] for each in task.after)
        return [each for each in earlier if each.state is not TaskState.DONE]

    def apply(self, task: Task) -> None:
        old = set(_keys(self.tasks[task.id])) if task.id in self.tasks else set()
        new = set(_keys(task))
        self.tasks[task.id] = task
        for key in old - new:
            del self._index[key][task.id]
            if not self._index[key]:
                del self._index[key]
        for key in new - old:
            self._index[key][task.id] = None

    def _under(self, key: Hashable) -> Iterator[Task]:
        return (self.tasks[each] for each in self._index.get(key, ()))


def _keys(task: Task) -> Iterator[Hashable]:
    yield "project", task.project_id
    is_waiting = task.state in (TaskState.REVIEW, TaskState.BLOCKED)
    if is_waiting or (task.state not in ENDED and is_operators(task)):
        yield "operator", task.project_id
    if task.state is TaskState.QUEUED and not task.delegated_to:
        yield "queued", task.project_id, task.assignee
        if task.author_id and not task.assignee:
            yield "returned", task.project_id
    if task.holder_id:
        yield from ("held", ("held", task.holder_id))
    yield from (("after", each) for each in task.after)


def decide(board: Board, command: Command, now: float) -> list[Change]:
    """All that follows from a command: its own effect, and what it blocks or unblocks."""
    draft = _Draft(board, now)
    match command:
        case Create():
            _create(draft, command)
        case Act():
            _act(draft, command)
        case Edit():
            _edit(draft, command)
        case Park():
            _park(draft, command)
        case Place(task_id, worktree, text):
            draft.put(replace(draft[task_id], worktree=worktree), CREWLINE, TaskMove.PLACE, text)
        case Transfer(agent_id, heir_id):
            _transfer(draft, agent_id, heir_id)
        case Settle(task_id):
            for dependent in board.dependents(task_id):
                if not dependent.is_shared:
                    draft.settle(dependent.id)
    return draft.changes


def is_operators(task: Task) -> bool:
    return any(each.startswith(f"{OPERATOR}:") for each in (task.assignee, task.holder_id))


class _Draft:
    """The board as it will be, without a copy of it."""

    def __init__(self, board: Board, now: float) -> None:
        self.board = board
        self.now = now
        self.changes: list[Change] = []
        self.new_id = ""
        self._changed: dict[str, Task] = {}

    def __getitem__(self, task_id: str) -> Task:
        return self._changed.get(task_id) or self.board.tasks[task_id]

    def name(self, task_id: str) -> str:
        """For a refusal, after which a new task's id would lead nowhere."""
        known_as = "the new task" if task_id == self.new_id else task_id
        return f"{known_as} {quoted(self[task_id].source or self[task_id].title, 60)}"

    def put(self, task: Task, actor: Actor, move: TaskMove | None, text: str = "") -> None:
        before = None if move is TaskMove.CREATE else self[task.id]
        task = self._changed[task.id] = replace(task, changed_at=self.now) if move else task
        self.changes.append(Change(task, before, actor.id, move, text))

    def move(
        self, task: Task, actor: Actor, move: TaskMove, text: str = "", **changes: Any
    ) -> None:
        state = TRANSITIONS[task.state][move]
        if state not in HELD:
            changes = {"holder_id": "", "author_id": task.holder_id or task.author_id, **changes}
        self.put(replace(task, state=state, **changes), actor, move, text)
        self.settle(task.id)
        if TaskState.DONE in (state, task.state):
            for dependent in self.board.dependents(task.id):
                self.settle(dependent.id)

    def is_ready(self, task: Task) -> bool:
        return all(self[each].state is TaskState.DONE for each in task.after)

    def settle(self, task_id: str) -> None:
        """A waiting task is blocked exactly while something that it comes after is not done."""
        task = self[task_id]
        if task.state is TaskState.QUEUED and not self.is_ready(task):
            self.move(task, CREWLINE, TaskMove.BLOCK)
        elif task.state is TaskState.BLOCKED and self.is_ready(task):
            self.move(task, CREWLINE, TaskMove.UNBLOCK)


def _create(draft: _Draft, command: Create) -> None:
    if len(draft.board.tasks) >= MAX_TASKS:
        raise Refusal("full", f"The hub keeps {MAX_TASKS:,} tasks. Ended ones go with old mail.")
    after = tuple(dict.fromkeys(command.task.after))
    task = replace(command.task, created_at=draft.now, after=after)
    if task.state is TaskState.BACKLOG and not command.actor.is_operator:
        raise Refusal("not_allowed", "The backlog is the operator's. Create it unassigned.")
    draft.new_id = task.id
    draft.put(task, command.actor, TaskMove.CREATE, command.text)
    draft.settle(task.id)
    for blocked_id in command.blocks:
        _depend(draft, command.actor, blocked_id, task.id)


def _act(draft: _Draft, command: Act) -> None:
    actor, move, task = command.actor, command.move, draft[command.task_id]
    if move is TaskMove.CLAIM and task.holder_id == actor.id:
        return
    _check(actor, move, task)
    if move is TaskMove.REPORT or (
        move is TaskMove.ANSWER and task.state is not TaskState.NEEDS_INPUT
    ):
        if task.state is TaskState.QUEUED and task.assignee == actor.id and move is TaskMove.REPORT:
            draft.move(task, actor, TaskMove.CLAIM, holder_id=actor.id)
        draft.put(draft[task.id], actor, move, command.text)
        return
    if move is TaskMove.COMPLETE and task.needs_review and not actor.is_operator:
        move = TaskMove.SUBMIT
    if move not in TRANSITIONS[task.state]:
        raise Denied("conflict", f"It can't be {move} now.", task)
    draft.move(task, actor, move, command.text, **_consequences(draft, actor, move, task))


def _park(draft: _Draft, command: Park) -> None:
    task = draft[command.task_id]
    _check(command.actor, TaskMove.RELEASE, task)
    if TaskMove.PARK not in TRANSITIONS[task.state]:
        raise Denied("conflict", "It can't be parked now.", task)
    assignee = "" if task.assignee == command.actor.id else task.assignee
    changes = {
        "assignee": command.assignee or assignee,
        "author_id": command.actor.id,
        "worktree": command.worktree,
    }
    draft.move(task, command.actor, TaskMove.PARK, command.text, **changes)


def _consequences(draft: _Draft, actor: Actor, move: TaskMove, task: Task) -> dict[str, object]:
    match move:
        case TaskMove.CLAIM:
            return {"holder_id": actor.id}
        case TaskMove.COMPLETE | TaskMove.SUBMIT | TaskMove.FAIL if task.state is TaskState.QUEUED:
            return {"author_id": actor.id}
        case TaskMove.RELEASE | TaskMove.LAPSE if task.assignee == (task.holder_id or actor.id):
            return {"assignee": ""}
        case TaskMove.SEND_BACK if task.author_id:
            return {"assignee": task.author_id}
        case TaskMove.WAIVE:
            met = (each for each in task.after if draft[each].state is TaskState.DONE)
            return {"after": tuple(met)}
    return {}


def _check(actor: Actor, move: TaskMove, task: Task) -> None:
    """Who may make a move. Whether the task's state allows it is the table's to say."""
    if actor.is_operator or actor.is_crewline:
        return
    is_withdrawal = move in (TaskMove.CANCEL, TaskMove.REPORT) and actor.id == task.requester_id
    if is_operators(task) and not is_withdrawal:
        raise Denied("not_yours", "This task is the operator's.", task)
    is_doer = actor.id == (task.assignee if task.state is TaskState.QUEUED else task.holder_id)
    match move:
        case TaskMove.CLAIM:
            if task.state is TaskState.QUEUED and task.assignee not in actor.answers_to:
                raise Denied("not_yours", "It is not for you.", task)
        case TaskMove.REPORT | TaskMove.CANCEL:
            if not _is_party(actor, task):
                raise _not_held(actor, task)
        case TaskMove.COMPLETE | TaskMove.FAIL | TaskMove.RELEASE | TaskMove.ASK:
            if not is_doer:
                raise _not_held(actor, task)
        case TaskMove.SEND_BACK if task.state is not TaskState.REVIEW:
            if actor.id != task.requester_id:
                raise Denied("not_yours", "Only its requester can send it back.", task)
        case _:
            raise Denied("not_yours", "That is for the operator.", task)


def _is_party(actor: Actor, task: Task) -> bool:
    parties = (task.requester_id, task.holder_id, task.assignee)
    return actor.is_operator or actor.is_crewline or actor.id in parties


def _not_held(actor: Actor, task: Task) -> Denied:
    if task.author_id == actor.id:
        return Denied("not_yours", "You no longer hold it, so this was not recorded.", task)
    if task.state is TaskState.QUEUED and task.assignee in actor.answers_to:
        return Denied("not_yours", "Claim it first, then try again.", task)
    return Denied("not_yours", "You don't hold it.", task)


def _editable(draft: _Draft, actor: Actor, task_id: str) -> Task:
    task = draft[task_id]
    if not actor.is_operator and (is_operators(task) or task.state is TaskState.REVIEW):
        raise Denied("not_yours", "It is with the operator.", task)
    if not _is_party(actor, task):
        raise Denied("not_yours", "Only its requester or assignee can change it.", task)
    if task.state in ENDED:
        raise Denied("conflict", "It has ended.", task)
    return task


def _edit(draft: _Draft, command: Edit) -> None:
    actor = command.actor
    task = _editable(draft, actor, command.task_id)
    draft.new_id = task.id if command.is_new else ""
    wanted = {name: getattr(command, name) for name in ("title", "assignee", "criteria", "files")}
    changes = {name: new for name, new in wanted.items() if new not in (None, getattr(task, name))}
    may_reword = actor.is_operator or actor.id == task.requester_id
    if changes.keys() & {"title", "criteria"} and not may_reword:
        reason = "Its title and criteria are its requester's. Try again without them."
        raise Denied("not_yours", reason, task)
    if task.holder_id and changes.get("assignee", task.holder_id) != task.holder_id:
        draft.move(task, actor, TaskMove.RELEASE, assignee=changes.pop("assignee"))
    if named := ", ".join([*changes, *["description"] * command.is_reworded]):
        draft.put(replace(draft[task.id], **changes), actor, TaskMove.EDIT, named)
    if dropped := [each for each in task.after if each in command.not_after]:
        rest = tuple(each for each in task.after if each not in dropped)
        news = f"no longer after {', '.join(dropped)}"
        draft.put(replace(draft[task.id], after=rest), actor, TaskMove.EDIT, news)
    for earlier_id in command.after:
        _depend(draft, actor, task.id, earlier_id)
    for blocked_id in command.blocks:
        _depend(draft, actor, blocked_id, task.id)
    if dropped:
        draft.settle(task.id)


def _depend(draft: _Draft, actor: Actor, task_id: str, earlier_id: str) -> None:
    task = _editable(draft, actor, task_id)
    if earlier_id in task.after:
        return
    if len(task.after) >= MAX_DEPENDENCIES:
        raise Denied("full", f"A task comes after at most {MAX_DEPENDENCIES} others.", task)
    if task.is_shared and not draft[earlier_id].is_shared:
        reason = f"{task_id} is shared, so it can't come after {draft.name(earlier_id)}"
        raise Refusal("invalid", f"{reason}, which is not. Give that one shared=true.")
    _refuse_cycle(draft, task_id, earlier_id)
    task = replace(task, after=(*task.after, earlier_id))
    draft.put(task, actor, TaskMove.EDIT, f"after {earlier_id}")
    if task.holder_id and not draft.is_ready(task):
        # Its holder can't go on, and is offered it again when it can.
        draft.move(task, CREWLINE, TaskMove.RELEASE, assignee=task.holder_id)
    draft.settle(task_id)


def _refuse_cycle(draft: _Draft, task_id: str, earlier_id: str) -> None:
    """The search is breadth first, so that the refusal shows the shortest cycle."""
    reached_from, frontier = {earlier_id: task_id}, deque([earlier_id])
    while frontier and task_id not in reached_from:
        later_id = frontier.popleft()
        new = [each for each in draft[later_id].after if each not in reached_from]
        reached_from |= dict.fromkeys(new, later_id)
        frontier += new
    if task_id not in reached_from:
        return
    backwards = [task_id]
    while backwards[-1] != earlier_id:
        backwards.append(reached_from[backwards[-1]])
    names = [draft.name(each) for each in (task_id, *reversed(backwards))]
    if (hidden := len(backwards) - _SHOWN_OF_CYCLE) > 0:
        names[_SHOWN_OF_CYCLE - 1 : -2] = [f"{hidden:,} more"]
    cycle = " after ".join(names)
    raise Refusal("invalid", f"That makes a cycle: {cycle}. Leave out the first of these links.")


def _transfer(draft: _Draft, agent_id: str, heir_id: str) -> None:
    fields = ("requester_id", "assignee", "holder_id", "author_id")
    for task in draft.board.tasks.values():
        changes: dict[str, Any] = {
            name: heir_id for name in fields if getattr(task, name) == agent_id
        }
        if changes:
            draft.put(replace(task, **changes), CREWLINE, None)
