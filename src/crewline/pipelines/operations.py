"""The operator's operations on runs."""

import asyncio
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from crewline.core.checkouts import Preview
from crewline.core.errors import Refusal
from crewline.core.ids import id_prefix
from crewline.core.requests.basic import Line, Request, Seconds, Short
from crewline.core.requests.board import MAX_NOTE_TEXT
from crewline.core.tasks import TaskMove
from crewline.core.text import listed, quoted, token
from crewline.git import applying, branches, removing
from crewline.hub.agents import ActivityLog, Roster, Waits
from crewline.hub.base import ACTIVITY, Call, HubPart, operator_acts, operator_looks
from crewline.jobs.service import Jobs
from crewline.pipelines import reading, rules
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.checks import Checks, branches_of
from crewline.pipelines.deadlines import read_deadline
from crewline.pipelines.intake import Intake
from crewline.pipelines.run import Run, RunMove, RunState, StageRun
from crewline.pipelines.service import Runs
from crewline.pipelines.starting import Starting, with_checks
from crewline.pipelines.status import RunViews
from crewline.pipelines.steps import Steps
from crewline.pipelines.views import RunDetails, RunInfo

_STOPPED = "The operator stopped the run."
Command = Annotated[str, Field(max_length=reading.MAX_COMMAND, pattern="^[^\0]*$")]


class StartRequest(Request):
    pipeline: Line
    story: Annotated[str, Field(max_length=MAX_NOTE_TEXT)]
    checks: Annotated[list[Command], Field(max_length=reading.MAX_CHECKS)] = Field([])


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


class ResumeRequest(RunRequest):
    checks: Annotated[list[Command], Field(max_length=reading.MAX_CHECKS)] = Field([])
    """In place of the operator's check so far."""
    reserve: Annotated[int, Field(ge=0, le=99)] | None = None
    until: Short = ""
    """A night's new deadline."""


class RunOperations(HubPart):
    """Starts, steers and shows runs."""

    _roster: Roster
    _activity: ActivityLog
    _waits: Waits
    _jobs: Jobs
    _assignments: Assignments
    _checks: Checks
    _intake: Intake
    _steps: Steps
    _runs: Runs
    _views: RunViews
    _starting: Starting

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

    @operator_looks("run.list")
    def all(self, call: Call, _: Request) -> list[RunInfo]:
        return [self._views.view(run) for run in self._in_project(call)]

    @operator_looks("run.details")
    def details(self, call: Call, request: RunRequest) -> RunDetails:
        run = self.find(call, request)
        return RunDetails(run.story, self._views.checks(run))

    @operator_looks("run.tasks")
    def tasks(self, call: Call, _: Request) -> dict[str, tuple[str, str]]:
        """For each task of a run, that run's id and title."""
        return {
            task_id: (run.id, run.title)
            for run in self._in_project(call)
            for job in run.jobs
            for task_id in job.task_ids
        }

    @operator_looks("run.pipelines")
    def pipelines(self, call: Call, _: Request) -> list[str]:
        return reading.PIPELINES.names(self._roster.caller(call).worktree)

    @operator_acts("run.start")
    async def start(self, call: Call, request: StartRequest) -> RunInfo:
        operator = await self._roster.identify(call)
        if not request.story.strip():
            raise Refusal("invalid", "The story is empty. Say what should be done.")
        base, is_dirty = await asyncio.to_thread(branches.starting_point, operator.worktree)

        def begin() -> RunInfo:
            self._runs.require_room(operator.project_id)
            source = reading.find(operator.worktree, operator.cwd, request.pipeline)
            run = self._starting.new_run(operator, source, request.story, request.checks, base)
            self._jobs.begin_group(run.id, call.link.hello.env)
            self._jobs.limit(run.id, run.pipeline.limits)
            self._activity.record(run.project_id, "run", operator.id, "started", run.id, run.title)
            self._runs.save(run)
            warnings = ["Your uncommitted changes are not part of this run."] if is_dirty else []
            wants_checks = any(each.has_operators_checks for each in run.pipeline.stages)
            if wants_checks and not run.pipeline.commands:
                warnings.append(
                    "No check is set, so nothing will be verified. Next time add --check COMMAND, "
                    "or run `crewline init`."
                )
            return replace(self._views.view(run), warnings=warnings)

        return await self._transactions.once(call, RunInfo, begin)

    @operator_looks("run.show")
    async def show(self, call: Call, request: RunRequest) -> RunInfo:
        operator = await self._roster.identify(call)

        def now() -> RunInfo:
            return self._views.view(self.find(call, request))

        def news() -> RunInfo | None:
            return info if (info := now()).version != request.seen else None

        seconds = request.wait_seconds
        changed = await self._waits.until(call, operator.id, seconds, news, keys=[ACTIVITY])
        return changed or await self._transactions.commit(now)

    @operator_acts("run.pause")
    def pause(self, call: Call, request: RunRequest) -> RunInfo:
        run = self._able_to(RunMove.PAUSE, call, request)
        self._jobs.pause(run.id)
        return self._moved(RunMove.PAUSE, call, run)

    @operator_acts("run.resume")
    def resume(self, call: Call, request: ResumeRequest) -> RunInfo:
        """Resuming a pause decides nothing that was held before it."""
        run = self.find(call, request)
        is_to_check = request.checks and run.state is RunState.DONE and not run.night
        move = RunMove.RESTART if is_to_check else RunMove.RESUME
        run.state_after(move)
        if run.night and run.night.refusal and not request.checks:
            raise Refusal("conflict", f"{run.night.refusal} Add --check COMMAND.")
        until = read_deadline(request.until, self._clock.now())
        if until and not run.night:
            way_out = "Resume it without --until."
            raise Refusal("invalid", f"Only a run of `work` has a deadline. {way_out}")
        if request.reserve is not None:
            self._jobs.reserve(run.id, request.reserve)
        jobs = self._stuck(run, request)
        if any(job.hold and not (job.held_round or job.conflict) for job in jobs):
            self._jobs.keep_environment(run.id)  # something could not be run with its own
        if request.checks:
            self._change_checks(run, request.checks)
            jobs = [job for job in jobs if not job.is_trial and self._steps.is_stuck(job)]
        lifts_pause = request.job is None or run.state is not RunState.RUNNING
        if night := run.night:  # only now, since a refusal would not undo it
            night.refusal, night.is_at_rest = "", False
            lifts_pause |= bool(until and night.is_over)
            if until or (request.job is None and night.until and night.until <= self._clock.now()):
                night.until = until
        if lifts_pause:
            self._jobs.resume(run.id)
            if night:  # a deadline that still stands pauses it again, before a worker starts
                night.is_over = False
                self._intake.keep_time(run, night)
        if run.state is RunState.STOPPED:
            jobs = [job for job in jobs if not job.hold]
        for job in jobs if run.state is not RunState.PAUSED or request.job else ():
            self._steps.take_up(run, job)
        return self._moved(move, call, run)

    @operator_acts("run.skip")
    def skip(self, call: Call, request: RunRequest) -> RunInfo:
        run = self._able_to(RunMove.SKIP, call, request)
        # A night's task that waits, or has asked something, is skipped only by its number.
        one = run.job(request.job) if run.night and request.job is not None else None
        meant = [one] if one else self._stuck(run, request)
        jobs = [job for job in meant if self._steps.can_skip(run, job)]
        if not jobs:
            raise Refusal("conflict", f"Nothing in {run.id} can be skipped. See `crewline needs`.")
        for job in jobs:
            self._steps.skip(run, job)
        return self._moved(RunMove.SKIP, call, run)

    @operator_acts("run.stop")
    def stop(self, call: Call, request: RunRequest) -> RunInfo:
        run = self._able_to(RunMove.STOP, call, request)
        for job in run.with_trial:
            self._halt(run, job, job.open_task_id, why=_STOPPED)
        own = {job.task_id for job in run.jobs}
        for spawned in self._jobs.jobs(run.id):
            if spawned.parent_id and spawned.task_id not in own:
                self._jobs.stop(spawned.task_id, _STOPPED)
        return self._moved(RunMove.STOP, call, run)

    @operator_acts("run.restart")
    def restart(self, call: Call, request: RunRequest) -> RunInfo:
        if self.find(call, request).night:
            way_out = "Use `crewline task send-back TASK TEXT`, or `crewline runs resume`."
            raise Refusal("conflict", f"A run of `work` has no stages to restart. {way_out}")
        run = self._able_to(RunMove.RESTART, call, request)
        stages = run.pipeline.stages
        if request.stage:
            named = [rules.stage_named(request.stage, [each.id for each in stages])]
        else:
            named = [each.id for each in stages if not each.after]
        for job in [job for stage_id in named for job in rules.drop_from(run, stage_id)]:
            self._halt(run, job, *job.task_ids, why="The operator restarted its stage.")
        self._jobs.resume(run.id)
        for job in run.jobs if run.state is RunState.STOPPED else ():
            if not job.hold:
                self._steps.take_up(run, job)
        return self._moved(RunMove.RESTART, call, run)

    @operator_looks("run.preview")
    async def preview(self, call: Call, request: RunRequest) -> Preview:
        run, operator = await self._found(call, request), await self._roster.identify(call)
        run.state_after(RunMove.APPLY)
        worktree = branches_of(run).folder()
        if operator.worktree.startswith(worktree):
            way_out = f"Apply it from the checkout that should get it: cd {token(run.checkout)}"
            raise Refusal("conflict", f"This is a worktree of {run.id} itself. {way_out}")
        return await asyncio.to_thread(applying.preview, operator.worktree, run.branch, worktree)

    @operator_acts("run.apply")
    async def apply(self, call: Call, request: RunRequest) -> RunInfo:
        preview, operator = await self.preview(call, request), await self._roster.identify(call)
        run = await self._found(call, request)
        if preview.commit != request.commit:
            raise Refusal("conflict", f"{run.branch} has changed since the preview. Look again.")
        if preview.problems and preview.commits:
            raise Refusal("conflict", " ".join(preview.problems))
        message = f"Merge {run.branch}\n\n{run.title}".replace("\0", "")
        agents = [job.author for job in run.jobs if run.stage_of(job).persona]
        await asyncio.to_thread(applying.apply, operator.worktree, preview.commit, message, agents)
        kept = await self._runs.clear_up(run, own_too=True)

        def note() -> RunInfo:
            current = self._runs.by_id[run.id]
            self._runs.move(current, RunMove.APPLY, operator.id)
            self._assignments.hand_back(current)
            current.kept = kept
            self._runs.save(current)
            return self._views.view(current)

        return await self._transactions.commit(note)

    @operator_acts("run.remove")
    async def remove(self, call: Call, request: RunRequest) -> RunInfo:
        """Its branches stay, so all that was committed does."""
        run = await self._found(call, request)
        if run.is_open or self._runs.is_busy(run):
            raise Refusal("conflict", f"{run.id} is at work. Stop it, and let its workers end.")
        if kept := await self._runs.clear_up(run, own_too=True, force=request.force):
            raise Refusal("conflict", f"{' '.join(kept[:5])} {removing.SAVE_OR_FORCE}")

        def forget() -> RunInfo:
            info = self._views.view(run)
            for job in run.jobs:
                self._halt(run, job, job.task_id, why="The operator removed its run.")
            self._assignments.hand_back(run)
            self._runs.forget(run)
            return info

        return await self._transactions.once(call, RunInfo, forget)

    def _change_checks(self, run: Run, commands: list[str]) -> None:
        if not any(map(str.strip, commands)):
            raise Refusal("invalid", "The check is empty. Give a command, or leave out --check.")
        pipeline = with_checks(run.pipeline, commands, ())
        for job in run.with_trial:
            if job.is_trial or run.stage_of(job).has_operators_checks:
                self._checks.stop(run, job)
        run.pipeline = pipeline
        rules.check_anew(run)
        self._jobs.allow(run.id, run.commands)

    def _able_to(self, move: RunMove, call: Call, request: RunRequest) -> Run:
        run = self.find(call, request)
        run.state_after(move)
        return run

    def _moved(self, move: RunMove, call: Call, run: Run) -> RunInfo:
        self._runs.move(run, move, self._roster.caller(call).id)
        return self._views.view(run)

    def _halt(self, run: Run, job: StageRun, *task_ids: str, why: str) -> None:
        """A night's task is the operator's own: it goes to the backlog, unless it has landed."""
        self._checks.stop(run, job)
        if run.night:
            for task_id in () if job.is_finished else job.task_ids:
                if self._runs.has_task(run, task_id):
                    self._assignments.put_aside(task_id, why)
            return
        for task_id in task_ids:
            self._assignments.close(task_id, TaskMove.CANCEL, why)

    def _stuck(self, run: Run, request: RunRequest) -> list[StageRun]:
        stuck = list(filter(self._steps.is_stuck, run.with_trial))
        chosen = [job for job in stuck if request.job in (None, job.number)]
        if request.job is not None and not chosen:
            raise Refusal("conflict", f"Job {request.job} is not held. See `crewline needs`.")
        return chosen

    def _in_project(self, call: Call) -> list[Run]:
        project_id = self._roster.caller(call).project_id
        found = (run for run in self._runs.by_id.values() if run.project_id == project_id)
        return sorted(found, key=lambda run: run.created_at)

    async def _found(self, call: Call, request: RunRequest) -> Run:
        return await self._transactions.commit(lambda: self.find(call, request))
