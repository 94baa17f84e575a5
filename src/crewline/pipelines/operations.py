"""The operator's operations on runs."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from crewline.core.checkouts import Preview
from crewline.core.errors import Refusal
from crewline.core.ids import id_prefix
from crewline.core.requests.basic import Line, Request, Seconds, Short
from crewline.core.requests.board import MAX_NOTE_TEXT
from crewline.core.tasks import TaskMove
from crewline.core.text import listed, quoted, token
from crewline.git import applying, branches, worktrees
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call
from crewline.hub.base.signals import ACTIVITY
from crewline.jobs.service import Jobs
from crewline.pipelines import pull_request, reading, rules, starting, status
from crewline.pipelines.run import Run, RunMove, RunState, StageRun
from crewline.pipelines.steps import branches_of
from crewline.pipelines.views import RunInfo

if TYPE_CHECKING:
    from crewline.pipelines.service import Runs

MAX_RUNS = 200

_STOPPED = "The operator stopped the run."
_Command = Annotated[str, Field(max_length=reading.MAX_COMMAND, pattern="^[^\0]*$")]


class StartRequest(Request):
    pipeline: Line
    story: Annotated[str, Field(max_length=MAX_NOTE_TEXT)]
    checks: Annotated[list[_Command], Field(max_length=reading.MAX_CHECKS)] = Field([])


class RunRequest(Request):
    id: Short = ""
    """Without it, the project's only open run, or else its latest."""
    job: int | None = None
    stage: Short = ""
    seen: Short = ""
    """The `version` to wait beyond."""
    wait_seconds: Seconds = 0
    commit: Short = ""
    """The one that the preview showed."""
    force: bool = False


def operations(runs: "Runs") -> dict[str, Operation]:
    hub, desk = runs.hub, _Desk(runs)

    def slow(request: type[Request], run: Callable[[Call, Any], Awaitable[object]]) -> Operation:
        return Operation(request, run, operator_only=True)

    def control(step: Callable[[Run, RunRequest], None], move: RunMove) -> Operation:
        def change(call: Call, request: RunRequest) -> RunInfo:
            run = desk.find(call, request)
            run.state_after(move)
            step(run, request)
            runs.move(run, move, hub.caller(call).id)
            return desk.view(run)

        return Operation.for_operator(hub, RunRequest, change)

    return {
        "run.start": slow(StartRequest, desk.start),
        "run.list": Operation.for_operator(hub, Request, desk.all, changes=False),
        "run.pipelines": Operation.for_operator(hub, Request, desk.pipelines, changes=False),
        "run.show": slow(RunRequest, desk.show),
        "run.pause": control(desk.pause, RunMove.PAUSE),
        "run.resume": control(desk.resume, RunMove.RESUME),
        "run.skip": control(desk.skip, RunMove.SKIP),
        "run.stop": control(desk.stop, RunMove.STOP),
        "run.restart": control(desk.restart, RunMove.RESTART),
        "run.pull_request": slow(RunRequest, desk.pull_request),
        "run.preview": slow(RunRequest, desk.preview),
        "run.apply": slow(RunRequest, desk.apply),
        "run.remove": slow(RunRequest, desk.remove),
    }


class _Desk:
    def __init__(self, runs: "Runs") -> None:
        self._runs, self._hub, self._steps = runs, runs.hub, runs.steps
        self._staffing = runs.hub.extension(Jobs)

    def view(self, run: Run) -> RunInfo:
        return status.view(self._hub, self._steps, run)

    def find(self, call: Call, request: RunRequest) -> Run:
        found = self._in_project(call)
        if request.id:
            prefix = id_prefix("r", request.id.lower().removeprefix("#").removeprefix("run-"))
            found = [run for run in found if prefix and run.id.startswith(prefix)]
        else:
            found = [run for run in found if run.is_open] or found[-1:]
        if not found:
            which = f" {quoted(request.id, 40)}. See `crewline runs`" if request.id else ""
            raise Refusal("unknown", f"This project has no run{which}.")
        if len(found) > 1:
            raise Refusal("ambiguous", f"It may be {listed(run.id for run in found)}. Give one.")
        return found[0]

    def all(self, call: Call, _: Request) -> list[RunInfo]:
        return [self.view(run) for run in self._in_project(call)]

    def pipelines(self, call: Call, _: Request) -> list[str]:
        return reading.PIPELINES.names(self._hub.caller(call).worktree)

    async def start(self, call: Call, request: StartRequest) -> RunInfo:
        hub = self._hub
        operator = await hub.identify(call)
        if not request.story.strip():
            raise Refusal("invalid", "The story is empty. Say what should be done.")
        base, is_dirty = await asyncio.to_thread(branches.starting_point, operator.worktree)

        def begin() -> RunInfo:
            if len(self._in_project(call)) >= MAX_RUNS:
                raise Refusal(
                    "full", f"A project keeps {MAX_RUNS} runs. See `crewline runs remove`."
                )
            source = reading.find(operator.worktree, operator.cwd, request.pipeline)
            run = starting.new_run(hub, operator, source, request.story, request.checks, base)
            self._staffing.limit(run.id, run.pipeline.limits)
            hub.activity.record(run.project_id, "run", operator.id, "started", run.id, run.title)
            self._runs.save(run)
            warnings = ["Your uncommitted changes are not part of this run."] * is_dirty
            if not run.pipeline.commands and any(
                each.has_operators_checks for each in run.pipeline.stages
            ):
                warnings.append(
                    "No check is set, so nothing will be verified. Next time add --check COMMAND, "
                    "or set pipeline.check."
                )
            return replace(self.view(run), warnings=warnings)

        return await hub.once(call, RunInfo, begin)

    async def show(self, call: Call, request: RunRequest) -> RunInfo:
        hub = self._hub
        operator = await hub.identify(call)

        def now() -> RunInfo:
            return self.view(self.find(call, request))

        def news() -> RunInfo | None:
            return info if (info := now()).version != request.seen else None

        changed = await hub.waits.until(
            call, operator.id, request.wait_seconds, news, keys=[ACTIVITY]
        )
        return changed or await hub.transactions.commit(now)

    def pause(self, run: Run, _: RunRequest) -> None:
        self._staffing.pause(run.id)

    def resume(self, run: Run, request: RunRequest) -> None:
        """Resuming a pause decides nothing that was held before it."""
        jobs = self._stuck(run, request)
        if request.job is None or run.state is not RunState.RUNNING:
            self._staffing.resume(run.id)
        if run.state is RunState.STOPPED:
            jobs = [job for job in jobs if not job.hold]
        for job in jobs if run.state is not RunState.PAUSED or request.job else ():
            self._steps.take_up(run, job)

    def skip(self, run: Run, request: RunRequest) -> None:
        jobs = list(filter(self._steps.can_skip, self._stuck(run, request)))
        if not jobs:
            raise Refusal("conflict", f"Nothing in {run.id} can be skipped. See `crewline needs`.")
        for job in jobs:
            self._steps.skip(job)

    def stop(self, run: Run, _: RunRequest) -> None:
        for job in run.jobs:
            self._halt(job, job.open_task_id, why=_STOPPED)
        for spawned in self._staffing.jobs(run.id):
            if spawned.parent_id:
                self._staffing.stop(spawned.task_id, _STOPPED)

    def restart(self, run: Run, request: RunRequest) -> None:
        stages = run.pipeline.stages
        first = [each.id for each in stages if not each.after]
        named = (
            [rules.stage_named(request.stage, [each.id for each in stages])]
            if request.stage
            else first
        )
        for job in [job for stage_id in named for job in rules.drop_from(run, stage_id)]:
            self._halt(job, *job.task_ids, why="The operator restarted its stage.")
        self._staffing.resume(run.id)
        for job in run.jobs if run.state is RunState.STOPPED else ():
            if not job.hold:
                self._steps.take_up(run, job)

    async def pull_request(self, call: Call, request: RunRequest) -> str:
        run = await self._found(call, request)
        contents = await asyncio.to_thread(applying.contents, run.checkout, run.branch, run.base)
        return pull_request.text(run, contents, self._staffing.spent(run.id))

    async def preview(self, call: Call, request: RunRequest) -> Preview:
        run, operator = await self._found(call, request), await self._hub.identify(call)
        run.state_after(RunMove.APPLY)
        worktree = branches_of(run).folder()
        if operator.worktree.startswith(worktree):
            way_out = f"Apply it from the checkout that should get it: cd {token(run.checkout)}"
            raise Refusal("conflict", f"This is a worktree of {run.id} itself. {way_out}")
        return await asyncio.to_thread(applying.preview, operator.worktree, run.branch, worktree)

    async def apply(self, call: Call, request: RunRequest) -> RunInfo:
        preview, operator = await self.preview(call, request), await self._hub.identify(call)
        run = await self._found(call, request)
        if preview.commit != request.commit:
            raise Refusal("conflict", f"{run.branch} has changed since the preview. Look again.")
        if preview.problems and preview.commits:
            raise Refusal("conflict", " ".join(preview.problems))
        message = f"Merge {run.branch}\n\n{run.title}".replace("\0", "")
        await asyncio.to_thread(applying.apply, operator.worktree, preview.commit, message)
        kept = await asyncio.to_thread(branches_of(run).clear_up, own_too=True)

        def note() -> RunInfo:
            current = self._runs.by_id[run.id]
            self._runs.move(current, RunMove.APPLY, operator.id)
            current.kept = kept
            self._runs.save(current)
            return self.view(current)

        return await self._hub.transactions.commit(note)

    async def remove(self, call: Call, request: RunRequest) -> RunInfo:
        """Its branches stay, so all that was committed does."""
        run = await self._found(call, request)
        if run.is_open or self._runs.is_busy(run):
            raise Refusal("conflict", f"{run.id} is at work. Stop it, and let its workers end.")
        clear_up = branches_of(run).clear_up
        if kept := await asyncio.to_thread(clear_up, own_too=True, force=request.force):
            raise Refusal("conflict", f"{' '.join(kept[:5])} {worktrees.SAVE_OR_FORCE}")

        def forget() -> RunInfo:
            info = self.view(run)
            for job in run.jobs:
                self._halt(job, job.task_id, why="The operator removed its run.")
            self._runs.forget(run)
            return info

        return await self._hub.once(call, RunInfo, forget)

    def _halt(self, job: StageRun, *task_ids: str, why: str) -> None:
        self._steps.checks.stop(job)
        for task_id in task_ids:
            self._steps.assignments.close(task_id, TaskMove.CANCEL, why)

    def _stuck(self, run: Run, request: RunRequest) -> list[StageRun]:
        stuck = list(filter(self._steps.is_stuck, run.jobs))
        chosen = [job for job in stuck if request.job in (None, job.number)]
        if request.job is not None and not chosen:
            raise Refusal("conflict", f"Job {request.job} is not held. See `crewline needs`.")
        return chosen

    def _in_project(self, call: Call) -> list[Run]:
        project_id = self._hub.caller(call).project_id
        found = (run for run in self._runs.by_id.values() if run.project_id == project_id)
        return sorted(found, key=lambda run: run.created_at)

    async def _found(self, call: Call, request: RunRequest) -> Run:
        return await self._hub.transactions.commit(lambda: self.find(call, request))
