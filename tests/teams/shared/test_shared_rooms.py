"""A team's rooms and notes."""

from tests.support.crew import message_id
from tests.support.sharing import agreed, connected
from tests.support.team import until


async def test_a_mention_wakes_a_member_on_another_device_and_the_rest_get_a_digest(
    desk, laptop, ann
):
    bob, namesake = await laptop.claude("bob"), await laptop.claude("ann")
    await desk.sees("bob@laptop")
    await desk.sees("ann@laptop")
    await ann.ok("room", action="create", name="api", members=["bob@laptop", "ann@laptop"])

    sent = await ann.ok("send", to="#api", text="@bob@laptop please look; I am @ann")
    await until(lambda: bob.rings)

    assert "on its way to bob@laptop" in sent
    assert "please look" in await bob.prompt("")
    assert not namesake.rings
    await laptop.clock.advance(30)
    assert namesake.rings
    assert "1 post in #api" in await namesake.prompt("")


async def test_a_question_in_a_room_waits_for_its_answer_from_another_device(
    desk, laptop, ann, bob
):
    await ann.ok("room", action="create", name="api", members=["bob@laptop"])
    asking = await ann.blocked_in("send", to="#api", text="@bob@laptop cents?", wait_seconds=40)
    await agreed(desk, laptop)

    await bob.ok("send", reply_to=message_id(await bob.ok("inbox", peer="#api")), text="Yes")

    assert "Yes" in (await asking).ok


async def test_rooms_opened_apart_become_one_and_close_for_all(desk, laptop, ann, bob, link):
    link.cut()
    await connected(laptop, False)
    for member in (ann, bob):
        await member.ok("room", action="create", name="api")
        await member.ok("send", to="#api", text=f"From {member.hello.name}")
    link.mend()
    await agreed(desk, laptop)

    for crew, names in ((desk, {"ann", "bob@laptop"}), (laptop, {"ann@desk", "bob"})):
        [room] = await crew.operator("room")
        assert room.members.keys() == names
    for member in (ann, bob):
        assert sorted(await member.mail(peer="#api")) == ["From ann", "From bob"]
    await desk.operator("room.close", name="api")
    await agreed(desk, laptop)
    assert await laptop.operator("room") == []
    assert "human@desk has closed #api." in await bob.mail()


async def test_notes_written_apart_agree_and_the_log_keeps_the_loser(desk, laptop, ann, bob, link):
    await ann.ok("notes", topic="Old", text="To go")
    await agreed(desk, laptop)
    link.cut()
    await connected(laptop, False)
    await bob.ok("notes", topic="api", text="Dollars")
    await bob.ok("notes", action="delete", topic="old")
    await ann.ok("notes", topic="API", text="Cents")
    await agreed(desk)
    link.mend()
    await agreed(desk, laptop)

    for crew, author in ((desk, "bob@laptop"), (laptop, "bob")):
        assert [(each.text, each.author) for each in await crew.operator("notes")] == [
            ("Dollars", author)
        ]
        assert "Cents" in [each.text for each in (await crew.operator("log")).entries]


async def test_a_device_that_joins_brings_its_notes_and_rooms(crews, relay):
    desk, laptop = crews.add("desk"), crews.add("laptop")
    for crew in (desk, laptop):
        member = await crew.join("ann")
        await member.ok("notes", topic="api", text=f"On {crew.world.name}")
        await member.ok("notes", topic=crew.world.name, text="Only here")
        await member.ok("room", action="create", name=crew.world.name)
    invitation = await desk.operator("team.create", name="crew", relay=relay.url)
    await agreed(desk)

    await laptop.join_team(invitation)
    await agreed(desk, laptop)

    for crew in (desk, laptop):
        notes = {each.topic: each.text for each in await crew.operator("notes")}
        assert notes == {"api": "On desk", "desk": "Only here", "laptop": "Only here"}
        assert {each.name for each in await crew.operator("room")} == {"desk", "laptop"}
