"""A home that is copied, or restored from an older copy."""

import asyncio

import pytest

from crewline.core.errors import Refusal
from crewline.protocol.keys import DeviceKey
from crewline.teams.link import roll
from tests.support.accidents import back_up, copy_of, noticed, recover, restore, told, well
from tests.support.relay import Link
from tests.support.sharing import agreed, connected
from tests.support.team import until


@pytest.fixture(params=["team", "pair"])
async def linked(request, crews, relay):
    if request.param == "team":
        return await crews.team(relay.url, "desk", "laptop")
    both = crews.add("desk"), crews.add("laptop")
    keys = [(await each.operator("pair.self"))["key"] for each in both]
    for crew, other in zip(both, reversed(keys), strict=True):
        await crew.operator("pair.add", other=other, relays=[relay.url])
    return both


@pytest.fixture
def no_copy_answers(monkeypatch):
    """Where none runs, the wait for its answer can be short."""
    monkeypatch.setattr(roll, "ANSWER_SECONDS", 0.05)


@pytest.fixture
def a_copy_answers(monkeypatch):
    monkeypatch.setattr(roll, "ANSWER_SECONDS", 25)


async def met(desk, laptop):
    ann, bob = await desk.join("ann"), await laptop.join("bob")
    await desk.sees("bob@laptop")
    await laptop.sees("ann@desk")
    await delivered(bob, "ann@desk", "hello")
    await delivered(ann, "bob@laptop", "hello")
    for member in (ann, bob):
        await member.mail()
        await member.ok("status")  # which proves that it was read
    for crew, other in ((desk, laptop), (laptop, desk)):  # so that a copy made now lacks nothing
        await until(lambda c=crew, o=other: c.hub.team_store.first_queued(o.id) is None)
    return ann, bob


async def delivered(member, to, text):
    sent = await member.send(to, text)

    async def is_there():
        return (await member.state_of(sent)).startswith(("relayed (has it", "read"))

    await until(is_there)


@pytest.mark.usefixtures("a_copy_answers")
async def test_of_two_running_copies_one_stops_and_becomes_a_device_of_its_own(crews, linked):
    desk, laptop = linked
    ann, bob = await met(desk, laptop)
    twin = await copy_of(crews, laptop)
    await twin.switch_on()
    cat = await twin.join("cat")

    await noticed(laptop, "copy")
    waiting = await bob.send("ann@desk", "from the first")
    await delivered(cat, "ann@desk", "from the second")
    assert await bob.state_of(waiting) == "queued"
    await laptop.restart()
    await noticed(laptop, "copy")

    outcome = await recover(laptop)
    assert (outcome["device"], outcome["name"]) == ("new", "laptop-2")
    assert (await laptop.operator("pair.self"))["key"] == laptop.id != twin.id
    if outcome["knocked"]:
        await until(desk.hub.devices.knocking)
        await desk.operator("pair.accept", other="laptop-2")
    mail = await told(ann, "from the first")
    assert [each for each in mail if "from" in each] == ["from the second", "from the first"]
    await laptop.restart()
    await desk.sees("bob@laptop-2")
    await delivered(ann, "bob@laptop-2", "to the first")
    await delivered(cat, "ann@desk", "again")
    await well(desk, laptop, twin)


@pytest.mark.usefixtures("no_copy_answers")
async def test_copies_that_run_in_turns_are_noticed_each_time_and_lose_no_mail(crews, linked):
    desk, laptop = linked
    ann, bob = await met(desk, laptop)
    await laptop.switch_off()
    twin = await copy_of(crews, laptop)
    await twin.switch_on()
    await delivered(await twin.join("cat"), "ann@desk", "by the twin")
    await delivered(ann, "bob@laptop", "taken by the twin")
    await twin.switch_off()

    await laptop.switch_on()
    await bob.send("ann@desk", "by the original")
    await noticed(laptop, "copy")
    assert (await recover(laptop))["device"] == "resumed"

    assert await told(ann, "by the original") == ["by the twin", "by the original"]
    assert await told(bob, "taken by the twin") == ["taken by the twin"]
    await well(desk, laptop)
    await laptop.switch_off()
    await twin.switch_on()
    await noticed(twin, "copy")


async def test_a_home_that_has_only_moved_goes_on(crews, linked):
    desk, laptop = linked
    await met(desk, laptop)
    await laptop.switch_off()
    moved = await copy_of(crews, laptop)
    await moved.switch_on()

    await delivered(await moved.join("cat"), "ann@desk", "from the new machine")
    await well(desk, moved)


@pytest.mark.usefixtures("no_copy_answers")
async def test_a_restored_home_gets_back_the_mail_that_it_had_confirmed(linked, tmp_path):
    desk, laptop = linked
    ann, bob = await met(desk, laptop)
    back_up(laptop, tmp_path / "backup")  # on the same connection, so the roll shows nothing
    await delivered(ann, "bob@laptop", "unread, and not in the backup")

    await restore(laptop, tmp_path / "backup")
    assert "lacks mail" in (await noticed(laptop, "copy")).text
    await recover(laptop)

    await told(bob, "unread, and not in the backup")
    await delivered(bob, "ann@desk", "after")
    await well(desk, laptop)


@pytest.mark.usefixtures("no_copy_answers")
async def test_a_recovery_straight_after_a_restore_finds_it(crews, relay, tmp_path):
    desk = crews.add("desk")
    await desk.operator("pair.add", other=DeviceKey.generate().device, relays=[relay.url])
    back_up(desk, tmp_path / "backup")
    await desk.restart()
    await asyncio.wait_for(desk.hub.network.ready(desk.hub.network.connection(relay.url)), 30)

    await restore(desk, tmp_path / "backup")

    assert (await recover(desk))["device"] == "resumed"


@pytest.mark.usefixtures("no_copy_answers")
async def test_mail_under_a_number_that_was_used_before_a_restore_is_not_taken_as_delivered(
    linked, tmp_path
):
    desk, laptop = linked
    ann, bob = await met(desk, laptop)
    await desk.switch_off()
    await bob.send("ann@desk", "waiting")
    back_up(laptop, tmp_path / "backup")
    forgotten = await bob.send("ann@desk", "forgotten")

    async def is_relayed():
        return await bob.state_of(forgotten) == "relayed"

    await until(is_relayed)
    await restore(laptop, tmp_path / "backup")
    same_number = await bob.send("ann@desk", "same number")
    await bob.send("ann@desk", "next number")
    await desk.switch_on()

    await noticed(laptop, "copy")
    assert "has it" not in await bob.state_of(same_number)
    await recover(laptop)
    assert await told(ann, "next number") == ["waiting", "forgotten", "same number", "next number"]


@pytest.mark.usefixtures("no_copy_answers")
async def test_a_restored_home_grants_nothing_and_gets_back_what_it_had_shared(
    crews, relay, tmp_path
):
    desk, laptop = await crews.team(relay.url, "desk", "laptop")
    ann, bob = await desk.join("ann"), await laptop.join("bob")
    task = await ann.create("Port it", shared=True)
    await bob.ok("notes", action="write", topic="old", text="deleted since")
    await agreed(desk, laptop)
    back_up(laptop, tmp_path / "backup")
    await bob.ok("notes", action="delete", topic="old")
    assert (await bob.do("claim", task)).ok
    assert (await bob.do("complete", task, "THE RESULT")).ok
    await agreed(desk, laptop)

    await restore(laptop, tmp_path / "backup")
    await bob.ok("notes", action="write", topic="new", text="after the restore")
    assert (await bob.do("claim", task)).refusal.startswith("unconfirmed:")
    assert "did not write" in (await noticed(laptop, "copy")).text
    for operation in ("team.invite", "team.leave"):
        with pytest.raises(Refusal, match="team recover"):
            await laptop.operator(operation)
    assert (await recover(laptop))["teams"][0]["again"] == {}

    await agreed(desk, laptop)
    assert (await laptop.task(task)).state == "done"
    assert "THE RESULT" in await bob.ok("tasks", id=task)
    for crew in (desk, laptop):
        assert [each.topic for each in await crew.operator("notes", action="list")] == ["new"]
    await well(desk, laptop)


async def test_a_copy_that_is_given_a_name_leaves_tasks_and_leases_with_the_other(crews, relay):
    desk, laptop = await crews.team(relay.url, "desk", "laptop")
    bob = await laptop.join("bob")
    task = await bob.create("Port it", shared=True)
    assert (await bob.do("claim", task)).ok
    await bob.ok("lease", resources=["db:prod"], scope="team")
    await agreed(desk, laptop)
    await laptop.switch_off()
    twin = await copy_of(crews, laptop)
    await laptop.switch_on()
    await until(lambda: laptop.hub.network.is_ready(laptop.relay_log.relay))
    await twin.switch_on()
    await noticed(twin, "copy")

    with pytest.raises(Refusal, match="Give a new one"):
        await recover(twin, device="Laptop")
    await recover(twin, device="server")

    await agreed(desk, laptop, twin)
    assert (await twin.task(task)).holder == (await desk.task(task)).holder == "bob@laptop"
    other_bob = await twin.join("bob")
    assert "bob@laptop" in await other_bob.refused("lease", resources=["db:prod"], scope="team")
    assert (await bob.do("complete", task)).ok
    await well(desk, laptop, twin)


async def test_reconnecting_for_ever_is_not_taken_for_a_copy(crews, relay, monkeypatch):
    monkeypatch.setattr(roll, "LONGEST_ROLL", 3)
    monkeypatch.setattr(roll, "_KEPT", 2)
    with Link(relay, record=False) as link:
        (desk,) = await crews.team(link.url, "desk")
        for _ in range(6):
            await desk.restart()
            await asyncio.wait_for(desk.hub.network.ready(desk.relay_log.relay), 30)
        await connected(desk)
        assert len(await desk.hub.online().traffic._roll._whole(desk.relay_log.relay)) <= 3
        assert (await recover(desk))["device"] == "unchanged"
