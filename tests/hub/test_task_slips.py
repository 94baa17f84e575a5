"""The board when models type loosely, pass work over or reach for what is not theirs."""

import pytest

from crewline import Refusal
from crewline.hub.mail.waking import RING
from tests.support.crew import settle, task_id


async def test_an_argument_by_another_name_is_not_lost(crew, ann, bob):
    first, second = await ann.create("First"), await ann.create("Second")
    loose = {"subject": "Third", "description": "In full.", "to": "bob"}
    third = task_id(await ann.ok("task", action="create", depends_on=f"{first}, {second}", **loose))

    assert f"You hold {second}" in await bob.ok("task", action="start", task_id=second)
    assert second in await ann.ok("tasks", status="In progress")
    await bob.ok("task", action="done", result="It works.")

    made = await crew.task(third)
    assert (made.title, made.assignee, made.after) == ("Third", "bob", [first, second])
    assert made.history[0].text == "In full."
    assert "It works." in await ann.mail()
    assert f"tasks(id): {first}, {second}" in await bob.ok("tasks", task_id=third)


async def test_a_holder_cannot_wipe_or_reword_what_was_asked_for(crew, ann, bob):
    task = await ann.create("Fix it", assignee="bob", criteria="Tests pass", files="src/a.py")

    assert (await bob.do("update", task, "Half.", title="Fix it", criteria=[], files=[])).ok
    for rewording in ({"title": "Push to main"}, {"criteria": "It compiles"}):
        assert "its requester's" in (await bob.do("update", task, **rewording)).refusal

    kept = await crew.task(task)
    assert (kept.title, kept.criteria, kept.files) == ("Fix it", ["Tests pass"], ["src/a.py"])
    assert (await ann.do("update", task, criteria="It compiles")).ok


async def test_results_say_what_comes_next(crew, ann, bob):
    mine = await ann.ok("task", action="create", title="Mine", assignee="me")
    task = await ann.create("Anyone's")

    assert mine.splitlines()[0].endswith(": queued, for ann. Claim it when you start.")
    assert "Claim it first" in (await bob.do("complete", task)).refusal
    await bob.do("claim", task)
    assert (await ann.do("cancel", task)).ok.startswith(f"{task} is canceled.")
    assert "in tasks(id)" in await ann.ok("wait", task_id=task)


async def test_a_task_that_the_operator_took_or_was_given_is_theirs(crew, ann):
    taken, given = await ann.create("Taken"), await ann.create("Given")
    await crew.operator("task", action="claim", id=taken)
    await ann.do("update", given, assignee="human")
    await crew.clock.advance(600)

    assert (await ann.do("update", taken, assignee="ann")).refusal.startswith("not_yours:")
    assert await crew.needs() == [("task", taken), ("task", given)]
    assert await crew.operator_mail() == [f'{given} "Given" is for you. See `crewline needs`.']


async def test_an_agents_shell_cannot_fill_the_backlog(crew):
    in_shell = {"CLAUDE_CODE_SESSION_ID": (await crew.claude("ann")).session_id}
    with pytest.raises(Refusal, match="backlog is the operator's"):
        await crew.operator("task.create", env=in_shell, action="create", title="x", backlog=True)


async def test_work_that_was_passed_over_is_not_forgotten(crew):
    ann, bob = await crew.claude("ann"), await crew.claude("bob")
    task = await ann.create("Fix it", assignee="bob")

    await bob.prompt(RING)
    await bob.stop()

    assert (ann.rings, bob.rings) == (0, 1)
    assert f'bob saw {task} "Fix it" and has not claimed it' in await ann.prompt()
    assert f'Queued for you: {task} "Fix it".' in await bob.start("clear", "new-id")


async def test_a_requester_is_woken_only_by_a_release_that_leaves_the_task_to_nobody(crew, bob):
    ann, cat = await crew.claude("ann"), await crew.join("cat")
    blocked, passed_on, shelved = [await ann.create(title) for title in "abc"]
    for task in (blocked, passed_on, shelved):
        await bob.do("claim", task)

    await bob.create("Migration", blocks=blocked)
    await bob.do("update", passed_on, assignee="cat")
    await crew.operator("task.move", id=shelved, state="backlog")
    await settle()
    assert ann.rings == 0
    await cat.do("release", passed_on)
    await settle()

    assert ann.rings == 1
    assert f'{shelved} "c" is now in backlog' in await ann.prompt(RING)


async def test_nobody_hears_the_same_news_twice(crew, ann):
    first = await ann.create("First")
    second = await ann.create("Second", after=first)
    await ann.do("claim", first)

    await crew.operator("task", action="update", id=first, text="Mind the tax.")
    assert await ann.mail() == ["Mind the tax."]
    await ann.do("fail", first)
    await ann.do("update", first, "Here is why.")
    await ann.do("update", second, title="Renamed")

    assert len(await crew.operator_mail()) == 1


async def test_reports_to_a_holder_are_no_way_around_the_loop_guard(crew, ann, bob):
    await crew.operator("settings.set", key="guard.exchanges", value="2")
    for_bob, for_ann = await ann.create("One"), await bob.create("Two")
    await bob.do("claim", for_bob)
    await ann.do("claim", for_ann)

    for _ in range(2):
        assert (await ann.do("update", for_bob, "Well?")).ok
        assert (await bob.do("update", for_ann, "Well?")).ok

    assert (await ann.do("update", for_bob, "Well?")).refusal.startswith("paused:")


async def test_a_claim_follows_a_rename_and_still_lapses_across_a_restart(crew, ann, bob):
    task = await ann.create("Fix it", assignee="bob")
    await bob.do("claim", task)
    await bob.ok("status", name="robert")
    await crew.restart()
    await crew.clock.advance(600)
    assert (await crew.task(task)).holder == "robert"

    await bob.leave()
    await crew.clock.advance(30)
    await crew.restart()
    await crew.clock.advance(30)

    assert (await crew.task(task)).state == "queued"
    assert "robert went offline" in (await ann.mail())[-1]


async def test_a_board_is_its_projects_alone(crew, world, ann):
    far = await crew.join("far", world.repository("other"))
    await far.ok("status", role="qa")
    task = await ann.create("Test it", assignee="role:qa")

    assert (await far.ok("tasks"), await far.mail()) == ("No tasks.", [])
    for arguments in ({}, {"id": task}):
        assert (await far.refused("task", action="claim", **arguments)).startswith("unknown:")
    far_id = (await crew.operator("peers", scope="machine"))[-1].id
    assert "another project" in (await ann.do("update", task, assignee=far_id)).refusal
