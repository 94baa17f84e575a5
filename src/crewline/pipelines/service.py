"""Runs: keeping them, hearing what happens to their tasks, and driving each one on."""

import asyncio
from collections.abc import Awaitable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from crewline.core import names, rooms
from crewline.core.agents import Agent
from crewline.core.board import Change
from crewline.core.errors import Refusal
from crewline.core.jobs import Job
from crewline.core.mail import Message
from crewline.core.requests.board import TaskRequest
from crewline.core.rooms import Room
from crewline.core.tasks import Task, TaskMove, TaskState
from crewline.core.text import counted
from crewline.core.views import Need
from crewline.core.workers import Worker
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.base import ACTIVITY, Deadline, Event, HubPart, KeyedTasks, mint
from crewline.hub.base.background import LONGEST_SLEEP
from crewline.hub.mail import Rooms
from crewline.jobs.service import Jobs
from crewline.jobs.setups import Setups
from crewline.pipelines import checks, rules
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.briefing import BRIEF_CHARACTERS
from crewline.pipelines.checks import Checks, branches_of
from crewline.pipelines.intake import Intake
from crewline.pipelines.reports import Reports
from crewline.pipelines.run import Night, Run, RunMove, RunState, StageRun
from crewline.pipelines.status import RunViews
from crewline.pipelines.steps import Chore, Outcome, Steps
from crewline.store.database import Records
from crewline.store.notes import NoteStore
from crewline.workers import environment

Result = TypeVar("Result")

MAX_RUNS = 200

_RETRY_SECONDS = 10
_RESULTS = (TaskMove.COMPLETE, TaskMove.SUBMIT)


class Runs(HubPart):
    """Every run, each with at most one task that drives it."""

    _store: Records[Run]
    _note_store: NoteStore
    _roster: Roster
    _activity: ActivityLog
    _rooms: Rooms
    _setups: Setups
    _jobs: Jobs
    _assignments: Assignments
    _checks: Checks
    _intake: Intake
    _steps: Steps
    _reports: Reports
    _views: RunViews

    def __post_init__(self) -> None:
        self.by_id: dict[str, Run] = {}
        self.changed: Event[Run] = Event()
        """A run has been saved, or forgotten."""
        self._stored: dict[str, str] = {}
        self._due: set[str] = set()
        self._driving: KeyedTasks[None] = KeyedTasks(self._clock, _RETRY_SECONDS)
        self._next_look = Deadline(self._clock, self._transactions, self.look_at_nights)

    def require_room(self, project_id: str) -> None:
        if sum(run.project_id == project_id for run in self.by_id.values()) >= MAX_RUNS:
            raise Refusal("full", f"A project keeps {MAX_RUNS} runs. See `crewline runs remove`.")

    def open_in(self, project_id: str) -> list[Run]:
        return [run for run in self.by_id.values() if run.project_id == project_id and run.is_open]

    def tasks_of_others(self, run: Run) -> set[str]:
        """Those that other open runs have given out, or that an earlier night is yet to."""
        return {
            task_id
            for other in self.open_in(run.project_id)
            for job in (other.jobs if other.id != run.id else ())
            if not job.is_skipped
            for task_id in (
                *job.task_ids,
                job.source_id if other.created_at <= run.created_at else "",
            )
        }

    def has_task(self, run: Run, task_id: str) -> bool:
        found = self.owner(task_id)
        return found is not None and found[0].id == run.id

    def look_at_nights(self, *_: object) -> None:
        for run in self.by_id.values():
            if run.night:
                self._nudge(run.id)

    def save(self, run: Run, *, drives_on: bool = True) -> None:
        if self._stored.get(run.id) != (encoded := self._encoded(run)):
            run.changed_at = self._clock.now()
            self._store.save_encoded(run.id, encoded, changed_at=run.changed_at)
            self._stored[run.id], self.by_id[run.id] = encoded, run
            self._signals.fire(ACTIVITY)
            self.changed(run)
        if drives_on:
            self._nudge(run.id)

    def move(self, run: Run, move: RunMove, actor_id: str) -> None:
        run.state = run.state_after(move)
        self._activity.record(run.project_id, "run", actor_id, move, run.id, run.title)
        if not run.is_open and (room := self._room(run)):
            self._rooms.delete(room)
        self.save(run)

    def forget(self, run: Run) -> None:
        self._store.delete(run.id)
        self._note_store.delete_all(run.id)
        environment.forget(self._places.home, run.id)
        del self.by_id[run.id], self._stored[run.id]
        self.changed(run)

    def is_busy(self, run: Run) -> bool:
        """Whether a process may be at work in one of its worktrees."""
        is_at_work = self._jobs.is_running(run.id) or self._checks.are_running(run)
        return is_at_work or bool(self._setups.under_way(run.id))

    async def clear_up(self, run: Run, *, own_too: bool = False, force: bool = False) -> list[str]:
        """Tear its worktrees down, and remove them. Returns a sentence on each that is kept."""
        branches = branches_of(run)
        for folder in await self._transactions.commit(lambda: self._setups.folders_of(run.id)):
            if Path(folder).name.startswith(run.name):  # not that of a job which a worker spawned
                await self._setups.tear_down(folder, force=force)
        return await asyncio.to_thread(branches.clear_up, own_too=own_too, force=force)

    async def _clear_up_after(self, run: Run, job: StageRun) -> None:
        """A night's worktrees would fill the disk if they all stayed to its end."""
        branches = branches_of(run)
        folders = [branches.folder(job.key), *map(branches.check_folder, (job.key, job.probe_key))]
        for folder in folders:
            await self._setups.tear_down(folder, force=False)
        await asyncio.to_thread(branches.clear_up_after, job.key, folders)

    def reload(self) -> None:
        runs = sorted(self._store.all(), key=lambda run: run.created_at)
        self.by_id = {run.id: run for run in runs}
        self._stored = {run.id: self._encoded(run) for run in self.by_id.values()}

    def start(self) -> None:
        for run_id in self.by_id:
            self._nudge(run_id)

    def tidy(self, before: float) -> None:
        """A run that has not been applied may be all that points to its work."""
        for run in list(self.by_id.values()):
            if run.state is RunState.APPLIED and run.changed_at < before and not run.kept:
                self.forget(run)

    def needs(self, project_id: str) -> Iterator[Need]:
        for run in self.by_id.values():
            if run.project_id == project_id and run.is_open:
                yield from self._views.needs(run)

    def note_scope(self, task_id: str) -> str:
        found = self.owner(task_id)
        return found[0].id if found else ""

    def folder_of(self, task_id: str) -> list[str]:
        job = self._jobs.job(task_id)
        return [job.cwd] if job and self.owner(task_id) else []

    def task_requested(self, agent: Agent, task: Task, request: TaskRequest) -> str:
        if (found := self.owner(task.id)) is None:
            return ""
        run, job = found
        if request.action == "complete":
            outlook = self._reports.complete(run, job, agent, task, request)
        elif agent.is_operator and self._is_for_the_board(run, job, task):
            return ""
        else:
            outlook = self._reports.send_back(run, job, agent, request)
        self.save(run)
        return outlook

    def task_changed(self, change: Change) -> None:
        task = change.task
        if (found := self.owner(task.id)) is None:
            for night in (run for run in self.open_in(task.project_id) if run.night):
                self._nudge(night.id)
            return
        run, job = found
        is_ours = change.actor_id == names.SYSTEM
        is_reopened = change.move in (TaskMove.QUEUE, TaskMove.SEND_BACK) and not is_ours
        is_out_of_turn = is_reopened and not self._is_for_the_board(run, job, task)
        if is_out_of_turn and task.is_shared:  # the team's log has decided it for every device
            self._intake.take_back(run, job)
        elif is_out_of_turn:
            raise Refusal(
                "conflict",
                f"{task.id} belongs to {run.id}. Use `crewline task send-back {task.id} TEXT`, "
                f"or `crewline runs resume {run.id}`."
                + (
                    f" `crewline work {task.id}` begins it afresh."
                    if run.night and not run.is_open
                    else ""
                ),
            )
        is_own_work = task.id == job.task_id and not job.conflict
        if is_own_work and change.move in _RESULTS and not is_ours:
            earlier = f"\n\nBefore that: {job.result}" if job.result else ""
            job.result = (change.text + earlier)[: 2 * BRIEF_CHARACTERS]
        if task.holder_id in self._roster:
            holder = self._roster.get(task.holder_id)
            job.author = holder.name if task.id == job.task_id else job.author
            self._admit(run, holder)
        elif task.state is TaskState.DONE and not (job.author or is_ours):
            job.author = self._roster.address(change.actor_id, run.project_id)
        self.save(run)

    def worker_changed(self, worker: Worker) -> None:
        self._nudge(checks.run_of(worker))

    def job_changed(self, job: Job) -> None:
        self._nudge(job.group)

    def setup_settled(self, owner: str) -> None:
        self._nudge(owner)

    def answered(self, question: Message, text: str) -> None:
        if found := self.owner(question.task_id or ""):
            self._reports.answered(*found, question.text, text)
            self.save(found[0])

    def _is_for_the_board(self, run: Run, job: StageRun, task: Task) -> bool:
        """The run waits for a worker to do this task, whatever state the operator puts it in."""
        return run.is_open and task.id == job.open_task_id and not run.stage_of(job).is_human

    def owner(self, task_id: str) -> tuple[Run, StageRun] | None:
        """A night may have taken up a task that another left."""
        staffed = self._jobs.job(task_id)
        for run in reversed(self.by_id.values()) if task_id else ():
            if run.night and staffed and staffed.group != run.id:
                continue
            has_handed_back = run.night is not None and run.state is RunState.APPLIED
            for job in run.jobs:
                if task_id in job.task_ids and (job.has_landed or not has_handed_back):
                    return run, job
        return None

    def _encoded(self, run: Run) -> str:
        return self._store.encoded(run, without="changed_at")

    def _room(self, run: Run) -> Room | None:
        here = self._rooms.all(run.project_id)
        return next((room for room in here if room.name == run.name), None)

    def _admit(self, run: Run, agent: Agent) -> None:
        new = Room(mint("r"), run.project_id, run.name, run.title)
        room = self._room(run) or new
        if agent.id not in room.members and len(room.members) < rooms.MAX_MEMBERS:
            self._rooms.save(rooms.with_members(room, [agent.id]))

    def _nudge(self, run_id: str) -> None:
        run = self.by_id.get(run_id)
        if run and run.state is RunState.RUNNING:
            self._due.add(run_id)
            self._driving.start(run_id, partial(self._drive, run_id))

    async def _drive(self, run_id: str) -> None:
        """One for each run, so that its git work is done one piece at a time."""
        commit = self._transactions.commit
        self._due.add(run_id)  # it may be the second try
        while run_id in self._due:
            self._due.discard(run_id)
            if chore := await commit(partial(self._advance, run_id)):
                outcome = await _outcome(asyncio.to_thread(chore.work))
                await commit(partial(self._record, run_id, chore, outcome))
            elif run := self._at_its_end(run_id):
                kept = await _outcome(self.clear_up(run))
                await commit(partial(self._finish, run_id, kept))
            elif (run := self.by_id.get(run_id)) and (job := _to_clear_up(run)):
                await _outcome(self._clear_up_after(run, job))  # what stays is named at the end
                await commit(partial(self._cleared, run_id, job.number))

    def _advance(self, run_id: str) -> Chore | None:
        run = self.by_id.get(run_id)
        if run is None or run.state is not RunState.RUNNING:
            return None
        if not self._places.is_there(run.project_id):
            self._events.project_missed(run.project_id)
            return None
        if night := run.night:
            self._intake.keep_time(run, night)
            self._intake.enlist(run, night, self.tasks_of_others(run))
        chore = self._steps.advance(run)
        if night:
            self._after_advance(run, night)
        self.save(run, drives_on=False)
        return chore

    def _after_advance(self, run: Run, night: Night) -> None:
        if night.refusal:
            self.move(run, RunMove.STOP, names.SYSTEM)
            self._assignments.tell_operator(run, f"is stopped. {night.refusal}", "warn")
            return
        # A teardown holds up `_drive`, so a rest noted before it would outlast an answer.
        is_at_rest = self._steps.is_at_rest(run) and not (
            rules.is_finished(run) or _to_clear_up(run)
        )
        self._intake.note_rest(run, night, is_at_rest=is_at_rest)
        if not (is_at_rest or self._next_look.is_set) or (night.until and not night.is_over):
            soon = self._clock.now() + LONGEST_SLEEP
            ends = [r.night.until for r in self.by_id.values() if r.night and r.night.until]
            self._next_look.set(min([soon, *(at for at in ends if at > self._clock.now())]))

    def _cleared(self, run_id: str, number: int) -> None:
        if (run := self.by_id.get(run_id)) and (job := run.job(number)):
            job.is_cleared = job.is_finished
            self.save(run)

    def _record(self, run_id: str, chore: Chore, outcome: Outcome | Refusal) -> None:
        if run := self.by_id.get(run_id):
            self._steps.record(run, chore, outcome)
            self.save(run)

    def _at_its_end(self, run_id: str) -> Run | None:
        run = self.by_id.get(run_id)
        is_due = run and run.state is RunState.RUNNING and rules.is_finished(run)
        return run if run and is_due and not self.is_busy(run) else None

    def _finish(self, run_id: str, kept: list[str] | Refusal) -> None:
        if run := self._at_its_end(run_id):
            # A worktree that could not be removed is no reason to keep the work from the operator.
            run.kept = [kept.reason] if isinstance(kept, Refusal) else kept
            self.move(run, RunMove.FINISH, names.SYSTEM)
            news = f"is done, on the branch {run.branch}. See `crewline runs apply {run.id}`."
            if run.night:
                run.night.is_open = False  # a task that is sent back starts it again
                landed = counted(sum(job.has_landed for job in run.jobs), "task")
                news = f"is done: {landed} landed on {run.branch}. See `crewline report`."
            self._assignments.tell_operator(run, news, "info")


def _to_clear_up(run: Run) -> StageRun | None:
    is_due = run.night is not None and run.state is RunState.RUNNING
    return next((job for job in run.jobs if is_due and job.has_landed and not job.is_cleared), None)


async def _outcome(work: Awaitable[Result]) -> Result | Refusal:
    try:
        return await work
    except Refusal as refusal:
        return refusal
    except OSError as error:
        return Refusal("invalid", f"Its worktree can't be used: {error}. Put that right.")
