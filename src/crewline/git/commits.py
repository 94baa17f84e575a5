"""Committing for a worker, whose sandbox may not let it write to the repository. It blocks."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from crewline.core.errors import Refusal
from crewline.core.text import listed, token
from crewline.git import furnishing
from crewline.git.checkouts import ABSENT, SUBMODULE, Change, Checkout, spelled
from crewline.git.files import is_secret
from crewline.git.generated import Generated

TRAILER = "Crewline-Agent"

_QUIETLY = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "rerere.enabled=false")
_LISTED = ("--pathspec-from-file=-", "--pathspec-file-nul")
_LOCK_SECONDS = 5
_LOCK = re.compile(r"Unable to create '(/.+?\.lock)': File exists")


def commit_all(work: Checkout, message: str, author: str) -> list[str]:
    """It concludes a merge that is open, in that merge's own words.

    Returns what it left out: possible secrets, nested repositories, and what is `local_only`.
    What the setup made is left out too, and named if somebody has added to it.
    """
    require_filters(work)
    merging = work.commit("MERGE_HEAD")
    changes = work.changes()
    in_submodules = [*_commit_submodules(work, changes, message, author)]
    local = set(local_only(work, (each.path for each in changes)))
    # What a merge brings along is nobody's new work.
    sides = ("HEAD", merging or "HEAD") if local else ()
    if staged := local.intersection(*(_staged(work, side) for side in sides)):
        change(work, "--literal-pathspecs", "reset", "--quiet", *_LISTED, feed=_feed(staged))
        changes = work.changes()
    left_out = [
        each.path
        for each in changes
        if each.path in local
        or (
            each.before == ABSENT
            and not each.tracked
            and (each.after == SUBMODULE or is_secret(each.path))
        )
    ]
    generated = Generated(work)
    excluded = (*left_out, *generated.not_to_commit())
    paths = [".", *(f":(exclude,literal){each}" for each in excluded)]
    change(work, "add", "--all", *_LISTED, feed=_feed(paths))
    if merging:
        prepared = (work.folder("--git-dir") / "MERGE_MSG").read_bytes()
        message = os.fsdecode(work.run("stripspace", "--strip-comments", feed=prepared)) or message
    if merging or _staged(work, "HEAD"):
        words = os.fsencode(credited(message, [author]))
        change(work, "commit", "--quiet", signing(work), "--cleanup=whitespace", "-F-", feed=words)
    return sorted({*left_out, *in_submodules, *staged, *generated.added_to()})


def _commit_submodules(
    work: Checkout, changes: Iterable[Change], message: str, author: str
) -> Iterator[str]:
    """Yields what is left out. New files with no edit beside them are likely a build's."""
    for path in (each.path for each in changes if each.before == each.after == SUBMODULE):
        inner = Checkout.around(work.top / path)
        if inner and inner.top == work.top / path:
            found = inner.changes()
            is_edited = any(each.tracked for each in found)
            left = commit_all(inner, message, author) if is_edited else [e.path for e in found]
            yield from (f"{path}/{each}" for each in left)


def local_only(work: Checkout, paths: Iterable[str]) -> list[str]:
    """Those that `.worktreeinclude` copied, and links into another checkout of the repository."""
    copied = set(furnishing.copied(work))
    found = [path for path in paths if path in copied or os.path.islink(work.top / path)]
    others = [Path(top) for top in work.tops() if Path(top) != work.top] if found else []

    def leads_to_another(link: Path) -> bool:
        # It may end on a link that leads on, as a virtual environment's `python` does.
        targets = (
            Path(os.path.normpath(link.parent / link.readlink())),
            Path(os.path.realpath(link)),
        )
        outside = (each for each in targets if not each.is_relative_to(work.top))
        return any(each.is_relative_to(top) for each in outside for top in others)

    return [path for path in found if path in copied or leads_to_another(work.top / path)]


def require_nothing_local(work: Checkout, paths: Iterable[str], since: str) -> None:
    """For what a worker has committed by itself."""
    if local := [token(spelled(each)) for each in local_only(work, paths)]:
        raise Refusal(
            "not_allowed",
            f"A commit in {token(spelled(work.top))} holds {listed(local, 5)}, copied or linked "
            f"from your checkout. Run `git reset {since[:12]}` there, which keeps the files.",
        )


def require_filters(checkout: Checkout) -> None:
    """Or what git-crypt should encrypt would be committed as plain text."""
    if filters := checkout.skipped_filters():
        raise Refusal(
            "not_allowed",
            f"This repository's own git filter {listed(map(token, filters))} would be skipped, "
            "since Crewline runs no program that a repository configures until you approve it. "
            "Run `crewline approve .git/config`.",
        )


def credited(message: str, agents: Iterable[str]) -> str:
    """Not by `--trailer`, for which a repository can configure a command."""
    names = dict.fromkeys(filter(None, agents)) or ["Crewline"]
    return f"{message.rstrip()}\n\n" + "".join(f"{TRAILER}: {name}\n" for name in names)


def signing(checkout: Checkout) -> str:
    return "--gpg-sign" if checkout.preferences.signs_commits else "--no-gpg-sign"


def _staged(work: Checkout, since: str) -> list[str]:
    return work.fields("diff", "--cached", "--name-only", "--no-renames", "-z", since, "--")


def _feed(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(paths))


def change(checkout: Checkout, *arguments: str, feed: bytes = b"") -> None:
    """A git that the last hub started, or the operator's own, may still hold a lock."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            checkout.run(*_QUIETLY, *arguments, feed=feed)
            return
        except Refusal as refusal:
            if ".lock'" not in refusal.reason:
                raise
            if time.monotonic() > deadline and not _removed_if_stale(refusal.reason):
                raise
            time.sleep(0.2)


def _removed_if_stale(complaint: str) -> bool:
    """No process holds a lock from before the machine started."""
    found = _LOCK.search(complaint)
    with suppress(OSError):
        if found and os.lstat(found[1]).st_mtime < psutil.boot_time():
            os.unlink(found[1])
            return True
    return False
