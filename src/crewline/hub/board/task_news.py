"""Who hears of a change to a task, and whether it wakes them."""

from crewline.core import wording
from crewline.core.board import Change, is_operators
from crewline.core.tasks import ABANDONED, Task, TaskMove, TaskState
from crewline.core.text import listed
from crewline.hub.agents import Roster, operator_id
from crewline.hub.base import Part
from crewline.hub.board.board import Board
from crewline.hub.mail import Mailboxes

_IN_OWN_WORDS = {
    TaskMove.CLAIM: ("update", "Claimed."),
    TaskMove.REPORT: ("update", ""),
    TaskMove.COMPLETE: ("result", "Done."),
    TaskMove.FAIL: ("failure", "No reason was given."),
}
"""These reach the requester as mail from whoever did them: its kind, and its text if none."""
_IN_OUR_WORDS = (
    TaskMove.RELEASE,
    TaskMove.PARK,
    TaskMove.LAPSE,
    TaskMove.CANCEL,
    TaskMove.SHELVE,
    TaskMove.ACCEPT,
)


class TaskNews(Part):
    """The mail that follows from a change to a task."""

    _roster: Roster
    _mailboxes: Mailboxes
    _board: Board

    def tell(self, change: Change) -> None:
        self._tell_requester(change)
        self._tell_holder(change)
        self._tell_operator(change)

    def tell_passed_over(self, task: Task, agent_id: str) -> None:
        """An offer is made once, so without this a delegation could stall unseen."""
        if task.assignee == agent_id != task.requester_id:
            name = self._roster.get(agent_id).name
            text = (
                f"{name} saw {wording.named(task)} and has not claimed it. Ask why, or reassign it."
            )
            self._mailboxes.notify(task.requester_id, text, task_id=task.id)

    def _tell_requester(self, change: Change) -> None:
        task, move = change.task, change.move
        if task.requester_id in (change.actor_id, _holder_before(change)):
            return
        if self._is_beyond(task, task.requester_id):
            return
        is_for_operator = task.requester_id == operator_id(task.project_id)
        level = "warn" if is_for_operator and move in (TaskMove.FAIL, TaskMove.LAPSE) else None
        if move in _IN_OWN_WORDS:
            kind, default = _IN_OWN_WORDS[move]
            self._mailboxes.relay(
                change.actor_id,
                task.requester_id,
                kind,
                change.text or default,
                wakes=kind != "update",
                task_id=task.id,
                topic=task.source or task.title,
                level=level,
            )
        elif move is TaskMove.PARK and is_for_operator:
            pass  # they hear once the brief is written, with what will happen next
        elif move in _IN_OUR_WORDS:
            is_let_go = move in (TaskMove.RELEASE, TaskMove.PARK)
            goes_on = is_let_go and task.assignee in self._roster
            wakes = not goes_on and move is not TaskMove.SHELVE
            text = self._what_happened(change)
            self._mailboxes.notify(
                task.requester_id, text, wakes=wakes, task_id=task.id, level=level
            )

    def _tell_holder(self, change: Change) -> None:
        task, holder_id = change.task, _holder_before(change)
        if not holder_id or holder_id == change.actor_id:
            return
        if self._is_beyond(task, holder_id):
            if not task.holder_id:
                news = f"You no longer hold {task.id}: stop work on it."
                self._mailboxes.notify(holder_id, news, task_id=task.id)
        elif change.move is TaskMove.REPORT:
            self._mailboxes.relay(
                change.actor_id, holder_id, "message", change.text, wakes=True, task_id=task.id
            )
        elif not task.holder_id:
            text = f"{self._what_happened(change)}\nYou no longer hold it: stop work on it."
            self._mailboxes.notify(holder_id, text, task_id=task.id)
        elif change.move is TaskMove.EDIT:
            text = f'{self._what_happened(change)}\nRead it again with tasks(id="{task.id}").'
            self._mailboxes.notify(holder_id, text, task_id=task.id)

    def _tell_operator(self, change: Change) -> None:
        task, table = self._board.tasks[change.task.id], self._board.table
        operator = operator_id(task.project_id)

        def ask(text: str) -> None:
            notice = f"{text} See `crewline needs`."
            self._mailboxes.notify(operator, notice, task_id=task.id, level="warn")

        before, after = change.before, change.task
        if after.state is not task.state:
            return  # it has moved on within the same command
        is_new = before is None or (before.state, before.assignee) != (after.state, after.assignee)
        if is_new and change.actor_id != operator:
            if self._board.awaits_review(task):
                ask(f"{wording.named(task)} waits for your review.")
            elif task.state is TaskState.QUEUED and is_operators(task):
                ask(f"{wording.named(task)} is for you.")
        gained_dependency = before is not None and before.after != after.after
        stuck = [task] if change.move is TaskMove.BLOCK or gained_dependency else []
        stuck += table.dependents(task.id) if is_new and task.state in ABANDONED else []
        if ids := [each.id for each in stuck if self._board.is_stuck(each)]:
            ask(f"A task that failed or was canceled blocks {listed(ids)}.")

    def _is_beyond(self, task: Task, agent_id: str) -> bool:
        return agent_id in self._roster and bool(self._board.wall(task, self._roster.get(agent_id)))

    def _what_happened(self, change: Change) -> str:
        task = self._board.tasks[change.task.id]
        who = wording.author(self._roster.signature(change.actor_id, task.project_id))
        news = f"{wording.named(task)} is now {wording.standing(self._board.view(task))}."
        what = "let the claim lapse" if change.move is TaskMove.LAPSE else f"{change.move} it"
        return f"{news}\n{wording.passage(f'{who} {what}', change.text, 2000)}"


def _holder_before(change: Change) -> str:
    return change.before.holder_id if change.before else ""
