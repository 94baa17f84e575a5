"""What the operator does with runs: approving, pausing, stopping, restarting and applying."""

import shutil

import pytest

from crewline.core.errors import Refusal
from crewline.git.worktrees import FOLDER
from crewline.hub.base import Call
from crewline.store.notes import NoteStore
from tests.support.crew import task_id
from tests.support.puppets import Theatre, until
from tests.support.runs import Shop

pytestmark = pytest.mark.slow

BUILD, REVIEW = "id: build, persona: dev", "id: review, persona: reviewer"


@pytest.fixture
def shop(crew):
    return Shop(crew)


async def finished(shop, path="new.txt"):
    await shop.start([BUILD])
    await (await shop.take("build", "dev")).write(path, "from the run\n").complete()
    await shop.ends()


async def test_a_repositorys_checks_run_only_as_the_operator_approved_them(shop, crew, world):
    first, second = world.root / "first", world.root / "second"

    async def approve():
        (petition,) = await crew.operator("approval.list")
        await crew.operator("approval.grant", path=petition.path, digest=petition.digest)
        return petition

    with pytest.raises(Refusal, match=r"crewline approve \.crewline/pipelines/own\.yml"):
        await shop.start([BUILD, f"id: test, check: echo > {first}"])
    assert (await crew.operator("run.list"), world.git("branch")) == ([], "* main\n")
    assert (await approve()).asks == [f'running "echo > {first}"']
    await shop.start([BUILD, f"id: test, check: echo > {first}"])

    with pytest.raises(Refusal, match="has not approved it as it is now"):
        await shop.start([BUILD, f"id: test, check: echo > {second}"])
    await (await shop.take("build", "dev")).complete()
    await shop.ends()
    assert (first.exists(), second.exists()) == (True, False), "a run keeps its own definition"
    assert (await approve()).state == "changed"
    await shop.start([BUILD, f"id: test, check: echo > {second}"])
    await (await shop.take("build", "dev")).complete()
    await shop.ends()
    assert second.exists()


async def test_wider_permissions_or_higher_limits_than_the_settings_stop_the_start(shop, world):
    world.write_settings("workers.max_dollars = 5")
    shop.save("personas/qa.yml", "prompt: Test.\ntools: all")

    with pytest.raises(Refusal, match=r"crewline approve \.crewline/personas/qa\.yml"):
        await shop.start()
    with pytest.raises(
        Refusal, match="asks for 500 dollars for each task of build, in place of 5,"
    ):
        await shop.start([f"{BUILD}, limits: {{dollars: 500, minutes: 10, tokens: 9}}"])


async def test_no_program_in_the_repositorys_configuration_is_run(shop, world):
    mark = world.root / "ran"
    (world.project / ".gitattributes").write_text("*.md merge=mine\n")
    (world.project / "README.md").write_text("".join(f"{each}\n" for each in range(9)))
    world.git("add", ".gitattributes", "README.md")
    world.git("commit", "-m", "More")
    world.git("config", "merge.mine.driver", f"echo > {mark}")
    world.git("config", "commit.gpgsign", "true")
    for hook in ("pre-commit", "post-checkout", "post-merge"):
        (world.project / ".git/hooks" / hook).write_text(f"#!/bin/sh\necho > {mark}")
        (world.project / ".git/hooks" / hook).chmod(0o755)
    await shop.start(["id: top, persona: dev", "id: end, persona: dev, after: []"])
    top, end = await shop.take("top", "dev"), await shop.take("end", "dev")

    for hand, line in ((top, "0"), (end, "8")):
        text = (hand.folder / "README.md").read_text().replace(line, "changed")
        await hand.write("README.md", text).complete()

    await shop.ends()
    assert (shop.on_branch("README.md").count("changed"), mark.exists()) == (2, False)


async def test_what_cannot_start_is_refused_with_the_way_out(shop, crew, world):
    ann = await crew.join("ann")
    with pytest.raises(Refusal, match="for the operator"):
        await crew.hub.dispatcher.perform(
            Call(ann.link, 1), "run.start", {"pipeline": "story", "story": "x"}
        )
    for arguments, words in (
        ({"story": " "}, "story is empty"),
        ({"stages": [BUILD], "checks": ["make"]}, "Leave out --check"),
        ({"stages": ["id: test, check: true"]}, "Add --check"),
        ({"stages": ["id: build, persona: dve"]}, "own.yml:2: .* Did you mean dev"),
    ):
        with pytest.raises(Refusal, match=words):
            await shop.start(**arguments)
    (world.project / "README.md").write_text("edited\n")
    assert [each[:20] for each in (await shop.start()).warnings] == [
        "Your uncommitted cha",
        "No check is set, so ",
    ]
    world.git("checkout", "--orphan", "empty")
    with pytest.raises(Refusal, match="starts from a git commit"):
        await shop.start()


async def test_pause_stop_resume_and_restart(shop, crew, world):
    await shop.start(
        [BUILD, "id: test, check: true", REVIEW],
        checks=[f"ls {world.root}/go || ! ls a.txt || sleep 603"],
    )
    dev = await shop.take("build", "dev")
    await shop.do("stop")
    dev.write("a.txt", "half\n")
    assert (await crew.task(dev.task)).state == "canceled"
    with pytest.raises(Refusal, match="uncommitted work"):
        await shop.do("remove")

    await shop.do("resume")
    dev = await shop.take("build", "dev")
    await shop.do("pause")
    await dev.complete()
    await crew.restart()
    assert (await shop.states())["test"] == "waiting"
    assert "a.txt" not in world.git("ls-tree", shop.branch)

    await shop.do("resume")
    await until(crew, lambda: world.running("603"))
    await shop.do("stop")
    await until(crew, lambda: not world.running("603"))
    (world.root / "go").touch()
    await shop.do("resume")
    review = await shop.take("review", "reviewer")
    assert (await review.member.do("fail", review.task, "I can't.")).ok
    assert "is failed" in (await shop.need()).text

    await shop.do("restart", stage="review")
    again = await shop.take("review", "reviewer")
    assert (again.task != review.task, (again.folder / "a.txt").read_text()) == (True, "half\n")
    await again.complete()
    await shop.ends()
    await shop.do("remove")
    assert await crew.operator("run.list") == await crew.operator("room") == []
    assert world.git("worktree", "list").count("\n") == 1
    assert world.git("branch", "--format=%(refname:short)").split() == [shop.branch, "main"]


async def test_a_runs_budget_pauses_it_and_spending_adds_up(shop, crew):
    theatre = Theatre(crew)
    shop.world.write_settings('policy.spawn = "on"')
    shop.save("personas/dev.yml", "host: claude\nprompt: Work.")
    shop.save(
        "pipelines/story.yml",
        "limits: {tokens: 1000}\nstages: [{id: one, persona: dev}, {id: two, persona: dev}]",
    )
    await shop.start()
    for stage in ("one", "two"):
        task = (await shop.job(stage, "working")).task_id
        worker = await theatre.next(task)
        await worker.spend(600)
        if stage == "one":
            assert (await worker.do("complete", task)).ok
        await worker.end_turn()
        await worker.ends()

    assert (await shop.need()).command == f"crewline runs resume {shop.id}"
    assert ((await shop.states())["two"], (await shop.do("show")).spent.tokens) == ("paused", 1200)
    await shop.do("resume")
    worker = await theatre.next(task)
    child = await theatre.next(task_id(await worker.ok("spawn", text="Help.")))
    await child.spend(300)
    assert (await shop.do("show")).spent.tokens == 1500
    await shop.do("stop")
    await until(crew, lambda: not shop.world.processes())


async def test_a_run_is_applied_only_as_previewed_and_overwrites_nothing(shop, crew, world):
    await finished(shop, "README.md")
    (world.project / "README.md").write_text("mine\n")

    async def refused(words, commit=None):
        with pytest.raises(Refusal, match=words):
            await shop.do("apply", commit=commit or (await shop.do("preview")).commit)

    checkout, world.project = world.project, shop.worktree
    await refused(f"is a worktree of {shop.id} itself")
    world.project = checkout
    await refused("uncommitted changes to README.md")
    world.git("commit", "-am", "Mine")
    await refused("conflicts with your commits in README.md")
    assert (world.project / "README.md").read_text() == "mine\n"

    world.git("reset", "--hard", "HEAD~")
    (world.project / "src/a.py").write_text("committed\n")
    world.git("commit", "-am", "Other")
    (world.project / "src/b.py").write_text("not committed\n")
    preview = await shop.do("preview")
    assert ([each.path for each in preview.files], preview.problems) == (["README.md"], [])
    await refused("changed since the preview", "0" * 40)
    assert (await shop.do("apply", commit=preview.commit)).state == "applied"
    texts = [(world.project / each).read_text() for each in ("README.md", "src/a.py", "src/b.py")]
    assert texts == ["from the run\n", "committed\n", "not committed\n"]
    assert not shop.worktree.exists()


async def test_clearing_up_keeps_commits_on_no_branch_and_inner_worktrees(shop, crew, world):
    await shop.start([BUILD, REVIEW])
    dev = await shop.take("build", "dev")
    await dev.complete()
    review = await shop.take("review", "reviewer")
    world.git("checkout", "--detach", cwd=dev.folder)
    world.git("commit", "--allow-empty", "-m", "An experiment", cwd=dev.folder)
    (inner := review.folder / FOLDER / "parked").mkdir(parents=True)  # as earlier versions had it
    (inner.parent / ".gitignore").write_text("*\n")
    (inner / "work.txt").write_text("mine\n")

    await review.complete()

    warnings = " ".join((await shop.ends()).warnings)
    assert f"{dev.folder} was kept: it holds commits that are on no branch" in warnings
    with pytest.raises(Refusal, match=r"holds other worktrees .* add --force"):
        await shop.do("remove")
    assert (dev.folder.exists(), (inner / "work.txt").exists()) == (True, True)
    await shop.do("remove", force=True)
    assert (dev.folder.exists(), NoteStore(crew.database).topics(shop.id)) == (False, [])


async def test_a_worktree_that_was_deleted_or_half_made_is_made_again(shop, world):
    await shop.start([BUILD, REVIEW])
    dev = await shop.take("build", "dev")
    shutil.rmtree(shop.worktree)
    half_made = dev.folder.with_name(dev.folder.name.replace("1-build", "2-review"))
    world.git(
        "worktree",
        "add",
        "--no-checkout",
        "--lock",
        "--reason",
        "initializing",
        "-b",
        f"crewline/{half_made.name}",
        half_made,
    )

    await dev.write("a.txt", "a\n").complete()
    await (await shop.take("review", "reviewer")).complete()

    await shop.ends()
    assert world.git("diff", "--name-status", "main", shop.branch) == "A\ta.txt\n"


async def test_a_link_in_the_repository_cannot_redirect_worktrees(shop, world):
    (other := world.root / "other").write_text("mine\n")
    (world.project / ".crewline/worktrees").mkdir()
    (world.project / ".crewline/worktrees/.gitignore").symlink_to(other)

    await shop.start([BUILD])

    assert not (await shop.take("build", "dev")).folder.is_relative_to(world.project)
    assert other.read_text() == "mine\n"
