"""A task that is delegated to a paired device: what each device's word may do to it.

The task stays on its requester's board, which decides its terms, its review and whether it is still
wanted. The other device works on a copy, and says how that stands. Each time that the task is sent
begins a round, so that news which has crossed a withdrawal can't be taken for the present.
"""

from dataclasses import dataclass, replace

from crewline.core.board import Change
from crewline.core.errors import Refusal
from crewline.core.tasks import ENDED, HELD, Task, TaskMove, TaskState

MAX_OPEN = 200
MAX_KEPT = 5000
"""With `MAX_OPEN`: how many of one device's tasks a hub takes."""

_ENDINGS = {
    TaskState.DONE: TaskMove.COMPLETE,
    TaskState.FAILED: TaskMove.FAIL,
    TaskState.CANCELED: TaskMove.CANCEL,
}
_ON_THE_WAY = frozenset(
    {
        *(TaskMove.CLAIM, TaskMove.REPORT, TaskMove.ASK, TaskMove.ANSWER),
        *(TaskMove.RELEASE, TaskMove.LAPSE, TaskMove.PARK, TaskMove.SHELVE),
        *(TaskMove.QUEUE, TaskMove.BLOCK, TaskMove.UNBLOCK),
    }
)


@dataclass(frozen=True, slots=True)
class Delegation:
    """What this device and one other have said to each other of one task. It is stored."""

    id: str
    task_id: str
    device: str
    is_ours: bool
    """This device asked for the task."""
    round: int = 0
    """The number of the latest assignment."""
    said: int = 0
    heard: int = 0
    """With `said`: the numbers of the latest items to and from that device. Repeats have less."""
    last: str = ""
    """The latest progress, as JSON, in case the requester's device is restored from a backup."""
    told: int = 0
    """The place in the task's history up to which that device knows it."""


def next_number(latest: int, now: float) -> int:
    """It keeps up with the clock, so that a device goes on above what its backup has lost."""
    return max(latest + 1, int(now * 1_000_000))


def takes_back(change: Change) -> bool:
    """Whether a change on the requester's board ends the other device's work on the task."""
    task, before = change.task, change.before
    if before is None:
        return False
    is_for_another = task.assignee != before.assignee and not task.holder_id
    is_let_go = change.move in (TaskMove.RELEASE, TaskMove.PARK)
    return task.state is not before.state or is_for_another or is_let_go


def followed(
    task: Task, by_id: str, move: TaskMove, state: TaskState, holder_id: str, assignee: str
) -> tuple[Task, TaskMove]:
    """The requester's task once its copy stands so. No word of that device's settles a review."""
    if (state in HELD) != bool(holder_id) or state is TaskState.REVIEW:
        raise Refusal("invalid", "A task contradicts itself.")
    task = replace(task, devices=tuple(sorted({*task.devices, task.delegated_to})))
    if state in ENDED:
        move = _ENDINGS[state]
        if move is TaskMove.COMPLETE and task.needs_review:
            move, state = TaskMove.SUBMIT, TaskState.REVIEW
        author_id = task.holder_id or by_id
        return replace(task, state=state, holder_id="", author_id=author_id, delegated_to=""), move
    move = move if move in _ON_THE_WAY else TaskMove.EDIT
    if state in HELD:
        return replace(task, state=state, holder_id=holder_id, assignee=assignee), move
    # That device's backlog and dependencies are its own affair: here the task simply waits.
    author_id = task.holder_id or by_id
    task = replace(task, holder_id="", assignee=assignee, author_id=author_id)
    return replace(task, state=TaskState.QUEUED), move
