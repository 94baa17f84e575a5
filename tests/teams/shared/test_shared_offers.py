"""Work that is parked for the team is offered there as at home, unless it needs a person."""

import asyncio

import pytest

from crewline.teams.shared import task_orders
from crewline.teams.shared.transfers import Transfers
from tests.support.crew import settle, task_id
from tests.support.sharing import agreed
from tests.support.team import until

OFFER = "Work is on offer"
CONTEXT_ONLY = "This comes from a device that only informs"


@pytest.fixture
async def dan(desk, laptop):
    """An idle session on the laptop, which can be woken."""
    dan = await laptop.claude("dan")
    await desk.sees("dan@laptop")
    return dan


async def fetched(crew, task):
    await until(lambda: crew.hub.briefs.of_task(task))
    await settle()


@pytest.mark.parametrize("trust", ["act", "inform"])
async def test_it_is_offered_there_and_wakes_only_a_trusted_assignee(desk, laptop, ann, dan, trust):
    await laptop.operator("team.trust", other="desk", level=trust)

    for to, wakes in (("team", False), ("dan@laptop", trust == "act")):
        task = task_id(await ann.ok("handoff", to=to, title=f"For {to}"))
        await fetched(laptop, task)

        await until(lambda wakes=wakes: dan.rings or not wakes)
        assert bool(dan.rings) == wakes
        told = await dan.prompt()
        assert f'{OFFER}. To take it: task(action="claim", id="{task}")' in told
        assert (CONTEXT_ONLY in told) == (trust == "inform")
        await dan.stop()


async def test_an_offer_and_a_claim_with_no_id_wait_for_its_brief(
    desk, laptop, ann, dan, monkeypatch
):
    may_arrive, download = asyncio.Event(), Transfers._download

    async def late(*arguments):
        await may_arrive.wait()
        return await download(*arguments)

    monkeypatch.setattr(Transfers, "_download", late)
    task = task_id(await ann.ok("handoff", to="team", title="Finish"))
    await agreed(desk, laptop)

    assert await dan.mail() == []
    claiming = await dan.blocked_in("task", action="claim")
    may_arrive.set()
    assert "<crewline-brief" in (await claiming).ok
    assert (await laptop.task(task)).holder == "dan"


async def test_it_is_offered_after_a_minute_if_no_brief_comes(desk, laptop, ann, dan, monkeypatch):
    monkeypatch.setattr(Transfers, "send_soon", lambda *_: None)
    monkeypatch.setattr(desk.hub.events.brief_written, "_subscribers", [])
    task = await ann.create("Finish", shared=True)
    assert (await ann.do("claim", task)).ok
    handing = asyncio.create_task(ann.ok("handoff", to="team"))
    await until(lambda: laptop.hub.task_replica.parcel_due(laptop.team, task))

    assert await dan.mail() == []
    assert f"{task} waits for its brief" in await dan.refused("task", action="claim")

    async def mail_a_minute_later():
        await laptop.clock.advance(62)
        return await dan.mail()

    assert OFFER in (await until(mail_a_minute_later))[0]
    handing.cancel()


@pytest.mark.parametrize("way", ["with its brief", "in the log alone", "from release 0.1"])
async def test_work_that_needs_a_person_is_marked_there_too(
    desk, laptop, ann, dan, monkeypatch, way
):
    if way == "from release 0.1":  # only its brief says so
        monkeypatch.setattr(task_orders, "_sent", lambda *_: None)
    task = await ann.create("Rotate the keys", shared=True)
    assert (await ann.do("claim", task)).ok
    to = "queue" if way == "in the log alone" else "team"

    await ann.ok("handoff", to=to, needs_person=True, resume_at="in 2h")
    await agreed(desk, laptop)
    if to == "team":
        await fetched(laptop, task)

    there = await laptop.task(task)
    assert there.needs_person
    assert there.resume_at == pytest.approx(laptop.clock.now() + 7200, abs=120)
    assert f"{task} needs a person (it may go on at " in await dan.refused("task", action="claim")
    assert await dan.mail() == []

    await desk.operator("task", action="update", id=task, assignee="dan@laptop")
    await until(lambda: dan.rings)
    assert [(await each.task(task)).needs_person for each in (desk, laptop)] == [False, False]


async def test_a_mark_goes_along_when_parked_work_is_shared_later(desk, laptop, ann, bob):
    task = task_id(await ann.ok("handoff", to="queue", title="Rotate", needs_person=True))
    await desk.operator("task", action="update", id=task, shared=True)
    await agreed(desk, laptop)
    assert (await laptop.task(task)).needs_person

    assert (await bob.do("claim", task)).ok
    assert (await bob.do("release", task)).ok
    await agreed(desk, laptop)

    assert [(await each.task(task)).needs_person for each in (desk, laptop)] == [False, False]
