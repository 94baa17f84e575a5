"""A job's checks. Each is a worker that runs a command, so it is bounded and outlives the hub."""

import contextlib
from dataclasses import replace

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.redaction import redacted
from crewline.core.text import duration, quoted
from crewline.core.workers import COMMAND, OUT_OF_TIME, Worker, WorkerSpec, WorkerState
from crewline.hub.agents import ActivityLog
from crewline.hub.base import Part
from crewline.pipelines.run import Check, Run, StageRun
from crewline.workers.environment import SHARE
from crewline.workers.service import Workers

_PURPOSE = "check:"
_KEPT_CHARACTERS = 4000
_NOT_FOUND = 127


def run_of(worker: Worker) -> str:
    """The id of the run, if the worker is a check."""
    purpose = worker.order.purpose
    return purpose.removeprefix(_PURPOSE) if purpose.startswith(_PURPOSE) else ""


class Checks(Part):
    """Starts checks, and reads their results."""

    _activity: ActivityLog
    _workers: Workers

    def see_to(self, run: Run, job: StageRun, folder: str) -> bool:
        """Whether all have a result. One that can't be run is a refusal, and no failure."""
        stage = run.stage_of(job)
        if not job.checks:
            job.checks = self._passed_before(run, job)
        if job.checks and job.checks[-1].passed is None:
            worker = self._workers.get(job.checks[-1].worker_id)
            if worker and worker.state is not WorkerState.ENDED:
                return False
            check = job.checks.pop()
            if worker:
                job.checks.append(self._result(run, check, worker))
        if len(job.checks) == len(stage.checks):
            return True
        command, seconds = stage.checks[len(job.checks)], stage.check_minutes * 60
        order = WorkerSpec(run.project_id, COMMAND, folder, "", _PURPOSE + run.id, seconds, command)
        job.checks.append(Check(command, job.commit, job.tree, self._workers.launch(order).id))
        return False

    def stop(self, job: StageRun) -> None:
        if job.checks and job.checks[-1].passed is None:
            with contextlib.suppress(Refusal):  # it ended long ago
                self._workers.stop(job.checks.pop().worker_id, "Its run no longer needs it.")

    def are_running(self, run: Run) -> bool:
        workers = self._workers.all()
        return any(
            run_of(each) == run.id and each.state is not WorkerState.ENDED for each in workers
        )

    def _passed_before(self, run: Run, job: StageRun) -> list[Check]:
        """All or nothing, since one command may need what the last has built."""
        commands = list(run.stage_of(job).checks)
        for other in run.jobs:
            passed = [each for each in other.checks if each.passed and each.tree == job.tree]
            if [each.command for each in passed] == commands:
                return passed
        return []

    def _result(self, run: Run, check: Check, worker: Worker) -> Check:
        code, command = worker.exit_code, quoted(check.command, 200)
        if code in (None, _NOT_FOUND):
            advice = f" {SHARE} where it works." if code else ""
            raise Refusal(
                "invalid", f"The check {command} could not be run. {worker.cause}{advice}"
            )
        ending = f"exit code {code}"
        if code == OUT_OF_TIME:
            ending = f"out of time, with a limit of {duration(worker.order.max_seconds)}"
        what = "had a check pass in" if code == 0 else "had a check fail in"
        self._activity.record(run.project_id, "run", names.SYSTEM, what, run.id, command)
        return replace(check, passed=code == 0, ending=ending, output=self._output(worker))

    def _output(self, worker: Worker) -> str:
        # More than is kept, so that no secret is cut in two before it is recognised.
        end = self._workers.output_of(worker)[-4 * _KEPT_CHARACTERS :]
        return redacted(end)[-_KEPT_CHARACTERS:].strip()
