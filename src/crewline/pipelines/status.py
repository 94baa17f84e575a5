"""How a run stands, and what it needs of the operator."""

import hashlib
from collections.abc import Iterator

from crewline.core import names
from crewline.core.tasks import TaskState
from crewline.core.text import listed, token
from crewline.core.views import Need
from crewline.hub.base import Events, Part
from crewline.hub.board import Board
from crewline.jobs.service import Jobs
from crewline.pipelines import verdicts
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.checks import Checks, branches_of
from crewline.pipelines.run import Check, Run, Sight, StagePhase, StageRun
from crewline.pipelines.steps import Steps
from crewline.pipelines.views import JobInfo, RunInfo
from crewline.store.notes import NoteStore

_SHOWN_CHARACTERS = 1500
_WORDS = {
    StagePhase.WAITING: "waiting",
    StagePhase.PREPARING: "starting",
    StagePhase.PRECHECKING: "starting",
    StagePhase.WORKING: "working",
    StagePhase.GATHERING: "merging",
    StagePhase.CHECKING: "merging",
    StagePhase.LANDING: "merging",
    StagePhase.DONE: "done",
}
_WAITS_FOR_OPERATOR = {TaskState.NEEDS_INPUT: "asking", TaskState.REVIEW: "in review"}


class RunViews(Part):
    """Shows runs to the operator."""

    _events: Events
    _note_store: NoteStore
    _board: Board
    _jobs: Jobs
    _assignments: Assignments
    _checks: Checks
    _steps: Steps

    def needs(self, run: Run) -> Iterator[Need]:
        for job in filter(self._steps.is_stuck, run.with_trial):
            which = f"{run.id} {job.number}"
            lines = [f"{job.title}. {self._trouble(job)}"]
            if job.held_round:
                targets = job.held_round.targets
                meant = listed(each.title for each in run.jobs if each.number in targets)
                said = "\n".join(each.text for each in job.held_round.feedback)
                lines.append(f"Resuming sends this to {meant}:\n{said[:_SHOWN_CHARACTERS]}")
            if self._steps.can_skip(job):
                way = "all the same" if job.is_trial else "with the work as it is"
                lines.append(f"To go on {way}: crewline runs skip {which}")
            command = f"crewline runs resume {which}"
            task_id = job.open_task_id or job.task_id or None
            yield Need("run", run.id, names.SYSTEM, "\n".join(lines), command, task_id)

    def view(self, run: Run) -> RunInfo:
        jobs = [
            info
            for stage in run.pipeline.stages
            for info in [self._job(run, job) for job in run.jobs_of(stage.id)]
            or [JobInfo(stage.id, None, "waiting")]
        ]
        ours = {run.id, *(each for job in jobs for each in (job.task_id, job.agent) if each)}
        waiting = [
            need
            for need in (self._events.needs(run.project_id) if run.is_open else ())
            if ours.intersection((need.id, need.task_id, need.agent))
        ]
        trial = self._job(run, run.trial) if run.trial else None
        warnings = [*run.kept, *verdicts.warnings(run)]
        shown = (run.state, jobs, waiting, *filter(None, (trial, verdicts.warnings(run))))
        return RunInfo(
            id=run.id,
            pipeline=run.pipeline.name,
            title=run.title,
            state=run.state.value,
            branch=run.branch,
            worktree=branches_of(run).folder(),
            room=f"#{run.name}",
            created_at=run.created_at,
            spent=self._jobs.spent(run.id),
            stages={stage.id: list(stage.after) for stage in run.pipeline.stages},
            jobs=jobs,
            needs=waiting,
            notes=self._note_store.starts(run.id),
            warnings=warnings,
            version=hashlib.sha256(ascii(shown).encode()).hexdigest()[:16],
            trial=trial,
        )

    def _trouble(self, job: StageRun) -> str:
        task = self._assignments.task(job.open_task_id)
        of_task = f"Its task, {task.id}, is {task.state}." if task else "Its task has gone."
        return job.hold or of_task

    def _job(self, run: Run, job: StageRun) -> JobInfo:
        task = self._assignments.task(job.open_task_id)
        staffed = self._jobs.job(task.id) if task else None
        state, detail = _WORDS[job.step], ""
        if not run.is_open and job.step is not StagePhase.DONE:
            state = "stopped"
        elif self._steps.is_stuck(job):
            state, detail = "held", self._trouble(job)
        elif staffed and (why := self._jobs.why_paused(staffed.task_id)):
            state, detail = "paused", why
        elif staffed and staffed.waits_for:
            state, detail = "delayed", f"waits for {staffed.waits_for}"
        elif task and task.state in _WAITS_FOR_OPERATOR:
            state = _WAITS_FOR_OPERATOR[task.state]
        elif task and task.state is TaskState.DONE:
            state = "merging"
        elif job.conflict:
            state, detail = "resolving", f"conflicts in {listed(map(token, job.conflict.files), 5)}"
        elif job.probe or (job.checks and job.checks[-1].passed is None):
            state = "checking"
        elif self._checks.is_setting_up(run, job):
            state = "setting up"
        elif job.feedback and job.step in (StagePhase.WAITING, StagePhase.DONE):
            state = "waiting"
        elif job.is_skipped and job.step is StagePhase.DONE:
            state = "skipped"
        doer = self._board.view(task).assignee if task and staffed else job.author
        doubts = {each.command: why for each in job.checks if (why := verdicts.doubt(run, each))}
        return JobInfo(
            job.stage_id,
            job.piece.title if job.piece else None,
            state,
            detail,
            task.id if task else job.task_id or None,
            doer or None,
            len(job.rounds),
            {each.command: _result(run, job, each) for each in job.checks},
            job.number,
            {} if state == "checking" else doubts,
        )


def _result(run: Run, job: StageRun, check: Check) -> bool | None:
    """A pass from a release that had no probes is reported as it was then."""
    sight = verdicts.sight_of(run, check)
    is_in_doubt = sight is not Sight.SEES if sight else job.probe is not None or bool(run.trial)
    return None if check.passed and is_in_doubt else check.passed
