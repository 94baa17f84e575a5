"""What a handoff and a claim say of the files, in one worktree or several, fast or slow."""

import asyncio
import os
import threading
from pathlib import Path

from crewline.git import snapshots
from tests.support.crew import task_id

LACKS = "node_modules/ (it is generated); .env (ignored by git)."


def leave_things(top):
    (top / "node_modules").mkdir()
    for name in ("node_modules/x.js", ".env", "src/a.py"):
        (top / name).write_text("new\n")
    (top / ".gitignore").write_text(".env\n")


async def test_every_answer_names_what_did_not_come_along(crew, world, ann, bob):
    leave_things(world.project)
    cat = await crew.join("cat", cwd=world.worktree("other"))

    answer = await ann.ok("handoff", to="queue", title="Work")
    moved = await crew.operator("handoff.move", agent="bob", to="queue")
    claimed = (await cat.do("claim", task_id(answer))).ok

    for text in (answer, moved.outlook, claimed):
        assert f"Not in the snapshot, and still in {world.project}: {LACKS}" in text
    assert "as they were" not in claimed
    assert "- node_modules/: it is generated\n- .env: ignored by git" in claimed


async def test_a_takeovers_worktree_is_outside_the_checkout_and_ready(crew, world, ann):
    leave_things(world.project)
    (world.project / ".worktreeinclude").write_text(".env\n")
    other = world.worktree("other")
    task = task_id(await ann.ok("handoff", to="queue", title="Work"))

    assert (await (await crew.join("cat", cwd=other)).do("claim", task)).ok

    there = Path((await crew.task(task)).worktree)
    assert there.is_relative_to(world.home)
    assert (there / ".env").read_text() == (there / "src/a.py").read_text() == "new\n"


async def test_each_task_goes_on_with_the_changes_and_leases_of_its_own_worktree(crew, world, ann):
    tops, tasks = [world.worktree(name) for name in ("w1", "w2")], []
    for top in tops:
        member = await crew.join(top.name, cwd=top)
        await member.ok("lease", resources=[f"{top.name}.py"])
        tasks.append(task_id(await member.ok("handoff", to="queue", title=top.name)))
        assert "as they were" in (await ann.do("claim", tasks[-1])).ok
    tasks.append(await (await crew.join("dan")).create("In the checkout"))
    assert (await ann.do("claim", tasks[-1])).ok
    places = [Path((await crew.task(each)).worktree or world.project) for each in tasks]
    for number, place in enumerate(places):
        (place / f"work{number}.py").write_text("work")
    (places[1] / "id_rsa").write_text("key")

    answer = await ann.ok("handoff", to="queue", text="Out of time")
    await crew.restart()
    for place in places[:2]:
        world.git("worktree", "remove", "--force", place)
    cat = await crew.join("cat", cwd=world.worktree("w3"))

    assert f"still in {places[1]}: id_rsa" in answer
    for number, task in enumerate(tasks):
        claimed = (await cat.do("claim", task)).ok
        there = Path((await crew.task(task)).worktree)
        assert [name for name in os.listdir(there) if "work" in name] == [f"work{number}.py"]
        assert (f"Leased again: w{number + 1}.py." in claimed) == (number < 2)
        assert f"In {places[1]}, work1.py: added" in claimed


async def test_a_slow_handoff_is_confirmed_and_its_repeat_parks_nothing(
    crew, world, ann, monkeypatch
):
    began, may_go_on, take = threading.Event(), threading.Event(), snapshots.take

    def slowly(*arguments):
        began.set()
        assert may_go_on.wait(60)
        return take(*arguments)

    monkeypatch.setattr(snapshots, "take", slowly)
    leave_things(world.project)
    calling = asyncio.ensure_future(ann.ok("handoff", to="queue", title="Big"))
    try:
        assert await asyncio.to_thread(began.wait, 60)
        await crew.clock.advance(9)
        first = await asyncio.wait_for(calling, 60)
    finally:
        may_go_on.set()
    again = await ann.ok("handoff", to="queue", title="Big")

    assert "The handoff is stored, so don't repeat it. Its snapshot is still being taken" in first
    assert "nothing more was parked" in again
    assert LACKS in again
    assert [each.id for each in await crew.operator("tasks")] == [task_id(first)]
    assert task_id(await ann.ok("handoff", to="queue", title="Another")) != task_id(first)
