"""The watcher: which parked work becomes a job, and when that job may have a worker."""

from dataclasses import replace

from crewline.accounts.quotas import Quotas
from crewline.core.briefs import Brief, BriefState
from crewline.core.budgets import Spending
from crewline.core.jobs import EXCUSED, PATIENT, Attempt, Failure, Job, Origin, engines_for_parked
from crewline.core.limits import AFTER_RESET
from crewline.core.personas import Engine, Persona
from crewline.core.reach import Wall
from crewline.core.tasks import ROLE, Task, TaskState
from crewline.core.workers import COMMAND, WorkerState
from crewline.handoff.parking import Parking
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Asks, Board
from crewline.jobs.ledger import JobLedger
from crewline.store.facts import FactStore
from crewline.workers.service import Workers

_GOES_WITH_THE_WORKER = ("agent_id", "shift", "last_worker_id", "budget", "failures", "paused_for")


class Watcher(HubPart):
    """A source of jobs. It makes one for each brief, since a successor takes all its tasks."""

    _facts: FactStore
    _roster: Roster
    _board: Board
    _asks: Asks
    _quotas: Quotas
    _workers: Workers
    _parking: Parking
    _ledger: JobLedger

    def parked(self) -> list[tuple[Brief, Task]]:
        return [(brief, task) for brief, task in self._parking.waiting() if _is_ours(brief, task)]

    def job_for(self, brief: Brief) -> Job | None:
        """Of two whose tasks have since been parked together, the one that is paused or began."""
        tasks = filter(None, map(self._board.tasks.get, brief.parked.waiting_ids))
        jobs = (self._ledger.jobs.get(task.id) for task in tasks if _is_ours(brief, task))
        watched = (job for job in jobs if job and job.is_watched)
        return max(watched, key=lambda job: (job.paused_for, job.last_worker_id), default=None)

    def running(self, project_id: str) -> list[Job]:
        jobs = self._ledger.jobs.values()
        return [
            job for job in jobs if job.is_watched and job.shift and job.project_id == project_id
        ]

    def wants(self, brief: Brief, task: Task) -> bool:
        is_on = brief.parked.is_watched or self.setting("auto_resume", task.project_id)
        waits_for_person = self._asks.on_task(task.id) or self._board.mark_on(task)
        is_barred = self.distrusts(brief, task) or self.wall(brief, task)
        return bool(is_on) and not (waits_for_person or is_barred)

    def wall(self, brief: Brief, task: Task) -> Wall | None:
        """Its worker has the project's reach, and then that of the agent whom it succeeds."""
        author = self._roster.lookup(brief.agent_id)
        own = self._board.wall(task, author) if author and not author.is_remote else None
        return own or self._board.wall(task, task.project_id)

    def distrusts(self, brief: Brief, task: Task) -> bool:
        is_own = not (brief.device or self._board.other_devices(task))
        return not (is_own or self.setting("trust_peers", task.project_id))

    def may_start(self, job: Job, brief: Brief, task: Task) -> bool:
        """One at a time in a project, since parked work mostly shares a checkout."""
        is_its_turn = self.job_for(brief) == job and not self.running(job.project_id)
        return is_its_turn and self.wants(brief, task)

    def own_engine(self, brief: Brief) -> Engine:
        parked = brief.parked
        return self._quotas.placed(Engine(parked.own_host, parked.own_model), parked.accounts)

    def engines(self, brief: Brief) -> dict[Engine, float]:
        has_command = bool(self.setting("command", brief.project_id))
        fallback = self._quotas.fallbacks(brief.project_id, brief.parked.accounts)
        own, not_before = self.own_engine(brief), 0.0
        if has_command:  # it stands in for that host, and so waits for the same reset
            block, own = self._quotas.block_of(own), Engine(COMMAND)
            not_before = block.until + AFTER_RESET if block else 0
        settle = 60 * self._settings.number("watch.settle_minutes", brief.project_id)
        engines = engines_for_parked(brief, own, fallback, settle, not_before)
        runnable = {*self._workers.runners, COMMAND if has_command else None}
        return {engine: at for engine, at in engines.items() if engine.host in runnable}

    def max_attempts(self, job: Job) -> int:
        return self._settings.number("watch.max_attempts", job.project_id)

    def setting(self, name: str, project_id: str) -> object:
        return self._settings.value(f"watch.{name}", project_id)

    def enlist(self) -> None:
        for brief, task in self.parked():
            if self.wants(brief, task) and not self.job_for(brief):
                earlier = self._ledger.jobs.get(task.id)
                if not (earlier and earlier.shift):
                    self._ledger.put(self.draft(task, brief.worktree))

    def move_on(self, job: Job, task: Task) -> None:
        """Its worker has gone on to another task, with its budget, failures and pause."""
        heir = self.draft(task, job.cwd)
        own = {name: getattr(job, name) for name in _GOES_WITH_THE_WORKER}
        self._ledger.change(job, shift=None, last_worker_id="", earlier=Spending(), paused_for="")
        self._ledger.put(replace(heir, earlier=heir.earlier + job.earlier, **own))

    def adopt(self) -> None:
        """Release 0.1 kept no job for the watcher's workers, so their records are all there is."""
        known, tasks = set(self._ledger.jobs), self._board.tasks
        for worker in self._workers.all():
            task = tasks.get(worker.order.purpose.removeprefix(Origin.WATCHER))
            if task is None or self._ledger.served_by(worker):
                continue
            session = self._workers.session_of(worker)
            if session and (held := self._board.held_by(session.agent_id)) and task not in held:
                task = held[0]
            job, engine = self.draft(task, worker.order.cwd), Engine(worker.order.host)
            since = float(self._facts.get(f"watched:{task.project_id}") or 0)
            if worker.state is not WorkerState.ENDED:
                began, agent_id = worker.started_at, session.agent_id if session else ""
                attempt = Attempt(worker.id, engine, "", bool(session), working_since=began)
                job = replace(job, agent_id=agent_id, last_worker_id=worker.id)
                self._ledger.put(replace(job, shift=attempt.following(worker, self._clock.now())))
            elif (
                task.id not in known and worker.changed_at >= since and worker.cause not in EXCUSED
            ):
                failure = Failure(engine, worker.changed_at, worker.cause, is_lasting=False)
                self._ledger.put(replace(job, failures=(*job.failures, failure)))

    def draft(self, task: Task, cwd: str) -> Job:
        """A task that has had a job keeps its budget, its spending and its group."""
        new = Job(task.id, task.project_id, "", Persona(), cwd, self._clock.now(), depth=0)
        job = self._ledger.jobs.get(task.id, new)
        return replace(job, origin=Origin.WATCHER, retry=PATIENT, remedy="")


def is_for_anyone(task: Task) -> bool:
    return task.state is TaskState.QUEUED and (not task.assignee or task.assignee.startswith(ROLE))


def _is_ours(brief: Brief, task: Task) -> bool:
    """What the worker of an assigned job has parked stays with that job."""
    is_loose = (brief.parked.purpose or Origin.WATCHER).startswith(Origin.WATCHER)
    return is_loose and brief.step is not BriefState.DUE and is_for_anyone(task)
