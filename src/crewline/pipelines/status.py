"""How a run stands, and what it needs of the operator."""

import hashlib
from collections.abc import Iterator

from crewline.core import names
from crewline.core.jobs import Job
from crewline.core.tasks import ENDED, Task, TaskState
from crewline.core.text import both_ends, counted, listed, quoted, token
from crewline.core.views import Need
from crewline.hub.base import Events, Part
from crewline.hub.board import Board
from crewline.jobs.service import Jobs
from crewline.pipelines import rules, verdicts
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.checks import Checks, branches_of
from crewline.pipelines.intake import Intake
from crewline.pipelines.run import Check, Run, Sight, StagePhase, StageRun
from crewline.pipelines.steps import Steps
from crewline.pipelines.views import CheckInfo, JobInfo, RunInfo
from crewline.store.notes import NoteStore

_SHOWN_CHARACTERS, _SHOWN_FEEDBACK = 1500, 3000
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
    _intake: Intake
    _steps: Steps

    def needs(self, run: Run) -> Iterator[Need]:
        for job in filter(self._steps.is_stuck, run.with_trial):
            which = f"{run.id} {job.number}"
            lines = [f"{job.title}. {self._trouble(job)}"]
            if job.held_round:
                targets = job.held_round.targets
                meant = listed(each.title for each in run.jobs if each.number in targets)
                said = "\n".join(each.text for each in job.held_round.feedback)
                lines.append(f"Resuming sends this to {meant}:\n{both_ends(said, _SHOWN_FEEDBACK)}")
            if self._steps.can_skip(run, job):
                way = "without it" if run.night else "with the work as it is"
                way = "all the same" if job.is_trial else way
                lines.append(f"To go on {way}: crewline runs skip {which}")
            command = f"crewline runs resume {which}"
            task_id = job.open_task_id or job.task_id or None
            yield Need("run", run.id, names.SYSTEM, "\n".join(lines), command, task_id)
        left = (job for job in run.jobs if not job.is_finished)
        waiting = [job for job in left if not job.is_under_way or self._intake.blockers(job)]
        if run.night and run.night.is_at_rest and waiting and not run.open_trial:
            verb = "go on" if any(job.is_under_way for job in waiting) else "begin"
            lines = [f"{counted(len(waiting), 'task')} of {run.id} can't {verb}."]
            lines += filter(None, [self._jobs.why_paused(run.id)])
            lines += (f"{job.source_id} {self._why_waiting(run, job, [])}." for job in waiting)
            lines.append(f"To end it without them: crewline runs stop {run.id}")
            command = f"crewline runs resume {run.id}"
            yield Need("waiting", run.id, names.SYSTEM, "\n".join(lines), command)

    def view(self, run: Run) -> RunInfo:
        night = run.night
        at_work = [j for j in run.jobs if j.is_under_way and not self._steps.is_aside(run, j)]
        jobs = [
            info
            for stage in run.pipeline.stages
            for info in [self._job(run, job, at_work) for job in run.jobs_of(stage.id)]
            or ([] if night else [JobInfo(stage.id, None, "waiting")])
        ]
        ours = {run.id, *(each for job in jobs for each in (job.task_id, job.agent) if each)}
        waiting = [
            need
            for need in (self._events.needs(run.project_id) if run.is_open else ())
            if ours.intersection((need.id, need.task_id, need.agent))
        ]
        trial = self._job(run, run.trial, []) if run.trial else None
        warnings = [*run.kept, *verdicts.warnings(run)]
        is_at_rest = bool(night and night.is_at_rest and run.is_open)
        extras = trial, verdicts.warnings(run), is_at_rest
        shown = (run.state, jobs, waiting, *filter(None, extras))
        is_whole = night is not None and not night.passed_over.keys() & set(night.named)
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
            night=night is not None,
            at_rest=is_at_rest,
            all_landed=is_whole and all(job.has_landed for job in run.jobs),
            not_taken=dict(night.passed_over) if night else {},
            failed_at_start={c.command: c.output[-_SHOWN_CHARACTERS:] for c in run.failed_at_start},
            refusal=(night and night.refusal) or None,
            with_checks=bool(run.pipeline.commands),
            until=night.until if night else None,
        )

    def checks(self, run: Run) -> list[CheckInfo]:
        """Those that have ended, the failed ones first. A night keeps no output of what landed."""
        found = [
            CheckInfo(
                job.title,
                job.task_id or None,
                each.command,
                each.commit,
                each.passed,
                each.ending,
                verdicts.doubt(run, each),
                each.output,
            )
            for job in run.with_trial
            for each in job.checks
            if each.passed is not None and not (run.night and job.has_landed and job.task_id)
        ]
        return sorted(found, key=lambda each: each.passed)

    def _trouble(self, job: StageRun) -> str:
        task = self._assignments.task(job.open_task_id)
        of_task = f"Its task, {task.id}, is {task.state}." if task else "Its task has gone."
        return job.hold or of_task

    def _why_waiting(self, run: Run, job: StageRun, at_work: list[StageRun]) -> str:
        if blockers := self._intake.blockers(job):
            return f"waits for {listed(blockers)} to land"
        pieces = listed(quoted(each.title) for each in rules.unlanded_before(run, job))
        why = self._intake.why_waiting(run, job, at_work) if run.night else pieces
        return why and f"waits for {why}"

    def _standing(self, run: Run, job: StageRun, at_work: list[StageRun]) -> tuple[str, str]:
        """Its state in a word, and more about it."""
        if job.is_finished and job.is_skipped:
            return "skipped", job.why_skipped
        if job.is_finished and run.night and not job.is_trial:
            return "landed", job.landed[-1][:12] if job.landed else "it changed nothing"
        if not run.is_open and job.step is not StagePhase.DONE:
            return "stopped", ""
        if self._steps.is_stuck(job):
            return "held", self._trouble(job)
        if self._intake.blockers(job):
            return "waiting", self._why_waiting(run, job, at_work)
        if of_task := self._standing_of_task(run, job):
            return of_task
        if job.conflict and job.conflict.is_open:
            return "resolving", f"conflicts in {listed(map(token, job.conflict.files), 5)}"
        if job.probe or (job.checks and job.checks[-1].passed is None):
            return "checking", ""
        if rules.waits_in_queue(run, job):
            return "queued", ""
        if self._checks.is_setting_up(run, job):
            return "checking" if run.night and job.is_in_queue else "setting up", ""
        if not (job.is_under_way or job.is_finished):
            return "waiting", self._why_waiting(run, job, at_work)
        return _WORDS[job.step], ""

    def _standing_of_task(self, run: Run, job: StageRun) -> tuple[str, str] | None:
        if (task := self._assignments.task(job.open_task_id)) is None:
            return None
        staffed = self._jobs.job(task.id)
        if staffed and (why := self._jobs.why_paused(task.id)):
            return "paused", why
        if staffed and staffed.waits_for:
            return "delayed", f"waits for {staffed.waits_for}"
        if task.state in _WAITS_FOR_OPERATOR:
            return _WAITS_FOR_OPERATOR[task.state], ""
        if run.night and self._intake.is_with_operator(job):
            return "stalled" if staffed and staffed.is_stalled else "asking", ""
        if run.night and staffed and not job.conflict and task.state not in ENDED:
            return _standing_of_worker(staffed, task)
        return ("merging", "") if task.state is TaskState.DONE else None

    def _job(self, run: Run, job: StageRun, at_work: list[StageRun]) -> JobInfo:
        task = self._assignments.task(job.open_task_id)
        staffed = self._jobs.job(task.id) if task else None
        state, detail = self._standing(run, job, at_work)
        doer = self._board.view(task).assignee if task and staffed else job.author
        doubts = {each.command: why for each in job.checks if (why := verdicts.doubt(run, each))}
        return JobInfo(
            job.stage_id,
            job.piece.title if job.piece else None,
            state,
            detail,
            task.id if task else job.task_id or job.source_id or None,
            doer or None,
            len(job.rounds),
            {each.command: _result(run, job, each) for each in job.checks},
            job.number,
            {} if state == "checking" else doubts,
            bool(job.source_id),
            job.landed[-1] if job.landed else None,
            job.landed_at,
            bool(task and state == "working" and task.state is TaskState.QUEUED),
        )


def _standing_of_worker(staffed: Job, task: Task) -> tuple[str, str] | None:
    if staffed.shift:
        lost = counted(len(staffed.failures), "worker")
        after = f", after {lost} failed at it" if staffed.failures else ""
        return "working", f"on {staffed.shift.engine.label}{after}"
    return ("starting", "") if staffed.agent_id and task.state is TaskState.QUEUED else None


def _result(run: Run, job: StageRun, check: Check) -> bool | None:
    """A pass from a release that had no probes is reported as it was then."""
    sight = verdicts.sight_of(run, check)
    is_in_doubt = sight is not Sight.SEES if sight else job.probe is not None or bool(run.trial)
    return None if check.passed and is_in_doubt else check.passed
