"""What a run's branch holds, and merging it into the operator's checkout. It blocks."""

from collections.abc import Iterable
from dataclasses import dataclass

from crewline.core.checkouts import FileChange, Preview
from crewline.core.errors import Refusal
from crewline.core.text import listed, token
from crewline.git import branches, rescuing, worktrees
from crewline.git.checkouts import Checkout, spelled
from crewline.git.commits import credited, signing

MAX_COMMITS = 200


@dataclass(frozen=True, slots=True)
class Contents:
    commit: str
    tree: str
    commits: list[str]
    """Their short ids and subjects, the oldest first."""
    files: list[FileChange]


def contents(folder: str, branch: str, since: str) -> Contents:
    checkout = _checkout(folder)
    commit = _head_of(checkout, branch)
    log = ("log", "-z", "--no-merges", "--reverse", f"--max-count={MAX_COMMITS}", "--format=%h %s")
    files = []
    for entry in checkout.fields("diff", "--numstat", "--no-renames", "-z", f"{since}...{commit}"):
        added, removed, path = entry.split("\t", 2)
        counts = (None, None) if added == "-" else (int(added), int(removed))
        files.append(FileChange(spelled(path), *counts))
    return Contents(
        commit,
        checkout.ask("rev-parse", f"{commit}^{{tree}}"),
        [spelled(each) for each in checkout.fields(*log, f"{since}..{commit}", "--")],
        files,
    )


def preview(folder: str, branch: str, worktree: str) -> Preview:
    """It changes nothing. `worktree` is the run's own."""
    checkout = _checkout(folder)
    found = contents(folder, branch, "HEAD")
    touched = {each.path for each in found.files}
    problems = []
    if dirty := sorted(touched & {spelled(each.path) for each in checkout.changes()}):
        problems.append(f"You have uncommitted changes to {_named(dirty)}. Commit or stash them.")
    if not _is_ahead(checkout, found.commit) and (clashes := _merged(checkout, found.commit)[1]):
        problems.append(
            f"It conflicts with your commits in {_named(clashes)}. "
            f"Run `git merge {branch}` and resolve them."
        )
    own = worktrees.at(worktree)
    behind = [spelled(each.path) for each in own.changes()] if own else []
    onto = spelled(checkout.branch()) or "the detached HEAD"
    return Preview(branch, found.commit, onto, found.commits, found.files, problems, behind)


def apply(folder: str, commit: str, message: str, agents: Iterable[str] = ()) -> None:
    """The merge is made aside, so the checkout either gets all of it or stays as it was."""
    checkout = _checkout(folder)
    if checkout.ask("merge-base", "HEAD", commit) == commit:
        return
    if not _is_ahead(checkout, commit):
        tree, clashes = _merged(checkout, commit)
        if clashes:
            raise Refusal("conflict", f"It now conflicts in {_named(clashes)}. Preview it again.")
        options = (signing(checkout), "-p", "HEAD", "-p", commit, "-m", credited(message, agents))
        commit = checkout.run("commit-tree", *options, tree).decode().strip()
    rescuing.pass_on(checkout)
    branches.forward(checkout, commit)


def _merged(checkout: Checkout, commit: str) -> tuple[str, list[str]]:
    """The tree of the merge, and the files that conflict."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    tree, *clashes = checkout.attempt("merge-tree", *options, "HEAD", commit) or [""]
    if not tree:
        raise Refusal(
            "invalid",
            "Your branch has moved on, and git could not preview the merge, which takes "
            f"version 2.38. Run `git merge {commit[:12]}` yourself.",
        )
    return tree, [spelled(each) for each in clashes]


def _is_ahead(checkout: Checkout, commit: str) -> bool:
    return checkout.ask("merge-base", "HEAD", commit) == checkout.commit("HEAD")


def _checkout(folder: str) -> Checkout:
    if checkout := Checkout.around(folder):
        return checkout
    raise Refusal("unknown", f"The checkout {token(folder)} has gone. Restore it.")


def _head_of(checkout: Checkout, branch: str) -> str:
    if commit := checkout.commit(f"refs/heads/{branch}"):
        return commit
    raise Refusal("unknown", f"There is no branch {branch}. Restore it, or start another run.")


def _named(paths: list[str]) -> str:
    return listed(map(token, paths))
