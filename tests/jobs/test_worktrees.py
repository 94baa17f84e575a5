"""Where a new worktree lies, what it comes with, and what is committed from it."""

import codecs
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from crewline.core.errors import Refusal
from crewline.git import furnishing, worktrees
from crewline.git.branches import Branches
from crewline.hosts.gemini import trust
from tests.support.crew import task_id
from tests.support.puppets import until

LOCAL = ("-c", "protocol.file.allow=always")


def provide(world, branch="side"):
    return Path(worktrees.provide(str(world.project), str(world.project), branch))


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def commit(world, files, cwd=None):
    write(cwd or world.project, files)
    world.git("add", "--all", cwd=cwd)
    world.git("commit", "-m", "More", cwd=cwd)


def test_worktrees_lie_outside_the_checkout_and_apart_for_repositories_of_one_name(world):
    namesake = str(world.repository("other/project"))

    ours, theirs = provide(world), Path(worktrees.provide(namesake, namesake, "side"))

    assert ours.parents[1] == theirs.parents[1] == world.home / "crewline-worktrees"
    assert ours.parent != theirs.parent
    assert ours.parent.stat().st_mode & 0o077 == 0
    assert world.git("status", "--porcelain", "--ignored") == ""


async def test_a_worktree_stays_where_it_is_when_the_folder_changes(crew, world):
    inside, earlier = world.worktree("project/.crewline/worktrees/old"), provide(world)

    await crew.operator("settings.set", key="worktree.folder", value=f"{world.root}/My Trees")

    assert (provide(world, "old"), provide(world)) == (inside, earlier)
    assert provide(world, "new").parents[1] == world.root / "My Trees"
    shutil.rmtree(earlier)
    assert provide(world).parents[1] == world.root / "My Trees"


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("trees", "must begin with / or ~/"),
        ("{}/trees", "is inside the checkout"),
        ("{}/../bin/git/trees", "Can't make .* worktree.folder"),
    ],
)
async def test_a_folder_that_will_not_do_is_refused(crew, world, folder, words):
    async def use():
        value = folder.format(world.project)
        await crew.operator("settings.set", key="worktree.folder", value=value)
        provide(world)

    with pytest.raises(Refusal, match=words):
        await use()
    assert world.git("branch", "--list", "side") == ""


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", " \r").encode("utf-16"),
    ],
)
def test_the_ignored_files_that_worktreeinclude_names_are_copied(world, saved):
    commit(world, {".gitignore": ".env*\nlocal/\n*.log\n"})
    wanted = {".env": "A=1", "src/.env": "B=2", "local/é/run": "3"}
    write(world.project, {**wanted, ".env.live": "", "a.log": "", "draft.md": "", "README.md": "x"})
    (world.project / "local/é/run").chmod(0o700)
    patterns = ".env*\n# not this\n!.env.live\n/local/\n*.md\n"
    (world.project / ".worktreeinclude").write_bytes(saved(patterns))

    side = provide(world)

    found = world.git("ls-files", "-z", "--others", "--modified", cwd=side).split("\0")[:-1]
    assert {path: (side / path).read_text() for path in found} == wanted
    assert (side / "local/é/run").stat().st_mode & 0o777 == 0o700
    (side / ".env").write_text("edited")
    assert furnishing.furnish(str(world.project), str(side)) == []
    assert (side / ".env").read_text() == "edited"


async def test_the_operator_is_told_what_a_worktree_lacks(crew, world, theatre):
    (world.project / ".worktreeinclude").mkdir()

    await theatre.next((await crew.operator("job.start", text="Do it.", branch="side")).id)

    assert "Can't read .worktreeinclude" in (await crew.operator_mail())[0]


def with_local_files(world):
    commit(world, {".gitignore": "local.cfg\nnode_modules/\n", ".worktreeinclude": "local.cfg\n"})
    write(world.project, {"local.cfg": "password", "node_modules/dep.js": ""})


@pytest.mark.parametrize("is_staged", [False, True])
def test_copies_and_links_to_the_checkout_are_never_committed(world, is_staged):
    with_local_files(world)
    side = provide(world)
    (side / "node_modules").symlink_to(world.project / "node_modules")
    (side / "inner").symlink_to("src/a.py")
    if is_staged:
        world.git("add", "--force", ".", cwd=side)
    else:
        (side / ".gitignore").write_text("")

    worktrees.commit(str(side), "Work", "ann")

    assert world.git("diff", "--name-only", "--diff-filter=A", "main", "side") == "inner\n"
    assert (side / "local.cfg").read_text() == "password"


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_copy_that_a_worker_committed_by_itself_does_not_reach_the_run(world, is_undone):
    with_local_files(world)
    run = Branches(str(world.project), "run-a", "story", world.git("rev-parse", "HEAD").strip())
    base = run.catch_up("1-build", "Work", "ann").commit
    world.git("add", "--force", "local.cfg", cwd=run.folder("1-build"))
    commit(world, {"new.txt": ""}, Path(run.folder("1-build")))
    if is_undone:
        world.git("rm", "--cached", "local.cfg", cwd=run.folder("1-build"))
        world.git("commit", "-m", "Undo", cwd=run.folder("1-build"))

    with pytest.raises(Refusal, match=rf"holds local.cfg, .* `git reset {base[:12]}`"):
        run.catch_up("1-build", "Work", "ann")
    world.git("reset", base, cwd=run.folder("1-build"))
    assert run.catch_up("1-build", "Work", "ann").files == ("new.txt",)


def test_a_run_of_an_earlier_version_gets_its_worktree_back_where_it_was(world):
    run = Branches(str(world.project), "run-a", "story", "HEAD", is_inside=True)

    run.tip()

    assert (world.project / ".crewline/worktrees/run-a/README.md").exists()
    assert world.git("status", "--porcelain") == ""


def test_submodules_come_from_the_checkout_at_any_depth(world):
    inner, outer, unused = map(world.repository, ("inner", "outer", "unused"))
    world.git(*LOCAL, "submodule", "add", inner, "deep", cwd=outer)
    commit(world, {}, outer)
    for origin, path in ((outer, "libs/my lib"), (unused, "unused")):
        world.git(*LOCAL, "submodule", "add", origin, path)
    world.git(*LOCAL, "submodule", "update", "--init", "--recursive")
    commit(world, {})
    world.git("submodule", "deinit", "unused")
    commit(world, {"README.md": "ahead"}, world.project / "libs/my lib")
    for origin in (inner, outer, unused):
        shutil.rmtree(origin)

    side = provide(world)

    library = side / "libs/my lib"
    assert {(each / "README.md").read_text() for each in (library, library / "deep")} == {
        "original\n"
    }
    assert world.git("status", "--porcelain", cwd=side) == ""
    assert world.git("remote", "get-url", "origin", cwd=library) == f"{outer}\n"
    (warning,) = worktrees.warnings_of(str(side))
    assert warning.startswith("The submodule unused is not ready.")


def test_a_worktree_that_was_cut_short_while_it_was_furnished_is_made_again(world, monkeypatch):
    with_local_files(world)

    def crash(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copy2", crash)
        with pytest.raises(KeyboardInterrupt):
            provide(world)

    assert (provide(world) / "local.cfg").read_text() == "password"
    assert "locked" not in world.git("worktree", "list", "--porcelain")


def test_a_branchs_name_means_what_it_means_to_git_switch(world):
    remote = world.repository("remote")
    commit(world, {"theirs.txt": ""}, remote)
    for branch in ("fix/login", "twice"):
        world.git("branch", branch, cwd=remote)
    world.git("remote", "add", "--fetch", "origin", remote)
    world.git("remote", "add", "--fetch", "-t", "twice", "fork", remote)
    world.git("tag", "v1")

    assert (provide(world, "fix/login") / "theirs.txt").exists()
    assert world.git("rev-parse", "--abbrev-ref", "fix/login@{u}") == "origin/fix/login\n"
    for name, words in (
        ("twice", "is on the remotes fork.* origin"),
        ("origin/twice", "Name it as twice"),
        ("v1", "is a tag"),
    ):
        with pytest.raises(Refusal, match=words):
            provide(world, name)
        assert subprocess.run(["git", "switch", name], cwd=world.project).returncode
    world.git("config", "checkout.defaultRemote", "fork")
    provide(world, "twice")
    assert world.git("rev-parse", "--abbrev-ref", "twice@{u}") == "fork/twice\n"


@pytest.mark.parametrize("branch", [None, "side"])
async def test_work_goes_on_in_its_subfolder_once_the_hosts_files_there_are_approved(
    crew, world, theatre, branch
):
    world.write_settings('policy.spawn = "on"')
    commit(world, {"src/.mcp.json": '{"mcpServers": {}}'})
    ann = await crew.join("ann", cwd=world.project / "src")

    task = task_id(await ann.ok("spawn", text="Do it.", host="claude", branch=branch))
    await crew.clock.advance(0)

    command = (await crew.operator("needs"))[0].command
    assert command == f"cd {world.project}/src && crewline approve src/.mcp.json"
    (item,) = await crew.operator("approval.list", folder="src")
    await crew.operator("approval.grant", folder="src", path=item.path, digest=item.digest)
    await theatre.next(task)
    top = world.place_for(branch) if branch else world.project
    assert [each.order.cwd for each in crew.hub.workers.all()] == [str(top / "src")]


async def test_a_runs_workers_start_in_the_subfolder_in_which_it_was_started(crew, world, theatre):
    await crew.operator("run.start", folder="src", pipeline="story", story="Add a part")

    await until(crew, lambda: theatre.workers)

    (worker,) = crew.hub.workers.all()
    assert worker.order.cwd.endswith("-1-analyse/src")


@pytest.mark.parametrize(
    ("rules", "is_told"),
    [
        ({"project": "TRUST_FOLDER"}, True),
        ({"project/src": "TRUST_PARENT"}, True),
        ({"proj": "TRUST_FOLDER"}, False),
        ({"project": "DO_NOT_TRUST"}, False),
        ({"project": "TRUST_FOLDER", "home": "DO_NOT_TRUST"}, False),
    ],
)
def test_gemini_trusts_a_worktree_only_as_it_trusts_the_checkout(world, rules, is_told):
    trusted = {str(world.root / path): level for path, level in rules.items()}
    write(world.home, {".gemini/trustedFolders.json": json.dumps(trusted)})
    side = str(provide(world))

    assert bool(trust.inherited(side, worktrees.original_of(side), world.env)) == is_told


def test_a_worker_with_a_worktree_of_its_own_is_kept_out_of_the_others(world):
    side = provide(world)

    assert worktrees.reach_of(str(side)) == []
    assert worktrees.reach_of(str(side / "src")) == [str(side)]
    assert worktrees.reach_of(str(world.project)) == [str(side.parent)]


def test_an_edit_in_a_submodule_is_committed_and_a_lone_new_file_there_is_named(world):
    for name in ("edited", "built"):
        world.git(*LOCAL, "submodule", "add", world.repository(name), name)
    commit(world, {})
    side = provide(world)
    (side / "edited/src/a.py").write_text("mended\n")
    (side / "built/output").touch()

    assert worktrees.commit(str(side), "Work", "ann") == ["built/output"]

    pointer = world.git("rev-parse", "side:edited").strip()
    assert world.git("show", f"{pointer}:src/a.py", cwd=world.project / "edited") == "mended\n"


async def test_a_worker_goes_on_when_its_repository_is_renamed_and_so_does_the_next(
    crew, world, theatre
):
    task = await theatre.staff()
    first = await theatre.next(task)

    world.project = world.project.rename(world.root / "renamed")

    await first.ok("status")
    await first.spend(10)
    await first.crash()
    second = await theatre.next(task)
    assert first.worker.order.cwd == second.worker.order.cwd == str(world.project)
