"""The doer's end: a paired device's task comes onto a board here, and its moves go back."""

import contextlib
from dataclasses import replace
from functools import partial

from crewline.core import delegation, names
from crewline.core.agents import Agent
from crewline.core.board import CREWLINE, Act, Change, Create, Edit
from crewline.core.errors import Refusal
from crewline.core.shared.tasks import MAX_TEXT
from crewline.core.tasks import ENDED, REWORDED, Actor, Task, TaskMove, TaskState
from crewline.core.views import Entry
from crewline.hub.agents import ActivityLog, Roster, operator_id
from crewline.hub.base import HubPart
from crewline.hub.board import Board
from crewline.store.events import EventStore
from crewline.teams.agents import RemoteAgents
from crewline.teams.delegation.ledger import Ledger
from crewline.teams.devices import Devices
from crewline.teams.payloads import Amendment, Assignment, Progress, Remark, Terms


class Incoming(HubPart):
    """A copy is a task like any other here, whose requester is on another device."""

    _history: EventStore
    _roster: Roster
    _activity: ActivityLog
    _board: Board
    _devices: Devices
    _agents: RemoteAgents
    _ledger: Ledger

    def assigned(self, device_id: str, item: Assignment) -> None:
        record = self._ledger.open(item.task_id, device_id, is_ours=False)
        if item.round <= record.round:
            return
        try:
            requester, assignee = self._parties(device_id, item, is_known=bool(record.round))
        except Refusal as refusal:
            self._remark(device_id, item.task_id, item.round, "declined", refusal.code)
            return
        self._ledger.change(record, round=item.round, heard=item.number, last="")
        known = self._board.tasks.get(item.task_id)
        task = Task(
            item.task_id,
            assignee.project_id,
            _title(item.terms),
            requester.id,
            assignee.id,
            TaskState.BACKLOG,  # until its history is whole, since an offer shows that
            criteria=item.terms.criteria,
            files=item.terms.files,
            devices=(device_id,),
            source=item.source or "",
            delegated_by=device_id,
        )
        if known is None:
            self._board.run(Create(_as_requester(requester), task, item.terms.text))
        else:
            self._renew(known, task, requester, item.terms)
        for each in item.earlier:
            actor = f"{_name(each.name)}@{self._devices[device_id].name}"
            entry = Entry(self._clock.now(), "task", actor, each.move, task.id, each.text)
            self._history.add(task.project_id, entry)
        before = self._board.tasks[task.id]
        queued = replace(before, state=TaskState.QUEUED, changed_at=self._clock.now())
        change = Change(queued, before, requester.id, TaskMove.QUEUE)
        self._board.adopt([change], is_recorded=known is None)
        if not self._devices.may_act(device_id):
            self._remark(device_id, task.id, item.round, "informs")

    def amended(self, device_id: str, item: Amendment) -> None:
        record = self._ledger.get(item.task_id, device_id, is_ours=False)
        if record is None or record.round != item.round or item.number <= record.heard:
            return
        self._ledger.change(record, heard=item.number)
        task = self._board.tasks[item.task_id]
        by = self._roster.get(task.requester_id)
        by = self._ledger.theirs(device_id, item.by) if item.by else by
        if task.state in ENDED and not item.by:
            return
        if task.state in ENDED:  # it crossed the result
            text = f"After it had ended here, it was {item.move} there. {item.text}".strip()
            self._activity.record(task.project_id, "task", by.id, TaskMove.REPORT, task.id, text)
        elif terms := item.terms:
            is_reworded = self._reword(task, by, terms)
            edit = Edit(_as_requester(by), task.id, _title(terms), is_reworded=is_reworded)
            self._board.run(replace(edit, criteria=terms.criteria, files=terms.files))
        elif item.move != "edited":
            self._board.run(Act(_as_requester(by), task.id, TaskMove(item.move), item.text))

    def task_changed(self, change: Change) -> None:
        task, by_id, text = change.task, change.actor_id, change.text
        record = self._ledger.get(task.id, task.delegated_by, is_ours=False)
        is_from_there = self._roster.is_remote(by_id)
        if record is None or (is_from_there and change.move is not TaskMove.ANSWER):
            return
        move, state = change.move, task.state
        if state is TaskState.REVIEW:  # that is for the operator here, so there it simply waits
            move, state = TaskMove.REPORT, TaskState.QUEUED
            text = f"It waits for a review on its assignee's device. {text}".strip()
        card = partial(self._ledger.card, device_id=record.device)
        if is_from_there:  # this device speaks only for its own people
            text = f"{self._devices.public_name(self._roster.get(by_id))} answered: {text}"
        if is_from_there or by_id == names.SYSTEM:
            by_id = (change.before and change.before.holder_id) or operator_id(task.project_id)
        if by := card(by_id):
            self._ledger.say(
                record,
                Progress,
                by=by,
                move=move,
                text=text[:MAX_TEXT],
                state=state,
                holder=card(task.holder_id),
                assignee=card(task.assignee),
            )

    def passed_over(self, task: Task, agent_id: str) -> None:
        record = self._ledger.get(task.id, task.delegated_by, is_ours=False)
        if record and task.assignee == agent_id:
            self._remark(record.device, task.id, record.round, "passed_over")

    def send_again(self, device_id: str) -> None:
        """That device has been restored, and may not know how its tasks stand."""
        for record in self._ledger.all(is_ours=False):
            if record.device != device_id:
                continue
            task, last = (
                self._board.tasks[record.task_id],
                record.last and Progress.read(record.last),
            )
            if last:
                self._ledger.send(device_id, last)
            by = self._ledger.card(operator_id(task.project_id), device_id)
            if by and task.state is TaskState.CANCELED and not (last and last.state in ENDED):
                text = "It had been canceled or taken back by its requester's device."
                ended = {"move": TaskMove.CANCEL, "state": task.state, "text": text}
                self._ledger.say(record, Progress, by=by, **ended)

    def review(self) -> None:
        """After a change to the links. What a device asked for ends with its pairing."""
        for record in self._ledger.all(is_ours=False):
            is_open = self._board.tasks[record.task_id].state not in ENDED
            if is_open and not self._devices.is_paired(record.device):
                why = f"{self._devices[record.device].name} is no longer paired with this device."
                cancel = Act(CREWLINE, record.task_id, TaskMove.CANCEL, why)
                self._transactions.soon(partial(self._board.run, cancel))

    def _parties(self, device_id: str, item: Assignment, *, is_known: bool) -> tuple[Agent, Agent]:
        if not self._devices.is_paired(device_id):
            raise Refusal("not_allowed", "That device is not paired.")
        project_id = self._agents.project_of(device_id, item.assignee) or ""
        assignee = self._agents.local(item.assignee, project_id.rpartition(":")[2])
        if assignee is None:
            raise Refusal("unknown", "There is no such agent here.")
        requester = self._ledger.theirs(device_id, item.requester)
        if "off" in (self._settings.policy(each, assignee) for each in ("tasks", "talk")):
            raise Refusal("not_allowed", "It takes no tasks.")
        if wall := self._settings.wall_to_devices(assignee):
            raise wall.refusal()
        if item.task_id in self._board.tasks and not is_known:
            raise Refusal("conflict", "Another task has that id.")
        records = (each for each in self._ledger.all(is_ours=False) if each.device == device_id)
        theirs = [self._board.tasks[e.task_id] for e in records if e.task_id != item.task_id]
        unfinished = sum(task.state not in ENDED for task in theirs)
        if unfinished >= delegation.MAX_OPEN or len(theirs) >= delegation.MAX_KEPT:
            raise Refusal("full", "That device has too many tasks here.")
        return requester, assignee

    def _renew(self, known: Task, task: Task, requester: Agent, terms: Terms) -> None:
        """A task comes again when it is sent back, reopened or given to another agent."""
        if known.state not in ENDED:
            self._board.run(Act(_as_requester(requester), known.id, TaskMove.CANCEL))
        known = self._board.tasks[known.id]
        worktree = known.worktree if known.project_id == task.project_id else ""
        task = replace(task, worktree=worktree, created_at=known.created_at)
        self._board.adopt([Change(task, known, requester.id, None)])
        self._reword(task, requester, terms)

    def _reword(self, task: Task, by: Agent, terms: Terms) -> bool:
        if is_new := self._history.history(task.id, 1)[0].text != terms.text:
            self._activity.record(task.project_id, "task", by.id, REWORDED, task.id, terms.text)
        return is_new

    def _remark(self, device_id: str, task_id: str, round_: int, why: str, code: str = "") -> None:
        remark = {"task_id": task_id, "round": round_, "why": why, "code": code}
        self._ledger.send(device_id, Remark.read(remark))


def _as_requester(agent: Agent) -> Actor:
    """Its own device has checked who may do what. It acts on that one task, and under its name."""
    return Actor(agent.id, is_operator=True)


def _title(terms: Terms) -> str:
    return " ".join(terms.title.split()) or "(no title)"


def _name(heard: str) -> str:
    with contextlib.suppress(Refusal):
        return heard if heard == names.OPERATOR else names.checked_name(heard)
    return "someone"
