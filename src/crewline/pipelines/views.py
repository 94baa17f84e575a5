"""What the operations on runs return, and `--json` prints."""

from dataclasses import dataclass, field

from crewline.core.budgets import Spending
from crewline.core.views import Need, Note


def cost(spent: Spending) -> str:
    """Only workers are measured, so no tokens does not mean that it was free."""
    return str(spent) if spent.tokens else "no spending measured"


@dataclass(frozen=True, slots=True)
class JobInfo:
    """A stage, or one piece of it. `state` is a word, and `detail` says more."""

    stage: str
    piece: str | None
    state: str
    detail: str = ""
    task_id: str | None = None
    agent: str | None = None
    rounds: int = 0
    """How often it has sent work back."""
    checks: dict[str, bool | None] = field(default_factory=dict)
    """Whether each command passed. None while it runs, and if a probe left it `unverified`."""
    number: int | None = None
    """For resuming or skipping it alone. A stage has none until it has begun."""
    unverified: dict[str, str] = field(default_factory=dict, repr=False)
    """The commands that passed and get no tick, each with why. It is no part of `version`."""
    from_board: bool = field(default=False, repr=False)
    commit: str | None = field(default=None, repr=False)
    """The latest by which its checked work landed."""
    landed_at: float | None = field(default=None, repr=False)
    unclaimed: bool = field(default=False, repr=False)
    """It is `working` in that its task is on the board, but nobody has claimed that."""


@dataclass(frozen=True, slots=True)
class CheckInfo:
    job: str
    task_id: str | None
    command: str
    commit: str
    passed: bool
    ending: str
    doubt: str
    """Why a pass gets no tick, if it gets none."""
    output: str
    """The end of it."""


@dataclass(frozen=True, slots=True)
class RunDetails:
    story: str
    checks: list[CheckInfo]


@dataclass(frozen=True, slots=True)
class RunInfo:
    id: str
    pipeline: str
    title: str
    state: str
    """`running`, `paused`, `stopped`, `done` or `applied`."""
    branch: str
    worktree: str
    room: str
    created_at: float
    spent: Spending
    jobs: list[JobInfo]
    needs: list[Need]
    notes: list[Note] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    version: str = ""
    """Changes with its state, its jobs and its needs."""
    stages: dict[str, list[str]] = field(default_factory=dict)
    """Each with those that it comes after."""
    trial: JobInfo | None = None
    """The setup and the checks at the commit where it began, before any stage."""
    night: bool = False
    """`crewline work` started it, and the rest is for such a run."""
    at_rest: bool = False
    """It is open, and nothing more happens without the operator."""
    all_landed: bool = False
    not_taken: dict[str, str] = field(default_factory=dict)
    """The waiting tasks that it did not take, each with why."""
    failed_at_start: dict[str, str] = field(default_factory=dict)
    """Each check that failed in its trial, with the end of its output."""
    refusal: str | None = None
    """Why it was stopped after its trial."""
    with_checks: bool = True
    until: float | None = None
    """When a night's workers are paused."""
