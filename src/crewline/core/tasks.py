"""A task and its life. Cards, delegated work and parked work are all this one thing."""

from dataclasses import dataclass
from enum import StrEnum, auto

ROLE = "role:"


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


class Move(StrEnum):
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
    Move.SHELVE: TaskState.BACKLOG,
    Move.COMPLETE: TaskState.DONE,
    Move.FAIL: TaskState.FAILED,
    Move.CANCEL: TaskState.CANCELED,
}
_IN_HAND = {
    Move.RELEASE: TaskState.QUEUED,
    Move.PARK: TaskState.QUEUED,
    Move.SUBMIT: TaskState.REVIEW,
    **_OPEN,
}

TRANSITIONS: dict[TaskState, dict[Move, TaskState]] = {
    TaskState.BACKLOG: {Move.QUEUE: TaskState.QUEUED, **_OPEN},
    TaskState.BLOCKED: {Move.WAIVE: TaskState.QUEUED, Move.UNBLOCK: TaskState.QUEUED, **_OPEN},
    TaskState.QUEUED: {Move.CLAIM: TaskState.ACTIVE, Move.BLOCK: TaskState.BLOCKED, **_IN_HAND},
    TaskState.ACTIVE: {**_IN_HAND, Move.ASK: TaskState.NEEDS_INPUT, Move.LAPSE: TaskState.QUEUED},
    TaskState.NEEDS_INPUT: {
        **_IN_HAND,
        Move.ASK: TaskState.NEEDS_INPUT,
        Move.ANSWER: TaskState.ACTIVE,
        Move.LAPSE: TaskState.QUEUED,
    },
    TaskState.REVIEW: {
        Move.ACCEPT: TaskState.DONE,
        Move.SEND_BACK: TaskState.QUEUED,
        Move.FAIL: TaskState.FAILED,
        Move.CANCEL: TaskState.CANCELED,
    },
    TaskState.DONE: {Move.SEND_BACK: TaskState.QUEUED},
    TaskState.FAILED: {Move.QUEUE: TaskState.QUEUED, Move.SEND_BACK: TaskState.QUEUED},
    TaskState.CANCELED: {Move.QUEUE: TaskState.QUEUED},
}
"""Creating, editing, placing and reporting leave the state as it is."""

HELD = frozenset({TaskState.ACTIVE, TaskState.NEEDS_INPUT})
ABANDONED = frozenset({TaskState.FAILED, TaskState.CANCELED})
ENDED = ABANDONED | {TaskState.DONE}


@dataclass(frozen=True, slots=True)
class Task:
    """Its text is in its history, which the rules never read."""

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


def move_to(task: Task, target: TaskState) -> Move | None:
    """The move by which the operator drags a task into another column."""
    moves = TRANSITIONS[task.state]
    not_by_hand = (Move.BLOCK, Move.ASK, Move.ANSWER, Move.PARK)
    return next((move for move in moves if moves[move] is target and move not in not_by_hand), None)
