"""Keeping a worker's commits in submodules. It blocks, and can be repeated after a crash.

Git gives each worktree its own copy of a submodule's repository, and deletes that with the
worktree. So the commits to which the worktree's branch points are copied to the checkout's copy,
where `git submodule update` finds them.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.git.checkouts import SUBMODULE, Checkout
from crewline.git.stores import LASTING, Store

_KEPT = "refs/crewline/kept"


def main_of(checkout: Checkout) -> Store:
    return Store(checkout.folder("--git-common-dir"), checkout)


def counterpart(module: Store, records: Store, home: Store) -> Store:
    """Where `home` has the submodule's repository, or would put it."""
    folder = module.ask("config", "--file", str(module.path / "config"), "core.worktree")
    link = records.path / "gitdir"
    if folder and link.is_file() and home.path.name == ".git":
        top = Path(os.fsdecode(link.read_bytes().rstrip(b"\n"))).parent
        inside = os.path.relpath(os.path.normpath(module.path / folder), top)
        embedded = home.path.parent / inside / ".git"
        if not inside.startswith("..") and embedded.is_dir():
            return Store(embedded, home.via)
    return Store(home.path / module.path.relative_to(records.path), home.via)


def due(records: Store, home: Store) -> Iterator[tuple[Store, Store, set[str]]]:
    """Each submodule's repository, its counterpart, and the commits that the latter lacks."""
    modules = list(records.modules()) if records.path != home.path else []
    heads = records.head() if modules else set()
    named = {each for head in heads for each in records.pointers(head, *home.head(), "--remotes")}
    for module in modules:
        target = counterpart(module, records, home)
        known = module.commits_among(named)
        unpushed = module.beyond(known, "--remotes")
        for commit in unpushed:
            named |= module.pointers(commit, "--remotes")
        # Not HEAD, which the next `git submodule update` moves.
        yield module, target, target.beyond(known if target.exists else unpushed, "--glob=refs/*")


def rescue(records: Store, home: Store) -> None:
    for module, target, commits in due(records, home):
        _copy(module, target, commits)


def rescue_from(worktree: Checkout) -> None:
    """As soon as the worktree's work is committed, since other worktrees will need it too."""
    rescue(Store.of(worktree), main_of(worktree))


def forget_deleted(repository: Checkout, path: str | Path) -> None:
    """Make room for a worktree where one was deleted by hand, and keep that one's commits."""
    if (records := Store.of_deleted(repository, path)) is None:
        return
    home = main_of(repository)
    for commit in home.beyond(records.own_tips(), *LASTING):
        home.run("update-ref", f"refs/heads/crewline/rescued-{commit[:12]}", commit)
    for module in records.modules():
        stashes = module.ask("log", "--walk-reflogs", "--format=%H", "refs/stash", "--").split()
        tips = module.own_tips() | module.commits_among([*module.refs(), *stashes])
        target = counterpart(module, records, home)
        _copy(module, target, target.beyond(module.beyond(tips, "--remotes"), "--glob=refs/*"))
    repository.ask("worktree", "remove", "--force", "--force", str(path))


def pass_on(checkout: Checkout) -> None:
    """What was rescued, to a linked worktree, which has copies of its own."""
    home, own = main_of(checkout), Store.of(checkout)
    for module in home.modules() if own.path != home.path else ():
        target = counterpart(module, home, own)
        _copy(module, target, target.beyond(set(module.refs(_KEPT)), "--glob=refs/*"))


@contextmanager
def submodules_following(worktree: Checkout) -> Iterator[None]:
    """Around a merge, which leaves submodules where they were: the next commit would undo it."""
    before = _recorded(worktree)
    try:
        yield
    finally:
        if before and before != _recorded(worktree):
            pass_on(worktree)
            _follow(worktree, before)


def _follow(checkout: Checkout, before: dict[str, str]) -> None:
    for path, commit in _recorded(checkout).items():
        if before.get(path, commit) != commit and (checkout.top / path / ".git").exists():
            inner = Checkout(checkout.top / path)
            if inner.commit("HEAD") == before[path]:
                inner_before = _recorded(inner)
                inner.run("checkout", "--quiet", "--no-overwrite-ignore", "--detach", commit)
                _follow(inner, inner_before)


def _recorded(checkout: Checkout) -> dict[str, str]:
    """Each submodule's commit, unless it is in conflict."""
    if not (checkout.top / ".gitmodules").exists():
        return {}
    entries = (each.split(None, 3) for each in checkout.fields("ls-files", "--stage", "-z"))
    return {path: name for mode, name, stage, path in entries if (mode, stage) == (SUBMODULE, "0")}


def _copy(source: Store, target: Store, commits: set[str]) -> None:
    if not commits:
        return
    try:
        if not target.exists:
            _begin(source, target)
        if (large_files := source.path / "lfs/objects").is_dir():
            _add_missing(large_files, target.path / "lfs/objects")
    except OSError as error:
        why = f"A submodule's commits can't be kept: {error}."
        raise Refusal("invalid", f"{why} Check the free space and the permissions.") from None
    shared = source.commits_among(target.refs())
    wanted = [*commits, *(f"^{each}" for each in shared)]
    source.run("pack-objects", "-q", "--revs", str(target.path / "objects/pack/pack"), lines=wanted)
    target.run("rev-list", "--quiet", "--objects", *commits, "--not", "--all")  # is it all there?
    target.run("update-ref", "--stdin", lines=(f"update {_KEPT}/{each} {each}" for each in commits))


def _begin(source: Store, target: Store) -> None:
    """The checkout has never fetched this submodule. Git takes this for its clone."""
    kind = source.run("rev-parse", "--show-object-format").strip()
    draft = Store(target.path.with_name(f"{target.path.name}.crewline-draft"), target.via)
    shutil.rmtree(draft.path, ignore_errors=True)
    draft.via.run("init", "--quiet", "--bare", f"--object-format={kind}", str(draft.path))
    settings = {"core.bare": "false", "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*"}
    settings["remote.origin.url"] = source.ask("config", "remote.origin.url")
    for key, value in settings.items():
        draft.via.run("config", "--file", str(draft.path / "config"), key, value)
    if (source.path / "shallow").exists():
        shutil.copy(source.path / "shallow", draft.path)
    draft.path.rename(target.path)


def _add_missing(source: Path, target: Path) -> None:
    for file in source.rglob("*"):
        copy = target / file.relative_to(source)
        if file.is_file() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, draft := copy.with_suffix(".partial"))
            draft.rename(copy)
