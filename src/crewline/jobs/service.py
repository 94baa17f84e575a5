"""Staffing: seeing a task through with workers. Every public method is called inside a step.

A job has one agent, which each of its workers plays in turn. Where a method takes a `name`, that
is the id of a task or of a group.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.board import CREWLINE, Act, Change, Edit
from crewline.core.budgets import Budget, Limits, Spending
from crewline.core.jobs import Job
from crewline.core.personas import ANY_HOST, Persona
from crewline.core.tasks import ENDED, HELD, ROLE, TaskMove, TaskState
from crewline.core.views import Need
from crewline.core.workers import Worker
from crewline.handoff import supervision
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.renewal import Renewal
from crewline.handoff.takeover import Takeover
from crewline.hub.base.sessions import Session
from crewline.hub.board.board import actor
from crewline.hub.extension import Extension
from crewline.hub.hub import Hub
from crewline.hub.reviews import Review
from crewline.jobs.hiring import PURPOSE, instructions
from crewline.jobs.ledger import BY_OPERATOR, JobLedger
from crewline.jobs.oversight import LAST_WORDS_SECONDS, Oversight
from crewline.jobs.stalls import Stalls
from crewline.project.approvals import Approvals
from crewline.workers.driver import NOTE
from crewline.workers.service import Workers

_NO_LIMITS = Limits()


class Jobs(Extension):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.ledger = JobLedger(hub)
        self.listeners = self.ledger.listeners
        """Each is called inside the step that changes a job or its group."""
        self._workers = hub.extension(Workers)
        self._stalls = Stalls(hub, self.ledger)
        self._oversight = Oversight(hub, self.ledger, self._stalls)
        self._review = Review(hub, self._oversight.review)
        self.listeners.append(self._look_again)
        self._workers.listeners.append(self._worker_changed)
        hub.extension(Approvals).listeners.append(self._look_again)
        hub.extension(Briefs).listeners.append(self._look_again)

    def staff(
        self,
        task_id: str,
        persona: Persona,
        cwd: str,
        prompt: str = "",
        tier: str = "normal",
        limits: Limits = _NO_LIMITS,
        group: str = "",
    ) -> Job:
        """Assign a task to an agent of its own, and see it done.

        Called again it keeps the agent and the spending. The rest applies from the next worker.
        """
        hub, jobs = self.hub, self.ledger.jobs
        task, earlier = hub.board.table.tasks[task_id], jobs.get(task_id)
        host = persona.engines(tier)[0].host
        if host == ANY_HOST:
            agent_id, assignee = "", ROLE + names.name_key(persona.role)
        else:
            agent_id = assignee = self._agent(earlier, persona, cwd, host, task.project_id).id
        job = earlier or Job(task_id, task.project_id, "", persona, cwd, hub.clock.now())
        budget = Budget(limits, job.budget.since)
        terms: dict[str, Any] = {"prompt": prompt, "tier": tier, "budget": budget, "group": group}
        job = self.ledger.put(replace(job, agent_id=agent_id, persona=persona, cwd=cwd, **terms))
        is_open = task.state not in (*ENDED, TaskState.REVIEW)
        if is_open and not task.holder_id and (agent_id or not task.assignee):
            hub.board.run(Edit(CREWLINE, task_id, assignee=assignee))
        return job

    def job(self, task_id: str) -> Job | None:
        return self.ledger.jobs.get(task_id)

    def jobs(self, name: str) -> list[Job]:
        return self.ledger.under(name)

    def spent(self, name: str) -> Spending:
        return self.ledger.spent(name)

    def is_running(self, name: str) -> bool:
        """Whether a process of a worker may still be alive."""
        return any(job.shift for job in self.jobs(name))

    def why_paused(self, name: str) -> str:
        job = self.job(name)
        return self.ledger.why_paused(job) if job else self.ledger.group(name).paused_for

    def limit(self, group: str, limits: Limits) -> None:
        self.ledger.change_group(
            group, budget=Budget(limits, self.ledger.group(group).budget.since)
        )

    def pause(self, name: str) -> None:
        """Its workers are stopped, and leave briefs for the next."""
        if job := self.job(name):
            self.ledger.change(job, paused_for=job.paused_for or BY_OPERATOR, waits_for="")
        else:
            self.ledger.change_group(name, paused_for=self.why_paused(name) or BY_OPERATOR)

    def resume(self, name: str) -> None:
        """A budget that is used up is granted once more, and so are the attempts."""
        ledger, now = self.ledger, self.hub.clock.now()
        for job in self.jobs(name):
            since = ledger.budget(job).renewed(self.spent(job.task_id)).since
            budget = Budget(job.budget.limits, since)
            ledger.change(job, paused_for="", failures=(), budget=budget, resumed_at=now)
        if name not in ledger.jobs:
            budget = ledger.group(name).budget.renewed(self.spent(name))
            ledger.change_group(name, paused_for="", budget=budget)

    def stop(self, task_id: str, why: str = "") -> None:
        """Cancel it with all that it has spawned, which ends their workers."""
        job, task = self.job(task_id), self.hub.board.table.tasks.get(task_id)
        if job and task and task.state not in ENDED:
            self.hub.board.run(Act(CREWLINE, task_id, TaskMove.CANCEL, why))
            for child in self.ledger.spawned_by(job.agent_id):
                self.stop(child.task_id, why)

    def starts_workers_for(self, task_id: str) -> bool:
        return task_id in self.ledger.jobs

    def reload(self) -> None:
        self.ledger.reload()

    def start(self) -> None:
        self._look_again()

    def settings_changed(self) -> None:
        self._look_again()

    def tidy(self, before: float) -> None:
        self.ledger.tidy()

    def needs(self, project_id: str) -> Iterator[Need]:
        groups: dict[str, str] = {}
        for job in self.ledger.jobs.values():
            if job.project_id == project_id and job.is_stalled:
                yield from self._stalls.needs(job)
            if job.project_id == project_id and (task := self._oversight.work_of(job)):
                groups[job.group] = self.ledger.group(job.group).paused_for
                if job.paused_for not in ("", BY_OPERATOR):
                    agent, text = (
                        self.hub.roster.get(job.agent_id),
                        f"{task.title}\n{job.paused_for}",
                    )
                    command = f"crewline worker resume {task.id}"
                    yield Need("worker", task.id, agent.name, text, command, task.id)
                elif job.remedy and job.waits_for:
                    text = f"{task.title}\nIt waits for {job.waits_for}."
                    yield Need("approval", task.id, names.SYSTEM, text, job.remedy, task.id)
        for group, why in groups.items():
            if why not in ("", BY_OPERATOR):
                yield Need("budget", group, names.SYSTEM, why, f"crewline runs resume {group}")

    def session_began(self, session: Session) -> None:
        """It checks in, and only now does the task move."""
        job = self._job_of(session)
        if job is None:
            return
        self.ledger.change_shift(job, has_checked_in=True)
        task = self._oversight.work_of(job)
        if task and task.state is TaskState.QUEUED and not self.ledger.why_paused(job):
            self.hub.board.run(
                Act(actor(self.hub.roster.get(job.agent_id)), task.id, TaskMove.CLAIM)
            )

    def conversation_began(self, session: Session, conversation: str) -> str:
        """A brief does not hold the persona's prompt, and leaves no room for it."""
        job = self._job_of(session)
        if job and self.hub.extension(Renewal).under_way(session):
            news = f"Your instructions, again:\n{instructions(job)}"
            self.hub.mailboxes.notify(session.agent_id, news, topic="instructions")
        return ""

    def turn_began(self, session: Session, request: str) -> None:
        hub, job = self.hub, self._job_of(session)
        brief = job and job.shift and hub.extension(Briefs).get(job.shift.brief_id)
        if brief and not hub.extension(ConversationLogs).of(session).brief_id:
            hub.extension(Takeover).follow_on(session, brief)

    def agent_left(self, agent: Agent, session: Session) -> None:
        """A worker that takes an offline agent's name becomes that agent, and keeps its job."""
        job, heir_id = self._job_of(session), session.agent_id
        task = job and self.hub.board.table.tasks.get(job.task_id)
        if job and task and task.holder_id == heir_id != agent.id:
            self.ledger.change(job, agent_id=heir_id)
            for child in self.ledger.spawned_by(agent.id):
                self.ledger.change(child, parent_id=heir_id)
        self._look_again()

    def task_changed(self, change: Change) -> None:
        task, job = change.task, self.job(change.task.id)
        if job and task.state not in (*HELD, TaskState.QUEUED):
            self.ledger.change(job, failures=(), paused_for="", waits_for="")
            if job.shift and not job.shift.dismissal:
                # Even if the task comes back at once: the next worker is then told why.
                is_its_own_doing = (
                    task.state is not TaskState.CANCELED
                    and not change.actor_id.startswith(names.OPERATOR)
                )
                at = self.hub.clock.now() + LAST_WORDS_SECONDS * is_its_own_doing
                cause = supervision.FINISHED
                self.ledger.change_shift(job, dismissal=cause, dismissed_at=at, is_excused=True)
        if job or self._review.is_due:
            self._look_again()

    def made_progress(self, agent_id: str) -> None:
        session = self.hub.presence.session_of(agent_id)
        job = session and self._job_of(session)
        if job and (worker := self._workers.get(job.worker_id)):
            self.ledger.change_shift(job, tokens_at_progress=worker.uncached_tokens)

    def _agent(
        self, earlier: Job | None, persona: Persona, cwd: str, host: str, project: str
    ) -> Agent:
        roster = self.hub.roster
        if earlier and earlier.agent_id in roster:
            return roster.get(earlier.agent_id)
        place = replace(self.hub.places.of(cwd), project_id=project)
        agent = roster.create(place, host or self._workers.usual_host(project))
        return roster.update(agent, role=persona.role, policy=dict(persona.policy))

    def _job_of(self, session: Session) -> Job | None:
        worker = self._workers.get(session.notes.get(NOTE, ""))
        return self._served_by(worker) if worker else None

    def _served_by(self, worker: Worker) -> Job | None:
        job = self.job(worker.order.purpose.removeprefix(PURPOSE))
        return job if job and job.worker_id == worker.id else None

    def _worker_changed(self, worker: Worker) -> None:
        if job := self._served_by(worker):
            self._oversight.follow(job, worker)
            self._look_again()

    def _look_again(self, *_: object) -> None:
        if self.ledger.jobs:
            self._review.soon()
