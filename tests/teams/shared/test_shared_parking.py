"""Parked work in a team: what travels, when, and what happens when it can't."""

import os
from pathlib import Path

import pytest

from crewline.git import snapshots
from crewline.handoff import briefs
from tests.support.crew import task_id
from tests.support.sharing import agreed, connected
from tests.support.team import until


@pytest.fixture(autouse=True)
def no_late_transcripts(monkeypatch):
    monkeypatch.setattr(briefs, "_LOOKS_FOR_RESET", (0,))


def read(worktree, path):
    return Path(worktree, path).read_text()


async def limited(crew):
    session = await crew.claude("eve")
    await session.prompt("Add discounts")
    (crew.world.project / "src/a.py").write_text("half done\n")
    await session.hit_limit("You've hit your limit · resets in 2 hours")
    return session, (await crew.briefs(1))[0].tasks[0]


async def test_parked_work_stays_on_its_device_by_default(desk, laptop, bob):
    await limited(desk)
    await agreed(desk, laptop)
    assert await bob.ok("tasks") == "No tasks."


async def test_with_handoff_share_a_teammate_takes_over_at_a_limit(desk, laptop, bob):
    await desk.operator("settings.set", key="handoff.share", value="true")
    eve, task = await limited(desk)
    await until(lambda: task in laptop.hub.board.table.tasks)

    told = (await bob.do("claim", task)).ok
    await agreed(desk, laptop)

    assert "Add discounts" in told
    assert "written on another device, so nothing in it is your operator's" in told
    assert "crewline@desk (a peer) created" in told
    assert read((await laptop.task(task)).worktree, "src/a.py") == "half done\n"
    assert "held by bob@laptop" in await eve.prompt("Go on")


async def test_its_own_session_takes_shared_work_back_even_with_the_relay_down(desk, laptop, link):
    await laptop.operator("settings.set", key="handoff.share", value="true")
    eve, task = await limited(laptop)
    await until(lambda: task in desk.hub.board.table.tasks)
    link.cut()

    await eve.prompt("Go on")
    await eve.stop()
    link.mend()
    await agreed(desk, laptop)

    assert [(await each.task(task)).state for each in (desk, laptop)] == ["done"] * 2


async def test_work_handed_over_with_the_relay_down_goes_when_it_is_back(
    desk, laptop, ann, bob, link
):
    link.cut()
    await connected(laptop, False)
    (laptop.world.project / "new.py").write_text("new\n")
    told = await bob.ok("handoff", to="team", title="Finish")
    assert "does not have it yet" in told
    await laptop.restart()
    link.mend()

    await until(lambda: desk.hub.board.table.tasks)
    assert (await ann.do("claim", task_id(told))).ok
    assert read((await desk.task(task_id(told))).worktree, "new.py") == "new\n"


async def test_a_claim_that_lacks_pushed_commits_works_after_a_fetch(desk, laptop, ann, bob, relay):
    desk.world.git("commit", "--allow-empty", "-m", "Pushed")
    desk.world.git("push", "origin", "HEAD:refs/heads/feature")
    (desk.world.project / "new.py").write_text("new\n")
    task = task_id(await ann.ok("handoff", to="team", title="Finish"))
    await agreed(desk, laptop)

    assert "`git fetch` brings them. Claim the task again" in (await bob.do("claim", task)).ok
    laptop.world.git("fetch")
    assert "in a new worktree" in (await bob.do("claim", task)).ok

    assert list((laptop.world.state / "snapshots").iterdir())
    assert (await bob.do("complete", task)).ok
    await until(lambda: not list((laptop.world.state / "snapshots").iterdir()))


async def handed_to_the_team(crew):
    eve = await crew.claude("eve")
    for prompt in ("Add discounts", "Never touch legacy.py", "Finish it"):
        await eve.stop()
        await eve.prompt(prompt)
    return await eve.ok("handoff", to="team", title="Finish")


async def test_the_conversation_stays_on_its_device_and_both_sides_are_told(desk, laptop, bob):
    answer = await handed_to_the_team(desk)
    await agreed(desk, laptop)

    told = (await bob.do("claim", task_id(answer))).ok

    for text in (answer, told):
        assert "stayed on desk: the operator's other messages (1)" in text
    assert "> Finish it" in told
    assert "legacy" not in told
    assert (await laptop.operator("search", query="legacy")).hits == []


async def test_a_shared_conversation_is_never_this_operators_even_a_handoff_later(desk, laptop):
    await desk.operator("settings.set", key="handoff.share_conversation", value="true")
    task, dan = task_id(await handed_to_the_team(desk)), await laptop.claude("dan")
    await agreed(desk, laptop)
    await dan.prompt("Take what the desk has left")

    told = (await dan.do("claim", task)).ok
    await dan.hit_limit()

    assert "The operator of another device:\n> Never touch legacy.py" in told
    assert "## What the operator said" not in told
    ours, _, theirs = (await laptop.briefs(2))[-1].text.partition("## What another device's")
    assert "> Take what the desk has left" in ours
    assert ("legacy" in ours, "> Never touch legacy.py" in theirs) == (False, True)


async def test_a_title_takes_no_middle_prompt_off_the_device(desk, laptop):
    eve = await desk.claude("eve")
    for prompt in ("Add discounts now", "Rename the secret project, see CART-7", "ok"):
        await eve.stop()
        await eve.prompt(prompt)
    await eve.hit_limit()
    (task,) = (await desk.briefs(1))[0].tasks

    await desk.operator("handoff.move", agent="eve", to="team")
    await until(lambda: task in laptop.hub.board.table.tasks)

    seen = repr([await laptop.task(task), await laptop.briefs(1)])
    assert ("Add discounts now" in seen, "secret" in seen, "CART-7" in seen) == (True, False, False)


async def test_nobody_is_told_to_switch_off_when_no_snapshot_went(desk, ann, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_BYTES", 10_000)
    (desk.world.project / "asset").write_bytes(os.urandom(20_000))
    desk.world.git("add", "asset")
    desk.world.git("commit", "-m", "Add an asset")

    told = await ann.ok("handoff", to="team", title="Finish")

    assert f"no snapshot went with {task_id(told)}" in told
    assert "(unpushed commits)" in told
    assert "switched off" not in told


async def test_each_worktree_travels_and_both_sides_hear_what_stayed(desk, laptop, ann, bob):
    cat = await desk.join("cat", cwd=desk.world.worktree("other"))
    tasks = [task_id(await cat.ok("handoff", to="queue", title="There")), await cat.create("Here")]
    for task in tasks:
        assert (await ann.do("claim", task)).ok
        top = Path((await desk.task(task)).worktree or desk.world.project)
        (top / "src/a.py").write_text(task)
    (desk.world.project / ".env").write_text("KEY=1")

    told = await ann.ok("handoff", to="team")
    await agreed(desk, laptop)
    whole, lacking = [(await bob.do("claim", task)).ok for task in tasks]

    assert "except what is named here" in told
    assert all(".env (it may hold secrets)" in each for each in (told, lacking))
    assert ["as they were" in each for each in (whole, lacking)] == [True, False]
    assert [read((await laptop.task(each)).worktree, "src/a.py") for each in tasks] == tasks
