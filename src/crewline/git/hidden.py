"""Work in a checkout that `git status` does not show, and that no snapshot therefore holds."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from crewline.core.checkouts import LeftOut
from crewline.core.text import counted
from crewline.git.checkouts import LINK, SUBMODULE, Checkout, spelled
from crewline.git.files import ENCRYPTING_FILTER, IN_SUBMODULE, NESTED, escaped

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class _Indexed(NamedTuple):
    path: str
    flag: str
    """`S` for skip-worktree, and in lower case for assume-unchanged."""
    mode: str
    blob: str


def edits(checkout: Checkout, shown: Collection[str]) -> Iterator[LeftOut]:
    """Behind the index's flags, and in other repositories. Git has `shown` the other changes."""
    flagged, folders = [], set()
    for line in checkout.fields("ls-files", "--stage", "-v", "-z"):
        facts, _, path = line.partition("\t")
        folders.add(path.rpartition("/")[0])
        if facts.startswith(SUBMODULE, 2):
            if path not in shown and _holds_work(checkout, path, facts.split()[2]):
                yield LeftOut(spelled(path), IN_SUBMODULE)
        elif facts[0] not in "HM" and path not in shown:
            flagged.append(_Indexed(path, *facts.split()[:3]))
    for each in _edited(checkout, flagged):
        flag = "skip-worktree" if each.flag in "Ss" else "assume-unchanged"
        yield LeftOut(spelled(each.path), f"it is changed, but marked {flag}")
    # Git passes over a repository that was begun in a folder with tracked files.
    for folder in sorted(_with_parents(folders)):
        if os.path.lexists(f"{checkout.top}/{folder}/.git"):
            yield LeftOut(spelled(f"{folder}/.git"), NESTED)


def caveats(checkout: Checkout) -> Iterator[LeftOut]:
    """What is no file. Each is named in brackets."""
    records = checkout.folder("--git-dir")
    for sign, operation in _UNFINISHED.items():
        if (records / sign).exists():
            why = "the files are kept as they stand, but only the first checkout can continue it"
            yield LeftOut(f"({operation} in progress)", why)
    skipped = checkout.skipped_filters()
    for name in skipped:
        why = "the repository's own filters are not run, so unchanged files come back as stored"
        yield LeftOut(f"(filter {spelled(name)})", why)
    for key in checkout.attempt(
        "config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.clean$"
    ):
        name = key.removeprefix("filter.").removesuffix(".clean")
        is_lossless = name == "lfs" or ENCRYPTING_FILTER.search(name)
        if not (is_lossless or name in skipped) and checkout.ask(
            "ls-files", f":(attr:filter={name})"
        ):
            why = "git sees no change in what it strips, such as a notebook's output"
            yield LeftOut(f"(filter {spelled(name)})", why)
    if stashes := _stashes(checkout):
        yield LeftOut(f"({counted(stashes, 'stashed change')})", "see `git stash list`")


def _stashes(checkout: Checkout) -> int:
    return int(checkout.ask("rev-list", "--walk-reflogs", "--count", "refs/stash", "--") or 0)


def _with_parents(folders: set[str]) -> set[str]:
    found: set[str] = set()
    for folder in folders:
        while folder and folder not in found:
            found.add(folder)
            folder = folder.rpartition("/")[0]
    return found


def _holds_work(checkout: Checkout, path: str, commit: str) -> bool:
    """Whether a submodule has anything that a fresh clone of it would lack."""
    top = checkout.top / path
    inner = Checkout.around(top)
    if inner is None or inner.top != top:
        return os.path.isdir(top) and bool(os.listdir(top))
    seen = inner.overview()
    if seen.changes or seen.crowds or seen.ignored or inner.commit("HEAD") != commit:
        return True
    has_remote = inner.ask("for-each-ref", "--count=1", "refs/remotes")
    unpushed = has_remote and inner.ask("rev-list", "-1", "--all", "--not", "--remotes", "--tags")
    return bool(unpushed or _stashes(inner) or any(edits(inner, ())))


def _edited(checkout: Checkout, flagged: list[_Indexed]) -> Iterator[_Indexed]:
    is_sparse = flagged and checkout.ask("config", "--bool", "core.sparseCheckout") == "true"
    plain = []
    for each in flagged:
        file = checkout.top / each.path
        if os.path.islink(file):
            target = os.fsencode(os.readlink(file))
            if each.mode != LINK or checkout.run("cat-file", "blob", each.blob) != target:
                yield each
        elif os.path.isfile(file) and os.access(file, os.R_OK):
            plain.append(each)
        elif os.path.lexists(file) or not (is_sparse and each.flag in "Ss"):
            yield each
    if plain:
        feed = "".join(f"{escaped(each.path)}\n" for each in plain).encode()
        blobs = checkout.run("hash-object", "--stdin-paths", feed=feed).decode().split()
        yield from (each for each, blob in zip(plain, blobs, strict=True) if blob != each.blob)
