"""A team's board, with hubs on clocks that the test moves, and a real relay."""

import asyncio

import pytest

from crewline.core import board
from crewline.core.board import CREWLINE
from crewline.core.personas import ANY_HOST, Engine, Persona
from crewline.core.shared.tasks import Act
from crewline.core.tasks import TaskMove
from crewline.teams.shared.tasks import TaskReplica
from tests.support.sharing import agreed, connected
from tests.support.team import until


async def history(crew, task):
    return [(each.actor, each.what, each.text) for each in (await crew.task(task)).history]


async def test_a_task_stays_on_its_device_until_it_is_shared(desk, laptop, ann, bob):
    own = await ann.create("Mine alone", text="The request")
    await agreed(desk, laptop)
    assert await bob.ok("tasks") == "No tasks."

    assert (await ann.do("update", own, shared=True)).ok
    await agreed(desk, laptop)

    assert f'{own} "Mine alone": queued; from ann@desk; shared' in await bob.ok("tasks")
    assert await history(laptop, own) == [("ann@desk", "created", "The request")]


async def test_work_is_delegated_to_another_device_and_its_result_comes_back(desk, laptop, ann):
    bob = await laptop.claude("bob")
    await desk.sees("bob@laptop")
    task = await ann.create("Review", assignee="bob@laptop", criteria=["It builds"])
    await until(lambda: bob.rings)
    assert f'task(action="claim", id="{task}")' in await bob.prompt("")

    assert "It builds" in (await bob.do("claim", task)).ok
    waiting = await ann.blocked_in("wait", task_id=task, wait_seconds=40)
    assert f"{task} is done" in (await bob.do("complete", task, "It is fine")).ok

    assert f"{task} is done." in (await waiting).ok
    assert await ann.mail() == ["It is fine"]
    assert [actor for actor, *_ in await history(desk, task)] == ["ann", *["bob@laptop"] * 2]


async def test_a_shared_task_comes_only_after_shared_ones(desk, laptop, ann, bob):
    own, first = await ann.create("Own"), await ann.create("First", shared=True)
    refusal = await ann.refused("task", action="create", title="No", after=own, shared=True)
    assert "only this device has" in refusal
    assert "is shared" in (await ann.do("update", first, after=own)).refusal
    assert "is shared" in await ann.refused("task", action="create", title="No", blocks=first)
    assert (await ann.do("update", first, blocks=own)).ok
    second = await ann.create("Second", after=first, shared=True)
    await agreed(desk, laptop)
    assert [(await desk.task(each)).state for each in (own, second)] == ["blocked"] * 2

    assert (await bob.do("claim", first)).ok
    assert (await bob.do("complete", first)).ok
    await agreed(desk, laptop)

    assert [(await desk.task(each)).state for each in (own, second)] == ["queued"] * 2
    assert {each.id for each in await laptop.operator("tasks")} == {second}


async def test_a_lapsed_claim_is_offered_again_and_a_late_report_is_refused(desk, laptop, ann, bob):
    task = await ann.create("Port it", shared=True)
    await agreed(desk, laptop)
    assert (await bob.do("claim", task)).ok
    assert (await bob.do("update", task, "Half done")).ok
    await desk.clock.advance(80)
    assert (await desk.task(task)).holder == "bob@laptop"  # only its own device can tell

    await bob.leave()
    await laptop.clock.advance(61)
    await agreed(desk, laptop)
    assert "Half done" in (await ann.do("claim", task)).ok
    await agreed(desk, laptop)

    late = await (await laptop.join("bob")).do("complete", task, "Done after all")
    assert "held by ann@desk. You no longer hold it" in late.refusal


async def test_the_operator_reclaims_work_from_a_device_that_is_away(desk, laptop, ann, bob, link):
    task = await ann.create("Port it", shared=True)
    await agreed(desk, laptop)
    assert (await bob.do("claim", task)).ok
    await agreed(desk, laptop)
    assert await desk.needs() == []
    link.cut()
    await connected(laptop, False)
    assert "takes effect when the relay" in (await bob.do("complete", task, "Mine")).ok
    await desk.clock.advance(120)

    assert await desk.needs() == [("stranded", task)]
    await desk.operator("task", action="release", id=task)
    assert (await ann.do("claim", task)).ok
    link.mend()
    await agreed(desk, laptop)

    told = "\n".join(await bob.mail())
    assert "stop work on it" in told
    assert f"refused your change to a task. {task} is active, held by ann@desk" in told
    assert (await laptop.task(task)).holder == "ann@desk"


async def test_a_claim_whose_answer_was_lost_does_not_take_effect_unnoticed(
    desk, laptop, ann, bob, link, monkeypatch
):
    monkeypatch.setattr("crewline.teams.shared.log.CONFIRM_SECONDS", 0.5)
    task = await ann.create("Port it", shared=True)
    await agreed(desk, laptop)
    link.lose_answers()

    assert (await bob.do("claim", task)).refusal.startswith("unconfirmed:")
    await until(lambda: desk.hub.board.table.tasks[task].holder_id)
    link.cut()
    link.mend()

    assert await until(bob.mail) == [f'Your claim on {task} "Port it" was granted after all.']


async def test_a_claim_follows_an_agent_into_the_name_that_it_adopts(desk, laptop, ann, bob):
    await (await laptop.join("old")).leave()
    task = await ann.create("Port it", shared=True)
    await agreed(desk, laptop)
    assert (await bob.do("claim", task)).ok
    await bob.ok("lease", resources=["db:main"], scope="team")

    await bob.ok("status", name="old")
    await agreed(desk, laptop)

    assert (await desk.task(task)).holder == "old@laptop"
    assert "old@laptop: db:main" in await ann.ok("lease")
    assert f"{task} is done" in (await bob.do("complete", task)).ok


async def test_a_question_on_a_shared_task_shows_on_both_boards(desk, laptop, ann, bob):
    task = await ann.create("Port it", shared=True)
    await agreed(desk, laptop)
    assert (await bob.do("claim", task)).ok
    await bob.ok("ask_human", questions=["Which port?"], task_id=task)
    await agreed(desk, laptop)
    assert (await desk.task(task)).state == "needs_input"

    [(_, question)] = await laptop.needs()
    await laptop.operator("answer", id=question, answers=["8080"])
    await agreed(desk, laptop)

    assert (await history(desk, task))[-1] == ("human@laptop", "answered", "8080")
    assert [(await each.task(task)).state for each in (desk, laptop)] == ["active"] * 2


async def test_a_device_that_leaves_keeps_what_it_asked_for_or_holds(desk, laptop, ann, bob):
    asked = await bob.create("Asked", shared=True)
    held, other = [await ann.create(title, shared=True) for title in ("Held", "Other")]
    await agreed(desk, laptop)
    await asyncio.gather(ann.do("claim", asked), bob.do("claim", held))
    await agreed(desk, laptop)

    await laptop.operator("team.leave")

    tasks = {
        each.id: (each.state, each.shared) for each in await laptop.operator("tasks", all=True)
    }
    assert tasks == {asked: ("queued", False), held: ("active", False), other: ("canceled", False)}
    assert f"{held} is done" in (await bob.do("complete", held)).ok


async def test_rules_of_a_later_version_stop_claims_and_say_which_side_to_upgrade(
    desk, laptop, ann, bob
):
    task = await ann.create("Port it", shared=True)
    body = {"v": 2, "command": Act(task_id=task, move="claimed").model_dump(mode="json")}
    desk.hub.transactions.soon(lambda: desk.teams.ledger.post(desk.team, TaskReplica.kind, body))
    await agreed(desk, laptop)

    assert "newer rules. Upgrade this one" in (await bob.do("claim", task)).refusal
    assert "Upgrade this one" in await bob.ok("status")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("task", {"action": "create", "title": "One", "shared": True}),
        ("lease", {"resources": ["src"], "scope": "team"}),
        ("handoff", {"to": "team", "title": "One"}),
    ],
)
async def test_with_no_team_nothing_is_shared_or_stored(crews, tool, arguments):
    ann = await crews.add("alone").join("ann")
    assert "This project has no team" in await ann.refused(tool, **arguments)
    assert await ann.ok("tasks") == "No tasks."


async def test_a_task_that_workers_are_started_for_cannot_be_shared(desk, ann):
    task = await ann.create("Staffed")
    staffing, persona = (
        desk.hub.jobs,
        Persona(name="dev", role="dev", engine=Engine(ANY_HOST)),
    )
    desk.hub.transactions.soon(lambda: staffing.staff(task, persona, str(desk.world.project)))

    assert "belongs to a worker" in (await ann.do("update", task, shared=True)).refusal


async def test_what_crewline_does_to_a_task_that_nobody_holds_reaches_the_team(desk, laptop, ann):
    task = await ann.create("No longer wanted", shared=True)
    desk.hub.transactions.soon(
        lambda: desk.hub.board.run(board.Act(CREWLINE, task, TaskMove.CANCEL))
    )
    await agreed(desk, laptop)

    assert [(await each.task(task)).state for each in (desk, laptop)] == ["canceled"] * 2


async def test_a_teammate_at_inform_wakes_nobody_by_going_idle(desk, laptop):
    await desk.operator("team.trust", other="laptop", level="inform")
    ann, bob = await desk.claude("ann"), await laptop.claude("bob")
    await bob.prompt()
    await desk.sees("bob@laptop", "working")
    waiting = await ann.blocked_in("wait", agent="bob@laptop", wait_seconds=1)
    await desk.clock.advance(1)
    assert "You will get mail" in (await waiting).ok

    await bob.stop()
    await desk.sees("bob@laptop", "idle")

    assert not desk.hub.mail.has_waking(ann.link.session.agent_id)
    assert await ann.mail() == ["bob@laptop is idle."]
