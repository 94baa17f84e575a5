"""Jobs and groups as they are stored, with what they have spent."""

from dataclasses import replace
from typing import Any

from crewline.core import names
from crewline.core.budgets import Budget, Limits, Spending
from crewline.core.jobs import Group, Job
from crewline.core.jumps import Jump
from crewline.core.text import quoted
from crewline.core.workers import Worker
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Board
from crewline.hub.mail import Mailboxes
from crewline.store.database import Records
from crewline.workers import environment

BY_OPERATOR = "The operator paused it."


class JobLedger(HubPart):
    """Every job and group. Each change is stored at once, and published."""

    _store: Records[Job]
    _roster: Roster
    _activity: ActivityLog
    _mailboxes: Mailboxes
    _board: Board
    _group_store: Records[Group]

    def __post_init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        """By task, the oldest first."""
        self._groups: dict[str, Group] = {}

    def reload(self) -> None:
        jobs = sorted(self._store.all(), key=lambda job: job.created_at)
        self.jobs = {job.task_id: job for job in jobs}
        self._groups = {group.id: group for group in self._group_store.all()}

    def clock_jumped(self, jump: Jump) -> None:
        for task_id in list(self.jobs):
            self.put(self.jobs[task_id].after_jump(jump))
        for group in list(self._groups.values()):
            if (at := jump.past(group.pressed_at)) != group.pressed_at:
                self.change_group(group.id, pressed_at=at)

    def put(self, job: Job) -> Job:
        if self.jobs.get(job.task_id) != job:
            self._store.save(job)
            self.jobs[job.task_id] = job
            self._events.job_changed(job)
        return job

    def change(self, job: Job, **changes: Any) -> Job:
        """To the job as it is now, since much that is called on its behalf changes it too."""
        return self.put(replace(self.jobs[job.task_id], **changes))

    def change_attempt(self, job: Job, **changes: Any) -> None:
        if shift := self.jobs[job.task_id].shift:
            self.change(job, shift=replace(shift, **changes))

    def group(self, group_id: str) -> Group:
        return self._groups.get(group_id) or Group(group_id)

    def change_group(self, group_id: str, **changes: Any) -> None:
        group = self._groups[group_id] = replace(self.group(group_id), **changes)
        self._group_store.save(group)
        for job in self.under(group_id):
            self._events.job_changed(job)

    def under(self, name: str) -> list[Job]:
        """The job of a task, or those of a group."""
        if name in self.jobs:
            return [self.jobs[name]]
        return [job for job in self.jobs.values() if name and job.group == name]

    def spawned_by(self, agent_id: str) -> list[Job]:
        return [job for job in self.jobs.values() if agent_id and job.parent_id == agent_id]

    def playing(self, agent_id: str) -> Job | None:
        """The job whose worker plays that agent."""
        running = (job for job in self.jobs.values() if job.shift)
        return next((job for job in running if job.agent_id == agent_id), None)

    def served_by(self, worker: Worker | None) -> Job | None:
        serving = (job for job in self.jobs.values() if worker and job.worker_id == worker.id)
        return next(serving, None)

    def spent(self, name: str) -> Spending:
        now = self._clock.now()
        return sum((job.spent_at(now) for job in self.under(name)), Spending())

    def usual_limits(self, project_id: str) -> Limits:
        keys = ("workers.max_minutes", "workers.max_tokens", "workers.max_dollars")
        minutes, tokens, dollars = (self._settings.number(key, project_id) or None for key in keys)
        return Limits(minutes, tokens, dollars)

    def budget(self, job: Job) -> Budget:
        """Where it has no limit of its own, the settings give one."""
        own, usual = job.budget.limits, self.usual_limits(job.project_id)
        limits = Limits(
            own.minutes or usual.minutes, own.tokens or usual.tokens, own.dollars or usual.dollars
        )
        return replace(job.budget, limits=limits)

    def left(self, job: Job) -> tuple[Limits, Limits]:
        """To the job, and to its group."""
        return (
            self.budget(job).left(self.spent(job.task_id)),
            self.group(job.group).budget.left(self.spent(job.group)),
        )

    def accounts_of(self, job: Job) -> dict[str, str]:
        return self.group(job.group).accounts | job.accounts

    def pressed_at(self, job: Job) -> float:
        """Nothing once a worker has been started for that."""
        latest = max(job.pressed_at, self.group(job.group).pressed_at)
        return 0 if latest == job.tried_for else latest

    def why_paused(self, job: Job) -> str:
        return job.paused_for or self.group(job.group).paused_for

    def pause(self, job: Job, why: str) -> None:
        """For a cause that the operator does not know of."""
        self.change(job, paused_for=why, waits_for="")
        self.record(job, "paused it", why)
        news = f"{job.task_id} {quoted(self._board.tasks[job.task_id].title)} is paused. {why}"
        self.tell(job, f"{news} `crewline worker resume {job.task_id}` lets it go on.")
        if job.parent_id in self._roster:
            news += " The operator has been told."
            self._mailboxes.notify(job.parent_id, news, wakes=True, task_id=job.task_id)

    def pause_group(self, job: Job, why: str) -> None:
        self.change_group(job.group, paused_for=why)
        way_on = f"`crewline runs resume {job.group}` lets it go on."
        self.tell(job, f"{job.group} is paused. {why} {way_on}")

    def tell(self, job: Job, text: str, level: str = "warn") -> None:
        self._mailboxes.tell_operator(job.project_id, text, level, task_id=job.task_id)

    def record(self, job: Job, what: str, text: str) -> None:
        self._activity.record(job.project_id, "task", names.SYSTEM, what, job.task_id, text)

    def tidy(self, before: float) -> None:
        """A job goes with its task, but not before the rest of its group, whose cost it shares."""
        tasks = self._board.tasks
        in_use = {job.group for job in self.jobs.values() if job.task_id in tasks}
        for job in list(self.jobs.values()):
            if job.task_id not in tasks and not (job.group and job.group in in_use):
                self._store.delete(job.task_id)
                del self.jobs[job.task_id]
                environment.forget(self._places.home, job.task_id)
                if self._groups.pop(job.group, None):
                    self._group_store.delete(job.group)
