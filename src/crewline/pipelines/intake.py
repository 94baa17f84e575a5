"""Keeping a night's jobs in line with the board, and knowing which of them can go on."""

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.briefs import BriefState
from crewline.core.checkouts import Snapshot
from crewline.core.errors import Refusal
from crewline.core.tasks import ABANDONED, ROLE, Task, TaskState
from crewline.core.text import counted, listed
from crewline.core.workers import WorkerState
from crewline.handoff.parking import Parking
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Asks, Board
from crewline.jobs.service import Jobs
from crewline.jobs.spawning import Spawning
from crewline.pipelines import backlog, rules
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.backlog import STAGE, Provenance
from crewline.pipelines.run import Feedback, Night, Piece, Round, Run, StageRun
from crewline.system.local_time import moment
from crewline.workers.service import Workers

_GIVEN_UP = ABANDONED | {TaskState.BACKLOG}
_SENT_BACK = "It was sent back on the team's board."
_WITH_OPERATOR = (TaskState.NEEDS_INPUT, TaskState.REVIEW)


class Intake(HubPart):
    """The source of a night's jobs. `Steps` takes them through the same phases as any stage."""

    _roster: Roster
    _board: Board
    _asks: Asks
    _workers: Workers
    _parking: Parking
    _jobs: Jobs
    _spawning: Spawning
    _assignments: Assignments

    def enlist(self, run: Run, night: Night, taken: set[str]) -> None:
        """Make a job of each task that is the night's. `taken` are those of other open runs."""
        ours, tasks = backlog.by_task(run), self._board.tasks
        for job in ours.values():
            if not job.task_id and (why := self._why_gone(run, night, job, taken)):
                run.jobs.remove(job)
                night.passed_over[job.source_id] = why
        named = (tasks[each] for each in night.named if each in tasks)
        offered = named if night.named else self._board.in_project(run.project_id)
        for task in sorted(offered, key=lambda each: each.created_at) if night.is_open else ():
            if task.id in ours or not backlog.is_free(task, is_named=bool(night.named)):
                continue
            if why := self._objection(run, night, task, taken):
                night.passed_over[task.id] = why
            elif len(run.jobs) >= backlog.MAX_TASKS:
                night.passed_over[task.id] = f"A night takes {backlog.MAX_TASKS} tasks."
            else:
                night.passed_over.pop(task.id, None)
                run.jobs_made += 1
                run.jobs.append(StageRun(run.jobs_made, STAGE, self._piece(run, night, task)))

    def keep_time(self, run: Run, night: Night) -> None:
        """What is in the merge queue by then still lands."""
        if night.until and self._clock.now() >= night.until and not night.is_over:
            night.is_over, night.is_open = True, False
            self._jobs.pause(run.id, f"Its time was up at {moment(night.until)}.")

    def why_waiting(self, run: Run, job: StageRun, at_work: list[StageRun]) -> str:
        """What keeps a job from beginning, beside the number of workers."""
        task = self._board.tasks.get(job.source_id)
        if task is None:
            return ""
        if self._jobs.why_paused(run.id):
            return "the run to be resumed"
        if unmet := [] if job.task_id else self._unmet(run, task):
            return f"{listed(unmet)} to land"
        if rival := backlog.rival_of(job, at_work):
            return f"{rival.source_id}, which names the same files"
        if (brief := self._parking.brief_of(task.id)) and brief.step is BriefState.DUE:
            return "its brief"
        parent = None if job.task_id else self._parent(run, task)
        if parent and (excess := self._spawning.excess(parent)):
            return f"{parent.name}'s quota of workers ({excess[0]})"
        # Another of that agent's counts against the quota only once it has been given out.
        starting = (self._board.tasks.get(e.source_id) for e in at_work if not e.task_id)
        is_second = parent and any(each and each.requester_id == parent.id for each in starting)
        return "another task of its requester's" if is_second else ""

    def is_with_operator(self, job: StageRun) -> bool:
        """Its worker can't go on until the operator has acted, so it takes up no worker's place."""
        task = self._board.tasks.get(job.open_task_id)
        if task is None or task.state is TaskState.DONE:
            return False
        if task.state in _WITH_OPERATOR or self._asks.on_task(task.id):
            return True
        if (staffed := self._jobs.job(task.id)) is None:
            return False
        if staffed.agent_id and self._jobs.why_paused(task.id):  # a pause stops only workers
            return True
        if staffed.is_stalled or (staffed.remedy and staffed.waits_for and staffed.need != "limit"):
            return True
        worker = self._workers.get(staffed.worker_id)
        is_idle = worker is not None and worker.state is WorkerState.IDLE
        has_asked = is_idle and self._asks.has_open(staffed.agent_id)
        return has_asked or (worker is not None and worker.state is WorkerState.WAITING)

    def blockers(self, job: StageRun) -> list[str]:
        """For a job that has begun: the tasks before it that have been reopened since."""
        task = self._board.tasks.get(job.open_task_id)
        is_blocked = task is not None and task.state is TaskState.BLOCKED
        return [each.id for each in self._board.table.unmet(task)] if task and is_blocked else []

    def why_given_up(self, run: Run, job: StageRun) -> str:
        """For a job whose task has been given out."""
        if (staffed := self._jobs.job(job.task_id)) and staffed.group != run.id:
            return f"{staffed.group} has taken it over."
        task = self._board.tasks.get(job.task_id)
        if task and task.state is TaskState.CANCELED:
            return "It was canceled."
        if task and task.holder_id and self._roster.is_remote(task.holder_id):
            return "An agent on another device claimed it first."
        return ""

    def was_done_by_another(self, job: StageRun) -> bool:
        """Such a one may have worked in a checkout of its own."""
        task, staffed = self._board.tasks.get(job.task_id), self._jobs.job(job.task_id)
        return bool(task and staffed and staffed.agent_id not in ("", task.author_id))

    def snapshot_for(self, job: StageRun) -> Snapshot | None:
        """The files with which its task was parked, if it has yet to begin."""
        brief = None if job.task_id else self._parking.brief_of(job.source_id)
        return brief.for_task(job.source_id).snapshot if brief else None

    def give(self, run: Run, job: StageRun, folder: str) -> None:
        if (task := self._board.tasks.get(job.source_id)) is None:
            raise Refusal("unknown", "The board has forgotten its task. Skip it, and make another.")
        is_first, parent = not job.task_id, self._parent(run, task)
        self.require_trust(run, job)
        self._assignments.give_from_board(run, job, folder)
        self._jobs.unpause(task.id, _SENT_BACK)
        if parent:
            self._spawning.charge(task.id, parent)
        if is_first and run.night and run.night.named:
            self._jobs.insist_on(task.id)

    def require_trust(self, run: Run, job: StageRun) -> None:
        """Before each round, since a teammate may have written to a shared task meanwhile."""
        task = self._board.tasks.get(job.source_id)
        if task and run.night and not run.night.named and self._is_foreign(run, task):
            raise Refusal("not_allowed", f"{backlog.FOREIGN} Turn that on, or skip the task.")

    def take_back(self, run: Run, job: StageRun) -> None:
        """A shared task has been reopened. No worker starts until the night gives it out again."""
        self._jobs.pause(job.task_id, _SENT_BACK)
        if run.is_open:
            feedback = Feedback(names.SYSTEM, f"{_SENT_BACK} Its history says why.")
            rules.send_back(run, None, Round((job.number,), (feedback,), ""))

    def note_rest(self, run: Run, night: Night, *, is_at_rest: bool) -> None:
        """Or a night with one open question would take the next day's tasks too."""
        night.is_open &= not is_at_rest
        left = sum(not job.is_finished for job in run.jobs)
        if is_at_rest and left and not night.is_at_rest and not run.open_trial:
            landed = counted(sum(job.has_landed for job in run.jobs), "task")
            news = f"has done what it can: {landed} landed, and {left} did not."
            self._assignments.tell_operator(run, f"{news} See `crewline report`.", "warn")
        night.is_at_rest = is_at_rest

    def _why_gone(self, run: Run, night: Night, job: StageRun, taken: set[str]) -> str:
        """Until it is given out, a task stays on the board for anyone."""
        task = self._board.tasks.get(job.source_id)
        if task is None or not backlog.is_free(task, is_named=bool(night.named)):
            view = task and self._board.view(task)
            whose = f", with {view.assignee}" if view and view.assignee else ""
            return f"Before its turn came it was {task.state if task else 'deleted'}{whose}."
        if why := self._objection(run, night, task, taken):
            return why
        job.piece = self._piece(run, night, task)
        return ""

    def _objection(self, run: Run, night: Night, task: Task, taken: set[str]) -> str:
        if wall := self._board.wall(task, run.project_id):
            return f"It is shared with other devices. {wall}"
        if task.delegated_to or (self._roster.is_remote(task.assignee) and not task.is_shared):
            return "It is for a paired device. Take it back first: assign it to yourself."
        brief, staffed = self._parking.brief_of(task.id), self._jobs.job(task.id)
        is_written = brief is not None and brief.step is not BriefState.DUE and not brief.device
        parent, view = self._parent(run, task), self._board.view(task)
        known = Provenance(
            may_spawn=parent is None or self._settings.policy("spawn", parent) == "on",
            is_foreign=self._is_foreign(run, task),
            needs_person=view.needs_person,
            resume_time=view.resume_time,
            lacks_snapshot=bool(brief and is_written and not brief.for_task(task.id).snapshot),
            is_taken=task.id in taken or bool(staffed and staffed.shift),
            lacks=next(((e, night.elsewhere[e]) for e in task.after if e in night.elsewhere), None),
        )
        why = backlog.objection(task, known, night.roles, is_named=bool(night.named))
        return why or self._dead_end(run, night, task)

    def _dead_end(self, run: Run, night: Night, task: Task) -> str:
        """If it comes after a task that has been given up, or that waits for such a one."""
        for earlier in self._board.table.unmet(task) if task.state is TaskState.BLOCKED else ():
            job = next((each for each in run.jobs if each.source_id == earlier.id), None)
            is_left = earlier.state is TaskState.BLOCKED and earlier.id in night.passed_over
            is_dropped = earlier.state in _GIVEN_UP and earlier.id not in night.named
            if job.is_skipped if job else is_left or is_dropped:
                way_out = f"To do it without that: crewline task move {task.id} queued"
                return f"It comes after {earlier.id} ({earlier.state}), which is left. {way_out}"
        return ""

    def _is_foreign(self, run: Run, task: Task) -> bool:
        brief = self._parking.brief_of(task.id)
        is_own = not (self._board.other_devices(task) or (brief and brief.device))
        is_own &= not self._roster.is_remote(task.requester_id)
        return not (is_own or self._settings.value("watch.trust_peers", run.project_id))

    def _piece(self, run: Run, night: Night, task: Task) -> Piece:
        role = task.assignee.removeprefix(ROLE) if task.assignee.startswith(ROLE) else ""
        persona = night.roles.get(role, "")
        return Piece(task.title, files=task.files, task_id=task.id, persona=persona)

    def _parent(self, run: Run, task: Task) -> Agent | None:
        """The agent of this device against whose quotas it counts, unless the operator named it."""
        agent = self._roster.lookup(task.requester_id)
        is_free = task.requester_id == names.SYSTEM or (run.night and run.night.named)
        return None if is_free or agent is None or agent.is_operator or agent.is_remote else agent

    def _unmet(self, run: Run, task: Task) -> list[str]:
        """A task of the night's is done on the board before its work has been checked."""
        met = {each for each in task.after if self._board.tasks[each].state is TaskState.DONE}
        if met:
            met -= {job.task_id for job in run.jobs if job.task_id in met and not job.has_landed}
        return [each for each in task.after if each not in met]
