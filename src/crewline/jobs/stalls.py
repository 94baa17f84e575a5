"""Noticing a job that waits for other agents who don't come. No limit would ever end that."""

from collections.abc import Iterator

from crewline.core import names
from crewline.core.jobs import Job
from crewline.core.jumps import Jump
from crewline.core.tasks import ENDED, Task, TaskState
from crewline.core.text import duration, quoted
from crewline.core.views import Need
from crewline.core.workers import WorkerState
from crewline.hub.agents import Roster
from crewline.hub.base import Clock, Part
from crewline.hub.board import Asks, Board
from crewline.jobs.ledger import JobLedger
from crewline.workers.service import Workers

PATIENCE = 30 * 60


class Stalls(Part):
    """Since when each job has been unattended."""

    _clock: Clock
    _roster: Roster
    _board: Board
    _asks: Asks
    _workers: Workers
    _ledger: JobLedger

    def __post_init__(self) -> None:
        self._since: dict[str, float] = {}

    def see_to(self, job: Job, *, is_ours: bool) -> Iterator[float]:
        """`is_ours` if the task is for the job's own agent. Yields when it would be stalled."""
        task, now = self._board.tasks.get(job.task_id), self._clock.now()
        if task is None or not self._is_unattended(job, task, is_ours):
            self._since.pop(job.task_id, None)
            if job.is_stalled:
                self._ledger.change(job, is_stalled=False)
        elif not job.is_stalled:
            if now < (due_at := self._since.setdefault(task.id, now) + PATIENCE):
                yield due_at
            else:
                self._ledger.change(job, is_stalled=True)
                news = f"{task.id} {quoted(task.title)} is stalled. {self._cause(task)}"
                self._ledger.tell(job, f"{news} See `crewline needs`.")

    def clock_jumped(self, jump: Jump) -> None:
        self._since = {task_id: jump.worked_since(at) for task_id, at in self._since.items()}

    def needs(self, job: Job) -> Iterator[Need]:
        if task := self._board.tasks.get(job.task_id):
            roster = self._roster
            name = roster.get(job.agent_id).name if job.agent_id in roster else ""
            command = f'crewline worker prompt {task.id} "Go on without it."'
            if task.state is TaskState.QUEUED:
                command = f"crewline task assign {task.id} {name or 'AGENT'}"
            text = f"{task.title}\n{self._cause(task)}"
            yield Need("stalled", task.id, name or names.SYSTEM, text, command, task.id)

    def _is_unattended(self, job: Job, task: Task, is_ours: bool) -> bool:
        """Not while it waits for the operator, who knows, or for work that is under way."""
        worker = self._workers.get(job.worker_id)
        if self._ledger.why_paused(job):
            return False
        if task.state is TaskState.QUEUED:
            return not (is_ours or job.is_watched)
        if not (is_ours and worker and worker.state is WorkerState.IDLE) or worker.retry_at:
            return False
        has_asked = self._asks.has_open(job.agent_id)
        has_help = any(
            each.requester_id == job.agent_id != each.holder_id and each.state not in ENDED
            for each in self._board.in_project(job.project_id)
            if each.holder_id or each.id in self._ledger.jobs
        )
        return not (has_asked or has_help)

    def _cause(self, task: Task) -> str:
        if task.state is TaskState.QUEUED:
            assignee = self._board.view(task).assignee or "anyone"
            return f"It is for {assignee}, and nobody has claimed it in {duration(PATIENCE)}."
        return f"Its worker has waited {duration(PATIENCE)} for an agent, a task or a lease."
