"""A night's rules: whose tasks it takes, and which of them may not run together. No I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from crewline.core import globs
from crewline.core.tasks import ROLE, Task, TaskState
from crewline.core.wording import for_person
from crewline.pipelines.run import Run, StageRun

STAGE = "work"
MAX_TASKS = 500
FOREIGN = "Another device had a hand in it, and watch.trust_peers is off."
LEFT = (TaskState.BACKLOG, TaskState.FAILED)
"""Such a task is taken only by name."""

_WAITING = (TaskState.QUEUED, TaskState.BLOCKED)


@dataclass(frozen=True, slots=True)
class Provenance:
    """What the hub knows of a task beyond the board."""

    may_spawn: bool = True
    """Its requester is the operator, another device's, or an agent that may start workers."""
    is_foreign: bool = False
    """Another device has had a hand in it, and is not trusted with workers."""
    needs_person: bool = False
    resume_time: str = ""
    lacks_snapshot: bool = False
    """It is parked, and its files could not be kept."""
    is_taken: bool = False
    """A worker is at it, or another run has it."""
    lacks: tuple[str, str] | None = None
    """A task that it comes after, and the other branch that has the work of that one."""


def is_free(task: Task, *, is_named: bool) -> bool:
    """Whether it waits for somebody like a worker. One that does not is passed over in silence."""
    if is_named:
        return task.state in (*_WAITING, *LEFT)
    is_for_anyone = not task.assignee or task.assignee.startswith(ROLE)
    return task.state in _WAITING and is_for_anyone and not task.delegated_to


def objection(task: Task, known: Provenance, roles: Mapping[str, str], *, is_named: bool) -> str:
    """Why a free task is not taken. `roles` are those of the personas, by key."""
    if known.is_taken:
        return "A worker or another run has it."
    if known.lacks_snapshot:
        return f"Its parked files have no snapshot. Go on with `crewline continue {task.id}`."
    if is_named:
        return ""
    if task.assignee and task.assignee.removeprefix(ROLE) not in roles:
        return f"It is for {task.assignee}, which no usable persona has."
    if known.lacks:
        earlier, branch = known.lacks
        way_out = f"Merge that first, or add --into {branch}."
        return f"It comes after {earlier}, whose work another night puts on its branch. {way_out}"
    if known.needs_person:
        return f"It {for_person(known.resume_time)}."
    if known.is_foreign:
        return FOREIGN
    return "" if known.may_spawn else "An agent made it, whose policy is spawn = off."


def share_files(first: Iterable[str], second: Iterable[str]) -> bool:
    """A folder stands for all that is in it, and a glob for all that it may match."""
    return any(_overlap(*pair) for pair in product(first, second))


def rival_of(job: StageRun, at_work: Iterable[StageRun]) -> StageRun | None:
    """One that names the same files, and has begun but not landed."""
    if job.piece is None or not job.piece.files:
        return None
    # Two that wait to be done again would each wait for the other.
    begun = (each for each in at_work if each.is_under_way or (each.task_id and not job.task_id))
    others = (each for each in begun if each is not job and not each.is_finished)
    return next(
        (e for e in others if e.piece and share_files(job.piece.files, e.piece.files)), None
    )


def by_task(run: Run) -> dict[str, StageRun]:
    return {job.source_id: job for job in run.jobs}


@lru_cache(maxsize=16384)
def _overlap(*paths: str) -> bool:
    """Each waiting task is compared with each that runs, whenever the run is shown."""
    spelled = (path.strip().removeprefix("./").rstrip("/") for path in paths)
    patterns = (globs.readings(f"{path}/**") for path in spelled)
    return any(globs.intersect(*pair) for pair in product(*patterns))
