"""No removal loses a byte or a commit. Real git, and no hub."""

import os
import random
import shutil
from pathlib import Path

import pytest

from crewline.git import holdings, removing, snapshots, worktrees
from crewline.git.branches import Branches

pytestmark = pytest.mark.slow


def put(path, text="only here\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Repo:
    """A project with an ignored .env and a submodule. Each state below writes a unique text."""

    def __init__(self, world):
        self.world, self.git, self.top, self.count = world, world.git, world.project, 0
        self.git("config", "--global", "protocol.file.allow", "always")
        self.git("submodule", "add", world.repository("library"), "vendor/lib")
        put(self.top / ".gitignore", ".env\n*.db\nnode_modules/\n.venv/\n__pycache__/\ntmp/\n")
        put(self.top / ".worktreeinclude", ".env\n")
        put(self.top / ".env", "KEY=1\n")
        self.commit(self.top)

    def worktree(self, name="crewline/side"):
        return Path(worktrees.provide(str(self.top), str(self.top), name))

    def remove(self, path):
        return removing.remove(str(self.top), str(path), force=False)

    def write(self, path):
        self.count += 1
        put(path, f"work {self.count}\n")

    def commit(self, folder, file=None):
        if file:
            self.write(folder / file)
        self.git("add", "--all", cwd=folder)
        self.git("commit", "-m", "Work", cwd=folder)
        return self.git("rev-parse", "HEAD", cwd=folder).strip()

    def surviving(self):
        """Every text that is in a file, an index or a reachable commit, anywhere."""
        found = set()
        for folder, inner, files in os.walk(self.world.root):
            if "HEAD" in files and ("objects" in inner or "commondir" in files):
                inner[:] = [each for each in inner if each in ("modules", "worktrees")]
                here = (f"--git-dir={folder}", f"--work-tree={self.top}")
                found |= set(self.git(*here, "log", "--all", "--reflog", "-p", "-m").split("\n+"))
                found |= set(self.git(*here, "diff", "--cached").split("\n+"))
            else:
                paths = (Path(folder, each) for each in files)
                found |= {each.read_text(errors="replace") for each in paths if each.is_file()}
        return {each.partition("\n")[0] for each in found}


def hide(flag, folder=""):
    def state(repo, top):
        repo.git("update-index", flag, "src/b.py", cwd=top / folder)
        repo.write(top / folder / "src/b.py")

    return state


def staged_and_deleted(repo, top):
    repo.write(top / "staged.py")
    repo.git("add", "staged.py", cwd=top)
    (top / "staged.py").unlink()


def detached(repo, top):
    repo.git("checkout", "--detach", cwd=top)
    repo.commit(top, "detached.py")


def left_behind(repo, top):
    before = repo.git("rev-parse", "--symbolic-full-name", "HEAD", cwd=top).strip()
    detached(repo, top)
    repo.git("checkout", before.removeprefix("refs/heads/").replace("HEAD", "HEAD~"), cwd=top)


def merging(repo, top):
    other = repo.git("commit-tree", "-p", "HEAD", "-m", "Other", "HEAD^{tree}", cwd=top).strip()
    repo.git("merge", "--no-ff", "--no-commit", other, cwd=top)


def rebasing(repo, top):
    repo.git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD", cwd=top)


def submodule_stash(repo, top):
    repo.write(top / "vendor/lib/src/a.py")
    repo.git("stash", cwd=top / "vendor/lib")


def submodule_branch(repo, top):
    repo.git("checkout", "-b", "idea", cwd=top / "vendor/lib")
    repo.commit(top / "vendor/lib", "idea.py")
    repo.git("checkout", "--detach", "HEAD~", cwd=top / "vendor/lib")


def submodule_put_away(repo, top):
    submodule_branch(repo, top)
    shutil.rmtree(top / "vendor/lib")
    (top / "vendor/lib").mkdir()


def submodule_recorded(repo, top):
    repo.commit(top / "vendor/lib", "fix.py")
    repo.git("commit", "-m", "Move the library", "vendor/lib", cwd=top)


def clone(repo, top):
    put(top / ".venv/pyvenv.cfg", "home = /usr/bin\n")
    if not (top / ".venv/src/dep").exists():
        repo.git("clone", repo.world.root / "library", top / ".venv/src/dep")
    return top / ".venv/src/dep"


def inner_worktree(repo, top):
    repo.git("worktree", "add", "--detach", top / "node_modules/inner")
    repo.write(top / "node_modules/inner/new.py")


def generated(repo, top):
    for path in ("node_modules/dep/index.js", "src/__pycache__/a.pyc"):
        put(top / path, "generated\n")


WORK = {
    "edit": (lambda repo, top: repo.write(top / "src/a.py"), "uncommitted work in src/a.py"),
    "new": (lambda repo, top: repo.write(top / "new/é x.py"), "uncommitted work in"),
    "index": (staged_and_deleted, "uncommitted work in staged.py"),
    "assumed": (hide("--assume-unchanged"), "hidden from git in src/b.py"),
    "skipped": (hide("--skip-worktree"), "hidden from git in src/b.py"),
    "env": (lambda repo, top: repo.write(top / ".env"), "nowhere else: .env"),
    "ignored": (lambda repo, top: repo.write(top / "tmp/a/notes"), "nowhere else: tmp/a/notes"),
    "detached": (detached, "commits that are on no branch"),
    "left behind": (left_behind, "commits that are on no branch"),
    "merge": (merging, "an unfinished merge"),
    "rebase": (rebasing, "an unfinished rebase"),
    "submodule's file": (lambda repo, top: repo.write(top / "vendor/lib/x"), "vendor/lib/x"),
    "submodule's hidden": (hide("--skip-worktree", "vendor/lib"), "in vendor/lib/src/b.py"),
    "submodule's stash": (submodule_stash, "a stash in vendor/lib"),
    "submodule's branch": (submodule_branch, "unpushed commits in vendor/lib"),
    "submodule put away": (submodule_put_away, "unpushed commits in vendor/lib"),
    "clone's edit": (lambda repo, top: repo.write(clone(repo, top) / "src/a.py"), "dep/src/a.py"),
    "clone's commit": (
        lambda repo, top: repo.commit(clone(repo, top), "fix.py"),
        "unpushed commits in .venv/src/dep",
    ),
    "inner worktree": (inner_worktree, "other worktrees in node_modules/inner"),
}
SPARE = {
    "generated": generated,
    "clone": clone,
    "commit": lambda repo, top: repo.commit(top, "done.py"),
    "submodule's commit": submodule_recorded,
    "flag alone": lambda repo, top: repo.git(
        "update-index", "--skip-worktree", "README.md", cwd=top
    ),
}


@pytest.fixture
def repo(world):
    return Repo(world)


def test_each_kind_of_work_keeps_its_worktree_and_is_named(repo):
    for number, (kind, (state, named)) in enumerate(WORK.items()):
        top = repo.worktree(f"w{number}")
        state(repo, top)

        assert named in repo.remove(top), kind
        assert top.exists(), kind


def test_what_is_generated_copied_or_committed_keeps_no_worktree(repo):
    top = repo.worktree()
    for state in SPARE.values():
        state(repo, top)
    put(repo.top / "shared/data")
    (top / "shared").symlink_to(repo.top / "shared")

    assert (top / ".env").exists()
    assert (repo.remove(top), top.exists()) == ("", False)
    assert (repo.top / "shared/data").exists()


@pytest.mark.parametrize("seed", range(3))
def test_no_clean_up_loses_a_byte_or_a_commit(repo, seed):
    chance, outcomes = random.Random(seed), set()
    # These two stop git from doing much of the rest, and hold no text.
    kinds = [each for each in WORK if each not in ("merge", "rebase")]
    for number in range(6):
        top = repo.worktree(f"w{number}")
        states = chance.sample(list(SPARE.values()), chance.randint(1, 3))
        states += [WORK[chance.choice(kinds)][0]] if number % 3 else []
        for state in states:
            state(repo, top)
        outcomes.add(bool(repo.remove(top)))

    assert outcomes == {True, False}
    assert {f"work {each + 1}" for each in range(repo.count)} - repo.surviving() == set()


def test_a_worktree_that_was_deleted_by_hand_keeps_its_commits(repo):
    top = repo.worktree()
    submodule_branch(repo, top)
    shutil.rmtree(top)

    assert "unpushed commits in vendor/lib" in repo.remove(top)
    assert "work 1" in repo.surviving()


@pytest.mark.parametrize("is_fetched", [True, False])
def test_a_commit_in_a_submodule_passes_every_stage_and_reaches_the_checkout(repo, is_fetched):
    if not is_fetched:
        repo.git("submodule", "deinit", "--all")
        shutil.rmtree(repo.top / ".git/modules")
    run = Branches(str(repo.top), "run-1", "crewline/run-1", repo.git("rev-parse", "HEAD").strip())
    for job in "ab":
        run.lay_out_for_checks(job, run.catch_up(job, "Begin", "dev").commit)
    first, second = Path(run.folder("a")), Path(run.folder("b"))
    repo.git("submodule", "update", "--init", cwd=first)
    fix = repo.commit(first / "vendor/lib", "fix.py")
    run.land(run.catch_up("a", "Fix", "dev").commit)
    repo.write(second / "other.py")
    run.land(tip := run.catch_up("b", "Other", "dev").commit)
    run.lay_out_for_checks("b", tip)

    assert Path(run.check_folder("b"), "vendor/lib/fix.py").exists() == is_fetched
    assert run.clear_up(own_too=True) == []
    repo.git("merge", "crewline/run-1")
    repo.git("submodule", "update", "--init")
    assert repo.git("rev-parse", "HEAD", cwd=repo.top / "vendor/lib").strip() == fix
    assert repo.git("status", "--short") == ""


def test_making_a_deleted_worktree_again_keeps_its_commits(repo):
    top = repo.worktree()
    for state in (detached, submodule_branch, submodule_stash, submodule_stash):
        state(repo, top)
    shutil.rmtree(top)

    assert repo.worktree() == top
    assert {"work 1", "work 2", "work 3", "work 4"} <= repo.surviving()


@pytest.mark.parametrize("edited", ["never", "before", "after"])
def test_what_a_setup_made_is_spare_unless_somebody_had_a_hand_in_it(repo, edited):
    top = repo.worktree()
    worktree = worktrees.at(top)
    if edited == "before":
        repo.write(top / ".env")
    holdings.before_setup(worktree)
    put(top / "shop.db")
    with (top / ".env").open("a") as file:
        file.write("PORT=4000\n")
    holdings.after_setup(worktree)
    if edited == "after":
        repo.write(top / ".env")

    assert ("nowhere else: .env" in repo.remove(top)) == top.exists() == (edited != "never")


def test_a_checks_copy_goes_with_its_output_but_not_with_a_commit(repo):
    head = repo.git("rev-parse", "HEAD").strip()
    run = Branches(str(repo.top), "run-1", "crewline/run-1", head)
    for job in "ab":
        run.lay_out_for_checks(job, head)
        repo.write(Path(run.check_folder(job), "report.xml"))
    repo.commit(Path(run.check_folder("b")))

    assert run.clear_up() == [
        f"{run.check_folder('b')} was kept: it holds commits that are on no branch."
    ]
    assert not Path(run.check_folder("a")).exists()


def test_a_snapshot_is_spare_only_while_its_files_are_elsewhere(repo):
    def is_spare():
        return removing.is_spare_snapshot(str(repo.top), "one")

    put(file := repo.top / "src/a.py", "parked\n")
    snapshots.take(str(repo.top), "one", repo.world.root / "bundles", ())
    assert is_spare()
    put(file, "lost\n")
    assert not is_spare()
    put(file, "parked\n")
    repo.commit(repo.top)
    repo.commit(repo.top, "src/a.py")
    assert is_spare()
    assert not removing.is_spare_snapshot(str(repo.world.root / "moved"), "one")


def test_an_ignored_build_folder_is_output_only_beside_a_manifest(repo):
    put(repo.top / ".gitignore", "build/\n")
    put(repo.top / "package.json", "{}")
    repo.git("rm", "--quiet", ".worktreeinclude")
    (repo.top / ".env").unlink()
    repo.commit(repo.top)
    side = repo.worktree()
    put(side / "build/bundle.js")
    put(side / "src/build/planner.py")

    why = repo.remove(side)

    assert ("src/build/planner.py" in why, "bundle.js" in why) == (True, False)
