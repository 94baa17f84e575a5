"""What the operator may do at the keyboard around a handoff."""

import asyncio

import pytest

from crewline.handoff.renewal import STALL_SECONDS
from tests.support.crew import settle

FULL = 160_000
NOTICE = "You've hit your limit · resets in 2 hours"
NARRATIVE = "## Next step\n- Test."


@pytest.mark.parametrize("during", ["write", "narrate", "clear"])
async def test_a_prompt_typed_during_a_handoff_reaches_the_fresh_session(crew, bob, during):
    async def step(name, work):
        running = asyncio.create_task(work) if name == "write" else None
        await settle()
        if name == during:
            await bob.prompt("Now add taxes")
        return await (running or work)

    await bob.is_due(FULL)
    await step("write", bob.mod("write", was_cut=False))
    await step("narrate", bob.mod("narrate", reply=NARRATIVE))
    told = await step("clear", bob.start("clear", "fresh"))

    assert "last request (not yet answered):\n> Now add taxes" in told
    assert "unanswered" not in told, "the first was answered"
    assert "- Test." in told
    (brief,) = await crew.briefs(1)
    await crew.until(lambda found: "Now add taxes" in found[0].text, "briefs", id=brief.id)


@pytest.mark.parametrize("source", ["clear", "resume"])
async def test_the_operator_who_moves_on_during_a_handoff_ends_it(bob, source):
    await bob.is_due(FULL)
    await bob.mod("write", was_cut=True)

    assert "crewline-brief" not in await bob.start(source, "another")

    assert (await bob.mod("narrate", reply=NARRATIVE))["line"] == "", "or it would be cleared"
    assert not await bob.is_due(1_000)


async def test_a_fresh_session_is_not_told_to_go_on_with_what_was_interrupted(bob):
    await bob.is_due(FULL)
    await bob.hook("Interrupt")
    await bob.prompt("<task-notification>")

    told = await bob.hand_off(reply=NARRATIVE)

    assert "Go on with the work" not in told
    assert "The last request was interrupted" in told


async def test_an_interrupted_request_is_not_parked_as_the_work_to_do(crew, bob):
    await bob.hook("Interrupt")
    await bob.prompt("No, add taxes")
    await bob.hit_limit(NOTICE)

    (brief,) = await crew.briefs(1)
    assert (await crew.task(brief.tasks[0])).title == "No, add taxes"
    assert "unanswered" not in brief.text
    assert "interrupted, and may no longer be wanted:\n> Add discounts" in brief.text


async def test_an_answered_request_is_not_parked_again_with_a_peers_work(crew, world, bob):
    await bob.stop()
    await bob.prompt("<task-notification>")
    await bob.ok("status", summary="Dropping the tables for ann")
    await bob.edit(world.project / "src/a.py")
    await bob.hit_limit(NOTICE)

    (task,) = await crew.operator("tasks")
    assert (task.title, task.requester) == ("Dropping the tables for ann", "bob")


async def test_a_new_request_after_the_work_moved_on_is_open_and_alone(crew, ann, bob):
    await bob.hit_limit(NOTICE)
    (first,) = await crew.briefs(1)
    await ann.do("claim", first.tasks[0])
    await bob.prompt("go on")  # too early, and the work is ann's
    await bob.hit_limit(NOTICE)
    assert len(await crew.operator("tasks")) == 1
    await crew.clock.advance(7200)
    cat = await crew.claude("cat")
    await cat.prompt("Add coupons")
    await cat.hit_limit("resets in 1 minute")
    await ann.do("claim", (await crew.briefs(2))[1].tasks[0])
    await crew.clock.advance(60)

    await cat.prompt("Add taxes")
    await cat.hit_limit(NOTICE)

    assert "Add taxes" in [each.title for each in await crew.operator("tasks")]
    assert "unanswered" not in (await crew.briefs(3))[2].text


async def test_a_handoff_that_the_host_never_begins_does_not_hold_the_session(crew, ann, bob):
    await bob.is_due(FULL)
    await bob.stop()
    await ann.send("bob", "Are you there?")

    await crew.clock.advance(STALL_SECONDS)

    assert "the handoff failed" in (await crew.operator_mail())[0]
    assert "Are you there?" in await bob.prompt("<task-notification>")


async def test_a_secret_in_a_models_error_is_not_kept(crew, world, bob):
    await bob.is_due(FULL)
    await bob.hand_off(failure="401: bad key sk-ant-" + "a1B2" * 8)

    stored = b"".join(each.read_bytes() for each in world.state.glob("crewline.db*"))
    assert b"401: bad key" in stored
    assert b"a1B2a1B2" not in stored
