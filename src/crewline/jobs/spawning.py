"""The `spawn` tool and the operator's form of it: a new task, with a worker of its own."""

import asyncio
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from crewline.core.agents import Agent
from crewline.core.board import Create
from crewline.core.budgets import Limits
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.ids import new_id
from crewline.core.jobs import Job
from crewline.core.personas import MODEL, Engine, Persona, narrowed
from crewline.core.requests.basic import Short, Word
from crewline.core.requests.board import SpawnRequest, TaskRequest
from crewline.core.settings import SETTINGS
from crewline.core.tasks import ENDED, Task
from crewline.core.text import counted, duration, listed, quoted, token
from crewline.core.views import TaskInfo
from crewline.core.workers import may_run
from crewline.git import worktrees
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call
from crewline.hub.board.board import actor
from crewline.hub.extension import Extension
from crewline.hub.hub import Hub
from crewline.jobs.service import Jobs
from crewline.project.approvals import Approvals
from crewline.project.personas import PERSONAS
from crewline.workers.driver import NOTE
from crewline.workers.service import Workers

_HOUR = 3600
_TITLE_FROM_TEXT = 80


class StartRequest(SpawnRequest):
    """What the operator may add."""

    model: Short | None = None
    tier: Annotated[Literal["easy", "normal", "hard"], Word] = "normal"
    minutes: Annotated[float, Field(gt=0, le=10_000)] | None = None
    tokens: Annotated[int, Field(gt=0, le=10_000_000_000)] | None = None
    dollars: Annotated[float, Field(gt=0, le=100_000)] | None = None


class Spawning(Extension):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._staffing = hub.extension(Jobs)
        self._workers = hub.extension(Workers)
        self._turn = asyncio.Lock()

    def operations(self) -> dict[str, Operation]:
        board = self.hub.operations["task"]

        async def complete_after_commit(call: Call, request: TaskRequest) -> object:
            if request.action == "complete" and call.session:
                await self._commit_for(self.hub.caller(call), request)
            return await board.run(call, request)

        return {
            "spawn": Operation(SpawnRequest, self._spawn, needs_policy="spawn"),
            "task": replace(board, run=complete_after_commit),
            "job.start": Operation(StartRequest, self._start, operator_only=True),
        }

    async def _commit_for(self, agent: Agent, request: TaskRequest) -> None:
        """Its sandbox may not let it, and whoever hears of the result will look at the branch."""
        hub, job = self.hub, self._staffing.ledger.playing(agent.id)
        if job is None or not job.branch:
            return
        task = hub.board.find(request.id or job.task_id, agent)
        if (task.id, task.holder_id) == (job.task_id, agent.id):
            await asyncio.to_thread(worktrees.commit, job.cwd, task.title, agent.name)

    async def _spawn(self, call: Call, request: SpawnRequest) -> TaskInfo:
        return await self._start(call, StartRequest(**request.model_dump()))

    async def _start(self, call: Call, request: StartRequest) -> TaskInfo:
        """One at a time, so that no worktree is made for a call that a limit then refuses."""
        hub = self.hub
        async with self._turn:
            parent = await hub.identify(call)
            persona, cwd = Persona(), parent.worktree
            if hub.facts.result(call.key) is None:  # or it is a retry, which `once` answers
                persona = self._persona(call, parent, request)
                self._check(parent, request)
                if request.branch:
                    root = hub.places.root(parent.project_id)
                    cwd = await asyncio.to_thread(worktrees.provide, root, cwd, request.branch)
            return await hub.once(
                call, TaskInfo, lambda: self._create(parent, request, persona, cwd)
            )

    def _persona(self, call: Call, parent: Agent, request: StartRequest) -> Persona:
        hub, approvals, persona = self.hub, self.hub.extension(Approvals), Persona()
        if request.persona:
            checkout = approvals.checkout_for(parent, PERSONAS)
            persona = approvals.persona(parent.project_id, checkout, request.persona)
        if request.model and not MODEL.fullmatch(request.model):
            raise Refusal("invalid", f"{quoted(request.model)} is no model's id.")
        own, operator = persona.engines(request.tier), hub.roster.operator_of(parent.project_id)
        is_open = hub.settings.value("workers.host", operator) not in VENDORS
        host = request.host or own[0].host or (parent.host * (is_open and parent.host in VENDORS))
        if request.model or not own[0].host or request.host:
            fitting = [each for each in own if each.host == host and not request.model]
            engines = tuple(fitting or [Engine(host, request.model or "")])
            persona = replace(persona, tiers={request.tier: engines})
        if call.session is None:
            return persona
        usual = {key: hub.settings.value(key, operator) for key in SETTINGS}
        most = {f"policy.{name}": hub.settings.policy(name, parent) for name in ("talk", "rooms")}
        if worker := self._workers.get(call.session.notes.get(NOTE, "")):
            most["workers.permissions"] = permissions = self._workers.permissions_of(worker)
            if permissions != "all":
                held = worker.order.commands
                commands = tuple(each for each in persona.commands if may_run(held, each))
                persona = replace(persona, commands=commands)
        return narrowed(persona, usual, most)

    def _check(self, parent: Agent, request: StartRequest) -> None:
        hub = self.hub
        if not request.text.strip():
            raise Refusal("invalid", "Say in text what the worker should do.")
        if hub.settings.policy("tasks", parent) == "off":
            raise Refusal("not_allowed", "Your policy (tasks = off) keeps you off the board.")
        for job in self._jobs(parent):
            if job.branch == request.branch and self._is_open(job):
                raise Refusal("conflict", f"{job.task_id} has that branch. Choose another.")
        if not parent.is_operator and (excess := self._excess(parent)):
            key, why = excess
            news = f"{parent.name} was refused a worker: {why}. The setting is {key}."
            operator, topic = operator_id(parent.project_id), f"{key}: {parent.name}"
            hub.transactions.soon(
                lambda: hub.mailboxes.notify(operator, news, level="warn", topic=topic)
            )
            way_out = "Do the work yourself, or later. The operator has been told."
            raise Refusal("not_allowed", f"No worker was started: {why} ({key}). {way_out}")

    def _excess(self, parent: Agent) -> tuple[str, str] | None:
        """The setting that one more would break, and how."""
        hub, now, jobs = self.hub, self.hub.clock.now(), self._jobs(parent)
        operator = hub.roster.operator_of(parent.project_id)
        depth = self._depth(parent)
        spawned = self._staffing.ledger.spawned_by(parent.id)
        children = [job.task_id for job in spawned if self._is_open(job)]
        recent = [job.created_at for job in jobs if job.parent_id and job.created_at > now - _HOUR]
        pause = duration(min(recent, default=now) + _HOUR - now)
        for key, used, why in (
            ("spawn.max_depth", depth, f"workers may be only {depth} deep"),
            ("spawn.max_children", len(children), f"{listed(children)} must end first"),
            (
                "spawn.per_hour",
                len(recent),
                f"{counted(len(recent), 'worker')} began within the hour, so wait {pause}",
            ),
        ):
            if used >= hub.settings.number(key, operator):
                return key, why
        return None

    def _create(self, parent: Agent, request: StartRequest, persona: Persona, cwd: str) -> TaskInfo:
        hub, branch = self.hub, request.branch or ""
        title = request.title.strip() or request.text.strip().partition("\n")[0][:_TITLE_FROM_TEXT]
        task = Task(new_id("t", hub.random), parent.project_id, " ".join(title.split()), parent.id)
        hub.board.run(Create(actor(parent), task, request.text))
        prompt = branch and (
            f"You have a worktree of your own, on the branch {token(branch)}. "
            "What you leave uncommitted is committed there when you complete the task."
        )
        limits = Limits(request.minutes, request.tokens, request.dollars)
        # What a run's worker spawns is paid for, paused and stopped with that run.
        group = own.group if (own := self._staffing.ledger.playing(parent.id)) else ""
        job = self._staffing.staff(task.id, persona, cwd, prompt, request.tier, limits, group)
        parent_id = "" if parent.is_operator else parent.id
        self._staffing.ledger.change(
            job, parent_id=parent_id, depth=self._depth(parent) + 1, branch=branch
        )
        view = hub.board.view(hub.board.table.tasks[task.id])
        if not job.agent_id:
            return replace(view, outlook="It waits for an agent of that role.")
        place = token(cwd) + (f", on the branch {token(branch)}" if branch else "")
        return replace(view, worktree=cwd, outlook=f"A worker is starting in {place}.")

    def _jobs(self, agent: Agent) -> list[Job]:
        jobs = self._staffing.ledger.jobs.values()
        return [job for job in jobs if job.project_id == agent.project_id]

    def _depth(self, agent: Agent) -> int:
        return max((job.depth for job in self._jobs(agent) if job.agent_id == agent.id), default=0)

    def _is_open(self, job: Job) -> bool:
        task = self.hub.board.table.tasks.get(job.task_id)
        return task is not None and task.state not in ENDED
