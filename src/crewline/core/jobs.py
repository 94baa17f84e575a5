"""A job, which is a task that workers see through, and the rule for where its next worker runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from crewline.core.budgets import Budget, Spending
from crewline.core.personas import Engine, Persona
from crewline.core.watching import AFTER_RESET
from crewline.core.workers import Worker, WorkerState

MAX_FAILURES = 3
QUOTA_SECONDS = 86400
_AFTER_FAILURE = 30
"""For each failure but the first."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One worker's part in a job."""

    worker_id: str
    engine: Engine
    brief_id: str = ""
    has_checked_in: bool = False
    spent: Spending = field(default_factory=Spending)
    working_since: float | None = None
    tokens_at_progress: int = 0
    dismissal: str = ""
    """Why it is to be stopped: when its turn has ended, and at the latest at the time below."""
    dismissed_at: float = 0
    is_excused: bool = False
    """Its end is no failure."""

    def spent_at(self, now: float) -> Spending:
        is_working = self.working_since is not None
        return self.spent + Spending(max(0, now - (self.working_since or 0)) * is_working)

    def following(self, worker: Worker, now: float) -> "Attempt":
        """A host may tell the price later than the tokens, or never."""
        before, tokens = self.spent_at(now), worker.input_tokens + worker.output_tokens
        dollars = worker.dollars or 0
        unpriced = (
            0 if dollars > before.dollars else before.unpriced_tokens + tokens - before.tokens
        )
        return replace(
            self,
            spent=Spending(before.seconds, tokens, dollars, max(0, unpriced)),
            working_since=now if worker.state is WorkerState.WORKING else None,
        )


@dataclass(frozen=True, slots=True)
class Failure:
    engine: Engine
    at: float
    cause: str
    is_lasting: bool
    """It never got to work, so trying there again would end the same way."""


@dataclass(frozen=True, slots=True)
class Job:
    task_id: str
    project_id: str
    agent_id: str
    """Nothing if its persona leaves it to any agent of a role."""
    persona: Persona
    cwd: str
    created_at: float
    prompt: str = ""
    tier: str = "normal"
    budget: Budget = field(default_factory=Budget)
    group: str = ""
    parent_id: str = ""
    """The agent that spawned it."""
    depth: int = 1
    branch: str = ""
    """If `cwd` is a worktree that was made for it."""
    shift: Attempt | None = None
    last_worker_id: str = ""
    earlier: Spending = field(default_factory=Spending)
    failures: tuple[Failure, ...] = ()
    paused_for: str = ""
    waits_for: str = ""
    remedy: str = ""
    """The command that ends the wait, if it is for the operator."""
    is_stalled: bool = False
    """Nobody has been at work on it for long, and the operator has been told."""
    resumed_at: float = 0
    is_removed: bool = False

    @property
    def worker_id(self) -> str:
        """While one runs."""
        return self.shift.worker_id if self.shift else ""

    def spent_at(self, now: float) -> Spending:
        return self.earlier + self.shift.spent_at(now) if self.shift else self.earlier


@dataclass(frozen=True, slots=True)
class Group:
    """Jobs with a budget in common, such as those of a run."""

    id: str
    budget: Budget = field(default_factory=Budget)
    paused_for: str = ""


@dataclass(frozen=True, slots=True)
class Opening:
    engine: Engine
    at: float
    obstacle: str
    """What it waits for, if that is a limit or a quota."""


def next_opening(
    engines: Sequence[Engine],
    failures: Sequence[Failure],
    limited_until: Mapping[str, float],
    starts: Mapping[Engine, Sequence[float]],
    now: float,
) -> Opening | None:
    """The engine that is free first; of several, the one that failed least. None is the end."""
    if len(failures) >= MAX_FAILURES:
        return None
    earliest = max(now, failures[-1].at + _AFTER_FAILURE * (len(failures) - 1) if failures else 0)

    def opening(engine: Engine) -> Opening:
        times = {
            "": earliest,
            f"{engine.host}'s usage limit": limited_until.get(engine.host, 0) + AFTER_RESET,
        }
        if engine.quota and len(starts[engine]) >= engine.quota:
            oldest = sorted(starts[engine])[-engine.quota]
            times[f"its quota on {engine.host}"] = oldest + QUOTA_SECONDS
        obstacle = max(times, key=times.__getitem__)
        return Opening(engine, times[obstacle], obstacle)

    hopeless = [each.engine for each in failures if each.is_lasting]
    openings = [opening(each) for each in engines if each not in hopeless and each.quota != 0]
    failed = [each.engine for each in failures]
    return min(openings, key=lambda each: (each.at, failed.count(each.engine)), default=None)
