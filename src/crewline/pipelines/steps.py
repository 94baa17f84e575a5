"""Taking a run as far as it can go. All is decided from what is stored, so any hub can go on.

Git is slow, so a step that needs it hands back a chore, and later gets its outcome.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.tasks import ABANDONED, TaskMove, TaskState
from crewline.core.text import listed, quoted, token
from crewline.git.branches import Clash, Landing, Tip
from crewline.git.spoiling import Spoilt, spoil
from crewline.hub.base import Clock, Part
from crewline.jobs.service import Jobs
from crewline.pipelines import briefing, rules, verdicts
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.checks import Checks, branches_of
from crewline.pipelines.intake import Intake
from crewline.pipelines.run import (
    Conflict,
    Feedback,
    Probe,
    ProbePhase,
    Round,
    Run,
    Sight,
    StagePhase,
    StageRun,
)

_IN_GIT = (StagePhase.PREPARING, StagePhase.GATHERING, StagePhase.LANDING)
_URGENCY = {StagePhase.LANDING: 0, StagePhase.PREPARING: 1, StagePhase.GATHERING: 2}
"""New work starts from the latest landing, and an idle worker costs more than a waiting check."""
_GIVEN_UP = ABANDONED | {TaskState.BACKLOG}
_ATTEMPTS_AT_A_CONFLICT = 2

Outcome = Tip | Clash | Spoilt | Landing


@dataclass(frozen=True, slots=True)
class Chore:
    job_number: int
    step: StagePhase
    work: Callable[[], Outcome]
    probe: Probe | None = None
    """The one that it is for, if it is not for the job's phase."""
    lays_out: str = ""
    """The worktree whose files it replaces."""


class Steps(Part):
    """Moves each stage of a run through its phases."""

    _clock: Clock
    _jobs: Jobs
    _assignments: Assignments
    _checks: Checks
    _intake: Intake

    def advance(self, run: Run) -> Chore | None:
        has_moved = True
        while has_moved:
            has_moved = not run.open_trial and bool(self._begin_jobs(run))
            for job in _free_to_move(run):
                try:
                    has_moved |= not job.hold and self._take_step(run, job)
                except Refusal as refusal:
                    job.probe = None
                    self._assignments.hold(run, job, refusal.reason)
                    has_moved = True  # it has made room for another piece
        due = (job for job in _free_to_move(run) if self._is_due_in_git(job))
        free = [job for job in due if not rules.waits_in_queue(run, job)]
        first = min(free, key=lambda job: _URGENCY.get(job.step, 0), default=None)
        return self._chore(run, first) if first else None

    def is_aside(self, run: Run, job: StageRun) -> bool:
        """It waits for the operator or for another task, and the rest go on."""
        if run.night is None:
            return bool(job.hold)
        intake = self._intake
        return self.is_stuck(job) or intake.is_with_operator(job) or bool(intake.blockers(job))

    def is_at_rest(self, run: Run) -> bool:
        """After `advance`: whether nothing more happens without the operator."""
        return all(self.is_aside(run, job) for job in _free_to_move(run) if job.is_under_way)

    def record(self, run: Run, chore: Chore, outcome: Outcome | Refusal) -> None:
        job = run.job(chore.job_number)
        self._checks.laid_out(chore.lays_out)
        if job is None or job.step is not chore.step or job.probe != chore.probe:
            return  # the operator has restarted it meanwhile
        if isinstance(outcome, Refusal):
            self._assignments.hold(run, job, outcome.reason)
        elif isinstance(outcome, Landing):
            self._note_landing(run, job, outcome)
        elif isinstance(outcome, Spoilt):
            job.probe = Probe(ProbePhase.RUNNING, outcome.files, outcome.is_all_source)
        elif job.probe:
            job.probe = Probe(ProbePhase.SETTING_UP)
        elif isinstance(outcome, Clash):
            if job.conflict is None or job.conflict.commit != outcome.commit:
                job.conflict = Conflict(outcome.commit, outcome.files)
                job.resolved = tuple(sorted({*job.resolved, *outcome.files}))
            job.conflict.files = outcome.files
            job.conflict.is_due = job.conflict.attempts < _ATTEMPTS_AT_A_CONFLICT
            if not job.conflict.is_due:
                files, folder = listed(map(token, outcome.files)), branches_of(run).folder(job.key)
                where = f"Conflict markers are still in {files}, in {token(folder)}."
                self._assignments.hold(run, job, f"{where} You can remove them yourself.")
        else:
            is_changed = job.step is StagePhase.GATHERING and outcome.tree != job.tree
            if (is_changed and not run.stage_of(job).is_human) or job.step is StagePhase.PREPARING:
                job.checks = []
            job.commit, job.tree, job.conflict = outcome.commit, outcome.tree, None
            job.files, job.left_out = tuple(sorted({*job.files, *outcome.files})), outcome.left_out
            job.has_changes |= bool(outcome.files)
            job.go_on()

    def send_back(self, run: Run, job: StageRun, new: Round, *, is_allowed: bool = False) -> str:
        """Returns why the operator must decide first, if they must."""
        why = "" if is_allowed else rules.objection(run, job, new)
        if job.step is StagePhase.WORKING or (why and run.night):
            reason = why or "It waits for the work that it sent back."
            self._assignments.put_aside(job.task_id, reason)
        if why:
            job.held_round = new
            self._assignments.hold(run, job, why)
        else:
            self._checks.stop(run, job)
            rules.send_back(run, job, new)
        return why

    def take_up(self, run: Run, job: StageRun) -> None:
        """The operator lets a job that was held, failed or was stopped try again."""
        job.hold = ""
        if job.step is StagePhase.CHECKING and run.is_queued(job):
            job.step, job.probe = StagePhase.GATHERING, None  # others may have landed meanwhile
        if job.held_round:
            self.send_back(run, job, job.held_round, is_allowed=True)
        elif self.is_stuck(job):
            if job.conflict:
                job.conflict.is_due = True
            else:
                job.step = StagePhase.PRECHECKING

    def skip(self, run: Run, job: StageRun) -> None:
        if run.night and not job.is_trial:
            self._give_up(run, job, "The operator skipped it.")
            return
        self._assignments.close(job.task_id, TaskMove.COMPLETE, "The operator skipped it.")
        job.hold, job.held_round, job.is_skipped = "", None, True
        if job.step is StagePhase.PRECHECKING:
            job.feedback = []  # or it would begin again, and be held as before
        job.step, job.probe = StagePhase.DONE if job.is_trial else StagePhase.GATHERING, None

    def can_skip(self, run: Run, job: StageRun) -> bool:
        """Not git's own troubles: skipping those would lose work, or commit conflict markers.

        In a night, what is skipped stays in its worktree and does not land.
        """
        if run.night and not job.is_trial:
            return not job.is_finished and (self.is_aside(run, job) or not job.is_under_way)
        return job.step not in _IN_GIT and self.is_stuck(job)

    def is_stuck(self, job: StageRun) -> bool:
        task = self._assignments.task(job.open_task_id)
        return bool(job.hold or (job.open_task_id and (task is None or task.state in _GIVEN_UP)))

    def _begin_jobs(self, run: Run) -> list[StageRun]:
        def must_wait(job: StageRun, at_work: list[StageRun]) -> str:
            return self._intake.why_waiting(run, job, at_work) if run.night else ""

        return rules.begin_jobs(run, partial(self.is_aside, run), must_wait)

    def _give_up(self, run: Run, job: StageRun, why: str, *, keeps_task: bool = False) -> None:
        self._checks.stop(run, job)
        for task_id in () if keeps_task else job.task_ids:
            self._assignments.put_aside(task_id, why)
        job.step, job.is_skipped, job.why_skipped = StagePhase.DONE, True, why
        job.hold, job.held_round, job.conflict, job.feedback = "", None, None, []

    def _note_landing(self, run: Run, job: StageRun, landing: Landing) -> None:
        if landing.is_overtaken:
            job.step = StagePhase.GATHERING
            return
        if run.night and not job.has_changes and self._intake.was_done_by_another(job):
            why = "Somebody else completed it, and none of their work is in its worktree."
            self._give_up(run, job, why, keeps_task=True)
            return
        if job.has_changes and landing.commit not in job.landed:
            job.landed.append(landing.commit)
        job.has_changes = False
        job.step, job.landed_at = StagePhase.DONE, self._clock.now()
        if run.night:  # which keeps hundreds of them
            job.checks = [replace(each, output="") for each in job.checks]
            run.night.tip = landing.commit
            self._assignments.note_landing(run, job)

    def _take_step(self, run: Run, job: StageRun) -> bool:
        """Whether the job has moved."""
        if run.night and not job.is_finished and (why := self._intake.why_given_up(run, job)):
            self._give_up(run, job, why, keeps_task=True)
            return True
        if job.conflict:
            self._see_to_conflict(run, job, job.conflict)
            return False
        before = job.step
        match job.step:
            case StagePhase.PRECHECKING if job.is_trial:
                self._try_out(run, job)
            case StagePhase.PRECHECKING:
                self._begin_work(run, job)
            case StagePhase.WORKING:
                self._await_work(run, job)
            case StagePhase.CHECKING:
                self._judge_work(run, job)
        return job.step is not before or bool(job.hold)

    def _try_out(self, run: Run, trial: StageRun) -> None:
        """A check that is red may be what the story is to mend, so the run goes on."""
        if self._checks.see_to(run, trial):
            if run.night and (blind := _blind(run, trial)):
                run.night.refusal = f"Nothing was started. {verdicts.blindness(run, blind[0])}."
                return
            trial.step = StagePhase.DONE
            if red := listed(quoted(each.command, 200) for each in trial.failed_checks):
                news = f"goes on, though {red} already fails on {run.base[:12]}, where it began."
                self._assignments.tell_operator(run, news, "warn")

    def _begin_work(self, run: Run, job: StageRun) -> None:
        stage, branches = run.stage_of(job), branches_of(run)
        if stage.checks_first and not self._checks.see_to(run, job):
            return
        if job.is_overtaken:
            job.begin_again()
            return
        if stage.persona and not self._checks.is_set_up(run, branches.folder(job.key)):
            return
        if run.night:
            self._intake.give(run, job, branches.folder(job.key))
        elif stage.persona or stage.is_human:
            self._assignments.give(run, job, branches.folder(job.key))
        job.feedback = []
        job.go_on()

    def _await_work(self, run: Run, job: StageRun) -> None:
        if run.stage_of(job).is_human and job.feedback:
            self._assignments.put_aside(job.task_id, "The work is being changed.")
            job.begin_again()
        elif not job.task_id or self._is_done(job.task_id):
            job.go_on()

    def _judge_work(self, run: Run, job: StageRun) -> None:
        """The operator's word outweighs a check, and no agent's does."""
        if run.stage_of(job).is_human or job.is_skipped:
            job.go_on()
        elif self._checks.see_to(run, job):
            if job.failed_checks:
                self._after_failure(run, job)
            elif run.night and (blind := _blind(run, job)):
                self._assignments.hold(run, job, verdicts.warning(run, blind[0], Sight.BLIND))
            else:
                job.go_on()

    def _see_to_conflict(self, run: Run, job: StageRun, conflict: Conflict) -> None:
        if conflict.is_due:
            self._intake.require_trust(run, job)
            self._assignments.give_conflict(run, job, conflict, branches_of(run).folder(job.key))
            conflict.is_due, conflict.is_open = False, True
        elif conflict.is_open and self._is_done(conflict.task_id):
            conflict.is_open, conflict.attempts = False, conflict.attempts + 1

    def _after_failure(self, run: Run, job: StageRun) -> None:
        """It goes to whoever said that the work was done, or else to the likely authors."""
        stage, text = run.stage_of(job), briefing.failure_text(job.failed_checks)
        meant: tuple[int, ...] = (job.number,)
        if not stage.persona and stage.send_back:
            output = "\n".join(check.output for check in job.failed_checks)
            meant = rules.suspects(run, stage.send_back[0], output)
        advice = "Send it back to its author." if stage.checks_first else "Put that right."
        feedback = Feedback(names.SYSTEM, f"It is not done while a check fails. {advice}\n{text}")
        new = Round(meant, (feedback,), rules.failure_of(job, meant, ""))
        if stage.persona or stage.send_back:
            self.send_back(run, job, new)
        else:
            job.held_round = new
            self._assignments.hold(run, job, "A check failed, and this stage sends nothing back.")

    def _is_done(self, task_id: str) -> bool:
        task = self._assignments.task(task_id)
        return task is not None and task.state is TaskState.DONE

    def _is_due_in_git(self, job: StageRun) -> bool:
        """Not while a worker may still be writing to its worktree."""
        if job.probe:
            return job.probe.is_in_git and not job.hold
        is_resolving = job.conflict and (job.conflict.is_open or job.conflict.is_due)
        if job.step not in _IN_GIT or job.hold or is_resolving:
            return False
        return not any(map(self._jobs.is_running, job.task_ids))

    def _chore(self, run: Run, job: StageRun) -> Chore:
        if job.probe or job.is_trial:
            return _copy_chore(run, job)
        stage, branches, step = run.stage_of(job), branches_of(run), job.step
        key, author = job.key, job.author
        subject = job.piece.title if job.piece else f"{stage.id}: {run.title}"
        message = f"{subject}\n\nRun: {run.id}\nTask: {job.task_id or job.source_id}".replace(
            "\0", ""
        )
        if step is StagePhase.LANDING and run.is_queued(job):
            return Chore(
                job.number, step, partial(branches.land_checked, job.commit, message, author)
            )
        parked = self._intake.snapshot_for(job) if run.night else None
        resolved = job.conflict.commit if job.conflict and job.conflict.attempts else ""
        is_checked = (
            step is StagePhase.PREPARING if stage.is_human else step is not StagePhase.LANDING
        )
        is_checked &= bool(stage.checks) and (stage.checks_first or step is StagePhase.GATHERING)

        def work() -> Tip | Clash:
            if parked:
                branches.begin_from(key, parked)
            if stage.persona:
                tip = branches.catch_up(key, message, author, resolved)
            else:
                tip = branches.tip()
            if isinstance(tip, Tip) and is_checked:
                branches.lay_out_for_checks(key, tip.commit)
            elif isinstance(tip, Tip) and step is StagePhase.LANDING:
                branches.land(tip.commit)
            return tip

        return Chore(job.number, step, work, None, branches.check_folder(key) if is_checked else "")


def _free_to_move(run: Run) -> list[StageRun]:
    return [run.open_trial] if run.open_trial else run.jobs


def _blind(run: Run, job: StageRun) -> list[str]:
    """The commands that pass whatever its code is."""
    passed = (each for each in job.checks if each.passed)
    return [each.command for each in passed if verdicts.sight_of(run, each) is Sight.BLIND]


def _copy_chore(run: Run, job: StageRun) -> Chore:
    """For a trial or a probe, which have a commit to look at and no work of their own."""
    branches, probe = branches_of(run), job.probe
    key, commit = (job.probe_key, job.commit) if probe else (job.key, run.base)
    folder = branches.check_folder(key)
    if probe and probe.phase is ProbePhase.SPOILING:
        work = partial(spoil, folder, run.base, run.stage_of(job).checks)
        return Chore(job.number, job.step, work, probe)
    return Chore(
        job.number, job.step, partial(branches.lay_out_for_checks, key, commit), probe, folder
    )
