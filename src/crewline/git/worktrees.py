"""The worktrees of workers and runs. These block, and each can be repeated after a crash."""

import hashlib
import os
import re
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.core.text import listed, quoted, token
from crewline.git.checkouts import Checkout
from crewline.git.commits import change, commit_all

FOLDER = ".crewline/worktrees"
"""Within the successor's own checkout, where its host's sandbox lets it write."""
SAVE_OR_FORCE = "Save what you need, or add --force to delete it."


def at(path: str | Path) -> Checkout | None:
    """The checkout whose top it is, and not one that it merely lies in."""
    checkout = Checkout.around(path)
    return checkout if checkout and checkout.top == Path(os.path.realpath(path)) else None


def all_of(root: str) -> list[str]:
    """The tops of a repository's worktrees. A plain folder has only itself."""
    checkout = Checkout.around(root)
    listing = checkout.run("worktree", "list", "--porcelain") if checkout else b""
    tops = (each for each in os.fsdecode(listing).split("\n") if each.startswith("worktree "))
    return list(dict.fromkeys([root, *(each.removeprefix("worktree ") for each in tops)]))


def starting_point(folder: str) -> tuple[Checkout, str]:
    """The checkout, and the commit at which a new branch would begin."""
    checkout = Checkout.around(folder)
    if checkout is None or not (head := checkout.commit("HEAD")):
        raise Refusal(
            "invalid",
            f"Work on a branch starts from a git commit, and {token(folder)} has none. "
            "Run `git init` if need be, and commit your files.",
        )
    # Or what git-crypt should encrypt would be committed as plain text.
    if filters := checkout.skipped_filters():
        raise Refusal(
            "not_allowed",
            f"This repository's own git filter {listed(map(token, filters))} would be skipped, "
            "since Crewline runs no program that a repository configures. "
            "Move it to your global git configuration.",
        )
    return checkout, head


def provide(root: str, start: str, branch: str) -> str:
    """One for that branch, which if new begins at the last commit of the checkout `start`."""
    checkout, head = starting_point(start)
    is_plain = branch.isprintable() and not branch.startswith("-")
    if not is_plain or checkout.ask("check-ref-format", "--branch", branch) != branch:
        raise Refusal("invalid", f"{quoted(branch)} can't be a branch. Name it like fix/login.")
    # Not within another worker's, whose removal would take it along.
    root = root if Checkout.around(root) else start
    path = os.path.join(root, FOLDER, _folder_name(branch))
    on_branch(root, path, branch, head)
    return path


def on_branch(root: str, path: str, branch: str, start: str) -> Checkout:
    worktree = find_or_add(root, path, branch, start)
    if worktree.branch() != branch:
        raise Refusal("conflict", f"{token(path)} is no longer on {token(branch)}. Switch it back.")
    return worktree


def find_or_add(root: str, path: str, branch: str, start: str) -> Checkout:
    """`start` is the commit for a new branch. With no branch it is detached there."""
    repository = Checkout.around(root)
    if repository is None:
        raise Refusal("unknown", f"The checkout {token(root)} has gone. Restore it.")
    if found := at(path):
        lock = found.folder("--git-dir") / "locked"
        if not (lock.exists() and lock.read_bytes().strip() == b"initializing"):
            return found
    make_folder(root)
    # Half made, or deleted by hand and still remembered.
    repository.ask("worktree", "remove", "--force", "--force", path)
    name = f"refs/heads/{branch}"
    if not branch:
        place = ["--detach", path, start]
    elif not repository.commit(name):
        place = ["--no-track", "-b", branch, path, start]
    elif other := repository.ask("for-each-ref", "--format=%(worktreepath)", name):
        way_out = "Switch that to another branch, or name a new one."
        raise Refusal("conflict", f"{token(branch)} is checked out in {token(other)}. {way_out}")
    else:
        place = [path, branch]
    change(repository, "worktree", "add", "--quiet", *place)
    return Checkout(Path(path))


def make_folder(checkout: str) -> Path:
    """The checkout may have come from a snapshot itself, with links that lead out of it."""
    ignore = Path(os.path.realpath(checkout), FOLDER, ".gitignore")
    if os.path.realpath(ignore) != str(ignore):
        raise Refusal("invalid", f"There is a link on the way to {token(str(ignore))}. Remove it.")
    ignore.parent.mkdir(parents=True, exist_ok=True)
    ignore.write_text("*\n")
    return Path(checkout, FOLDER)


def commit(path: str, message: str, author: str) -> None:
    """A merge that the worker has left open is its own to finish."""
    if (worktree := at(path)) and not worktree.commit("MERGE_HEAD"):
        commit_all(worktree, message, author)


def remove(root: str, path: str, *, force: bool) -> str:
    """Returns why it was kept, if it was. Its branch stays."""
    if worktree := at(path):
        if not force and (loss := _would_be_lost(worktree)):
            return f"{token(path)} was kept: it holds {loss}."
        if not force and (worktree.folder("--git-dir") / "locked").exists():
            return f"{token(path)} was kept: it is locked."
        change(worktree, "worktree", "remove", "--force", "--force", path)
    elif repository := Checkout.around(root):
        repository.ask("worktree", "remove", path)  # it was deleted by hand
    return ""


def _would_be_lost(worktree: Checkout) -> str:
    if changed := [token(each.path) for each in worktree.changes()]:
        return f"uncommitted work in {listed(changed, 5)}"
    if not worktree.ask("for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads"):
        return "commits that are on no branch"
    inner = any(each.is_dir() for each in (worktree.top / FOLDER).glob("*"))
    return f"other worktrees in {FOLDER}" if inner else ""


def _folder_name(branch: str) -> str:
    name = re.sub(r"[^a-z0-9_-]", "-", branch.lower())
    return name if name == branch else f"{name}-{hashlib.sha256(branch.encode()).hexdigest()[:4]}"
