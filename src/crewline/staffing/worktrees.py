"""The worktree of a worker that was given a branch. These block, so they run in a thread."""

import hashlib
import os
import re
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.core.text import listed, quoted, token
from crewline.handoff import committing, placing
from crewline.handoff.git import Checkout


def provide(root: str, start: str, branch: str) -> str:
    """One for that branch, which if new begins at the last commit of the checkout `start`."""
    checkout = Checkout.around(start)
    if checkout is None or not checkout.commit("HEAD"):
        raise Refusal("invalid", "A branch needs a git repository with a commit. Leave it out.")
    is_plain = branch.isprintable() and not branch.startswith("-")
    if not is_plain or checkout.ask("check-ref-format", "--branch", branch) != branch:
        raise Refusal("invalid", f"{quoted(branch)} can't be a branch. Name it like fix/login.")
    # Not within another worker's, whose removal would take it along.
    path = placing.make_folder(root if Checkout.around(root) else start) / _folder_name(branch)
    if (there := _at(path)) and there.branch() == branch:
        return str(path)
    if checkout.commit(f"refs/heads/{branch}"):
        checkout.run("worktree", "add", "--quiet", str(path), branch)
    else:
        checkout.run("worktree", "add", "--quiet", "-b", branch, str(path), "HEAD")
    return str(path)


def commit(path: str, message: str, author: str) -> None:
    """A merge that the worker has left open is its own to finish."""
    if (worktree := _at(Path(path))) and not worktree.commit("MERGE_HEAD"):
        committing.commit_all(worktree, message, author)


def remove(root: str, path: str, *, force: bool) -> None:
    """Its branch stays."""
    worktree = _at(Path(path))
    if worktree and not force and (loss := _would_be_lost(worktree)):
        raise Refusal(
            "conflict", f"{token(path)} holds {loss}. Commit it, or add --force to delete it."
        )
    if worktree:
        worktree.run("worktree", "remove", "--force", path)
    elif repository := Checkout.around(root):
        repository.ask("worktree", "remove", path)  # it was deleted by hand


def _would_be_lost(worktree: Checkout) -> str:
    if changed := [token(each.path) for each in worktree.changes()]:
        return f"work that is not committed: {listed(changed, 5)}"
    if not worktree.ask("for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads"):
        return "work that is on no branch"
    inner = any(each.is_dir() for each in (worktree.top / placing.FOLDER).glob("*"))
    return f"work in {placing.FOLDER}" * inner


def _at(path: Path) -> Checkout | None:
    checkout = Checkout.around(path)
    return checkout if checkout and checkout.top == Path(os.path.realpath(path)) else None


def _folder_name(branch: str) -> str:
    name = re.sub(r"[^a-z0-9_-]", "-", branch.lower())
    return name if name == branch else f"{name}-{hashlib.sha256(branch.encode()).hexdigest()[:4]}"
