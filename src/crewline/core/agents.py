"""An agent, and the states through which its session's events move it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

SUMMARY_AGES_AFTER = 5 * 60
SUMMARY_STALE_AFTER = 15 * 60
OPERATOR_HOST = "operator"
PERSON_HOST = "person"
"""The operator of another device, who has no more say here than any peer."""


@dataclass(frozen=True, slots=True)
class Agent:
    """A lasting identity. It is stored, but for the operator of each project, who is one too."""

    id: str
    project_id: str
    name: str
    host: str
    cwd: str
    worktree: str
    seen_at: float
    role: str = ""
    goal: str = ""
    summary: str = ""
    summary_at: float = 0
    title: str = ""
    working_on: tuple[str, ...] = ()
    policy: dict[str, str] = field(default_factory=dict)
    device: str = ""
    """The id of another device, where it lives. Its name then ends in `@` and that device's."""

    @property
    def subfolder(self) -> str:
        """Where it works, from the top of its worktree."""
        inside = self.worktree.rstrip("/") + "/"
        return self.cwd.removeprefix(inside) if self.cwd.startswith(inside) else ""

    @property
    def is_remote(self) -> bool:
        return bool(self.device)

    @property
    def is_operator(self) -> bool:
        return self.host == OPERATOR_HOST


class State(StrEnum):
    WORKING = auto()
    WAITING = auto()
    IDLE = auto()
    LIMITED = auto()
    AWAY = auto()
    OFFLINE = auto()


class Activity(StrEnum):
    """What a host reports, in words that belong to no one host."""

    WORKED = auto()
    ASKED_PERSON = auto()
    FINISHED = auto()
    WAS_STOPPED = auto()
    WAS_THROTTLED = auto()
    HIT_LIMIT = auto()
    LOST_LOGIN = auto()


_ENDINGS = {
    Activity.FINISHED: State.IDLE,
    Activity.WAS_STOPPED: State.IDLE,
    Activity.WAS_THROTTLED: State.IDLE,
    Activity.HIT_LIMIT: State.LIMITED,
    Activity.LOST_LOGIN: State.IDLE,
}
_TRANSITIONS: dict[State, dict[Activity, State]] = {
    State.IDLE: {
        Activity.WORKED: State.WORKING,
        Activity.ASKED_PERSON: State.WAITING,
        Activity.HIT_LIMIT: State.LIMITED,
    },
    State.WORKING: {Activity.ASKED_PERSON: State.WAITING, **_ENDINGS},
    State.WAITING: {Activity.WORKED: State.WORKING, **_ENDINGS},
    # Only new work shows that a limit has passed.
    State.LIMITED: {Activity.WORKED: State.WORKING},
}


def after(state: State, activity: Activity) -> State:
    """The next state. Hosts repeat and drop events, so an unlisted move changes nothing."""
    return _TRANSITIONS.get(state, {}).get(activity, state)
