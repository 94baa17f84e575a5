"""Noticing a job that waits for other agents who don't come. No limit would ever end that."""

from collections.abc import Iterator

from crewline.core import names
from crewline.core.jobs import Job
from crewline.core.tasks import ENDED, Task, TaskState
from crewline.core.text import duration, quoted
from crewline.core.views import Need
from crewline.core.workers import WorkerState
from crewline.hub.hub import Hub
from crewline.jobs.ledger import JobLedger
from crewline.workers.service import Workers

PATIENCE = 30 * 60


class Stalls:
    def __init__(self, hub: Hub, ledger: JobLedger) -> None:
        self._hub = hub
        self._ledger = ledger
        self._workers = hub.extension(Workers)
        self._since: dict[str, float] = {}

    def see_to(self, job: Job, *, is_ours: bool) -> Iterator[float]:
        """`is_ours` if the task is for the job's own agent. Yields when it would be stalled."""
        task, now = self._hub.board.table.tasks.get(job.task_id), self._hub.clock.now()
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

    def needs(self, job: Job) -> Iterator[Need]:
        if task := self._hub.board.table.tasks.get(job.task_id):
            roster = self._hub.roster
            name = roster.get(job.agent_id).name if job.agent_id in roster else ""
            command = f'crewline worker prompt {task.id} "Go on without it."'
            if task.state is TaskState.QUEUED:
                command = f"crewline task assign {task.id} {name or 'AGENT'}"
            text = f"{task.title}\n{self._cause(task)}"
            yield Need("stalled", task.id, name or names.SYSTEM, text, command, task.id)

    def _is_unattended(self, job: Job, task: Task, is_ours: bool) -> bool:
        """Not while it waits for the operator, who knows, or for work that is under way."""
        hub, worker = self._hub, self._workers.get(job.worker_id)
        if self._ledger.why_paused(job):
            return False
        if task.state is TaskState.QUEUED:
            return not is_ours
        if not (is_ours and worker and worker.state is WorkerState.IDLE):
            return False
        has_asked = any(hub.mail.message(seq).sender_id == job.agent_id for seq in hub.asking.open)
        has_help = any(
            each.requester_id == job.agent_id != each.holder_id and each.state not in ENDED
            for each in hub.board.in_project(job.project_id)
            if each.holder_id or each.id in self._ledger.jobs
        )
        return not (has_asked or has_help)

    def _cause(self, task: Task) -> str:
        if task.state is TaskState.QUEUED:
            assignee = self._hub.board.view(task).assignee or "anyone"
            return f"It is for {assignee}, and nobody has claimed it in {duration(PATIENCE)}."
        return f"Its worker has waited {duration(PATIENCE)} for an agent, a task or a lease."
