"""What each job needs next, decided from the board, the workers and the ledger as they are now.

So it makes no difference what a restart of the hub interrupted.
"""

from collections.abc import Iterator

from crewline.core import jobs, names
from crewline.core.board import CREWLINE, Act, Change
from crewline.core.briefs import BriefState
from crewline.core.jobs import Attempt, Dismissal, Failure, Job
from crewline.core.limits import Trouble
from crewline.core.prompts import OURS
from crewline.core.tasks import ENDED, HELD, Task, TaskMove, TaskState
from crewline.core.text import listed
from crewline.core.workers import COMMAND, OUT_OF_TIME, Worker, WorkerState
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.hub.agents import Presence, Roster, Waits
from crewline.hub.base import Deadline, HubPart, Session
from crewline.hub.base.background import LONGEST_SLEEP
from crewline.hub.board import Board, actor
from crewline.jobs.hiring import Hiring
from crewline.jobs.ledger import JobLedger
from crewline.jobs.stalls import Stalls
from crewline.jobs.watcher import Watcher, is_for_anyone
from crewline.store.mail import MailStore
from crewline.workers.service import Workers

LAST_WORDS_SECONDS = 30
"""For a worker that has ended its task to end its turn, which is when some hosts tell the cost."""
CHECK_IN_SECONDS = 120
_INTERRUPTION_SECONDS = 5
_AT_WORK = (WorkerState.WORKING, WorkerState.WAITING)


class Oversight(HubPart):
    """The engine. Any change that may matter sets off one review of all jobs."""

    _mail: MailStore
    _roster: Roster
    _presence: Presence
    _waits: Waits
    _board: Board
    _workers: Workers
    _renewal: Renewal
    _parking: Parking
    _ledger: JobLedger
    _watcher: Watcher
    _hiring: Hiring
    _stalls: Stalls

    def __post_init__(self) -> None:
        self._next_review = Deadline(self._clock, self._transactions, self.review)

    def look_again(self, *_: object) -> None:
        if self._ledger.jobs or any(self._parking.waiting()):
            self._next_review.soon()

    def review(self) -> None:
        self._settings.refresh()
        self._watcher.enlist()
        times: list[float] = []
        for task_id in list(self._ledger.jobs):
            if self.work_of(self._ledger.jobs[task_id]):
                self._check_limits(self._ledger.jobs[task_id])
            times += self._see_to(self._ledger.jobs[task_id])
            job = self._ledger.jobs[task_id]
            times += self._stalls.see_to(job, is_ours=bool(self.work_of(job)))
        if times and not self._next_review.is_set:
            self._next_review.set(min(*times, self._clock.now() + LONGEST_SLEEP), at_least=0.01)

    def work_of(self, job: Job) -> Task | None:
        """Its task, while that is for its workers to do."""
        task = self._board.tasks.get(job.task_id)
        if task and job.is_watched:  # a successor holds all that was parked together
            held = self._board.held_by(job.agent_id) if job.shift and job.agent_id else []
            if held:
                return task if task in held else held[0]
            is_due = job.shift or self._parking.brief_of(task.id)
            return task if is_due and is_for_anyone(task) else None
        if task is None or job.agent_id not in self._roster:
            return None
        if task.state is TaskState.QUEUED:
            is_its = task.assignee in actor(self._roster.get(job.agent_id)).answers_to
        else:
            is_its = task.state in HELD and task.holder_id == job.agent_id
        return task if is_its else None

    def end(self, job: Job, why: Dismissal) -> None:
        """Stop its worker at once."""
        self._dismiss(job, why)
        self._workers.stop(job.worker_id, why.value)

    def relieve(self, worker_id: str) -> None:
        if job := self._ledger.served_by(self._workers.get(worker_id)):
            self._dismiss(job, Dismissal.RELIEVED)
        self._workers.stop(worker_id, Dismissal.RELIEVED.value)

    def worker_changed(self, worker: Worker) -> None:
        """In the step that changes a job's worker, so that nothing spent is ever lost."""
        job, now = self._ledger.served_by(worker), self._clock.now()
        if job is None or job.shift is None:
            return
        attempt, failures = job.shift.following(worker, now), job.failures
        if worker.state is not WorkerState.ENDED:
            self._ledger.change(job, shift=attempt)
        else:
            is_excused = attempt.is_excused or worker.is_cut_off or _was_turned_away(worker)
            if self.work_of(job) and not is_excused:
                is_lasting = worker.is_hopeless or not attempt.has_checked_in
                failures += (Failure(attempt.engine, now, worker.cause, is_lasting),)
                self._report_loss(job, worker, len(failures))
            spent = job.earlier + attempt.spent
            self._ledger.change(job, shift=None, earlier=spent, failures=failures)
        self.look_again()

    def task_changed(self, change: Change) -> None:
        task, job = change.task, self._ledger.jobs.get(change.task.id)
        work = job and self.work_of(job)
        if job and work and work.id != task.id and change.move is not TaskMove.PARK:
            self._watcher.move_on(job, work)
        elif job and task.state not in (*HELD, TaskState.QUEUED) and not work:
            self._ledger.change(job, failures=(), paused_for="", waits_for="")
            if job.shift and not job.shift.dismissal and job.shift.engine.host != COMMAND:
                # Even if the task comes back at once: the next worker is then told why.
                is_by_operator = change.actor_id.startswith(names.OPERATOR)
                is_imposed = is_by_operator or task.state is TaskState.CANCELED
                self._dismiss(job, Dismissal.FINISHED, 0 if is_imposed else LAST_WORDS_SECONDS)
        if job or self._next_review.is_set or self._parking.brief_of(task.id):
            self.look_again()

    def _report_loss(self, job: Job, worker: Worker, number: int) -> None:
        news = f"{worker.id}: {worker.cause}"
        if job.is_watched:  # its next attempt is far off, and it is never paused for failing
            attempt = (
                f"Attempt {number} of {self._watcher.max_attempts(job)}, on {worker.order.host}"
            )
            news = f"{attempt}, did not finish {job.task_id}. {worker.cause}"
            self._ledger.tell(job, f"{news} See `crewline watch status`.")
        self._ledger.record(job, "lost a worker", news)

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
        limit = self._settings.number("workers.stuck_tokens", job.project_id)
        tokens = worker.uncached_tokens - job.shift.tokens_at_progress
        signs = worker.stuck
        if not signs and 0 < limit <= tokens:
            signs = f"it used {tokens:,} tokens with no edit"
        return signs and f"It seems stuck: {signs}."

    def _see_to(self, job: Job) -> Iterator[float]:
        """Yields the times at which it must be looked at again."""
        task, worker = self.work_of(job), self._workers.get(job.worker_id)
        if job.shift and worker:
            if not job.shift.dismissal:
                self._judge(job, job.shift, worker, task)
            yield from self._deadlines(self._ledger.jobs[job.task_id])
        elif task and not self._ledger.why_paused(job):
            yield from filter(None, [self._hiring.consider(job, task)])

    def _judge(self, job: Job, attempt: Attempt, worker: Worker, task: Task | None) -> None:
        if why := self._ledger.why_paused(job):
            self._dismiss(job, Dismissal.PAUSED, _INTERRUPTION_SECONDS, why)
            if worker.state in _AT_WORK and worker.order.host != COMMAND:
                self._workers.interrupt(worker.id)
        elif worker.state is WorkerState.LIMITED:
            self._at_limit(job)
        elif task is None and job.is_watched:
            self._without_work(job, worker)
        elif task is None:
            self._dismiss(job, Dismissal.FINISHED)
        elif worker.order.host == COMMAND:
            pass  # it has no turns, and need not have a session
        else:
            self._judge_turns(job, attempt, worker, task)

    def _judge_turns(self, job: Job, attempt: Attempt, worker: Worker, task: Task) -> None:
        session = self._workers.session_of(worker)
        if task.state is not TaskState.NEEDS_INPUT and self._hiring.reserved(job, attempt.engine):
            self._dismiss(job, Dismissal.RESERVED, _INTERRUPTION_SECONDS)
            self._workers.interrupt(worker.id)
        elif worker.retry_at:
            pass  # it is backing off, and keeps its task
        elif worker.setback:
            self._dismiss(job, Dismissal.LOGGED_OUT, 0, worker.cause)
        elif session is None:
            self._without_session(job, attempt, worker)
        elif task.state is TaskState.QUEUED and not task.is_shared:  # a team's claim takes time
            self._dismiss(job, Dismissal.GAVE_BACK, LAST_WORDS_SECONDS)
        elif worker.state is WorkerState.IDLE and not self._renewal.holds_turn(session):
            self._at_rest(job, worker, session, task)

    def _at_limit(self, job: Job) -> None:
        brief = self._parking.brief_of(job.task_id)
        if not (brief and brief.step is BriefState.DUE):  # which may yet find the time of the reset
            self._dismiss(job, Dismissal.LIMITED)

    def _without_work(self, job: Job, worker: Worker) -> None:
        """A command may have more to do once its task has ended, so only a rival stops it."""
        task = self._board.tasks.get(job.task_id)
        if task and task.holder_id:
            self._dismiss(job, Dismissal.TOO_LATE)
        elif worker.order.host != COMMAND:
            self._dismiss(job, Dismissal.FINISHED, LAST_WORDS_SECONDS)

    def _without_session(self, job: Job, attempt: Attempt, worker: Worker) -> None:
        # One that was throttled at once has had no chance yet.
        due_at = (worker.changed_at if worker.turns else worker.started_at) + CHECK_IN_SECONDS
        if attempt.has_checked_in:  # it is ending, or else has lost its line to the hub
            self._dismiss(job, Dismissal.DISCONNECTED, _INTERRUPTION_SECONDS)
        elif (worker.turns and worker.state is WorkerState.IDLE) or self._clock.now() >= due_at:
            host = worker.order.host
            advice = f"Start {host} there yourself to see why, or run `crewline doctor`."
            self._dismiss(job, Dismissal.ABSENT, 0, f"{Dismissal.ABSENT} {worker.cause or advice}")

    def _at_rest(self, job: Job, worker: Worker, session: Session, task: Task) -> None:
        held = self._board.held_by(session.agent_id) if job.is_watched else [task]
        is_asking = all(each.state is TaskState.NEEDS_INPUT for each in held)
        if task.state is TaskState.QUEUED:
            self._dismiss(job, Dismissal.GAVE_BACK)
        elif is_asking and job.is_watched:  # or it would keep all other parked work waiting
            self._dismiss(job, Dismissal.ASKED)
        elif worker.cause:
            self._dismiss(job, Dismissal.FAILED, 0, worker.cause)
        elif not is_asking and self._has_given_up(worker, session):
            if job.is_watched:
                self._dismiss(job, Dismissal.UNFINISHED)
            else:
                self._board.run(Act(CREWLINE, task.id, TaskMove.SUBMIT, Dismissal.UNFINISHED.value))

    def _has_given_up(self, worker: Worker, session: Session) -> bool:
        """For a worker that is idle and holds a task. Unless it waits, it is reminded, once."""
        agent_id = session.agent_id
        has_delegated = any(
            task.requester_id == agent_id != task.holder_id and task.state not in ENDED
            for task in self._board.in_project(worker.order.project_id)
            if task.holder_id
            or task.assignee not in ("", agent_id)
            or task.state is TaskState.REVIEW
        )
        is_asking = self._mail.unanswered_by_others(agent_id, 1)
        if has_delegated or is_asking or self._waits.is_watching(agent_id):
            return False  # the news will wake it
        if session.notes.get("was_reminded"):
            return True
        self._presence.remember(session, was_reminded=True)
        held = listed(each.id for each in self._board.held_by(agent_id))
        self._workers.deliver(
            worker.id,
            f"{OURS}You still hold {held}. "
            'Finish the work, then call task(action="complete"), or "fail" with the reason.',
        )
        return False

    def _dismiss(self, job: Job, why: Dismissal, grace: float = 0, in_words: str = "") -> None:
        at, cause = self._clock.now() + grace, in_words or why.value
        is_excused = why in jobs.EXCUSED
        self._ledger.change_attempt(job, dismissal=cause, dismissed_at=at, is_excused=is_excused)

    def _deadlines(self, job: Job) -> Iterator[float]:
        now, shift, worker = self._clock.now(), job.shift, self._workers.get(job.worker_id)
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


def _was_turned_away(worker: Worker) -> bool:
    """One that crashes while it backs off has failed all the same, or it could do so for ever."""
    if worker.setback and worker.setback.kind is Trouble.THROTTLE:
        return worker.exit_code == OUT_OF_TIME
    return worker.setback is not None
