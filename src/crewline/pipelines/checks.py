"""A job's checks. Each is a worker that runs a command, so it is bounded and outlives the hub.

A check that passes is probed: in a second worktree, set up like the first, the source files are
spoilt and the commands run again. One that still passes did not read them, and gets no tick.
"""

import contextlib
from dataclasses import replace

from crewline.core import names, spoiling
from crewline.core.errors import Refusal
from crewline.core.text import duration, quoted
from crewline.core.workers import COMMAND, OUT_OF_TIME, Worker, WorkerSpec, WorkerState
from crewline.git.branches import Branches
from crewline.hub.agents import ActivityLog
from crewline.hub.base import Part
from crewline.hub.mail import Mailboxes
from crewline.jobs.ports import Ports
from crewline.jobs.setups import Setups
from crewline.pipelines import verdicts
from crewline.pipelines.run import Check, Finding, Probe, ProbePhase, Run, Sight, StageRun
from crewline.workers.service import Workers

_PURPOSE = "check:"
_KEPT_CHARACTERS, _SHOWN_CHARACTERS = 4000, 1500
_NOT_RUN = (None, 126, 127)
"""It never ended by itself, or the shell could not execute or find it."""
_TOO_SLOW = "out of time"


def run_of(worker: Worker) -> str:
    """The id of the run, if the worker is a check."""
    purpose = worker.order.purpose
    return purpose.removeprefix(_PURPOSE) if purpose.startswith(_PURPOSE) else ""


def branches_of(run: Run) -> Branches:
    return Branches(
        run.checkout,
        run.name,
        run.branch,
        (run.night and run.night.tip) or run.base,
        is_inside=run.is_inside,
        is_bare=run.night is not None,
    )


class Checks(Part):
    """Sets a run's worktrees up, starts checks in them, and reads their results."""

    _activity: ActivityLog
    _mailboxes: Mailboxes
    _workers: Workers
    _ports: Ports
    _setups: Setups

    def see_to(self, run: Run, job: StageRun) -> bool:
        """Whether all have a result. One that can't be run is a refusal, and no failure."""
        if not job.checks:
            job.checks = self._passed_before(run, job)
        if job.probe:
            return self._probe(run, job, job.probe)
        if not self._run_all(run, job, job.checks, branches_of(run).check_folder(job.key)):
            return False
        if any(each.passed and not verdicts.sight_of(run, each) for each in job.checks):
            job.probe = Probe()
        return job.probe is None

    def is_set_up(self, run: Run, folder: str) -> bool:
        self._setups.order(folder, run.project_id, run.id, run.recipe)
        return self._setups.see_to(folder)

    def is_setting_up(self, run: Run, job: StageRun) -> bool:
        if not (run.recipe.setup and job.is_under_way):
            return False
        branches = branches_of(run)
        folders = {branches.folder(job.key), branches.check_folder(job.key)}
        return bool(folders.intersection(self._setups.under_way(run.id)))

    def laid_out(self, folder: str) -> None:
        self._setups.expire(folder)

    def stop(self, run: Run, job: StageRun) -> None:
        for checks in (job.checks, job.probe.checks if job.probe else []):
            if checks and checks[-1].passed is None:
                with contextlib.suppress(Refusal):  # it ended long ago
                    self._workers.stop(checks.pop().worker_id, "Its run no longer needs it.")
        job.probe, branches = None, branches_of(run)
        for folder_of in (branches.folder, branches.check_folder):
            self._setups.stop(folder_of(job.key))
        self._setups.stop(branches.check_folder(job.probe_key))

    def are_running(self, run: Run) -> bool:
        workers = self._workers.all()
        return any(
            run_of(each) == run.id and each.state is not WorkerState.ENDED for each in workers
        )

    def _run_all(self, run: Run, job: StageRun, checks: list[Check], folder: str) -> bool:
        """The stage's commands in turn, adding to `checks`. Returns whether all have ended."""
        stage = run.stage_of(job)
        if checks and checks[-1].passed is None:
            worker = self._workers.get(checks[-1].worker_id)
            if worker and worker.state is not WorkerState.ENDED:
                return False
            check = checks.pop()
            if worker and not worker.is_cut_off:
                checks.append(self._result(run, job, check, worker))
        if len(checks) == len(stage.checks):
            return True
        if self.is_set_up(run, folder):
            command, seconds = stage.checks[len(checks)], stage.check_minutes * 60
            spec = WorkerSpec(run.project_id, COMMAND, folder, "", _PURPOSE + run.id, seconds)
            port = self._ports.first_of(folder)
            worker = self._workers.launch(replace(spec, command=command, scope=run.id, port=port))
            # In a night, all that has landed before was probed where it needed that.
            jobs = [job] if run.night else run.jobs
            changed = [path for each in jobs for path in each.files]
            is_ordinary = spoiling.is_ordinary(changed, stage.checks)
            check = Check(command, job.commit, job.tree, worker.id)
            checks.append(replace(check, needs_own_probe=not is_ordinary))
        return False

    def _probe(self, run: Run, job: StageRun, probe: Probe) -> bool:
        """Whether it has ended. Its phases in git are chores."""
        folder = branches_of(run).check_folder(job.probe_key)
        if probe.phase is ProbePhase.SETTING_UP and self.is_set_up(run, folder):
            probe.phase = ProbePhase.SPOILING
        if probe.phase is not ProbePhase.RUNNING:
            return False
        if probe.files and not self._run_all(run, job, probe.checks, folder):
            return False
        spoilt = {each.command: each for each in probe.checks}
        for check in job.checks:
            if check.passed and not verdicts.sight_of(run, check):
                self._note(run, check, _sight(spoilt.get(check.command)), probe)
        job.probe = None
        return True

    def _note(self, run: Run, check: Check, sight: Sight, probe: Probe) -> None:
        """A check that saw nothing may gain its first real test later, so that is not final."""
        is_news = all(each.command != check.command for each in run.findings)
        is_final = sight is Sight.SEES and probe.is_all_source and not check.needs_own_probe
        run.findings.append(Finding(check.command, "" if is_final else check.tree, sight))
        if is_news and sight is not Sight.SEES and not (run.night and sight is Sight.BLIND):
            news = f"{run.id}: {verdicts.warning(run, check.command, sight)}"
            self._mailboxes.tell_operator(run.project_id, news, "warn")

    def _passed_before(self, run: Run, job: StageRun) -> list[Check]:
        """All or nothing, since one command may need what the last has built."""
        commands = list(run.stage_of(job).checks)
        for other in run.with_trial:
            passed = [each for each in other.checks if each.passed and each.tree == job.tree]
            if [each.command for each in passed] == commands:
                return passed
        return []

    def _result(self, run: Run, job: StageRun, check: Check, worker: Worker) -> Check:
        code, command = worker.exit_code, quoted(check.command, 200)
        ending = f"exit code {code}"
        if code == OUT_OF_TIME:
            ending = f"{_TOO_SLOW}, with a limit of {duration(worker.order.max_seconds)}"
        output = self._workers.end_of_output(worker, _KEPT_CHARACTERS)
        check = replace(check, passed=code == 0, ending=ending, output=output)
        if job.probe and code is not None:
            return check  # what a spoilt build did not make is not found either
        is_hopeless = job.is_trial and (code == OUT_OF_TIME or verdicts.never_began(check))
        if code in _NOT_RUN or is_hopeless:
            raise Refusal("invalid", _why_not_run(run, check, worker))
        what = "had a check pass in" if code == 0 else "had a check fail in"
        self._activity.record(run.project_id, "run", names.SYSTEM, what, run.id, command)
        return check


def _sight(spoilt: Check | None) -> Sight:
    if spoilt is None:
        return Sight.NO_SOURCE
    if spoilt.ending.startswith(_TOO_SLOW):
        return Sight.UNKNOWN
    return Sight.BLIND if spoilt.passed else Sight.SEES


def _why_not_run(run: Run, check: Check, worker: Worker) -> str:
    news = f"The check {quoted(check.command, 200)} could not be run."
    if worker.exit_code is None:
        return f"{news} {worker.cause}"
    lines = [f"{news} How it ended: {check.ending}."]
    if check.output:
        lines.append(check.output[-_SHOWN_CHARACTERS:])
    if worker.exit_code != OUT_OF_TIME:
        setup = "what the setup makes" if run.recipe.setup else "no setup (see `crewline init`)"
        lines.append(
            f"Its worktree has what is committed, and {setup}. If it needs another PATH, resume "
            "from a terminal that has it."
        )
    if any(
        each.has_operators_checks and check.command in each.checks for each in run.pipeline.stages
    ):
        lines.append(f"To change it: crewline runs resume {run.id} --check COMMAND")
    return "\n".join(lines)
