"""The `task` and `tasks` operations, and the operator's moves on the board."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from crewline.core import names, wording
from crewline.core.agents import Agent, State
from crewline.core.board import Act, Create, Edit, is_operators
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request, Short
from crewline.core.requests.board import StateName, TaskRequest, TasksRequest, TaskText
from crewline.core.tasks import ENDED, ROLE, TRANSITIONS, Task, TaskMove, TaskState, move_to
from crewline.core.text import listed, one_line, quoted
from crewline.core.views import TaskInfo
from crewline.hub.agents import Presence, Roster
from crewline.hub.agents.sharing import PairTasks, TeamTasks, Ticket
from crewline.hub.base import Call, HubPart, mint, operation, operator_acts
from crewline.hub.board.board import Board, actor
from crewline.hub.mail import Guard, Waking

_MOVES = {
    "claim": TaskMove.CLAIM,
    "release": TaskMove.RELEASE,
    "complete": TaskMove.COMPLETE,
    "fail": TaskMove.FAIL,
    "cancel": TaskMove.CANCEL,
    "send_back": TaskMove.SEND_BACK,
}
_NOBODY = ("nobody", "none", "null", "unassigned", "anyone", "any", "all", "queue")
_ONESELF = ("me", "myself", "self")
_TITLE_FROM_TEXT = 80
_WAITS_FOR_RELAY = (
    "Your change is stored, and takes effect when the relay is reached. If it is refused then, "
    "you get mail."
)
_COLUMNS = "needs_input review active queued blocked backlog failed done canceled"
_COLUMN = {state: place for place, state in enumerate(_COLUMNS.split())}


class CardRequest(TaskRequest):
    """What the operator may add to a new task."""

    backlog: bool = False
    review: bool = False


class MoveRequest(Request):
    id: Short
    state: StateName
    text: TaskText = ""
    only_from: StateName | None = None
    keeps_assignee: bool = False
    """If its holder lets it go, it is still for them."""


@dataclass(frozen=True, slots=True)
class Submitted:
    """A change to a task. If it has tickets, a team's log is yet to decide it."""

    task_id: str
    tickets: list[Ticket]
    outlook: str = ""


class Stages(Protocol):
    def task_requested(self, agent: Agent, task: Task, request: TaskRequest) -> str:
        """Before a task is completed or sent back: what was done in place of that, if anything."""


class Tasking(HubPart):
    """Turns what was typed into the board's commands, and says what will come of them."""

    _team_tasks: TeamTasks
    _roster: Roster
    _presence: Presence
    _waking: Waking
    _guard: Guard
    _board: Board
    _stages: Stages
    _pair_tasks: PairTasks

    async def tasks(self, call: Call, request: TasksRequest) -> list[TaskInfo]:
        return await self._transactions.commit(lambda: self._list(call, request))

    async def task(self, call: Call, request: TaskRequest) -> TaskInfo:
        return await self.change(call, request.action, lambda: self._do(call, request))

    @operation("task.create", policy="tasks")
    async def create(self, call: Call, request: CardRequest) -> TaskInfo:
        return await self.task(call, request)

    @operator_acts("task.move")
    async def move(self, call: Call, request: MoveRequest) -> TaskInfo:
        return await self.change(call, "move", lambda: self._move(call, request))

    async def change(self, call: Call, action: str, step: Callable[[], Submitted]) -> TaskInfo:

        def begin() -> tuple[Submitted, TaskInfo]:
            submitted = step()
            result = self._result(submitted.task_id, action)
            return submitted, replace(result, outlook=submitted.outlook or result.outlook)

        submitted, result = await self._transactions.once(call, tuple[Submitted, TaskInfo], begin)
        for ticket in submitted.tickets:
            if not await self._team_tasks.outcome(call, ticket):
                return replace(result, outlook=_WAITS_FOR_RELAY)
        if submitted.tickets:
            return await self._transactions.commit(lambda: self._result(submitted.task_id, action))
        return result

    def _move(self, call: Call, request: MoveRequest) -> Submitted:
        board, operator = self._board, self._roster.caller(call)
        task = board.find(request.id, operator)
        if request.only_from not in (None, task.state):
            raise Refusal("conflict", f"{task.id} is {task.state}, not in {request.only_from}.")
        if task.state == request.state:
            return Submitted(task.id, [])
        move = move_to(task, TaskState(request.state))
        if move is None:
            targets = dict.fromkeys(TRANSITIONS[task.state].values())
            possible = listed(each for each in targets if move_to(task, each))
            raise Refusal("conflict", f"{task.id} is {task.state}. It can go to {possible}.")
        tickets = board.submit(Act(actor(operator), task.id, move, request.text))
        if request.keeps_assignee and move is TaskMove.RELEASE and task.assignee:
            tickets += board.submit(Edit(actor(operator), task.id, assignee=task.assignee))
        return Submitted(task.id, tickets)

    def _list(self, call: Call, request: TasksRequest) -> list[TaskInfo]:
        board, reader = self._board, self._roster.caller(call)
        if request.id:
            return [board.in_full(board.find(request.id, reader), reader)]
        shown = list(board.within_reach(board.in_project(reader.project_id), reader))
        if request.state:
            shown = [task for task in shown if task.state == request.state]
        elif not request.all:
            shown = [task for task in shown if task.state not in ENDED]

        def order(task: Task) -> tuple[bool, int, float]:
            is_mine = task.state not in ENDED and reader.id in (task.holder_id, task.assignee)
            when = -task.changed_at if task.state in ENDED else task.created_at
            return not is_mine, _COLUMN[task.state], when

        return [board.view(task) for task in sorted(shown, key=order)]

    def _do(self, call: Call, request: TaskRequest) -> Submitted:
        board, agent = self._board, self._roster.caller(call)
        if request.action == "create":
            return self._create(agent, request)
        task = self.meant(agent, request)
        if request.action == "update":
            return Submitted(task.id, self._update(agent, task, request))
        if request.action == "send_back" and not request.text.strip():
            raise Refusal("invalid", "Say in text what must change.")
        is_report = request.action in ("complete", "send_back")
        if is_report and (outlook := self._stages.task_requested(agent, task, request)):
            return Submitted(task.id, [], outlook)
        act = Act(actor(agent), task.id, _MOVES[request.action], request.in_words)
        return Submitted(task.id, board.submit(act))

    def meant(self, agent: Agent, request: TaskRequest) -> Task:
        lets_go = request.action == "release" and not request.in_words
        if request.id:
            return self._board.find(request.id, agent, to_let_go=lets_go)
        return self._board.reached(self._implied(agent, request.action), agent, to_let_go=lets_go)

    def share(self, task: Task) -> None:
        self._team_tasks.share(task)

    def must_share(self, task: Task, assignee: str | None, *, is_asked: bool = False) -> bool:
        """Whether it has yet to go to the team. Refuses what can't go to a paired device."""
        agent = self._roster.get(assignee) if assignee and assignee in self._roster else None
        if agent is None or agent.project_id == task.project_id:
            return not task.is_shared and (is_asked or bool(agent and agent.is_remote))
        if is_asked or task.is_shared:
            reason = f"{agent.name} is not in this project's team, so it can't have a shared task"
            raise Refusal("invalid", f"{reason}. Give it one that is not shared.")
        self._pair_tasks.check(task, agent)
        return False

    def _implied(self, agent: Agent, action: str) -> Task:
        """With no id: the next task that it may claim, or the only one that it holds."""
        table = self._board.table
        if action == "claim":
            return self._next_for(agent)
        held = table.held_by(agent.id)
        if len(held) != 1 or action in ("cancel", "send_back"):
            ids = listed(each.id for each in held) or "none"
            raise Refusal("invalid", f"Give the task's id. You hold: {ids}.")
        return held[0]

    def _next_for(self, agent: Agent) -> Task:
        board, passed_over = self._board, list[str]()
        for assignee in actor(agent).answers_to:
            for task in board.within_reach(
                board.table.queued_for(agent.project_id, assignee), agent
            ):
                if task.delegated_by and not self._team_tasks.may_wake(task):
                    passed_over.append(f"{task.id} comes from a device that only informs")
                    continue
                if board.is_on_offer(task):
                    return task
                view, why = board.view(task), "waits for its brief from another device"
                why = wording.for_person(view.resume_time) if view.needs_person else why
                passed_over.append(f"{task.id} {why}")
        others = f" Passed over: {listed(passed_over, 5)}." if passed_over else ""
        raise Refusal("unknown", f"No task is queued for you.{others}")

    def _create(self, agent: Agent, request: TaskRequest) -> Submitted:
        first_line = request.text.strip().partition("\n")[0]
        title = " ".join((request.title or first_line[:_TITLE_FROM_TEXT]).split())
        if not title:
            raise Refusal("invalid", "Give the task a title.")
        task = Task(
            id=mint("t"),
            project_id=agent.project_id,
            title=title,
            requester_id=agent.id,
            assignee=self.assignee(agent, request.assignee, or_paired=True) or "",
            after=self._ids(agent, request.after),
            criteria=tuple(request.criteria or ()),
            files=tuple(request.files or ()),
        )
        if isinstance(request, CardRequest):
            state = TaskState.BACKLOG if request.backlog else TaskState.QUEUED
            task = replace(task, state=state, needs_review=request.review)
        blocks = self._ids(agent, request.blocks)
        if not self.must_share(task, task.assignee, is_asked=request.shared):
            self._board.run(Create(actor(agent), task, request.text, blocks))
            return Submitted(task.id, [])
        self._board.run(Create(actor(agent), task, request.text))
        self._team_tasks.share(self._board.tasks[task.id])
        edit = Edit(actor(agent), task.id, blocks=blocks, is_new=True)
        return Submitted(task.id, self._board.submit(edit) if blocks else [])

    def _update(self, agent: Agent, task: Task, request: TaskRequest) -> list[Ticket]:
        board = self._board
        edit = Edit(
            actor(agent),
            task.id,
            " ".join((request.title or "").split()) or None,
            self.assignee(
                agent, request.assignee, is_shared=task.is_shared or request.shared, or_paired=True
            ),
            # Some models fill in every argument, so an empty list must not wipe what is there.
            tuple(request.criteria or ()) or None,
            tuple(request.files or ()) or None,
            self._ids(agent, request.after),
            self._ids(agent, request.blocks),
        )
        is_edit = edit != Edit(edit.actor, task.id)
        if not (request.text or is_edit or request.shared):
            raise Refusal("invalid", "Give text to report, or something to change.")
        if self.must_share(task, edit.assignee, is_asked=request.shared):
            board.run(Edit(edit.actor, task.id))  # whoever may not change it may not share it
            if wall := self._settings.wall_to_devices(agent):
                raise wall.refusal("Nothing was shared.")
            self._team_tasks.share(task)
        if is_edit:  # before the report is written, since undoing that reloads every task
            board.decide(edit)
        tickets = []
        if request.text:
            if task.holder_id not in ("", agent.id) and agent.id == task.requester_id:
                self._count_as_mail(agent, self._roster.get(task.holder_id), wakes=True)
            tickets += board.submit(Act(edit.actor, task.id, TaskMove.REPORT, request.text))
        return tickets + (board.submit(edit) if is_edit else [])

    def _ids(self, agent: Agent, typed: list[str]) -> tuple[str, ...]:
        return tuple(self._board.find(each, agent).id for each in typed)

    def assignee(
        self, by: Agent, typed: str | None, *, is_shared: bool = False, or_paired: bool = False
    ) -> str | None:
        """With `or_paired` it may be in another device's project, if `must_share` is asked next."""
        if typed is None:
            return None
        key = names.name_key(typed)
        if key.startswith(ROLE):
            role = key.removeprefix(ROLE).strip()
            if not role or role != one_line(role):
                raise Refusal("invalid", f"{quoted(typed)} names no role. Write it as role:qa.")
            return ROLE + role
        if key in (*_NOBODY, *_ONESELF) and not self._roster.named(key, by.project_id):
            return by.id if key in _ONESELF else ""
        assignee = self._roster.find(typed, by.project_id, by)
        if wall := self._settings.wall(by, assignee):
            raise wall.refusal()
        if is_shared and (wall := self._settings.wall_to_devices(assignee)):
            raise wall.refusal("The task is shared with other devices.")
        if assignee.project_id != by.project_id and not (or_paired and assignee.is_remote):
            raise Refusal(
                "invalid", f"{assignee.name} is in another project. Send it mail instead."
            )
        if not assignee.is_remote and self._settings.policy("tasks", assignee) == "off":
            raise Refusal("not_allowed", f"{assignee.name} takes no tasks (policy tasks = off).")
        if assignee.id != by.id:
            self._count_as_mail(by, assignee, wakes=False)
        return assignee.id

    def _count_as_mail(self, sender: Agent, recipient: Agent, *, wakes: bool) -> None:
        """Or the board would be a way around the loop guard."""
        self._guard.check(sender, recipient)
        self._guard.count(sender, recipient, wakes=wakes)

    def _result(self, task_id: str, action: str) -> TaskInfo:
        board = self._board
        task = board.tasks[task_id]
        if action == "claim":
            return board.in_full(task)
        if task.state is not TaskState.QUEUED:
            return board.view(task)
        is_own = action == "create" and task.assignee == task.requester_id
        outlook = "Claim it when you start." if is_own else self.outlook(task)
        return replace(board.view(task), outlook=outlook)

    def outlook(self, task: Task) -> str:
        if self._board.mark_on(task) and not is_operators(task):
            return "It needs a person, so it is offered to no agent."
        if task.delegated_to and not task.assignee:
            return "Any agent of its project on the other device may claim it."
        if not task.assignee:
            return "Any agent may claim it; nobody is woken for it."
        if task.assignee.startswith(ROLE):
            crew = (self._roster.known if task.is_shared else self._roster.all)(task.project_id)
            online = (each for each in crew if self._presence.is_online(each.id))
            able = (each for each in online if not self._board.wall(task, each))
            if any(task.assignee in actor(each).answers_to for each in able):
                return "It is offered to an agent of that role when one is free."
            return "No agent of that role is online, so it waits for one."
        assignee = self._roster.get(task.assignee)
        session = self._presence.session_of(assignee.id)
        if assignee.is_operator:
            return "It is in `crewline needs`."
        if assignee.is_remote and self._presence.is_online(assignee.id):
            return f"It is offered to {assignee.name}, who is woken if that device trusts this one."
        if session is None or session.state is State.LIMITED:
            return f"{assignee.name} is {self._presence.state_of(assignee.id)}, so it waits."
        if not self._waking.can_wake(session):
            return f"{assignee.name} can't be woken, and sees the offer with their next mail."
        when = "now" if session.state is State.IDLE else "when their turn ends"
        return f"It is offered to {assignee.name} {when}."
