"""What each job needs next, decided from the board, the workers and the ledger as they are now.

So it makes no difference what a restart of the hub interrupted.
"""

from collections.abc import Iterator

from crewline.core.board import CREWLINE, Act
from crewline.core.jobs import Attempt, Failure, Job
from crewline.core.tasks import HELD, Task, TaskMove, TaskState
from crewline.core.watching import AFTER_PARKING
from crewline.core.workers import Worker, WorkerState
from crewline.handoff import supervision
from crewline.handoff.renewal import Renewal
from crewline.hub.base.sessions import Session
from crewline.hub.board.board import actor
from crewline.hub.hub import Hub
from crewline.hub.reviews import LONGEST_SLEEP
from crewline.jobs.hiring import Hiring
from crewline.jobs.ledger import JobLedger
from crewline.jobs.stalls import Stalls
from crewline.workers.service import Workers

LAST_WORDS_SECONDS = 30
"""For a worker that has ended its task to end its turn, which is when some hosts tell the cost."""
_INTERRUPTION_SECONDS = 5
_AT_WORK = (WorkerState.WORKING, WorkerState.WAITING)


class Oversight:
    def __init__(self, hub: Hub, ledger: JobLedger, stalls: Stalls) -> None:
        self._hub = hub
        self._ledger = ledger
        self._stalls = stalls
        self._workers = hub.extension(Workers)
        self._hiring = Hiring(hub, ledger)

    def review(self) -> float | None:
        times: list[float] = []
        for task_id in list(self._ledger.jobs):
            if self.work_of(self._ledger.jobs[task_id]):
                self._check_limits(self._ledger.jobs[task_id])
            times += self._see_to(self._ledger.jobs[task_id])
            job = self._ledger.jobs[task_id]
            times += self._stalls.see_to(job, is_ours=bool(self.work_of(job)))
        return min(times, default=None)

    def work_of(self, job: Job) -> Task | None:
        """Its task, while that is for its agent to do."""
        task = self._hub.board.table.tasks.get(job.task_id)
        if task is None or job.agent_id not in self._hub.roster:
            return None
        if task.state is TaskState.QUEUED:
            is_its = task.assignee in actor(self._hub.roster.get(job.agent_id)).answers_to
        else:
            is_its = task.state in HELD and task.holder_id == job.agent_id
        return task if is_its else None

    def follow(self, job: Job, worker: Worker) -> None:
        """In the step that changes its worker, so that nothing spent is ever lost."""
        assert job.shift is not None
        now = self._hub.clock.now()
        shift = job.shift.following(worker, now)
        if worker.state is not WorkerState.ENDED:
            self._ledger.change(job, shift=shift)
            return
        failures = job.failures
        if self.work_of(job) and not shift.is_excused:
            failures += (Failure(shift.engine, now, worker.cause, not shift.has_checked_in),)
            self._ledger.record(job, "lost a worker", f"{worker.id}: {worker.cause}")
        self._ledger.change(job, shift=None, earlier=job.earlier + shift.spent, failures=failures)

    def _check_limits(self, job: Job) -> None:
        ledger, group = self._ledger, self._ledger.group(job.group)
        if ledger.why_paused(job):
            return
        if why := group.budget.reached(ledger.spent(group.id)):
            ledger.pause_group(job, why)
        elif why := ledger.budget(job).reached(ledger.spent(job.task_id)) or self._stuck(job):
            ledger.pause(job, why)

    def _stuck(self, job: Job) -> str:
        worker = self._workers.get(job.worker_id)
        if worker is None or job.shift is None or job.shift.dismissal:
            return ""
        operator = self._hub.roster.operator_of(job.project_id)
        limit = self._hub.settings.number("workers.stuck_tokens", operator)
        tokens = worker.uncached_tokens - job.shift.tokens_at_progress
        signs = worker.stuck or (f"it used {tokens:,} tokens with no edit" * (0 < limit <= tokens))
        return signs and f"It seems stuck: {signs}."

    def _see_to(self, job: Job) -> Iterator[float]:
        """Yields the times at which it must be looked at again."""
        task, worker = self.work_of(job), self._workers.get(job.worker_id)
        if job.shift and worker:
            if not job.shift.dismissal:
                self._judge(job, job.shift, worker, task)
            yield from self._deadlines(self._ledger.jobs[job.task_id])
        elif task and not self._ledger.why_paused(job):
            yield self._hiring.consider(job, task) or self._hub.clock.now() + LONGEST_SLEEP

    def _judge(self, job: Job, shift: Attempt, worker: Worker, task: Task | None) -> None:
        hub, session = self._hub, self._workers.session_of(worker)
        if why := self._ledger.why_paused(job):
            self._dismiss(job, why, _INTERRUPTION_SECONDS, is_excused=True)
            if worker.state in _AT_WORK:
                self._workers.interrupt(worker.id)
        elif worker.state is WorkerState.LIMITED:
            if cause := supervision.after_limit(hub, worker, job.task_id):
                if cause != supervision.LIMITED:
                    self._workers.note_limit(worker.order.host, hub.clock.now() + AFTER_PARKING)
                self._dismiss(job, cause, is_excused=cause == supervision.LIMITED)
        elif task is None:
            self._dismiss(job, supervision.FINISHED, is_excused=True)
        elif session is None:
            # One that had a session is ending, or else has lost its line to the hub.
            if shift.has_checked_in:
                self._dismiss(job, "Its session ended.", _INTERRUPTION_SECONDS)
            elif cause := supervision.never_checked_in(hub, worker):
                self._dismiss(job, cause)
        elif task.state is TaskState.QUEUED:
            self._dismiss(job, "It gave the work back.", LAST_WORDS_SECONDS)
        elif worker.state is WorkerState.IDLE and not hub.extension(Renewal).holds_turn(session):
            self._at_rest(job, worker, session, task)

    def _at_rest(self, job: Job, worker: Worker, session: Session, task: Task) -> None:
        hub = self._hub
        if worker.cause:
            self._dismiss(job, worker.cause)
        elif task.state is TaskState.ACTIVE and supervision.has_given_up(hub, worker, session):
            hub.board.run(Act(CREWLINE, task.id, TaskMove.SUBMIT, supervision.UNFINISHED))

    def _dismiss(self, job: Job, cause: str, grace: float = 0, is_excused: bool = False) -> None:
        at = self._hub.clock.now() + grace
        self._ledger.change_shift(job, dismissal=cause, dismissed_at=at, is_excused=is_excused)

    def _deadlines(self, job: Job) -> Iterator[float]:
        now, shift, worker = self._hub.clock.now(), job.shift, self._workers.get(job.worker_id)
        if shift is None or worker is None:
            return
        yield now + LONGEST_SLEEP
        if not shift.dismissal:
            own, shared = self._ledger.left(job)
            if worker.state is WorkerState.WORKING and own.minutes:
                yield now + own.minutes * 60
            if worker.state is WorkerState.WORKING and shared.minutes:
                at_once = sum(bool(each.shift) for each in self._ledger.under(job.group))
                yield now + shared.minutes * 60 / at_once
        elif worker.state is WorkerState.WORKING and now < shift.dismissed_at:
            yield shift.dismissed_at
        else:
            self._workers.stop(worker.id, shift.dismissal)
