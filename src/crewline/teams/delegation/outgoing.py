"""The requester's end: a task goes to a paired device, and follows what is done there."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from crewline.core import delegation, names, wording
from crewline.core.agents import Agent
from crewline.core.board import Change, Settle
from crewline.core.delegation import Delegation
from crewline.core.errors import Refusal
from crewline.core.shared.tasks import MAX_TEXT
from crewline.core.tasks import REWORDED, Task, TaskMove, TaskState
from crewline.core.teams import AWAY_SECONDS
from crewline.core.views import Entry, Need
from crewline.handoff.parking import Parking
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Board
from crewline.hub.board.board import NoteScopes
from crewline.hub.board.task_news import TaskNews
from crewline.hub.mail import Mailboxes
from crewline.store.events import EventStore
from crewline.teams.agents import RemoteAgents
from crewline.teams.delegation.ledger import Ledger
from crewline.teams.devices import Devices, bare
from crewline.teams.mail.outbox import Outbox
from crewline.teams.payloads import MAX_EARLIER, Amendment, Assignment, Progress, Remark
from crewline.teams.shared.tasks import LocalWork

# A reason is shown in Crewline's own voice, so another device can only choose among these.
_DECLINED = {
    "unknown": "knows no such agent",
    "not_allowed": "lets that agent take no such task",
    "full": "has too many tasks of this device's",
}
_RESULTS = {TaskState.DONE: "A result", TaskState.FAILED: "A failure"}
_EARLIER_CHARACTERS = 2 * MAX_TEXT


class Outgoing(HubPart):
    """A task is out from its assignment until it ends there, or is taken back here."""

    _history: EventStore
    _roster: Roster
    _activity: ActivityLog
    _mailboxes: Mailboxes
    _board: Board
    _news: TaskNews
    _parking: Parking
    _local_work: LocalWork
    _note_scopes: NoteScopes
    _devices: Devices
    _agents: RemoteAgents
    _outbox: Outbox
    _ledger: Ledger

    def __post_init__(self) -> None:
        self._began = self._clock.now()

    def check(self, task: Task, assignee: Agent) -> None:
        self._board.check_may_leave(task)
        if objection := self._objection(task, assignee):
            if self._must_upgrade(assignee.device):
                # The refusal undoes this step, so the word goes in one of its own.
                word = partial(self._ask_to_upgrade, task, assignee)
                asyncio.get_running_loop().call_soon(self._transactions.soon, word)
            raise Refusal("not_allowed", objection)

    def task_changed(self, change: Change) -> None:
        if self._roster.is_remote(change.actor_id) or change.task.is_shared:
            return
        task = self._board.tasks[change.task.id]
        if record := self._ledger.get(task.id, task.delegated_to, is_ours=True):
            if change.task.delegated_to and delegation.takes_back(change):
                self._take_back(record, change)
            elif change.task.delegated_to:
                self._amend(record, change)
        self._send_if_due(self._board.tasks[task.id])

    def progressed(self, device_id: str, item: Progress) -> None:
        ledger = self._ledger
        record = ledger.get(item.task_id, device_id, is_ours=True)
        if record is None:
            self._disown(device_id, item)
            return
        if item.number <= record.heard:
            return
        record, task = ledger.change(record, heard=item.number), self._board.tasks[item.task_id]
        by = ledger.theirs(device_id, item.by)
        # A later round is one that this device began, and has lost since by a restore.
        if task.delegated_to != device_id or item.round < record.round:
            self._keep_late(task, by, item)
            return
        holder_id, assignee = (
            ledger.theirs(device_id, each).id if each else ""
            for each in (item.holder, item.assignee)
        )
        after, move = delegation.followed(task, by.id, item.move, item.state, holder_id, assignee)
        after = replace(after, changed_at=self._clock.now())
        self._board.adopt([Change(after, task, by.id, move, item.text)])
        self._board.run(Settle(task.id))
        ledger.change(record, round=item.round, told=self._history.latest_seq())

    def remarked(self, device_id: str, item: Remark) -> None:
        record = self._ledger.get(item.task_id, device_id, is_ours=True)
        task = self._board.tasks.get(item.task_id)
        if not (record and task) or (task.delegated_to, record.round) != (device_id, item.round):
            return
        name = self._devices[device_id].name
        if item.why == "declined":
            self._fail(task, f"{name} {_DECLINED.get(item.code, 'could not take it')}.")
        elif item.why == "passed_over" and task.assignee in self._roster:
            self._news.tell_passed_over(task, task.assignee)
        elif item.why == "informs":
            news = (
                f"{name} has {wording.named(task)}, but wakes nobody for this device's tasks. "
                "Its operator can change that with `crewline team trust`."
            )
            self._mailboxes.notify(task.requester_id, news, task_id=task.id, topic=task.id)

    def send_again(self, device_id: str) -> None:
        """That device has been restored, and may lack a task or its withdrawal."""
        for record in self._ledger.all(is_ours=True):
            task = self._board.tasks[record.task_id]
            if record.device == task.delegated_to == device_id:
                self._assign(replace(record, told=0), task)
            elif record.device == device_id:
                text = "It has ended on its requester's device, or was taken back."
                self._tell(record, names.SYSTEM, text, move=TaskMove.CANCEL)

    def review(self) -> None:
        """After a change to the links. No result can come from a device that is not paired."""
        for record in self._ledger.all(is_ours=True):
            task = self._board.tasks[record.task_id]
            if task.delegated_to == record.device and not self._devices.is_paired(record.device):
                why = f"{self._devices[record.device].name} is no longer paired with this device."
                self._transactions.soon(partial(self._fail, task, why))

    def needs(self, project_id: str) -> Iterator[Need]:
        for holder_id in sorted(filter(self._roster.is_remote, self._board.table.holders())):
            holder = self._roster.get(holder_id)
            # A hub that has just started has heard from nobody.
            silence = self._clock.now() - max(self._began, self._devices[holder.device].seen_at)
            for task in self._board.held_by(holder_id) if silence >= AWAY_SECONDS else ():
                if task.delegated_to and task.project_id == project_id:
                    text = f"{task.title}\nIts holder's device is away, or out of reach."
                    command = f"crewline task release {task.id}"
                    yield Need("stranded", task.id, holder.name, text, command, task.id)

    def _objection(self, task: Task, assignee: Agent) -> str:
        device = self._devices[assignee.device]
        try:
            self._board.check_may_leave(task)  # a wall may have gone up while it was blocked
        except Refusal as refusal:
            return refusal.reason
        if self._must_upgrade(device.id):
            return (
                f"{device.name} runs a Crewline that takes no tasks from a paired device. It must "
                "upgrade for this, and be online once after that. Until then, send mail."
            )
        if not self._devices.is_paired(device.id):
            return (
                f"{assignee.name} is in another project, and {device.name} is not paired with "
                "this device. See `crewline pair list`."
            )
        if self._roster.is_remote(task.requester_id):
            return f"{task.id} came from another device. Create a task of your own to pass on."
        if self._local_work.starts_workers_for(task.id) or self._note_scopes.note_scope(task.id):
            return f"{task.id} belongs to a worker or a run of this device's, so it stays here."
        if self._parking.brief_of(task.id):
            return f"{task.id} is parked here, and its brief and files can go only to a team."
        return ""

    def _must_upgrade(self, device_id: str) -> bool:
        return self._devices.is_paired(device_id) and not self._devices[device_id].delegates

    def _ask_to_upgrade(self, task: Task, assignee: Agent) -> None:
        requester = self._roster.lookup(task.requester_id)
        if requester and not requester.is_remote and not self._transactions.is_stopping:
            what = f"A task for {bare(assignee.name)} could not be assigned."
            self._outbox.ask_to_upgrade(requester, self._agents.operator_of(assignee), what)

    def _send_if_due(self, task: Task) -> None:
        if task.state is not TaskState.QUEUED or task.delegated_to:
            return
        assignee = self._roster.get(task.assignee) if task.assignee in self._roster else None
        if not (assignee and assignee.is_remote and assignee.project_id != task.project_id):
            return
        if objection := self._objection(task, assignee):
            self._fail(task, objection)
            return
        record = self._ledger.open(task.id, assignee.device, is_ours=True)
        record = replace(record, round=self._ledger.next_number(record))
        self._assign(record, self._mark(task, assignee.device))

    def _assign(self, record: Delegation, task: Task) -> None:
        card = partial(self._ledger.card, device_id=record.device)
        requester = card(task.requester_id)
        assignee = card(task.holder_id or task.assignee) or card(task.author_id)
        if not (requester and assignee):
            self._fail(task, "The two devices no longer know its requester or its assignee.")
            return
        earlier = _worth_telling(self._history.since(task.id, record.told, 10 * MAX_EARLIER))
        record = self._ledger.say(
            record,
            Assignment,
            requester=requester,
            assignee=assignee,
            terms=self._terms(task),
            source=task.source or None,
            earlier=[_retold(each) for each in earlier],
        )
        self._ledger.change(record, told=self._history.latest_seq())

    def _amend(self, record: Delegation, change: Change) -> None:
        if change.move in (TaskMove.REPORT, TaskMove.EDIT):
            terms = self._terms(change.task) if change.move is TaskMove.EDIT else None
            self._tell(record, change.actor_id, move=change.move, text=change.text, terms=terms)

    def _take_back(self, record: Delegation, change: Change) -> None:
        text = change.text
        if change.move is not TaskMove.CANCEL:
            text = f"It was {change.move} on its requester's device, and so taken back. {text}"
        self._mark(self._board.tasks[change.task.id], "")
        self._tell(record, change.actor_id, move=TaskMove.CANCEL, text=text.strip())

    def _tell(self, record: Delegation, by_id: str, text: str, **fields: object) -> None:
        by = self._ledger.card(by_id, record.device)
        record = self._ledger.say(record, Amendment, by=by, text=text[:MAX_TEXT], **fields)
        self._ledger.change(record, told=self._history.latest_seq())

    def _terms(self, task: Task) -> dict[str, object]:
        text = self._history.history(task.id, 1)[0].text[:MAX_TEXT]
        return {"title": task.title, "text": text, "criteria": task.criteria, "files": task.files}

    def _mark(self, task: Task, device_id: str) -> Task:
        marked = replace(task, delegated_to=device_id)
        self._board.adopt([Change(marked, task, names.SYSTEM, None)])
        return marked

    def _fail(self, task: Task, why: str) -> None:
        """It is not put back for anyone, since it was meant for another repository."""
        author_id, now = task.holder_id or task.author_id, self._clock.now()
        failed = replace(task, state=TaskState.FAILED, holder_id="", author_id=author_id)
        failed = replace(failed, delegated_to="", changed_at=now)
        self._board.adopt([Change(failed, task, names.SYSTEM, TaskMove.FAIL, why)])

    def _keep_late(self, task: Task, by: Agent, item: Progress) -> None:
        """What crossed a withdrawal changes nothing, but work that was done is not forgotten."""
        if task.is_shared:
            return
        if what := _RESULTS.get(item.state):
            text = f"{what} that came after the task was taken back or had ended:\n{item.text}"
            news = f"{what} on {wording.named(task)} came from {by.name} too late to count."
        elif item.move is TaskMove.SEND_BACK:  # as when a night's checks fail there
            text = f"It was sent back on its assignee's device:\n{item.text}"
            news = f"The result of {wording.named(task)} was sent back on {by.name}'s device."
        else:
            return
        self._activity.record(task.project_id, "task", by.id, TaskMove.REPORT, task.id, text)
        if by.device not in task.devices:
            touched = replace(task, devices=tuple(sorted({*task.devices, by.device})))
            self._board.adopt([Change(touched, task, names.SYSTEM, None)])
        news += f' See tasks(id="{task.id}").'
        self._mailboxes.notify(task.requester_id, news, task_id=task.id, topic=task.id)

    def _disown(self, device_id: str, item: Progress) -> None:
        """This device has lost the task, so nobody there should go on with it."""
        if item.state not in (*_RESULTS, TaskState.CANCELED):
            text = "Its requester's device no longer has this task."
            number = delegation.next_number(item.round, self._clock.now())
            about = {"task_id": item.task_id, "round": item.round, "number": number}
            self._ledger.send(
                device_id, Amendment.read({**about, "move": "canceled", "text": text})
            )


def _retold(entry: Entry) -> dict[str, str]:
    """A name is read as one of this device's, which a third one's must not pass for."""
    name, text = entry.actor, entry.text
    if name != bare(name):
        name, text = "someone", f"Written by {bare(name)} on another device:\n{text}"
    return {"name": name, "move": entry.what, "text": text[:MAX_TEXT]}


def _worth_telling(entries: list[Entry]) -> list[Entry]:
    """The latest of what people have written, as far as it fits."""
    unsaid = (TaskMove.CREATE, TaskMove.EDIT, TaskMove.PLACE, REWORDED)
    kept = [e for e in entries if e.text and e.what in tuple(TaskMove) and e.what not in unsaid]
    kept = [each for each in kept if each.actor != names.SYSTEM][-MAX_EARLIER:]
    while sum(len(each.text[:MAX_TEXT]) for each in kept) > _EARLIER_CHARACTERS:
        del kept[0]
    return kept
