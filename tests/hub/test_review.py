"""The diff that is kept with a result, and comments on its lines."""

import asyncio
import os
import random
import time

import pytest

from crewline.core.errors import Refusal
from crewline.git import diffs
from tests.support.nights import Nightshop
from tests.support.runs import Shop


async def diff_of(crew, subject, **which):
    return (await crew.operator("review.diff", id=subject, **which)).diff


def by_path(diff):
    return {each.path: each for each in diff.files}


def as_it_stands(folder, began=None):
    began = began or time.time() + 60
    return by_path(diffs.of_worktree(str(folder), diffs.MAIN_CHECKOUT, began, ()))


async def test_a_diff_has_commits_edits_and_new_files_but_no_secret(crew, world):
    tree = world.worktree("feature")
    cat = await crew.join("cat", cwd=tree)
    task = await cat.create("Change things")
    with pytest.raises(Refusal, match="Nobody has worked"):
        await diff_of(crew, task)
    await cat.do("claim", task)
    (tree / "src/a.py").write_text("committed\n")
    world.git("commit", "-am", "Change a", cwd=tree)
    (tree / "new *.txt").write_text("untracked\n")
    (tree / "secrets.toml").write_text("hunter2\n")
    (tree / "src/b.py").unlink()
    (tree / "src/b.py").symlink_to("a.py")
    (tree / "README.md").chmod(0o755)
    (tree / "node_modules/x").mkdir(parents=True)
    (tree / "node_modules/x/index.js").write_text("x")
    before = world.git("status", "--porcelain", cwd=tree)

    diff = await diff_of(crew, task)

    files = by_path(diff)
    assert files["src/a.py"].patch == "@@ -1 +1 @@\n-original\n+committed\n"
    assert (files["new *.txt"].how, files["new *.txt"].patch[-11:]) == ("added", "+untracked\n")
    assert (files["secrets.toml"].patch, files["secrets.toml"].note[-21:]) == (
        "",
        " it may hold secrets.",
    )
    assert ("+a.py" in files["src/b.py"].patch, files["src/b.py"].note) == (
        True,
        "It is now a link.",
    )
    assert files["README.md"].note == "It is now a program."
    assert [each.path for each in diff.left_out] == ["node_modules/"]
    assert world.git("status", "--porcelain", cwd=tree) == before


async def test_a_result_keeps_its_diff_when_the_worktree_has_gone(crew, world):
    tree = world.worktree("feature")
    cat = await crew.join("cat", cwd=tree)
    await cat.do("claim", task := await cat.create("Change a"))
    (tree / "src/a.py").write_text("mine\n")
    await cat.call("task", action="complete")
    world.git("worktree", "remove", "--force", str(tree))
    await crew.restart()

    assert "+mine" in by_path(await diff_of(crew, task))["src/a.py"].patch

    await crew.operator("task", action="send_back", id=task, text="Again")
    await crew.operator("task", action="complete", id=task)
    assert "No agent" in (await diff_of(crew, task)).problem
    assert (await diff_of(crew, task, number=1)).files


async def test_work_in_review_with_no_diff_can_still_be_reviewed(crew, world):
    tree = world.worktree("feature")
    cat = await crew.join("cat", cwd=tree)
    task = (await crew.operator("task.create", action="create", title="Old", review=True)).id
    for action in ("claim", "complete"):
        await cat.do(action, task)
    await crew.hub.transactions.commit(lambda: crew.database.write("DELETE FROM submissions", ()))
    world.git("worktree", "remove", "--force", str(tree))

    assert "is gone" in (await diff_of(crew, task)).problem


def test_what_was_changed_before_a_task_began_is_marked(world):
    (world.project / "src/a.py").write_text("earlier\n")
    began = (world.project / "src/a.py").stat().st_ctime + 0.001
    while (world.project / "src/b.py").stat().st_ctime < began:
        (world.project / "src/b.py").write_text("later\n")

    diff = diffs.of_worktree(str(world.project), diffs.MAIN_CHECKOUT, began, ())

    assert {each.path: each.is_older for each in diff.files} == {
        "src/a.py": True,
        "src/b.py": False,
    }


def test_each_patch_is_its_own_files_and_what_does_not_fit_is_named(world, monkeypatch):
    chance, texts = random.Random(17), {}
    for number in range(70):
        name = "".join(chance.choices(['"', " ", "é", "\n", ":", "*", "b/"], k=2)) + f"f{number}"
        texts[f"d{name}"] = f"diff --git a/{number} b/{number}\n@@ {number}\n"
        (world.project / f"d{name}").parent.mkdir(parents=True, exist_ok=True)
        (world.project / f"d{name}").write_text(texts[f"d{name}"])

    def patches():
        return as_it_stands(world.project)

    assert {path: each.patch.partition("\n")[2] for path, each in patches().items()} == {
        path: "".join(f"+{line}\n" for line in text.splitlines()) for path, text in texts.items()
    }
    monkeypatch.setattr(diffs, "MAX_BYTES", 500)
    assert {bool(each.patch) != ("not shown" in each.note) for each in patches().values()} == {True}
    assert sum(len(each.patch) for each in patches().values()) in range(1, 501)


def test_what_git_would_encrypt_is_not_shown(world):
    (world.project / ".gitattributes").write_text("vault.txt filter=git-crypt\n")
    (world.project / "vault.txt").write_text("the combination\n")

    vault = as_it_stands(world.project)["vault.txt"]

    assert (vault.patch, "secrets" in vault.note) == ("", True)


def test_a_diff_never_writes_the_checkouts_index(world):
    index = world.project / ".git/index"
    os.utime(world.project / "src/a.py", (1, 1))
    before = index.read_bytes()

    assert (as_it_stands(world.project), index.read_bytes()) == ({}, before)


def test_a_sparse_checkouts_diff_has_a_new_file_outside_its_folders(world):
    world.git("sparse-checkout", "set", "--sparse-index", "docs")
    (world.project / "new").mkdir()
    (world.project / "new/c.py").write_text("new\n")

    assert list(as_it_stands(world.project)) == ["new/c.py"]


def test_a_bare_repository_with_no_head_does_not_make_every_file_new(world):
    bare, tree = world.root / "bare.git", world.root / "tree"
    world.git("clone", "--bare", str(world.project), str(bare))
    world.git("symbolic-ref", "HEAD", "refs/heads/unborn", cwd=bare)
    world.git("worktree", "add", str(tree), "main", cwd=bare)
    (tree / "src/a.py").write_text("mine\n")

    assert list(as_it_stands(tree)) == ["src/a.py"]


async def test_a_submodule_is_a_project_of_its_own_whose_diff_has_its_commits(crew, world):
    world.env["GIT_COMMITTER_DATE"] = f"{crew.clock.now() - 60:.0f} +0000"
    library, inner = world.repository("library"), world.project / "lib"
    world.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    cat = await crew.join("cat", cwd=inner)
    await cat.do("claim", task := await cat.create("Change a"))
    (inner / "src/a.py").write_text("mine\n")
    world.env["GIT_COMMITTER_DATE"] = f"{crew.clock.now() + 60:.0f} +0000"
    world.git("commit", "-am", "Change a", cwd=inner)
    await cat.ok("ask_human", questions=["Good?"])
    (need,) = (each for found in await crew.operator("needs.all") for each in found.needs)

    await crew.operator("answer", folder=need.project, id=need.id, text="Yes")

    assert await cat.mail() == ["Yes"]
    assert list(by_path(await diff_of(crew, task, folder=need.project))) == ["src/a.py"]


async def test_a_slow_git_keeps_no_task_from_being_completed(crew, ann, monkeypatch):
    monkeypatch.setattr("crewline.review.submissions._PATIENCE_SECONDS", 0)
    monkeypatch.setattr(crew.hub.submissions, "as_it_stands", lambda *_: asyncio.Event().wait())
    await ann.do("claim", task := await ann.create("Slow"))

    assert (await ann.do("complete", task)).ok

    assert "Git took over" in (await diff_of(crew, task)).problem


def comment(path, line, text):
    return {"path": path, "line": line, "code": "", "text": text}


async def test_each_author_gets_only_the_comments_on_their_own_files(crew):
    shop = Shop(crew)
    await shop.start(
        [
            "id: analyse, persona: product, split: true",
            "id: build, persona: dev, after: analyse, parallel: 3",
            "id: accept, human: true, after: build",
        ]
    )
    await shop.build()
    task = (await shop.job("accept", "in review")).task_id
    with pytest.raises(Refusal, match="Choose who it goes to"):
        await crew.operator("review.send_back", id=task, text="No")
    long = "Why? " * 1500 + "Think."
    comments = [comment("a.txt", 1, "Shorter."), comment("c.txt", 1, long)]

    await crew.operator("review.send_back", id=task, text="Not yet.", comments=comments)

    first, last = [(await shop.take(f"Part {name}", "dev")).sheet for name in "ac"]
    assert ("Shorter." in first, "Why?" in first, "Not yet." in first) == (True, False, True)
    assert ("Shorter." in last, long in last, "Not yet." in last) == (False, True, True)
    assert (await shop.states())["Part b"] == "done"


@pytest.mark.slow
async def test_in_a_night_a_comment_goes_to_the_task_that_wrote_the_line(crew):
    shop = Nightshop(crew)
    second = await shop.add("Two", after=[first := await shop.add("One")])
    await shop.work()
    await shop.land("One", a="A = 1\n")
    await shop.land("Two", a="A = 1\nB = 2\n")
    await shop.ends()
    assert "+A" not in by_path(await diff_of(crew, second))["src/a.py"].patch
    where = {"id": shop.id, "commit": (await diff_of(crew, shop.id)).commit}

    told = await crew.operator("review.send_back", **where, comments=[comment("src/a.py", 1, "2!")])

    assert told == 'It goes back to "One".'
    assert (await shop.hand("One")).task == first
