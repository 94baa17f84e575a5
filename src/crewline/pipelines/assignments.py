"""A run's tasks on the board: opening one for a job, putting it aside, and telling the operator."""

from collections.abc import Callable
from dataclasses import replace

from crewline.core.board import CREWLINE, Act, Create, Edit
from crewline.core.names import name_key
from crewline.core.tasks import ENDED, ROLE, TRANSITIONS, Task, TaskMove, TaskState
from crewline.hub.agents import operator_id
from crewline.hub.base import Part, mint
from crewline.hub.board import Board
from crewline.hub.mail import Mailboxes
from crewline.jobs.service import Jobs
from crewline.pipelines import briefing
from crewline.pipelines.run import Conflict, Run, StageRun

_MAX_TITLE = 200
_HANDED_IN = (TaskState.REVIEW, TaskState.DONE)


class Assignments(Part):
    """Puts a run's work on the board, as jobs."""

    _mailboxes: Mailboxes
    _board: Board
    _jobs: Jobs

    def task(self, task_id: str) -> Task | None:
        """An ended task is forgotten in time, even if its run goes on."""
        return self._board.tasks.get(task_id)

    def give(self, run: Run, job: StageRun, folder: str) -> None:
        """To its author again, if it has had one."""
        if run.stage_of(job).is_human:
            self._ask_for_sign_off(run, job)
        else:
            if self.task(job.task_id):
                self._reopen(job.task_id, briefing.next_text(run, job))
            else:
                job.task_id = mint("t")
                files = job.piece.files if job.piece else ()
                text = briefing.first_text(run, job, folder)
                self._create(run, job.task_id, job.title, text, files)
            self._staff(run, job, job.task_id, folder)

    def give_from_board(self, run: Run, job: StageRun, folder: str) -> None:
        if job.task_id:
            self._reopen(job.task_id, briefing.next_text(run, job))
        else:
            job.task_id = job.source_id
            self._try(job.task_id, TaskMove.QUEUE, "")  # the operator has named it in the backlog
            if run.personas[run.persona_of(job)].is_for_sessions("normal"):
                # A session that claims it gets no worker's instructions.
                text = briefing.night_text(run, folder)
                self._board.run(Act(CREWLINE, job.task_id, TaskMove.REPORT, text))
        self._staff(run, job, job.task_id, folder)

    def note_landing(self, run: Run, job: StageRun) -> None:
        how = f"as {job.landed[-1][:12]}" if job.landed else "though it changed nothing"
        news = f"It passed the checks, and has landed on {run.branch}, {how}."
        if (task := self.task(job.task_id)) and task.state is TaskState.BACKLOG:
            # It was shelved while in the merge queue, so any review is behind it.
            reviewed = replace(CREWLINE, is_operator=True)
            self._board.run(Act(reviewed, task.id, TaskMove.COMPLETE, news))
        elif task:
            self._board.run(Act(CREWLINE, task.id, TaskMove.REPORT, news))

    def give_conflict(self, run: Run, job: StageRun, conflict: Conflict, folder: str) -> None:
        text = briefing.conflict_text(run, job, conflict, folder)
        if run.night and not conflict.task_id and self.task(job.task_id):
            conflict.task_id = job.task_id  # or the board would call it done
            self._reopen(job.task_id, text)
        elif self.task(conflict.task_id):
            self._reopen(conflict.task_id, f"Conflicts are left. {text}")
        else:
            conflict.task_id = mint("t")
            title = f"Resolve the conflict in {job.source_id or job.title}"
            self._create(run, conflict.task_id, title, text, conflict.files[:100])
        self._staff(run, job, conflict.task_id, folder)

    def put_aside(self, task_id: str, why: str) -> None:
        """It waits in the backlog, where nobody can claim it and no worker is kept for it."""
        self._try(task_id, TaskMove.SEND_BACK, why, when=lambda state: state in _HANDED_IN)
        self._try(task_id, TaskMove.SHELVE, why, when=lambda state: state is not TaskState.BACKLOG)

    def hand_back(self, run: Run) -> None:
        """A night is over for good, so what it has not finished is for anyone again."""
        for job in run.jobs if run.night else ():
            task, staffed = self.task(job.task_id), self._jobs.job(job.task_id)
            if not (task and staffed and staffed.group == run.id):
                continue
            if task.state not in ENDED and task.assignee == staffed.agent_id:
                role = (
                    run.personas[job.piece.persona].role if job.piece and job.piece.persona else ""
                )
                self._board.run(Edit(CREWLINE, task.id, assignee=role and ROLE + name_key(role)))
            self._jobs.let_go(task.id)

    def revive(self, task_id: str, why: str) -> None:
        """One that was canceled goes to the backlog, or its night would give it up again."""
        if (task := self.task(task_id)) and task.state is TaskState.CANCELED:
            self._try(task_id, TaskMove.QUEUE, why)
            self.put_aside(task_id, why)

    def close(self, task_id: str, move: TaskMove, why: str) -> None:
        self._try(task_id, move, why, when=lambda state: state not in ENDED)

    def hold(self, run: Run, job: StageRun, why: str) -> None:
        job.hold = why
        news = (
            f"has set {job.source_id} aside"
            if job.source_id
            else f"waits for you at {job.stage_id}"
        )
        self.tell_operator(run, f"{news}. See `crewline needs`.", "warn")

    def tell_operator(self, run: Run, news: str, level: str) -> None:
        self._mailboxes.tell_operator(run.project_id, f"{run.id} {news}", level)

    def _ask_for_sign_off(self, run: Run, job: StageRun) -> None:
        if self.task(job.task_id):
            self._reopen(job.task_id, "")
        else:
            job.task_id = mint("t")
            title = f"{job.stage_id}: {run.title}"
            self._create(run, job.task_id, title, f"Accept {run.id}, or send it back.", ())
        self._try(job.task_id, TaskMove.SUBMIT, briefing.sign_off_text(run, job))

    def _create(
        self, run: Run, task_id: str, title: str, text: str, files: tuple[str, ...]
    ) -> None:
        requester_id = operator_id(run.project_id)
        task = Task(task_id, run.project_id, title[:_MAX_TITLE], requester_id, files=files)
        self._board.run(Create(CREWLINE, task, text))

    def _reopen(self, task_id: str, text: str) -> None:
        moves = TRANSITIONS[self._board.tasks[task_id].state]
        ways_back = (each for each in (TaskMove.SEND_BACK, TaskMove.QUEUE) if each in moves)
        move = next(ways_back, TaskMove.REPORT)
        self._board.run(Act(CREWLINE, task_id, move, text))

    def _staff(self, run: Run, job: StageRun, task_id: str, folder: str) -> None:
        stage = run.stage_of(job)
        self._jobs.staff(
            task_id,
            run.personas[run.persona_of(job)],
            folder,
            prompt=briefing.night_text(run, folder) if run.night else "",
            tier=(job.piece and job.piece.tier) or stage.tier,
            limits=stage.limits,
            group=run.id,
            subfolder=run.subfolder,
            commands=run.commands,
        )

    def _try(
        self, task_id: str, move: TaskMove, text: str, when: Callable[[TaskState], bool] = bool
    ) -> None:
        task = self.task(task_id)
        if task and when(task.state) and move in TRANSITIONS[task.state]:
            self._board.run(Act(CREWLINE, task_id, move, text))
