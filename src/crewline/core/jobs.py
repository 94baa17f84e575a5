"""A job, which is a task that workers see through, and the rule for where its next worker runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from crewline.core.briefs import Brief, Reason
from crewline.core.budgets import Budget, Spending
from crewline.core.jumps import Jump
from crewline.core.limits import AFTER_RESET, Block, Trouble
from crewline.core.personas import Engine, Persona
from crewline.core.workers import MAX_SECONDS, Worker, WorkerState

MAX_FAILURES = 3
"""For a job that is not the watcher's."""
QUOTA_SECONDS = 86400
CHANGED_HOST = "moved it to another host"
"""As the activity log words it."""


class Origin(StrEnum):
    """Where a job came from. The value starts the `purpose` of its workers."""

    ASSIGNED = "staff:"
    """Its task was given to an agent that was made for it: by `spawn`, the operator or a run."""
    WATCHER = "resume:watch:"
    """Its task is parked for anyone, and the worker that checks in succeeds whoever parked it."""


class Dismissal(StrEnum):
    """Why Crewline ends a worker."""

    FINISHED = "Its work has ended."
    PAUSED = "Its job was paused."
    TOO_LATE = "Someone else took the work first."
    ASKED = "It waits for the operator's answer."
    LIMITED = "It hit a usage limit, and waits for the reset."
    UNWATCHED = "The watcher was stopped."
    RELIEVED = "The operator took its work over."
    RESERVED = "The rest of its account's quota is left to the operator."
    LOGGED_OUT = "Its login failed."
    ABSENT = "It never checked in."
    DISCONNECTED = "Its session ended."
    GAVE_BACK = "It gave the work back."
    UNFINISHED = "It stopped without completing the task."
    FAILED = "Its turn failed."


EXCUSED = {
    Dismissal.FINISHED,
    Dismissal.PAUSED,
    Dismissal.TOO_LATE,
    Dismissal.ASKED,
    Dismissal.LIMITED,
    Dismissal.RESERVED,
    Dismissal.LOGGED_OUT,
    Dismissal.UNWATCHED,
    Dismissal.RELIEVED,
}
"""These use up no attempt."""


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    """Stored with its job."""

    first_pause: float = 0
    pause_step: float = 30
    """Each further failure adds this many seconds to the pause."""
    skips_hopeless: bool = True
    """An engine whose worker never got to work is not tried again."""
    attempt_seconds: float = MAX_SECONDS


PATIENT = RetryPolicy(30 * 60, 30 * 60, skips_hopeless=False, attempt_seconds=110 * 60)
"""For parked work, whose obstacle is mostly one that passes."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One worker's part in a job. It is stored."""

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
        since = now if self.working_since is None else self.working_since
        return self.spent + Spending(max(0, now - since))

    def after_jump(self, jump: Jump) -> "Attempt":
        """A sleep uses up neither its minutes nor the time that it has to finish in."""
        since = self.working_since and jump.worked_since(self.working_since)
        until = self.dismissed_at and self.dismissed_at + jump.seconds
        return replace(self, working_since=since, dismissed_at=until)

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
    """An attempt that did not finish the task. It is stored."""

    engine: Engine
    at: float
    cause: str
    is_lasting: bool
    """It never got to work, so trying there again would end the same way."""


@dataclass(frozen=True, slots=True)
class Job:
    """A task, with all that its workers need and have used. It is stored."""

    task_id: str
    project_id: str
    agent_id: str
    """Nothing if any agent of a role may do it, or until a worker of the watcher's checks in."""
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
    origin: Origin = Origin.ASSIGNED
    retry: RetryPolicy = field(default_factory=RetryPolicy)
    subfolder: str = ""
    """Within `cwd`: where its workers start."""
    commands: tuple[str, ...] = ()
    """The project's setup and checks, which its workers may run unasked."""
    accounts: dict[str, str] = field(default_factory=dict)
    """By host: those of whoever started it, and each that a worker of its has used."""
    switches: tuple[str, ...] = ()
    """The variables that chose the provider of the session that spawned it."""
    pressed_at: float = 0
    """When the operator last started it, or let it go on. Its next worker then tries any limit."""
    tried_for: float = 0
    """The last such time, its own or its group's, for which a worker has been started."""
    is_host_named: bool = False
    """The operator named the host or the model, so its first worker goes to no fallback."""
    need: str = "approval"
    """The kind of need that `remedy` settles."""

    @property
    def scope(self) -> str:
        """The id under which its environment and permissions are kept."""
        return self.group or self.task_id

    @property
    def is_watched(self) -> bool:
        return self.origin is Origin.WATCHER

    @property
    def worker_id(self) -> str:
        """While one runs."""
        return self.shift.worker_id if self.shift else ""

    def spent_at(self, now: float) -> Spending:
        return self.earlier + self.shift.spent_at(now) if self.shift else self.earlier

    def after_jump(self, jump: Jump) -> "Job":
        return replace(
            self,
            shift=self.shift and self.shift.after_jump(jump),
            failures=tuple(replace(each, at=jump.past(each.at)) for each in self.failures),
            resumed_at=jump.past(self.resumed_at),
            pressed_at=jump.past(self.pressed_at),
            tried_for=jump.past(self.tried_for),
        )


@dataclass(frozen=True, slots=True)
class Group:
    """Jobs with a budget in common, such as those of a run. It is stored."""

    id: str
    budget: Budget = field(default_factory=Budget)
    paused_for: str = ""
    accounts: dict[str, str] = field(default_factory=dict)
    pressed_at: float = 0
    """Both as for a job."""
    reserve: int = 0
    """The percent of each quota that its workers leave to the operator."""


@dataclass(frozen=True, slots=True)
class Opening:
    engine: Engine
    at: float
    obstacle: str
    """What it waits for, if that is a limit, a login or a quota."""
    block: Block | None = None
    """If that is the obstacle."""


def next_opening(
    engines: Mapping[Engine, float],
    retry: RetryPolicy,
    failures: Sequence[Failure],
    blocks: Mapping[Engine, Block],
    starts: Mapping[Engine, Sequence[float]],
    now: float,
    nearly_full: Collection[Engine] = (),
    max_failures: int = MAX_FAILURES,
) -> Opening | None:
    """The engine that is free first; of several, the one that failed least, then one with room.

    `engines` are in order of preference, each with the time before which it may not be used.
    None is the end.
    """
    if len(failures) >= max_failures:
        return None
    pause = retry.first_pause + retry.pause_step * (len(failures) - 1)
    earliest = max(now, failures[-1].at + pause) if failures else now

    def opening(engine: Engine) -> Opening:
        times, block = {"": max(earliest, engines[engine])}, blocks.get(engine)
        if block:
            times[obstacle_of(engine, block)] = block.until + AFTER_RESET
        if engine.quota and len(starts[engine]) >= engine.quota:
            oldest = sorted(starts[engine])[-engine.quota]
            times[f"its quota on {engine.host}"] = oldest + QUOTA_SECONDS
        obstacle = max(times, key=times.__getitem__)
        is_blocked = block is not None and obstacle == obstacle_of(engine, block)
        return Opening(engine, times[obstacle], obstacle, block if is_blocked else None)

    hopeless = [each.engine for each in failures if each.is_lasting and retry.skips_hopeless]
    openings = [opening(each) for each in engines if each not in hopeless and each.quota != 0]
    failed = [each.engine for each in failures]
    return min(
        openings,
        key=lambda each: (each.at, failed.count(each.engine), each.engine in nearly_full),
        default=None,
    )


def obstacle_of(engine: Engine, block: Block) -> str:
    if block.is_reserve:
        return f"{engine.label}'s quota, whose rest is left to you"
    if block.kind is Trouble.LOGIN:
        return f"a login to {engine.label}"
    return f"{engine.label}'s usage limit" + (f" on {block.model}" if block.model else "")


def engines_for_parked(
    brief: Brief, own: Engine, fallback: Sequence[Engine], settle: float, not_before: float = 0
) -> dict[Engine, float]:
    """For `next_opening`. `own` is the work's own engine, or a command that stands in for it.

    It waits `settle` seconds after a crash, and for work from a device whose limits are not known.
    """
    parked = brief.parked
    if parked.needs_person:
        return {}
    is_blocked_here = brief.reason is Reason.LIMIT and not brief.device
    pause = 0 if parked.resume_at or parked.purpose or is_blocked_here else settle
    times = {own: max(brief.created_at + pause, not_before)}
    times |= {each: 0 for each in fallback if each.host != parked.own_host}
    return {engine: max(at, brief.held_until) for engine, at in times.items()}
