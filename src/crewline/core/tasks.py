"""A task and its life. Cards, delegated work and parked work are all this one thing."""

from dataclasses import dataclass
from enum import StrEnum, auto

ROLE = "role:"
REWORDED = "reworded"
"""The event that holds a task's new description. It is no move, and stays on this device."""
SOURCE = r"github:[A-Za-z0-9_.-]{1,100}/[A-Za-z0-9_.-]{1,100}#[0-9]{1,10}"


class TaskState(StrEnum):
    BACKLOG = auto()
    BLOCKED = auto()
    QUEUED = auto()
    ACTIVE = auto()
    NEEDS_INPUT = auto()
    REVIEW = auto()
    DONE = auto()
    FAILED = auto()
    CANCELED = auto()


class TaskMove(StrEnum):
    """What can happen to a task, in the words of its history."""

    CREATE = "created"
    EDIT = "edited"
    REPORT = "reported"
    SHELVE = "shelved"
    QUEUE = "queued"
    BLOCK = "blocked"
    UNBLOCK = "unblocked"
    WAIVE = "waived its dependencies"
    CLAIM = "claimed"
    RELEASE = "released"
    LAPSE = "lapsed"
    PARK = "parked"
    PLACE = "placed"
    ASK = "asked the operator"
    ANSWER = "answered"
    SUBMIT = "submitted"
    ACCEPT = "accepted"
    SEND_BACK = "sent back"
    COMPLETE = "completed"
    FAIL = "failed"
    CANCEL = "canceled"


_OPEN = {
    TaskMove.SHELVE: TaskState.BACKLOG,
    TaskMove.COMPLETE: TaskState.DONE,
    TaskMove.FAIL: TaskState.FAILED,
    TaskMove.CANCEL: TaskState.CANCELED,
}
_IN_HAND = {
    TaskMove.RELEASE: TaskState.QUEUED,
    TaskMove.PARK: TaskState.QUEUED,
    TaskMove.SUBMIT: TaskState.REVIEW,
    **_OPEN,
}

TRANSITIONS: dict[TaskState, dict[TaskMove, TaskState]] = {
    TaskState.BACKLOG: {TaskMove.QUEUE: TaskState.QUEUED, **_OPEN},
    TaskState.BLOCKED: {
        TaskMove.WAIVE: TaskState.QUEUED,
        TaskMove.UNBLOCK: TaskState.QUEUED,
        **_OPEN,
    },
    TaskState.QUEUED: {
        TaskMove.CLAIM: TaskState.ACTIVE,
        TaskMove.BLOCK: TaskState.BLOCKED,
        **_IN_HAND,
    },
    TaskState.ACTIVE: {
        **_IN_HAND,
        TaskMove.ASK: TaskState.NEEDS_INPUT,
        TaskMove.LAPSE: TaskState.QUEUED,
    },
    TaskState.NEEDS_INPUT: {
        **_IN_HAND,
        TaskMove.ASK: TaskState.NEEDS_INPUT,
        TaskMove.ANSWER: TaskState.ACTIVE,
        TaskMove.LAPSE: TaskState.QUEUED,
    },
    TaskState.REVIEW: {
        TaskMove.ACCEPT: TaskState.DONE,
        TaskMove.SEND_BACK: TaskState.QUEUED,
        TaskMove.FAIL: TaskState.FAILED,
        TaskMove.CANCEL: TaskState.CANCELED,
    },
    TaskState.DONE: {TaskMove.SEND_BACK: TaskState.QUEUED},
    TaskState.FAILED: {TaskMove.QUEUE: TaskState.QUEUED, TaskMove.SEND_BACK: TaskState.QUEUED},
    TaskState.CANCELED: {TaskMove.QUEUE: TaskState.QUEUED},
}
"""Creating, editing, placing and reporting leave the state as it is."""

HELD = frozenset({TaskState.ACTIVE, TaskState.NEEDS_INPUT})
ABANDONED = frozenset({TaskState.FAILED, TaskState.CANCELED})
ENDED = ABANDONED | {TaskState.DONE}


@dataclass(frozen=True, slots=True)
class Task:
    """Its text is in its history, which the rules never read. It is stored."""

    id: str
    project_id: str
    title: str
    requester_id: str
    assignee: str = ""
    """An agent's or the operator's id, `role:ROLE`, or nothing for anyone."""
    state: TaskState = TaskState.QUEUED
    holder_id: str = ""
    author_id: str = ""
    """Whoever held it last."""
    after: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    needs_review: bool = False
    worktree: str = ""
    """Where its work lies, if it was parked."""
    created_at: float = 0
    changed_at: float = 0
    is_shared: bool = False
    """It is on a team's board, whose log orders what happens to it."""
    devices: tuple[str, ...] = ()
    """The other devices that have had a hand in it."""
    source: str = ""
    """The issue whose title and text it has. They are not its requester's words."""
    delegated_to: str = ""
    """The paired device that is doing it now. Meanwhile it is offered to nobody here."""
    delegated_by: str = ""
    """The paired device whose task this is a copy of."""


@dataclass(frozen=True, slots=True)
class PersonMark:
    """On parked work that waits for a person. Only a claim that names the task takes it."""

    resume_at: float | None = None


@dataclass(frozen=True, slots=True)
class Actor:
    id: str
    role: str = ""
    is_operator: bool = False
    is_crewline: bool = False

    @property
    def answers_to(self) -> tuple[str, ...]:
        """The assignees that mean this actor, the most particular first."""
        return (self.id, *([ROLE + self.role] if self.role else []), "")


def move_to(task: Task, target: TaskState) -> TaskMove | None:
    """The move by which the operator drags a task into another column."""
    moves = TRANSITIONS[task.state]
    not_by_hand = (TaskMove.BLOCK, TaskMove.ASK, TaskMove.ANSWER, TaskMove.PARK)
    return next((move for move in moves if moves[move] is target and move not in not_by_hand), None)
