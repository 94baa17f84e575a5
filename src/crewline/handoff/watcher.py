"""The watcher: starting workers for parked work, one at a time in each project, if it is on.

It keeps no state of its own. Each review looks at the board, the briefs and the workers as they
are, so it makes no difference what a restart of the hub interrupted.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crewline.core import names, watching
from crewline.core.board import Change
from crewline.core.briefs import Brief, BriefState, Reason
from crewline.core.requests.basic import Request
from crewline.core.requests.board import AskHumanRequest
from crewline.core.tasks import ENDED, ROLE, Task, TaskState
from crewline.core.text import counted, quoted
from crewline.core.views import Need, Sent
from crewline.core.watching import MAX_ATTEMPTS, RUN_SECONDS, Attempt
from crewline.core.workers import COMMAND, Worker, WorkerState
from crewline.handoff import supervision
from crewline.handoff.briefs import Briefs
from crewline.handoff.parking import Parking
from crewline.handoff.successors import Successors, purpose, task_of
from crewline.handoff.writing import moment
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call
from crewline.hub.extension import Extension
from crewline.hub.reviews import LONGEST_SLEEP, Review
from crewline.workers.driver import NOTE
from crewline.workers.service import Workers

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_OWNER = "watch"
_OURS = purpose(_OWNER, "")


@dataclass(frozen=True, slots=True)
class Prospect:
    """What will become of one parked task."""

    task: str
    title: str
    brief: str
    agent: str
    outlook: str
    host: str | None = None
    at: float | None = None
    worker: str | None = None
    failures: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Watch:
    running: bool
    work: list[Prospect]


class Watcher(Extension):
    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._parking = hub.extension(Parking)
        self._workers = hub.extension(Workers)
        self._review = Review(hub, self._look)
        self._workers.listeners.append(self._worker_changed)
        hub.extension(Briefs).listeners.append(self._brief_written)

    def operations(self) -> dict[str, Operation]:
        return {
            "watch.status": Operation(Request, self._status),
            "watch.start": Operation(Request, self._start, operator_only=True),
            "watch.stop": Operation(Request, self._stop, operator_only=True),
            "ask_human": replace(self.hub.operations["ask_human"], run=self._ask_human),
        }

    def start(self) -> None:
        self._review.soon()

    def settings_changed(self) -> None:
        self._review.soon()

    def task_changed(self, change: Change) -> None:
        if self._review.is_due or self._parking.brief_of(change.task.id):
            self._review.soon()

    def needs(self, project_id: str) -> Iterable[Need]:
        for each in self._prospects(project_id):
            if each.at is None and not each.worker and not self._is_asking(each.task):
                text = f"{each.title}\n{each.outlook}"
                yield Need("parked", each.task, each.agent, text, "crewline watch start", each.task)

    def _look(self) -> float | None:
        now = self.hub.clock.now()
        for worker in self._running():
            supervision.see_to(self.hub, worker)
        times = [now + LONGEST_SLEEP] if self._running() else []
        for brief, task in self._parked():
            attempt = self._next_attempt(brief, task)
            if attempt and attempt.at > self.hub.clock.now():
                times.append(attempt.at)
            elif attempt and not self.hub.sharing.tasks.can_be_claimed(task):
                times.append(now + LONGEST_SLEEP)
            elif attempt and not self._running(task.project_id):
                self._launch(brief, task, attempt.host)
        return min(times, default=None)

    def _launch(self, brief: Brief, task: Task, host: str) -> None:
        hub = self.hub
        order = hub.extension(Successors).order(_OWNER, task, brief, host, RUN_SECONDS)
        if host == COMMAND:
            order = replace(order, command=str(self._setting("command", task.project_id)))
        worker = self._workers.launch(order)
        self._record(task, "started a worker", f"{worker.id}, on {host}.")

    def _parked(self) -> Iterator[tuple[Brief, Task]]:
        """Work for an agent is that agent's, and another part's worker is that part's concern."""
        for brief, task in self._parking.waiting():
            is_for_anyone = not task.assignee or task.assignee.startswith(ROLE)
            is_ours = brief.parked.purpose.startswith(_OURS) or not brief.parked.purpose
            is_ready = task.state is TaskState.QUEUED and brief.step is not BriefState.DUE
            if is_ready and is_for_anyone and is_ours:
                yield brief, task

    def _next_attempt(self, brief: Brief, task: Task) -> Attempt | None:
        hub, project_id = self.hub, task.project_id
        is_on = brief.parked.is_watched or self._setting("auto_resume", project_id)
        if not is_on or self._is_asking(task.id) or self._is_untrusted(brief, task):
            return None
        return watching.next_attempt(
            brief,
            [Attempt(each.order.host, each.changed_at) for each in self._failures(task)],
            hub.settings.items("watch.fallback", hub.roster.operator_of(project_id)),
            self._workers.limited_until(),
            has_command=bool(self._setting("command", project_id)),
            now=hub.clock.now(),
        )

    def _failures(self, task: Task) -> list[Worker]:
        """`watch start` gives all work its attempts anew. Tasks parked together share them."""
        brief = self._parking.brief_of(task.id)
        purposes = {
            purpose(_OWNER, each) for each in (brief.parked.task_ids if brief else [task.id])
        }
        since = float(self.hub.facts.get(f"watched:{task.project_id}") or 0)
        return [
            each
            for each in self._workers.all()
            if each.order.purpose in purposes and each.changed_at >= since
            if each.state is WorkerState.ENDED and each.cause not in supervision.NO_FAILURE
        ]

    def _running(self, project_id: str | None = None) -> list[Worker]:
        return [
            each
            for each in self._workers.all()
            if each.order.purpose.startswith(_OURS) and each.state is not WorkerState.ENDED
            if project_id in (None, each.order.project_id)
        ]

    def _prospects(self, project_id: str) -> list[Prospect]:
        tasks, running = self.hub.board.table.tasks, self._running(project_id)
        prospects = {
            task.id: self._prospect(brief, task)
            for brief, task in self._parked()
            if task.project_id == project_id
        }
        for worker in running:
            if (task := tasks.get(task_of(worker))) and (
                briefs := self.hub.briefs.of_task(task.id)
            ):
                outlook = f"A worker on {worker.order.host} is {worker.state}."
                prospects[task.id] = replace(
                    self._prospect(briefs[-1], task),
                    outlook=outlook,
                    host=worker.order.host,
                    at=None,
                    worker=worker.id,
                )
        return list(prospects.values())

    def _prospect(self, brief: Brief, task: Task) -> Prospect:
        attempt = self._next_attempt(brief, task)
        causes = tuple(each.cause for each in self._failures(task))
        if attempt:
            outlook = f"It goes on with {attempt.host} at {moment(attempt.at)}."
        elif self._is_asking(task.id):
            outlook = "It waits for your answer: see `crewline needs`."
        elif self._is_untrusted(brief, task):
            outlook = "Another device had a hand in it, so a worker needs watch.trust_peers."
        elif brief.parked.needs_person:
            outlook = "It needs a person, so no worker will take it."
        elif len(causes) >= MAX_ATTEMPTS:
            outlook = f"{counted(len(causes), 'worker')} failed at it. The last: {causes[-1]}"
        elif self._setting("auto_resume", task.project_id):
            outlook = f"No worker can run {brief.parked.own_host}. Set watch.fallback."
        else:
            outlook = "It waits for an agent to claim it, or for the watcher."
        host, at = (attempt.host, attempt.at) if attempt else (None, None)
        return Prospect(task.id, task.title, brief.id, brief.agent, outlook, host, at, None, causes)

    def _brief_written(self, brief: Brief) -> None:
        if brief.reason is Reason.LIMIT and brief.parked.resume_at and not brief.device:
            self._workers.note_limit(brief.host, brief.parked.resume_at)
        is_news = brief.reason in (Reason.LIMIT, Reason.CRASH) or brief.parked.needs_person
        waiting = [task for each, task in self._parked() if each.id == brief.id]
        if is_news and waiting and not (brief.parked.purpose or brief.device):
            prospect = self._prospect(brief, waiting[0])
            self.hub.mailboxes.notify(
                operator_id(brief.project_id),
                f"{brief.agent} parked {prospect.task} {quoted(prospect.title)}: {brief.reason}. "
                f"{prospect.outlook} See `crewline briefs {brief.id}`.",
                level="info" if prospect.at else "warn",
                task_id=prospect.task,
            )
        self._review.soon()

    def _worker_changed(self, worker: Worker) -> None:
        if not worker.order.purpose.startswith(_OURS):
            return
        task = self.hub.board.table.tasks.get(task_of(worker))
        has_failed = (
            worker.state is WorkerState.ENDED and worker.cause not in supervision.NO_FAILURE
        )
        if has_failed and task and task.state not in (*ENDED, TaskState.REVIEW):
            attempt = (
                f"Attempt {len(self._failures(task))} of {MAX_ATTEMPTS}, on {worker.order.host}"
            )
            news = f"{attempt}, did not finish {task.id}. {worker.cause}"
            self._record(task, "lost a worker", news)
            operator = operator_id(task.project_id)
            self.hub.mailboxes.notify(
                operator, f"{news} See `crewline watch status`.", level="warn", task_id=task.id
            )
        self._review.soon()

    def _record(self, task: Task, what: str, text: str) -> None:
        self.hub.activity.record(task.project_id, "task", names.SYSTEM, what, task.id, text)

    def _is_untrusted(self, brief: Brief, task: Task) -> bool:
        is_own = not (brief.device or self.hub.board.other_devices(task))
        return not (is_own or self._setting("trust_peers", task.project_id))

    def _is_asking(self, task_id: str) -> bool:
        return any(ask.task_id == task_id for ask in self.hub.asking.open.values())

    def _setting(self, name: str, project_id: str) -> object:
        """As the operator has it: no session's environment can start a program."""
        return self.hub.settings.value(f"watch.{name}", self.hub.roster.operator_of(project_id))

    async def _ask_human(self, call: Call, request: AskHumanRequest) -> Sent:
        worker = call.session and self._workers.get(call.session.notes.get(NOTE, ""))
        if worker and worker.order.purpose.startswith(_OURS):
            return await supervision.ask_human(self.hub, call, request, worker)
        return await self.hub.asking.ask(call, request)

    async def _status(self, call: Call, request: Request) -> Watch:
        def step() -> Watch:
            project_id = self.hub.caller(call).project_id
            return Watch(
                bool(self._setting("auto_resume", project_id)), self._prospects(project_id)
            )

        return await self.hub.transactions.commit(step)

    async def _start(self, call: Call, request: Request) -> Watch:
        def step() -> None:
            hub, project_id = self.hub, self.hub.caller(call).project_id
            hub.facts.put(f"watched:{project_id}", str(hub.clock.now()))
            hub.settings.change("watch.auto_resume", "true", hub.places.root(project_id))
            self._review.now()

        await self.hub.transactions.commit(step)
        return await self._status(call, request)

    async def _stop(self, call: Call, request: Request) -> Watch:
        def step() -> None:
            hub, project_id = self.hub, self.hub.caller(call).project_id
            briefs = hub.extension(Briefs)
            for prospect in self._prospects(project_id):
                if (brief := briefs.get(prospect.brief)) and brief.parked.is_watched:
                    briefs.save(brief, parked=replace(brief.parked, is_watched=False))
            for worker in self._running(project_id):
                self._workers.stop(worker.id, supervision.STOPPED)
            if self._setting("auto_resume", project_id):
                hub.settings.change("watch.auto_resume", "false", hub.places.root(project_id))

        await self.hub.transactions.commit(step)
        return await self._status(call, request)
