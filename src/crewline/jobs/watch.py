"""`crewline watch`: turning the watcher on and off, and what will become of parked work."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from crewline.accounts.quotas import Quotas
from crewline.core import wording
from crewline.core.agents import Agent
from crewline.core.board import is_operators
from crewline.core.briefs import Brief, BriefState, Reason
from crewline.core.jobs import Dismissal, Job, Opening, obstacle_of
from crewline.core.limits import Trouble
from crewline.core.requests.basic import Request
from crewline.core.tasks import Task, TaskState
from crewline.core.text import quoted
from crewline.core.views import Need
from crewline.core.workers import COMMAND
from crewline.handoff.briefs import Briefs
from crewline.handoff.parking import Parking
from crewline.hub.agents import Roster
from crewline.hub.base import Call, HubPart, operation
from crewline.hub.board import Asks, Board
from crewline.hub.mail import Mailboxes
from crewline.jobs.hiring import Hiring, dead_end
from crewline.jobs.ledger import BY_OPERATOR, JobLedger
from crewline.jobs.oversight import Oversight
from crewline.jobs.watcher import Watcher
from crewline.system.local_time import moment
from crewline.workers.service import Workers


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
    limit: str | None = None
    """The usage limit or the login that it waits for, in words."""


@dataclass(frozen=True, slots=True)
class WatchStatus:
    running: bool
    work: list[Prospect]


class WatchOperations(HubPart):
    """Shows the watcher's jobs, and the parked work that has none, as prospects."""

    _roster: Roster
    _mailboxes: Mailboxes
    _board: Board
    _asks: Asks
    _quotas: Quotas
    _workers: Workers
    _briefs: Briefs
    _parking: Parking
    _ledger: JobLedger
    _watcher: Watcher
    _hiring: Hiring
    _oversight: Oversight

    @operation("watch.status")
    def status(self, call: Call, request: Request) -> WatchStatus:
        reader, board = self._roster.caller(call), self._board
        is_on = bool(self._watcher.setting("auto_resume", reader.project_id))
        work = self._prospects(reader.project_id)
        return WatchStatus(
            is_on, [it for it in work if not board.wall(board.tasks[it.task], reader)]
        )

    @operation("watch.start", operator_only=True)
    def start(self, call: Call, request: Request) -> WatchStatus:
        """It gives all parked work its attempts anew, but lets no paused job go on."""
        project_id = self._roster.caller(call).project_id
        for job in list(self._ledger.jobs.values()):
            if job.is_watched and job.project_id == project_id:
                self._ledger.change(job, failures=())
        self._settings.change("watch.auto_resume", "true", self._places.root(project_id))
        self._oversight.review()
        return self.status(call, request)

    @operation("watch.stop", operator_only=True)
    def stop(self, call: Call, request: Request) -> WatchStatus:
        project_id = self._roster.caller(call).project_id
        for prospect in self._prospects(project_id):
            if (brief := self._briefs.get(prospect.brief)) and brief.parked.is_watched:
                self._briefs.save(brief, parked=replace(brief.parked, is_watched=False))
        for job in self._watcher.running(project_id):
            self._oversight.end(job, Dismissal.UNWATCHED)
        if self._watcher.setting("auto_resume", project_id):
            self._settings.change("watch.auto_resume", "false", self._places.root(project_id))
        return self.status(call, request)

    def needs(self, project_id: str) -> Iterator[Need]:
        """A job that a limit has paused has a need of its own."""
        for each in self._prospects(project_id):
            brief, command = self._briefs.get(each.brief), f"crewline continue {each.task}"
            job = self._watcher.job_for(brief) if brief else None
            if job and job.paused_for == BY_OPERATOR:
                command = f"crewline worker resume {job.task_id}"
            elif job and job.paused_for:
                continue
            elif job and len(job.failures) >= self._watcher.max_attempts(job):
                command = "crewline watch start"
            if (each.limit or not each.at) and not (each.worker or self._asks.on_task(each.task)):
                text = f"{each.title}\n{each.limit + ' ' if each.limit else ''}{each.outlook}"
                yield Need(
                    "limit" if each.at else "parked",
                    each.task,
                    each.agent,
                    text,
                    command,
                    each.task,
                )

    def marked_needs(self, project_id: str) -> Iterator[Need]:
        """Work for a named agent is not the watcher's, and is not offered while it is marked."""
        for brief, task in self._parking.waiting():
            is_for_agent = task.state is TaskState.QUEUED and task.assignee in self._roster
            if task.project_id != project_id or not is_for_agent or is_operators(task):
                continue
            view, job = self._board.view(task), self._ledger.jobs.get(task.id)
            if view.needs_person and not (job and self._ledger.why_paused(job)):
                news = f"It is for {view.assignee}, but {wording.for_person(view.resume_time)}"
                text = f"{task.title}\n{news}, so no worker will take it, nor is it offered."
                command = f"crewline continue {task.id}"
                yield Need("parked", task.id, brief.agent, text, command, task.id)

    def outlooks_for(self, agent: Agent) -> dict[str, str]:
        """By task, what will become of the work that it has parked."""
        own = [pair for pair in self._parking.waiting() if pair[0].agent_id == agent.id]
        watched = {task.id for _, task in self._watcher.parked()} if own else set()

        def outlook(brief: Brief, task: Task) -> str:
            if self._asks.on_task(task.id):
                return "It waits for the operator's answer."
            if task.id in watched:
                return self._prospect(brief, task).outlook
            standing = f"It is {wording.standing(self._board.view(task))}."
            if brief.step is BriefState.DUE:
                return f"{standing} Its brief is still being written."
            return f"{standing} The watcher leaves it alone."

        return {task.id: outlook(brief, task) for brief, task in own if not task.holder_id}

    def brief_written(self, brief: Brief) -> None:
        is_news = brief.reason in (Reason.LIMIT, Reason.CRASH) or brief.parked.needs_person
        waiting = [task for each, task in self._watcher.parked() if each.id == brief.id]
        if is_news and waiting and not (brief.parked.purpose or brief.device):
            prospect = self._prospect(brief, waiting[0])
            self._mailboxes.tell_operator(
                brief.project_id,
                f"{brief.agent} parked {prospect.task} {quoted(prospect.title)}: {brief.reason}. "
                f"{prospect.outlook} To go on now: `crewline continue {prospect.task}`.",
                "info" if prospect.at else "warn",
                task_id=prospect.task,
            )

    def _prospects(self, project_id: str) -> list[Prospect]:
        prospects = {
            task.id: self._prospect(brief, task)
            for brief, task in self._watcher.parked()
            if task.project_id == project_id
        }
        for job in self._watcher.running(project_id):
            task, worker = (self._board.tasks.get(job.task_id), self._workers.get(job.worker_id))
            if task and worker and (briefs := self._briefs.of_task(task.id)):
                prospects[task.id] = replace(
                    self._prospect(briefs[-1], task, job),
                    outlook=f"A worker on {worker.order.host} is {worker.state}.",
                    host=worker.order.host,
                    at=None,
                    limit=None,
                    worker=worker.id,
                )
        return list(prospects.values())

    def _prospect(self, brief: Brief, task: Task, job: Job | None = None) -> Prospect:
        job = job or self._watcher.job_for(brief) or self._watcher.draft(task, brief.worktree)
        is_held = self._ledger.why_paused(job) or not self._watcher.wants(brief, task)
        opening = None if is_held else self._hiring.opening(job, brief)
        host, at = (opening.engine.host, opening.at) if opening else (None, None)
        outlook = (
            f"It goes on with {opening.engine.label} at {moment(opening.at)}."
            if opening
            else self._obstacle(brief, task, job)
        )
        limit = self._limit(brief, opening)
        causes = tuple(each.cause for each in job.failures)
        return Prospect(
            task.id, task.title, brief.id, brief.agent, outlook, host, at, None, causes, limit
        )

    def _limit(self, brief: Brief, opening: Opening | None) -> str | None:
        """The block on the engine that is next or, if none is, on the work's own."""
        if opening and opening.at <= self._clock.now():
            return None
        engine = opening.engine if opening else self._watcher.own_engine(brief)
        engine = self._watcher.own_engine(brief) if engine.host == COMMAND else engine
        if (block := self._quotas.block_of(engine)) is None:
            return None
        if block.kind is Trouble.LOGIN:
            return self._quotas.on_login(engine, block.notice)
        end = f"ends at {moment(block.until)}" if block.is_known else "has no known end"
        return f"{obstacle_of(engine, block)} {end}."

    def _obstacle(self, brief: Brief, task: Task, job: Job) -> str:
        if why := self._ledger.why_paused(job):
            return f"{why} `crewline worker resume {job.task_id}` lets it go on."
        if self._asks.on_task(task.id):
            return "It waits for your answer: see `crewline needs`."
        if (view := self._board.view(task)).needs_person or brief.parked.needs_person:
            return f"It {wording.for_person(view.resume_time)}, so no worker will take it."
        if wall := self._watcher.wall(brief, task):
            return f"It is shared with other devices, so no worker will take it. {wall}"
        if self._watcher.distrusts(brief, task):
            return "Another device had a hand in it, so a worker needs watch.trust_peers."
        if len(job.failures) >= self._watcher.max_attempts(job):
            return dead_end(job)
        if self._watcher.setting("auto_resume", task.project_id):
            return f"No worker can run {brief.parked.own_host}. Set watch.fallback."
        return "It waits for an agent to claim it, or for the watcher."
