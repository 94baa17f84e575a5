"""The `spawn` tool and the operator's form of it: a new task, with a worker of its own."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from crewline.accounts.book import AccountBook
from crewline.core.agents import Agent
from crewline.core.board import Create
from crewline.core.budgets import Limits
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.jobs import Job
from crewline.core.personas import MODEL, Engine, Persona, narrowed
from crewline.core.requests.basic import Short, Word
from crewline.core.requests.board import SpawnRequest
from crewline.core.settings import SETTINGS
from crewline.core.tasks import ENDED, Task
from crewline.core.text import counted, duration, listed, quoted, token
from crewline.core.views import TaskInfo
from crewline.core.workers import Worker, may_run
from crewline.git import worktrees
from crewline.hub.agents import Roster
from crewline.hub.base import Call, HubPart, mint, operation, operator_acts
from crewline.hub.board import Board, actor
from crewline.hub.mail import Mailboxes
from crewline.jobs.hiring import start_of
from crewline.jobs.ledger import JobLedger
from crewline.jobs.service import Jobs
from crewline.jobs.setups import Setups
from crewline.project.approvals import Approvals
from crewline.project.personas import PERSONAS
from crewline.project.recipe import Recipe
from crewline.store.facts import FactStore
from crewline.workers.service import Workers

_HOUR = 3600
_TITLE_FROM_TEXT = 80
_INHERITED = ("talk", "rooms", "reach")


class StartRequest(SpawnRequest):
    """What the operator may add."""

    account: Short | None = None
    model: Short | None = None
    tier: Annotated[Literal["easy", "normal", "hard"], Word] = "normal"
    minutes: Annotated[float, Field(gt=0, le=10_000)] | None = None
    tokens: Annotated[int, Field(gt=0, le=10_000_000_000)] | None = None
    dollars: Annotated[float, Field(gt=0, le=100_000)] | None = None


class Spawning(HubPart):
    """A source of jobs, with the limits on what agents may start."""

    _facts: FactStore
    _roster: Roster
    _mailboxes: Mailboxes
    _board: Board
    _book: AccountBook
    _workers: Workers
    _approvals: Approvals
    _ledger: JobLedger
    _setups: Setups
    _jobs: Jobs

    def __post_init__(self) -> None:
        self._turn = asyncio.Lock()

    @operation("spawn", policy="spawn")
    async def _spawn(self, call: Call, request: SpawnRequest) -> TaskInfo:
        return await self._start(call, StartRequest(**request.model_dump()))

    @operator_acts("job.start")
    async def _start(self, call: Call, request: StartRequest) -> TaskInfo:
        """One at a time, so that no worktree is made for a call that a limit then refuses."""
        async with self._turn:
            parent = await self._roster.identify(call)
            persona, recipe, cwd = Persona(), Recipe(), parent.worktree
            if self._facts.result(call.key) is None:  # or it is a retry, which `once` answers
                commit = self._transactions.commit
                persona = await commit(lambda: self._persona(call, parent, request))
                self._check(parent, request)
                recipe = await commit(lambda: self._recipe(parent, request))
                if request.branch:
                    root = self._places.root(parent.project_id)
                    cwd = await asyncio.to_thread(worktrees.provide, root, cwd, request.branch)
            return await self._transactions.once(
                call, TaskInfo, lambda: self._create(call, parent, request, persona, recipe, cwd)
            )

    def _persona(self, call: Call, parent: Agent, request: StartRequest) -> Persona:
        approvals, persona = (self._approvals, Persona())
        if request.persona:
            checkout = approvals.checkout_for(parent, PERSONAS)
            persona = approvals.persona(parent.project_id, checkout, request.persona)
        if request.account and not request.host:
            raise Refusal("invalid", "An account belongs to a host. Name that too.")
        if request.model and not MODEL.fullmatch(request.model):
            raise Refusal("invalid", f"{quoted(request.model)} is no model's id.")
        own, project_id = persona.engines(request.tier), parent.project_id
        usual_host = self._settings.value("workers.host", project_id)
        follows_parent = usual_host == "auto" and parent.host in VENDORS
        host = request.host or own[0].host or (parent.host if follows_parent else "")
        if request.model or not own[0].host or request.host:
            fitting = [each for each in own if each.host == host and not request.model]
            its = next((each for each in own if each.host == host), Engine(host))
            engines = tuple(fitting or [replace(its, model=request.model or "", quota=None)])
            if request.account:
                account = self._book.find(host, request.account).name
                engines = tuple(replace(each, account=account) for each in engines)
            persona = replace(persona, tiers={request.tier: engines})
        if call.session is None:
            return persona
        return self._narrowed(persona, parent, self._workers.get(call.session.worker_id))

    def charge(self, task_id: str, parent: Agent) -> None:
        """A job that another source has made for an agent's task counts as spawned by that one."""
        own = next((job for job in self._ledger.jobs.values() if job.agent_id == parent.id), None)
        worker = self._workers.get(own.last_worker_id if own else "")
        job = self._ledger.jobs[task_id]
        persona = self._narrowed(job.persona, parent, worker)
        self._ledger.change(
            job, parent_id=parent.id, depth=self._depth(parent) + 1, persona=persona
        )
        if job.agent_id:
            self._roster.update(self._roster.get(job.agent_id), policy=dict(persona.policy))

    def _narrowed(self, persona: Persona, parent: Agent, worker: Worker | None) -> Persona:
        """To what its parent may do, which that `worker` plays."""
        usual = {key: self._settings.value(key, parent.project_id) for key in SETTINGS}
        most = {f"policy.{name}": self._settings.policy(name, parent) for name in _INHERITED}
        if worker:
            most["workers.permissions"] = permissions = self._workers.permissions_of(worker)
            if permissions != "all":
                held = worker.order.commands
                commands = tuple(each for each in persona.commands if may_run(held, each))
                persona = replace(persona, commands=commands)
        return narrowed(persona, usual, most)

    def _recipe(self, parent: Agent, request: StartRequest) -> Recipe:
        """Without a worktree to set up, a job can do without it."""
        try:
            return self._approvals.recipe(parent.project_id, parent.worktree)
        except Refusal:
            if request.branch:
                raise
            return Recipe()

    def _check(self, parent: Agent, request: StartRequest) -> None:
        if not request.text.strip():
            raise Refusal("invalid", "Say in text what the worker should do.")
        if self._settings.policy("tasks", parent) == "off":
            raise Refusal("not_allowed", "Your policy (tasks = off) keeps you off the board.")
        for job in self._in_project(parent):
            if job.branch == request.branch and self._is_open(job):
                raise Refusal("conflict", f"{job.task_id} has that branch. Choose another.")
        if not parent.is_operator and (excess := self.excess(parent)):
            key, why = excess
            news = f"{parent.name} was refused a worker: {why}. The setting is {key}."
            tell = partial(self._mailboxes.tell_operator, topic=f"{key}: {parent.name}")
            self._transactions.soon(lambda: tell(parent.project_id, news))
            way_out = "Do the work yourself, or later. The operator has been told."
            raise Refusal("not_allowed", f"No worker was started: {why} ({key}). {way_out}")

    def excess(self, parent: Agent) -> tuple[str, str] | None:
        """The setting that one more would break, and how."""
        now, jobs = (self._clock.now(), self._in_project(parent))
        depth = self._depth(parent)
        spawned = self._ledger.spawned_by(parent.id)
        children = [job.task_id for job in spawned if self._is_open(job)]
        recent = [
            job.created_at for job in jobs if job.parent_id and abs(now - job.created_at) < _HOUR
        ]
        pause = duration(min(recent, default=now) + _HOUR - now)
        begun = counted(len(recent), "worker")
        for key, used, why in (
            ("spawn.max_depth", depth, f"workers may be only {depth} deep"),
            ("spawn.max_children", len(children), f"{listed(children)} must end first"),
            ("spawn.per_hour", len(recent), f"{begun} began within the hour, so wait {pause}"),
        ):
            if used >= self._settings.number(key, parent.project_id):
                return key, why
        return None

    def _create(
        self,
        call: Call,
        parent: Agent,
        request: StartRequest,
        persona: Persona,
        recipe: Recipe,
        cwd: str,
    ) -> TaskInfo:
        branch = request.branch or ""
        title = request.title.strip() or request.text.strip().partition("\n")[0][:_TITLE_FROM_TEXT]
        task = Task(mint("t"), parent.project_id, " ".join(title.split()), parent.id)
        self._board.run(Create(actor(parent), task, request.text))
        prompt = branch and (
            f"You have a worktree of your own, on the branch {token(branch)}. "
            "What you leave uncommitted is committed there when you complete the task."
        )
        limits = Limits(request.minutes, request.tokens, request.dollars)
        # What a run's worker spawns is paid for, paused and stopped with that run.
        group = own.group if (own := self._ledger.playing(parent.id)) else ""
        job = self._jobs.staff(
            task.id,
            persona,
            cwd,
            prompt,
            request.tier,
            limits,
            group,
            subfolder=parent.subfolder,
            commands=(*(recipe.setup if branch else ()), *recipe.check),  # no setup in our checkout
        )
        if not group:
            self._jobs.keep_environment(task.id, like=own.scope if own else "")
        if branch:
            self._setups.order(cwd, parent.project_id, job.scope, recipe)
        parent_id = "" if parent.is_operator else parent.id
        self._ledger.change(job, parent_id=parent_id, depth=self._depth(parent) + 1, branch=branch)
        if call.session:
            accounts = own.accounts if own else call.session.notes.get("accounts", {})
            switches = tuple(call.session.notes.get("switches", ()))
            self._ledger.change(job, accounts=accounts, switches=switches)
        else:
            accounts = self._book.chosen_by(call.link.hello.env)
            now, is_named = self._clock.now(), bool(request.host or request.model)
            self._ledger.change(job, accounts=accounts, pressed_at=now, is_host_named=is_named)
        view = self._board.view(self._board.tasks[task.id])
        if not job.agent_id:
            return replace(view, outlook="It waits for an agent of that role.")
        place = token(start_of(job)) + (f", on the branch {token(branch)}" if branch else "")
        return replace(view, worktree=cwd, outlook=f"A worker is starting in {place}.")

    def _in_project(self, agent: Agent) -> list[Job]:
        jobs = self._ledger.jobs.values()
        return [job for job in jobs if job.project_id == agent.project_id]

    def _depth(self, agent: Agent) -> int:
        own = (job for job in self._ledger.jobs.values() if job.agent_id == agent.id)
        return max((job.depth for job in own), default=0)

    def _is_open(self, job: Job) -> bool:
        task = self._board.tasks.get(job.task_id)
        return task is not None and task.state not in ENDED
