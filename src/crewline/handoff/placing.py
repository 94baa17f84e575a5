"""Where parked work goes on: in place, or in a new worktree. No checkout is ever rewritten."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crewline.core.briefs import Brief
from crewline.core.errors import Refusal
from crewline.core.text import token
from crewline.git import checkouts, snapshots
from crewline.git.worktrees import FOLDER, make_folder

_one_at_a_time = threading.Lock()


@dataclass(frozen=True, slots=True)
class Placement:
    worktree: str
    explanation: str
    is_final: bool = True
    """If not, another claim tries again."""
    changed: Sequence[str] = ()
    """The files that differ from how they were parked."""


def place(brief: Brief, task_id: str, checkout: str) -> Placement:
    """For a successor that works in `checkout`. There, tasks parked together stay together."""
    with _one_at_a_time:
        placed = (
            each
            for each in brief.parked.task_ids
            if os.path.isdir(Path(checkout, FOLDER, _name(brief, each)))
        )
        return _place(brief, next(placed, task_id), checkout)


def _name(brief: Brief, task_id: str) -> str:
    return f"{task_id}-{brief.id[2:8]}"


def _place(brief: Brief, task_id: str, checkout: str) -> Placement:
    snapshot = brief.snapshot
    if snapshot is None and brief.device:
        return Placement("", "No snapshot came with it, so only what was pushed can be had here.")
    if snapshot is None:
        return Placement(brief.worktree, f"The work is in {token(brief.worktree)}.")
    try:
        if _lies_within(brief.worktree, checkout) and _is_on(brief.worktree, snapshot.branch):
            text = f"The work goes on in place, in {token(brief.worktree)}."
            changed = snapshots.differences(snapshot, brief.worktree)
            return Placement(brief.worktree, text, changed=changed)
        name = _name(brief, task_id)
        path, branch = make_folder(checkout) / name, f"crewline/{name}"
        snapshots.restore(snapshot, checkout, str(path), branch)
    except (Refusal, OSError) as problem:
        why = problem.reason if isinstance(problem, Refusal) else f"{problem}."
        if brief.device:
            advice = "Claim the task again when that is put right."
            return Placement("", f"No worktree could be made for the work. {why} {advice}", False)
        return Placement(
            brief.worktree,
            f"No worktree could be made for the work. {why} It was in {token(brief.worktree)}, "
            f"and commit {snapshot.commit} has its changes.",
        )
    rest = "" if brief.device else f"; leave {token(brief.worktree)} as it is"
    return Placement(
        str(path),
        f"The work is in a new worktree, {token(str(path))}, on the branch {branch}, with its "
        f"changes uncommitted as they were. Go on and commit there{rest}.",
    )


def _lies_within(worktree: str, checkout: str) -> bool:
    return worktree == checkout or os.path.dirname(worktree) == os.path.join(checkout, FOLDER)


def _is_on(worktree: str, branch: str) -> bool:
    survey = checkouts.survey(worktree, float(2**31), ()) if os.path.isdir(worktree) else None
    return survey is not None and survey.branch == branch
