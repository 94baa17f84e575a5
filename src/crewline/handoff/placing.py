"""Where parked work goes on: in place, or in a new worktree. No checkout is ever rewritten."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crewline.core.briefs import Brief
from crewline.core.errors import Refusal
from crewline.core.text import quoted, token
from crewline.git import snapshots
from crewline.git.checkouts import Checkout, spelled
from crewline.git.furnishing import furnish
from crewline.git.worktrees import folders_of, make_folder, place_for

_one_at_a_time = threading.Lock()


@dataclass(frozen=True, slots=True)
class Placement:
    worktree: str
    explanation: str
    is_final: bool = True
    """If not, another claim tries again."""
    changed: Sequence[str] = ()
    """The files that differ from how they were parked."""


def place(brief: Brief, task_id: str, checkout: str, root: str) -> Placement:
    """For a successor that works in `checkout`. Tasks parked from one worktree stay together."""
    with _one_at_a_time:
        placed = (
            each
            for each in brief.parked.task_ids
            if os.path.isdir(place_for(checkout, _name(brief, each)))
        )
        return _place(brief, next(placed, task_id), checkout, root)


def _name(brief: Brief, task_id: str) -> str:
    return f"{task_id}-{brief.id[2:8]}"


def _place(brief: Brief, task_id: str, checkout: str, root: str) -> Placement:
    snapshot = brief.snapshot
    if snapshot is None and brief.device:
        return Placement("", "No snapshot came with it, so only what was pushed can be had here.")
    if snapshot is None:
        return Placement(brief.worktree, f"The work is in {token(brief.worktree)}.")
    try:
        if snapshots.is_restored_in(snapshot, checkout):
            text = f"The work has been brought into your worktree, {token(checkout)}."
            return Placement(checkout, f"{text} {_lacks(brief)}".strip())
        if _lies_within(brief.worktree, checkout) and _is_on(brief.worktree, snapshot.branch):
            changed = snapshots.differences(snapshot, brief.worktree)
            if not (changed and snapshots.is_undone(snapshot, brief.worktree)):
                text = f"The work goes on in place, in {token(brief.worktree)}."
                return Placement(brief.worktree, text, changed=changed)
        name = _name(brief, task_id)
        make_folder(checkout)
        path, branch = place_for(checkout, name), f"crewline/{name}"
        snapshots.restore(snapshot, checkout, path, branch)
        # The first worktree's own `.env` and submodules fit best. The project's make up the rest.
        sources = dict.fromkeys(filter(os.path.isdir, (brief.worktree, checkout, root)))
        warnings = min((furnish(source, path) for source in sources), key=len)
    except (Refusal, OSError) as problem:
        why = problem.reason if isinstance(problem, Refusal) else f"{problem}."
        if brief.device:
            advice = "Claim the task again when that is put right."
            return Placement("", f"No worktree could be made for the work. {why} {advice}", False)
        return Placement(
            brief.worktree,
            f"No worktree could be made for the work. {why} It was in {token(brief.worktree)}, "
            f"and commit {snapshot.commit} has its changes. {_lacks(brief)}".strip(),
        )
    rest = "" if brief.device else f"; leave {token(brief.worktree)} as it is"
    lacks = _lacks(brief)
    how = "the snapshot's changes uncommitted" if lacks else "its changes uncommitted as they were"
    text = (
        f"The work is in a new worktree, {token(path)}, on the branch {branch}, with {how}. "
        f"Go on and commit there{rest}. If your host won't write there, ask the operator to add "
        "that folder to this session."
    )
    return Placement(path, " ".join(filter(None, [text, lacks, *warnings])))


def _lacks(brief: Brief) -> str:
    if brief.left_behind:
        said = quoted(brief.left_behind, len(brief.left_behind))
        return f"Not in the snapshot, and still on the other device, in its words: {said}."
    return brief.not_carried


def _lies_within(worktree: str, checkout: str) -> bool:
    return worktree == checkout or Path(worktree).parent in folders_of(checkout)


def _is_on(worktree: str, branch: str) -> bool:
    found = Checkout.around(worktree)
    return found is not None and spelled(found.branch()) == branch
