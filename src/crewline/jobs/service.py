"""Seeing a task through with workers. Every public method is called inside a step.

A job has one agent, which each of its workers plays in turn. Where a method takes a `name`, that
is the id of a task or of a group.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from crewline.accounts.book import AccountBook
from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.board import CREWLINE, Act, Edit
from crewline.core.budgets import Budget, Limits, Spending
from crewline.core.jobs import Job, Origin, RetryPolicy
from crewline.core.personas import Persona
from crewline.core.tasks import ENDED, ROLE, TaskMove, TaskState
from crewline.core.views import Need
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Board
from crewline.jobs.ledger import BY_OPERATOR, JobLedger
from crewline.jobs.oversight import Oversight
from crewline.jobs.stalls import Stalls
from crewline.workers import environment
from crewline.workers.service import Workers

_NO_LIMITS = Limits()


class Jobs(HubPart):
    """What the sources of work and the operator can do with jobs."""

    _roster: Roster
    _board: Board
    _book: AccountBook
    _workers: Workers
    _ledger: JobLedger
    _stalls: Stalls
    _oversight: Oversight

    def staff(
        self,
        task_id: str,
        persona: Persona,
        cwd: str,
        prompt: str = "",
        tier: str = "normal",
        limits: Limits = _NO_LIMITS,
        group: str = "",
        *,
        subfolder: str = "",
        commands: tuple[str, ...] = (),
    ) -> Job:
        """Assign a task to an agent of its own, and see it done.

        Called again it keeps the agent and the spending. The rest applies from the next worker.
        """
        jobs = self._ledger.jobs
        task, earlier = self._board.tasks[task_id], jobs.get(task_id)
        if persona.is_for_sessions(tier):
            agent_id, assignee = "", ROLE + names.name_key(persona.role)
        else:
            host = persona.engines(tier)[0].host
            agent_id = assignee = self._agent(earlier, persona, cwd, host, task.project_id).id
        job = earlier or Job(task_id, task.project_id, "", persona, cwd, self._clock.now())
        budget = Budget(limits, job.budget.since)
        terms: dict[str, Any] = {"prompt": prompt, "tier": tier, "budget": budget, "group": group}
        terms |= {"origin": Origin.ASSIGNED, "retry": RetryPolicy()}
        if earlier and earlier.group != group:  # it begins afresh, for somebody else
            terms |= {
                "paused_for": "",
                "failures": (),
                "accounts": {},
                "budget": Budget(limits, job.earlier),
            }
        terms |= {"subfolder": subfolder, "commands": commands}
        job = self._ledger.put(replace(job, agent_id=agent_id, persona=persona, cwd=cwd, **terms))
        is_open = task.state not in (*ENDED, TaskState.REVIEW)
        if is_open and not task.holder_id and (agent_id or not task.assignee):
            self._board.run(Edit(CREWLINE, task_id, assignee=assignee))
        return job

    def job(self, task_id: str) -> Job | None:
        return self._ledger.jobs.get(task_id)

    def jobs(self, name: str) -> list[Job]:
        return self._ledger.under(name)

    def spent(self, name: str) -> Spending:
        return self._ledger.spent(name)

    def is_running(self, name: str) -> bool:
        """Whether a process of a worker may still be alive."""
        return any(job.shift for job in self.jobs(name))

    def why_paused(self, name: str) -> str:
        job = self.job(name)
        return self._ledger.why_paused(job) if job else self._ledger.group(name).paused_for

    def limit(self, group: str, limits: Limits) -> None:
        since = self._ledger.group(group).budget.since
        self._ledger.change_group(group, budget=Budget(limits, since))

    def allow(self, group: str, commands: tuple[str, ...]) -> None:
        """It applies from each job's next worker."""
        for job in self.jobs(group):
            self._ledger.change(job, commands=commands)

    def pause(self, name: str, why: str = BY_OPERATOR) -> None:
        """Its workers are stopped, and leave briefs for the next."""
        if job := self.job(name):
            self._ledger.change(job, paused_for=job.paused_for or why, waits_for="")
        else:
            self._ledger.change_group(name, paused_for=self.why_paused(name) or why)

    def unpause(self, task_id: str, why: str) -> None:
        """If that is why it was paused. Unlike `resume`, it grants nothing anew."""
        if (job := self.job(task_id)) and job.paused_for == why:
            self._ledger.change(job, paused_for="")

    def resume(self, name: str) -> None:
        """A budget that is used up is granted once more, and so are the attempts.

        Work that could not go on gets the latest environment, since its own may be why.
        """
        ledger, now = self._ledger, self._clock.now()
        for job in self.jobs(name):
            if job.paused_for not in ("", BY_OPERATOR) and (job.failures or not job.last_worker_id):
                self.keep_environment(job.scope)
            since = ledger.budget(job).renewed(self.spent(job.task_id)).since
            budget = Budget(job.budget.limits, since)
            ledger.change(
                job, paused_for="", failures=(), budget=budget, resumed_at=now, pressed_at=now
            )
        if name not in ledger.jobs:
            budget = ledger.group(name).budget.renewed(self.spent(name))
            ledger.change_group(name, paused_for="", budget=budget, pressed_at=now)

    def begin_group(self, group: str, terminal: Mapping[str, str], reserve: int = 0) -> None:
        """The operator starts it, from a terminal with that environment."""
        self.keep_environment(group)
        accounts = self._book.chosen_by(terminal)
        self._ledger.change_group(group, accounts=accounts, pressed_at=self._clock.now())
        self.reserve(group, reserve)

    def reserve(self, group: str, percent: int) -> None:
        self._ledger.change_group(group, reserve=percent)

    def insist_on(self, task_id: str) -> None:
        """The operator has named it, so it goes on even if it was parked as needing a person."""
        self._ledger.change(self._ledger.jobs[task_id], resumed_at=self._clock.now())

    def let_go(self, task_id: str) -> None:
        """No more workers are started for it, until it is staffed again. Its spending is kept."""
        self._ledger.change(self._ledger.jobs[task_id], agent_id="")

    def keep_environment(self, name: str, like: str = "") -> None:
        environment.keep(self._places.home, name, like)

    def stop(self, task_id: str, why: str = "") -> None:
        """Cancel it with all that it has spawned, which ends their workers.

        Parked work was never the job's own, so it stays on the board, and the job is paused.
        """
        job, task = self.job(task_id), self._board.tasks.get(task_id)
        if job and job.is_watched:
            self.pause(task_id)
        elif job and task and task.state not in ENDED:
            self._board.run(Act(CREWLINE, task_id, TaskMove.CANCEL, why))
            for child in self._ledger.spawned_by(job.agent_id):
                self.stop(child.task_id, why)

    def starts_workers_for(self, task_id: str) -> bool:
        """Such a task is never shared, or a teammate could start programs here."""
        job = self.job(task_id)
        return job is not None and not job.is_watched  # which asks `watch.trust_peers` instead

    def needs(self, project_id: str) -> Iterator[Need]:
        groups: dict[str, str] = {}
        for job in self._ledger.jobs.values():
            if job.project_id == project_id and job.is_stalled:
                yield from self._stalls.needs(job)
            if job.project_id == project_id and (task := self._oversight.work_of(job)):
                groups[job.group] = self._ledger.group(job.group).paused_for
                if job.paused_for not in ("", BY_OPERATOR):
                    agent = self._roster.address(job.agent_id or names.SYSTEM, project_id)
                    text = f"{task.title}\n{job.paused_for}"
                    command = f"crewline worker resume {job.task_id}"
                    yield Need("worker", job.task_id, agent, text, command, job.task_id)
                elif job.remedy and job.waits_for:
                    text = f"{task.title}\nIt waits for {job.waits_for}."
                    if job.remedy.startswith("crewline worker resume"):
                        text += " If that is over, `crewline usage clear` frees all such work."
                    yield Need(job.need, task.id, names.SYSTEM, text, job.remedy, task.id)
        for group, why in groups.items():
            if why not in ("", BY_OPERATOR):
                yield Need("budget", group, names.SYSTEM, why, f"crewline runs resume {group}")

    def _agent(
        self, earlier: Job | None, persona: Persona, cwd: str, host: str, project: str
    ) -> Agent:
        roster = self._roster
        if earlier and not earlier.is_watched and earlier.agent_id in roster:
            return roster.get(earlier.agent_id)
        place = replace(self._places.of(cwd), project_id=project)
        agent = roster.create(place, host or self._workers.usual_engine(project, {}).host)
        return roster.update(agent, role=persona.role, policy=dict(persona.policy))
