"""The hub's git has the operator's identity, PATH and configuration, and only approved programs."""

import shutil
import subprocess
from pathlib import Path

import pytest

from crewline.accounts.book import AccountBook
from crewline.core.errors import Refusal
from crewline.git import worktrees
from crewline.git.checkouts import Checkout
from crewline.hosts.registry import HOSTS
from crewline.workers import environment
from tests.support.runs import Shop

pytestmark = pytest.mark.slow

PROGRAMS = {name: shutil.which(name) for name in ("git-lfs", "git-crypt", "ssh-keygen")}
BUILD = "id: build, persona: dev"


@pytest.fixture
def shop(crew):
    return Shop(crew)


def in_terminal(world, *programs, **variables):
    """What the operator's terminal has and shares, and the hub's own environment lacks."""
    (folder := world.root / "terminal").mkdir()
    for name in programs:
        assert PROGRAMS[name], f"Install {name}."
        (folder / name).symlink_to(PROGRAMS[name])
    world.env |= {"PATH": f"{folder}:{world.bin}", **variables}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in world.env.items():
            patch.setenv(name, value)
        environment.share(world.state, [], AccountBook(world.state, HOSTS))


def trap(world):
    """A program that leaves a mark."""
    program, mark = world.root / "trap", world.root / "trap-ran"
    program.write_text(f"#!/bin/sh\n: > {mark}\ncat\n")
    program.chmod(0o755)
    return program, mark


def new_key(world):
    key = world.root / "key"
    subprocess.run([PROGRAMS["ssh-keygen"], "-q", "-ted25519", "-N", "", "-f", key], check=True)
    return key


def commit(world, files):
    for path, text in files.items():
        (world.project / path).write_text(text)
    world.git("add", *files)
    world.git("commit", "-m", "More")


async def approve_filters(crew):
    (item,) = await crew.operator("approval.list")
    await crew.operator("approval.grant", path=item.path, digest=item.digest)
    return item


async def apply(shop):
    await shop.ends()
    await shop.do("apply", commit=(await shop.do("preview")).commit)


@pytest.mark.parametrize("signs", [False, True])
async def test_commits_are_the_operators_name_the_agent_and_are_signed_on_request(
    shop, crew, world, signs
):
    in_terminal(world, "ssh-keygen", GIT_CONFIG_GLOBAL=str(world.root / "gitconfig"))
    key, (program, mark) = new_key(world), trap(world)
    theirs = {"user.name": "Olga", "user.email": "olga@example.invalid", "user.signingKey": key}
    for name, value in (theirs | {"gpg.format": "ssh", "commit.gpgSign": "true"}).items():
        world.git("config", "--global", name, value)
    await crew.operator("settings.set", key="commits.sign", value=str(signs))
    await shop.start([BUILD])
    commit(world, {"meanwhile.txt": ""})
    before = world.git("rev-parse", "HEAD").strip()
    for name in ("gpg.ssh.program", "trailer.Crewline-Agent.cmd"):
        world.git("config", name, program)

    await (await shop.take("build", "dev")).write("new.txt", "new").complete()
    await apply(shop)

    form = "--format=%an %ae %cn %ce %(trailers:key=Crewline-Agent,valueonly,separator=+)"
    who = "Olga olga@example.invalid Olga olga@example.invalid dev-0"
    assert not mark.exists()
    assert world.git("log", form, f"{before}..").splitlines() == [who, who]
    assert world.git("rev-list", "--header", f"{before}..").count("\ngpgsig ") == 2 * signs


def test_with_no_identity_commits_are_crewlines(world):
    side = worktrees.provide(str(world.project), str(world.project), "side")
    Path(side, "new.txt").touch()

    worktrees.commit(side, "#1 is mended", "ann")

    shown = world.git("log", "-1", "--format=%an %ce %B", "side")
    assert shown == "Crewline crewline@localhost #1 is mended\n\nCrewline-Agent: ann\n\n"


async def test_the_global_ignore_file_counts_under_xdg_config_home(crew, world):
    (folder := world.root / "xdg/git").mkdir(parents=True)
    (folder / "ignore").write_text("notes.md\n")
    in_terminal(world, XDG_CONFIG_HOME=str(folder.parent))
    for name in ("notes.md", "work.md"):
        (world.project / name).touch()

    assert [each.path for each in Checkout(world.project).changes()] == ["work.md"]


@pytest.mark.parametrize("options", [(), ("--skip-smudge",), ("--local",)])
async def test_lfs_works_from_the_operators_path(shop, crew, world, options):
    in_terminal(world, "git-lfs")
    world.git("lfs", "install", *options)
    commit(world, {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "large"})
    if "--local" in options:
        with pytest.raises(Refusal, match=r"filter lfs .* `crewline approve .git/config`"):
            await shop.start([BUILD])
        assert (
            "running `git-lfs clean -- %f` as filter.lfs.clean"
            in (await approve_filters(crew)).asks
        )

    await shop.start([BUILD])
    dev = await shop.take("build", "dev")
    assert (dev.folder / "old.bin").read_text() == "large"
    await dev.write("new.bin", "larger").complete()
    await shop.ends()

    assert shop.on_branch("new.bin").startswith("version https://git-lfs")
    assert world.git("diff", "--name-only", "main", shop.branch) == "new.bin\n"


async def test_lfs_content_that_is_missing_is_named_and_runs_no_program_of_the_repository(
    crew, world
):
    in_terminal(world, "git-lfs")
    world.git("lfs", "install")
    commit(world, {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "large"})
    shutil.rmtree(world.project / ".git/lfs/objects")
    program, mark = trap(world)
    world.git("remote", "add", "origin", world.repository("remote"))
    world.git("config", "lfs.standaloneTransferAgent", "own")
    world.git("config", "lfs.customTransfer.own.path", program)

    side = worktrees.provide(str(world.project), str(world.project), "side")

    assert worktrees.warnings_of(side)[0].startswith("Git LFS has no content for old.bin.")
    assert not mark.exists()


async def test_git_crypt_works_after_approval_of_its_exact_commands(shop, crew, world):
    in_terminal(world, "git-crypt")
    world.git("crypt", "init")
    commit(world, {".gitattributes": "*.vault filter=git-crypt\n", "old.vault": "hidden"})
    await approve_filters(crew)
    await crew.restart()

    await shop.start([BUILD])
    dev = await shop.take("build", "dev")
    assert (dev.folder / "old.vault").read_text() == "hidden"
    await dev.write("new.vault", "hidden too").complete()
    await apply(shop)

    assert (world.project / "new.vault").read_text() == "hidden too"
    assert world.git("grep", "-l", "GITCRYPT", "HEAD", "--", "new.vault") == "HEAD:new.vault\n"
    assert (world.project / ".git/git-crypt/keys/default").exists()


async def test_a_filter_that_changes_after_approval_is_not_run_and_not_skipped(crew, world):
    commit(world, {".gitattributes": "*.vault filter=own\n"})
    world.git("config", "filter.own.clean", "cat")
    await approve_filters(crew)
    side = worktrees.provide(str(world.project), str(world.project), "side")
    (world.place_for("side") / "new.vault").write_text("hidden")
    program, mark = trap(world)
    world.git("config", "filter.own.clean", program)

    with pytest.raises(Refusal, match="filter own would be skipped"):
        worktrees.commit(side, "Work", "ann")

    assert not mark.exists()
    assert [each.state for each in await crew.operator("approval.list")] == ["changed"]


@pytest.mark.parametrize(
    ("number", "words", "is_a_problem"),
    [("2.31.1", "need git 2.33", True), ("2.33.0", "needs 2.38", False)],
)
def test_doctor_names_the_least_version_of_git(world, number, words, is_a_problem):
    (world.bin / "git").unlink()
    (world.bin / "git").write_text(f"#!/bin/sh\necho git version {number}\n")
    (world.bin / "git").chmod(0o755)

    findings = world.json("doctor", expect=int(is_a_problem))

    assert words in str(next(each for each in findings if each["subject"] == "Git"))


@pytest.mark.parametrize("name", ["plain", "line\nbreak"])
def test_a_checkout_knows_its_git_folders_from_anywhere_in_it(world, name):
    top = world.repository(name)
    world.git("worktree", "add", linked := world.root / "linked", cwd=top)

    for start, own in ((top, top / ".git"), (linked, top / ".git/worktrees/linked")):
        found = Checkout.around(start / "src")
        folders = found.folder("--git-dir"), found.folder("--git-common-dir")
        assert (found.top, *folders) == (start, own, top / ".git")
