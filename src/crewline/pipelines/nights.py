"""`crewline work`: from the operator's terms to a run whose jobs come from the board."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import Annotated

from pydantic import Field

from crewline.accounts.quotas import Quotas
from crewline.core import accounts, names
from crewline.core.agents import Agent
from crewline.core.budgets import Limits
from crewline.core.errors import Refusal
from crewline.core.personas import Engine, Persona
from crewline.core.requests.basic import Request, Short
from crewline.core.text import listed
from crewline.git import branches
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.base import Call, HubPart, mint, operator_acts
from crewline.hub.board import Board
from crewline.jobs.service import Jobs
from crewline.pipelines import backlog, reading, rules
from crewline.pipelines.deadlines import read_deadline
from crewline.pipelines.definition import AT_A_TIME, Pipeline, Stage
from crewline.pipelines.intake import Intake
from crewline.pipelines.operations import Command
from crewline.pipelines.published import PullState
from crewline.pipelines.run import Night, Run, RunState
from crewline.pipelines.service import Runs
from crewline.pipelines.starting import with_checks
from crewline.pipelines.status import RunViews
from crewline.pipelines.views import RunInfo
from crewline.project.approvals import Approvals
from crewline.project.personas import PERSONAS
from crewline.workers.service import Workers

MAX_WORKERS = 32

_PERSONA = "dev"


class WorkRequest(Request):
    tasks: list[Short] = Field([], max_length=backlog.MAX_TASKS)
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] = AT_A_TIME
    checks: list[Command] = Field([], max_length=reading.MAX_CHECKS)
    into: Short = ""
    hosts: list[Short] = Field([], max_length=10)
    until: Short = ""
    dollars: Annotated[float, Field(gt=0, le=100_000)] | None = None
    reserve: Annotated[int, Field(ge=0, le=99)] = 10


class NightOperations(HubPart):
    """Starts nights. `RunOperations` steers them."""

    _roster: Roster
    _activity: ActivityLog
    _board: Board
    _quotas: Quotas
    _workers: Workers
    _approvals: Approvals
    _jobs: Jobs
    _intake: Intake
    _runs: Runs
    _views: RunViews

    @operator_acts("run.work")
    async def start(self, call: Call, request: WorkRequest) -> RunInfo:
        operator = await self._roster.identify(call)
        where = operator.worktree, request.into
        base, is_dirty = await asyncio.to_thread(branches.starting_point, *where)
        elsewhere = await self._elsewhere(operator, base)

        def begin() -> RunInfo:
            self._runs.require_room(operator.project_id)
            run, night = self._new_run(operator, request, base)
            night.elsewhere = elsewhere
            self._intake.enlist(run, night, self._runs.tasks_of_others(run))
            night.passed_over |= {} if night.named else self._left_behind(run)
            self._require_tasks(run, night)
            chosen = self._quotas.book.chosen_by(call.link.hello.env)
            self._require_hosts(self._engines(request.hosts), chosen)
            engines = self._engines_of(run, chosen)
            stranded = self._stranded(run, engines)
            self._jobs.begin_group(run.id, call.link.hello.env, request.reserve)
            self._jobs.limit(run.id, run.pipeline.limits)
            self._activity.record(run.project_id, "run", operator.id, "started", run.id, run.title)
            self._runs.save(run)
            warnings = ["Your uncommitted changes are not part of this run."] if is_dirty else []
            warnings += stranded + self._doubts(request, [*chain(*engines.values())])
            return replace(self._views.view(run), warnings=warnings)

        return await self._transactions.once(call, RunInfo, begin)

    async def _elsewhere(self, operator: Agent, base: str) -> dict[str, str]:
        """The board calls a task done whichever branch has its work."""
        found = {}
        for run in list(self._runs.by_id.values()):
            is_merged = run.pull_request and run.pull_request.state is PullState.MERGED
            is_taken_in = is_merged or run.state is RunState.APPLIED  # perhaps squashed
            if run.project_id != operator.project_id or not run.night or is_taken_in:
                continue
            where = operator.worktree, run.branch, base
            lacking = await asyncio.to_thread(branches.commits_beyond, *where)
            for job in run.jobs:
                if lacking.intersection(job.landed) or (run.is_open and not job.is_finished):
                    found[job.source_id] = run.branch
        return found

    def _new_run(self, operator: Agent, request: WorkRequest, base: str) -> tuple[Run, Night]:
        project_id, checkout, now = operator.project_id, operator.worktree, self._clock.now()
        recipe = self._approvals.recipe(project_id, checkout)
        usual = recipe.check or [str(self._settings.value("pipeline.check", operator))]
        stage = Stage(backlog.STAGE, _PERSONA, parallel=request.workers, has_operators_checks=True)
        pipeline = Pipeline(backlog.STAGE, "", (stage,), Limits(dollars=request.dollars))
        pipeline = with_checks(pipeline, request.checks, usual)
        if not pipeline.commands:
            way_out = "Add --check COMMAND, or run `crewline init`."
            raise Refusal(
                "invalid", f"Only work that passes a check lands, and none is set. {way_out}"
            )
        personas = self._personas(operator, self._engines(request.hosts))
        # Of several personas with one role, the one that is named after it plays it.
        in_order = sorted(personas.values(), key=lambda each: each.name == each.role)
        roles = {names.name_key(each.role): each.name for each in in_order}
        named = [self._board.find(each, operator).id for each in request.tasks]
        night = Night(tuple(dict.fromkeys(named)), roles, read_deadline(request.until, now))
        run_id, day = mint("r"), date.fromtimestamp(now)
        branch = request.into or f"crewline/work-{day}-{run_id[2:8]}"
        if rival := next((r for r in self._runs.open_in(project_id) if r.branch == branch), None):
            way_out = f"Add tasks to that, or first run `crewline runs stop {rival.id}`."
            raise Refusal("conflict", f"{rival.id} is still landing work on that branch. {way_out}")
        story = f"The backlog of {day}"
        run = Run(run_id, project_id, checkout, story, pipeline, personas, branch, base, now, now)
        run.subfolder, run.is_inside, run.recipe = operator.subfolder, False, recipe
        run.night = night
        rules.begin_trial(run)
        return run, night

    def _engines(self, typed: list[str]) -> list[Engine]:
        named = [accounts.split(each) for several in typed for each in several.split(",")]
        accounts.check_one_each(named)
        for host, account in named:
            self._quotas.book.find(host, account)
        return [Engine(host, account=account) for host, account in dict.fromkeys(named)]

    def _personas(self, operator: Agent, engines: list[Engine]) -> dict[str, Persona]:
        """One that is invalid or lacks approval takes no tasks, but the usual one is needed."""
        project_id, checkout, found = operator.project_id, operator.worktree, {}
        for name in PERSONAS.names(checkout):
            with suppress(Refusal):
                found[name] = self._approvals.persona(project_id, checkout, name)
        found[_PERSONA] = self._approvals.persona(project_id, checkout, _PERSONA)
        return {name: each.on(engines) for name, each in found.items()}

    def _left_behind(self, run: Run) -> dict[str, str]:
        """What earlier nights left unfinished is easily taken for waiting work."""
        earlier = (each for each in self._runs.by_id.values() if each.project_id == run.project_id)
        return {
            task.id: f"{other.id} left it unfinished. To take it up: crewline work {task.id}"
            for other in earlier
            for job in (other.jobs if other.night else ())
            if (task := self._board.tasks.get(job.task_id)) and task.state in backlog.LEFT
            if job.is_skipped or not other.is_open
        }

    def _require_hosts(self, engines: list[Engine], chosen: dict[str, str]) -> None:
        for engine in (self._quotas.placed(each, chosen) for each in engines):
            if not self._workers.can_start(engine):
                way_out = f"{_way_out([engine])}, or leave it out of --host."
                raise Refusal("invalid", f"No worker can start on {engine.label}. {way_out}")

    def _stranded(self, run: Run, engines: dict[str, list[Engine]]) -> list[str]:
        """Warnings for the personas with no host that is set up, or a refusal if that is all."""
        found = [
            f"No worker can start as {name}. {_way_out(own)}, or name another host with --host."
            for name, own in engines.items()
            if not run.personas[name].is_for_sessions("normal")
            and not any(map(self._workers.can_start, own))
        ]
        if found and len(found) == len(engines):  # it would pause after the operator has left
            raise Refusal("invalid", "\n".join(found))
        return found

    def _require_tasks(self, run: Run, night: Night) -> None:
        ours = backlog.by_task(run)
        for task in (self._board.tasks[each] for each in night.named if each not in ours):
            why = night.passed_over.get(task.id) or f"It is {task.state}."
            raise Refusal("conflict", f"{task.id} can't be taken. {why} Leave it out.")
        if not ours:
            lines = [f"{each}: {why}" for each, why in list(night.passed_over.items())[:20]]
            way_out = "Name a task to have it taken whoever made it, or add more"
            way_out = f"{way_out if lines else 'Add some'} with `crewline task import`."
            raise Refusal("invalid", "\n".join(["No task waits for a worker.", *lines, way_out]))

    def _engines_of(self, run: Run, chosen: dict[str, str]) -> dict[str, list[Engine]]:
        """For each persona that has a task. One that live sessions play has none."""
        found: dict[str, list[Engine]] = {}
        for name in sorted({job.piece.persona or _PERSONA for job in run.jobs if job.piece}):
            persona, found[name] = run.personas[name], []
            if not persona.is_for_sessions("normal"):
                tier = persona.engines("normal")
                engines = self._workers.engines(tier, run.project_id, chosen, falls_back=True)
                found[name] = [each for each in engines if each.quota != 0]
        return found

    def _doubts(self, request: WorkRequest, engines: list[Engine]) -> list[str]:
        """The hosts that tell too little for the terms to hold."""
        runners, doubts = self._workers.runners, []
        unpriced = {each.host for each in engines if not runners[each.host].tells_price}
        if request.dollars and unpriced:
            doubts.append(f"--dollars can't hold on {listed(sorted(unpriced))}: no price is told.")
        unknown = {each.label for each in engines if not self._quotas.standing_of(each).windows}
        if request.reserve and unknown:
            doubts.append(
                f"--reserve holds only once a quota is reported, and {listed(sorted(unknown))} has "
                "reported none. With an API key, or on some hosts, none ever is."
            )
        return doubts


def _way_out(engines: list[Engine]) -> str:
    if not engines:
        return "Give one of its hosts a quota above 0"
    return f"Put `{engines[0].host}` on your PATH and run `crewline setup {engines[0].label}`"
