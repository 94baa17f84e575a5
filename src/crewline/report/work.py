"""What each night, run and single job has come to."""

from collections.abc import Iterator
from dataclasses import replace

from crewline.core.jobs import Job
from crewline.core.tasks import ABANDONED, ENDED, Task, TaskMove, TaskState
from crewline.core.text import abridged, counted, listed, quoted
from crewline.core.views import Need
from crewline.hub.base import Clock, Part
from crewline.hub.board import Board
from crewline.jobs.ledger import JobLedger
from crewline.pipelines.run import Run, RunState, StageRun
from crewline.pipelines.service import Runs
from crewline.pipelines.status import RunViews
from crewline.pipelines.views import JobInfo
from crewline.report.views import Cost, Item, Landed, Work
from crewline.store.events import EventStore

_DETAIL_CHARACTERS = 400
_HELD = {"held", "asking", "in review", "paused", "delayed", "stalled", "skipped", "stopped"}
_HELD |= {"blocked", "backlog", "failed"}
_WORDS = {
    TaskState.NEEDS_INPUT: "asking",
    TaskState.REVIEW: "in review",
    TaskState.ACTIVE: "working",
}
_OVER = (*ENDED, TaskState.BACKLOG)
_LAST_WORDS = {
    TaskMove.COMPLETE,
    TaskMove.SUBMIT,
    TaskMove.FAIL,
    TaskMove.CANCEL,
    TaskMove.SHELVE,
}


class Outcomes(Part):
    """Work is listed while it is open, and if it has changed in the period."""

    _clock: Clock
    _history: EventStore
    _board: Board
    _ledger: JobLedger
    _runs: Runs
    _views: RunViews

    def in_project(self, project_id: str, since: float, needs: list[Need]) -> list[Work]:
        runs = [run for run in self._runs.by_id.values() if run.project_id == project_id]
        jobs = [job for job in self._ledger.jobs.values() if job.project_id == project_id]
        # A later night may have taken up what an earlier one left.
        owners = {job.source_id: run.id for run in runs for job in run.jobs if job.source_id}
        found = [
            self._of_run(run, since, needs, owners)
            for run in runs
            if run.is_open or run.changed_at >= since
        ]
        found += self._of_removed_runs(jobs, since)
        for job in jobs:
            task = self._board.tasks.get(job.task_id)
            is_single = not job.group and bool(job.last_worker_id or not job.is_watched)
            if task and is_single and (task.state not in _OVER or task.changed_at >= since):
                found.append(self._of_job(job, task, needs))
        return sorted(found, key=lambda each: each.created_at)

    def cost_of(self, *names: str) -> Cost:
        jobs = (job for name in names for job in self._ledger.under(name))
        return Cost.of(jobs, self._clock.now())

    def _of_run(self, run: Run, since: float, needs: list[Need], owners: dict[str, str]) -> Work:
        info = self._views.view(run)
        kind, state = "night" if run.night else "run", "at rest" if info.at_rest else info.state
        warnings = [*filter(None, [info.refusal]), *info.warnings, *self._uncounted(run)]
        if why := run.is_open and self._ledger.group(run.id).paused_for:
            state, warnings = "paused", [why, *warnings]
        jobs, landed = {job.number: job for job in run.with_trial}, []
        work = Work(
            run.id, kind, run.title, state, run.branch, run.created_at, self.cost_of(run.id)
        )
        for shown in filter(None, [info.trial, *info.jobs]):
            job = None if shown.number is None else jobs[shown.number]
            if job and (landing := self._landing(run, job, shown)):
                landed.append(landing)
            is_settled = job and job.is_finished and (job.is_trial or not job.is_skipped)
            if job and (is_settled or owners.get(job.source_id, run.id) != run.id):
                continue
            if job and job.is_finished and not run.night:
                continue  # a stage that is skipped lands as it is
            title = job.title if job else shown.stage
            item = self._item(shown.task_id, title, shown.state, shown.detail, needs)
            is_held = item.state in _HELD or state != RunState.RUNNING
            (work.held if is_held else work.under_way).append(item)
        for task_id, why in info.not_taken.items():
            task = self._board.tasks.get(task_id)
            if task and task.state not in ENDED and task_id not in owners:
                work.not_taken.append(Item(task_id, task.title, task.state.value, why))
        lately = sorted((each for each in landed if each.at >= since), key=lambda each: each.at)
        return replace(
            work, landed=lately, landed_before=len(landed) - len(lately), warnings=warnings
        )

    def _uncounted(self, run: Run) -> Iterator[str]:
        staffed = {job.task_id for job in run.jobs if job.task_id and run.persona_of(job)}
        if gone := staffed - {job.task_id for job in self._ledger.under(run.id)}:
            tasks = counted(len(gone), "task")
            yield f"Its spending leaves out {tasks}: taken up by a later night, or forgotten."

    def _landing(self, run: Run, job: StageRun, shown: JobInfo) -> Landed | None:
        if not run.night and job.is_finished and job.files and not run.is_queued(job):
            task = self._board.tasks.get(job.task_id)
            why = "You skipped its check." if job.is_skipped else "Its stage has no check."
            at = task.changed_at if task else run.changed_at
            return Landed(shown.task_id, job.title, at, job.commit, False, why)
        if job.landed_at is None or not (run.night or job.landed):
            return None
        doubts = (f"{quoted(command, 80)}: {why}" for command, why in shown.unverified.items())
        doubt = f"Its check is unverified. {listed(doubts)}." if shown.unverified else ""
        if not job.has_landed:  # the checks that it has now are those of later work
            doubt = "It has been sent back since."
        return Landed(job.task_id or None, job.title, job.landed_at, shown.commit, not doubt, doubt)

    def _of_removed_runs(self, jobs: list[Job], since: float) -> Iterator[Work]:
        """Only their cost is left."""
        tasks = self._board.tasks
        lately = (j for j in jobs if j.task_id in tasks and tasks[j.task_id].changed_at >= since)
        for run_id in {job.group for job in lately} - {"", *self._runs.by_id}:
            began = min(job.created_at for job in self._ledger.under(run_id))
            yield Work(run_id, "run", "", "removed", None, began, self.cost_of(run_id))

    def _of_job(self, job: Job, task: Task, needs: list[Need]) -> Work:
        state, detail = _WORDS.get(task.state, task.state.value), ""
        if task.state in (*_OVER, TaskState.REVIEW):
            detail = self._last_words(task.id)
        elif task.state is TaskState.BLOCKED:
            detail = f"It comes after {listed(self._board.view(task).blocked_by)}."
        elif why := self._ledger.why_paused(job):
            state, detail = "paused", why
        elif job.waits_for:
            state, detail = "delayed", f"It waits for {job.waits_for}."
        elif any(need.task_id == task.id and need.kind == "question" for need in needs):
            state = "asking"
        elif any(need.task_id == task.id for need in needs):
            state = "held"
        spent = self.cost_of(task.id)
        work = Work(task.id, "job", task.title, state, job.branch or None, job.created_at, spent)
        unfinished = work.held if state in _HELD else work.under_way
        place = {"done": work.done, "canceled": work.canceled}.get(state, unfinished)
        place.append(self._item(task.id, task.title, state, detail, needs))
        return work

    def _item(
        self, task_id: str | None, title: str, state: str, detail: str, needs: list[Need]
    ) -> Item:
        task = self._board.tasks.get(task_id or "")
        if task and state == "held" and task.state in ABANDONED:
            detail = f"{detail} {self._last_words(task.id)}"
        elif task_id and not detail and state in _HELD:
            texts = (need.text for need in needs if need.task_id == task_id)
            detail = next(texts, "").removeprefix(f"{title}\n")
        return Item(task_id, title, state, abridged(detail, _DETAIL_CHARACTERS))

    def _last_words(self, task_id: str) -> str:
        history = self._history.history(task_id, 20)
        return next((each.text for each in reversed(history) if each.what in _LAST_WORDS), "")
