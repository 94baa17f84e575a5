"""Committing for a worker, whose sandbox may not let it write to the repository. It blocks."""

import os
import time

from crewline.core.errors import Refusal
from crewline.git import generated
from crewline.git.checkouts import ABSENT, SUBMODULE, Checkout
from crewline.git.files import is_secret

_QUIETLY = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "rerere.enabled=false")
_LOCK_SECONDS = 5


def commit_all(work: Checkout, message: str, author: str) -> list[str]:
    """It concludes a merge that is open, in that merge's own words.

    Returns the new files that it left out: possible secrets, and nested repositories.
    """
    left_out = [
        each.path
        for each in work.changes()
        if each.before == ABSENT and not each.tracked
        if each.after == SUBMODULE or is_secret(each.path)
    ]
    excluded = [*left_out, *generated.not_to_commit(work)]
    left_out += generated.added_to(work)
    paths = os.fsencode("\0".join([".", *(f":(exclude,literal){each}" for each in excluded)]))
    change(work, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", feed=paths)
    is_merge = bool(work.commit("MERGE_HEAD"))
    if is_merge or work.fields("diff", "--cached", "--name-only", "-z"):
        words = ("--no-edit", "--cleanup=strip") if is_merge else ("-m", message)
        change(work, *as_author(author), "commit", "--quiet", "--no-gpg-sign", *words)
    return left_out


def as_author(name: str) -> tuple[str, ...]:
    return "-c", f"author.name={name or 'Crewline'}", "-c", "author.email=crewline@localhost"


def change(checkout: Checkout, *arguments: str, feed: bytes = b"") -> None:
    """A git that the last hub started, or the operator's own, may still hold a lock."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            checkout.run(*_QUIETLY, *arguments, feed=feed)
            return
        except Refusal as refusal:
            if ".lock'" not in refusal.reason or time.monotonic() > deadline:
                raise
            time.sleep(0.2)
