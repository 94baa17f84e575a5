"""What the report returns, and `--json` prints. Times are in seconds since 1970."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from crewline.core.budgets import Spending
from crewline.core.text import counted, duration
from crewline.core.views import Need

if TYPE_CHECKING:
    from crewline.core.jobs import Job


@dataclass(frozen=True, slots=True)
class Cost:
    """Of some jobs from their beginning, as far as it was measured. None is unknown."""

    seconds: float | None
    """Of work, added up over the workers."""
    tokens: int | None
    dollars: float | None
    unpriced_tokens: int
    """Those that `dollars` leaves out."""
    unmeasured_jobs: int
    """Those that `tokens` and `dollars` leave out."""

    @classmethod
    def of(cls, jobs: Iterable["Job"], now: float) -> "Cost":
        begun = [job for job in jobs if job.last_worker_id or job.persona.is_for_sessions(job.tier)]
        each = [job.spent_at(now) for job in begun]
        spent, unmeasured = sum(each, Spending()), sum(not one.tokens for one in each)
        return cls(
            spent.seconds if not begun or any(job.last_worker_id for job in begun) else None,
            spent.tokens if spent.tokens or not unmeasured else None,
            spent.dollars if spent.dollars or not (unmeasured or spent.unpriced_tokens) else None,
            spent.unpriced_tokens,
            unmeasured,
        )

    def __str__(self) -> str:
        time = "time unknown" if self.seconds is None else f"{duration(self.seconds)} of work"
        if self.tokens is None:
            return f"{time}, tokens and cost unknown"
        price = Spending(dollars=self.dollars or 0, unpriced_tokens=self.unpriced_tokens).price
        rest = f", and {counted(self.unmeasured_jobs, 'job')} not measured"
        return f"{time}, {self.tokens:,} tokens, {price}{rest if self.unmeasured_jobs else ''}"


@dataclass(frozen=True, slots=True)
class Landed:
    task_id: str | None
    title: str
    at: float
    commit: str | None
    """None if it changed nothing."""
    checked: bool
    """Its checks passed on that commit, and were shown to see its code."""
    detail: str = ""
    """Why not."""


@dataclass(frozen=True, slots=True)
class Item:
    """A task or a stage. `state` is a word, and `detail` says why."""

    task_id: str | None
    title: str
    state: str
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Work:
    id: str
    kind: str
    """`night`, `run` or `job`."""
    title: str
    state: str
    branch: str | None
    created_at: float
    spent: Cost
    landed: list[Landed] = field(default_factory=list)
    """In the period, and in order."""
    landed_before: int = 0
    done: list[Item] = field(default_factory=list)
    """A single job's task, which Crewline neither checks nor merges."""
    held: list[Item] = field(default_factory=list)
    canceled: list[Item] = field(default_factory=list)
    """A single job's task. In a run, a canceled task holds up its stage."""
    under_way: list[Item] = field(default_factory=list)
    not_taken: list[Item] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Project:
    folder: str
    work: list[Work]
    needs: list[Need]


@dataclass(frozen=True, slots=True)
class Incident:
    at: float
    kind: str
    """`limit`, `login` or `host`."""
    subject: str
    """The account, or for a change of host the task."""
    text: str
    project: str


@dataclass(frozen=True, slots=True)
class Report:
    since: float
    until: float
    projects: list[Project]
    incidents: list[Incident]
    limited: list[str]
    """A sentence on each usage limit that still holds."""
    spent: Cost
    """Of all the work that is listed."""
    warnings: list[str]
    """What it leaves out, and what is wrong with the hub."""
