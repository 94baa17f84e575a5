"""Joining and leaving a team, and pairing."""

import pytest

from crewline.core.errors import Refusal
from crewline.hub.base import Call
from crewline.protocol import frames
from crewline.protocol.keys import DeviceKey
from crewline.protocol.layout import new_id
from crewline.protocol.letters import seal_letter
from crewline.teams.link.connection import Line
from crewline.teams.pairing import MAX_KNOCKS
from crewline.teams.payloads import Letter, Word
from tests.support.relay import Link, Relay
from tests.support.team import until


async def refusal(crew, operation, **arguments):
    with pytest.raises(Refusal) as caught:
        await crew.operator(operation, **arguments)
    return str(caught.value)


async def pairings(crew):
    return {each["name"]: each["pairing"] for each in await crew.operator("pair.list")}


async def key(crew):
    return (await crew.operator("pair.self"))["key"]


async def pair(one, other, *urls):
    await one.operator("pair.add", other=await key(other), relays=urls)
    await other.operator("pair.add", other=await key(one), relays=urls)


async def test_mistakes_in_forming_a_team_say_what_to_do(crews, relay):
    desk, laptop = crews.add("desk"), crews.add("laptop")
    assert "has no team" in await refusal(desk, "team.invite")
    assert "looks like wss://" in await refusal(desk, "team.create", name="x", relay="relay")
    assert "can't be a name" in await refusal(desk, "team.create", name="a\nb", relay=relay.url)
    made = await desk.operator("team.create", name="team", relay=relay.url, uses=1)
    assert "already" in await refusal(desk, "team.create", name="again", relay=relay.url)
    ticket = {"code": made["code"], "relay": relay.url}
    assert "16 letters" in await refusal(laptop, "team.join", **ticket, password="short")
    assert "password" in await refusal(laptop, "team.join", **ticket, password="A" * 16)
    assert laptop.teams.all() == []
    assert (await laptop.join_team(made))["members"][1]["state"] == "online"
    assert "used up" in await refusal(
        crews.add("third"), "team.join", **ticket, password=made["password"]
    )
    assert "act" in await refusal(laptop, "team.trust", other="desk", level="yes")
    assert "There is desk" in await refusal(laptop, "team.remove", other="nobody")
    assert "team leave" in await refusal(laptop, "team.remove", other="Laptop")


async def test_devices_with_no_name_or_the_same_one_are_told_apart(crews, relay):
    desk, twin, nameless = crews.add("desk"), crews.add("twin"), crews.add("nameless")
    nameless.world.write_settings("")
    made = await desk.operator("team.create", name="crew", relay=relay.url)
    await twin.operator("settings.set", key="device.name", value="Desk")
    await twin.join_team(made)
    team = await nameless.join_team(made)
    own = f"device-{nameless.id[:4]}"
    assert [each["name"] for each in team["members"]] == [own, "desk", "Desk-2"]
    await until(lambda: [each.name for each in desk.teams.devices.linked()] == ["Desk-2", own])
    assert "Desk-2 has joined team crew" in (await desk.operator_mail())[0]


async def test_when_a_member_leaves_the_others_change_the_key(crews, relay):
    desk, laptop, guest = await crews.team(relay.url, "desk", "laptop", "guest")
    old = await desk.operator("team.invite")
    await guest.join("eve")
    await desk.sees("eve@guest")
    await guest.operator("team.leave")
    assert (guest.teams.all(), guest.teams.trust(desk.id)) == ([], "inform")
    await until(lambda: desk.team.epoch == laptop.team.epoch == 1)
    assert desk.team.ring == laptop.team.ring
    assert await desk.operator("peers") == []
    assert set(desk.team.members) == {desk.id, laptop.id}
    with pytest.raises(Refusal, match="invitation"):
        await guest.join_team(old)
    await guest.join_team(await laptop.operator("team.invite"))
    await until(lambda: not desk.teams.is_away(guest.id))
    assert desk.teams.trust(guest.id) == "inform"


async def test_leaving_without_a_relay_or_a_key_takes_force(crews, relay):
    (desk,) = await crews.team(relay.url, "desk")
    await desk.switch_off()
    (desk.world.state / "device.key").unlink()
    await desk.switch_on()
    assert "device.key" in desk.hub.events.problems()[0]
    assert "--force" in await refusal(desk, "team.leave")
    assert await desk.operator("team.leave", force=True) == {"name": "crew", "was_told": False}
    await desk.operator("team.create", name="anew", relay=relay.url)
    assert desk.hub.events.problems() == []


async def test_a_knock_waits_for_the_operator_and_agents_can_only_point_to_it(crews, relay):
    desk, laptop = crews.add("desk"), crews.add("laptop")
    ann, bob = await desk.join("ann"), await laptop.join("bob")
    await desk.operator("pair.discover", relays=[relay.url])
    await laptop.operator("pair.knock", other=desk.id, name="desk", relays=[relay.url])
    ((kind, mark),) = await until(desk.needs)
    assert (kind, mark) == ("knock", (await laptop.operator("pair.self"))["fingerprint"])
    assert f"`crewline pair accept {mark}`" in await ann.ok("status")
    for operation in ("pair.accept", "pair.add", "team.trust", "team.invite"):
        with pytest.raises(Refusal, match="for the operator"):
            await desk.hub.dispatcher.perform(Call(ann.link, 99), operation, {"other": mark})
    assert desk.hub.roster.known() == desk.hub.roster.all()
    assert laptop.hub.roster.known() == laptop.hub.roster.all()

    await desk.operator("pair.end", other="laptop")
    await until(lambda: laptop.teams.devices[desk.id].pairing == "declined")
    assert await desk.needs() == []

    await laptop.operator("pair.knock", other=desk.id, relays=[relay.url])
    await until(desk.needs)
    await laptop.switch_off()
    await desk.operator("pair.accept", other=mark.upper().replace("-", " "))
    await laptop.switch_on()
    await laptop.sees("ann@desk")
    assert (await pairings(laptop), laptop.teams.trust(desk.id)) == ({"desk": "paired"}, "act")
    await bob.send("ann@desk", "Hello")
    assert await ann.mail(wait_seconds=30) == ["Hello"]

    await desk.switch_off()
    unsent = await bob.send("ann@desk", "Too late")
    await laptop.operator("pair.end", other="desk")
    assert (await bob.state_of(unsent)).startswith("failed")
    assert (await bob.refused("send", to="ann@desk", text="x")).startswith("not_allowed")


async def test_only_the_latest_knocks_are_kept(crews, relay):
    desk = crews.add("desk")
    await desk.operator("pair.discover", relays=[relay.url])
    for number in range(MAX_KNOCKS + 3):
        stranger = DeviceKey.generate()
        word = Letter(says=Word(type="knock", number=1, name=f"n{number}")).written()
        line = Line(relay.url, stranger)
        line.start()
        await line.insist(frames.Knock(desk.id, seal_letter(stranger, desk.id, new_id(), word)))
        await line.close()
    await until(lambda: f"n{number}" in [each.name for each in desk.teams.devices.all()])
    assert list(await pairings(desk)) == [f"n{each + 3}" for each in range(MAX_KNOCKS)]
    await desk.clock.advance(16 * 60)
    await until(lambda: not desk.teams.network.lines)


async def test_mail_on_two_relays_comes_once_and_outlives_either(crews, relay, tmp_path):
    with Relay(tmp_path / "second") as second, Link(relay) as first:
        desk, laptop = crews.add("desk"), crews.add("laptop")
        await pair(desk, laptop, first.url, second.url)
        ann, bob = await desk.join("ann"), await laptop.join("bob")
        await desk.sees("bob@laptop")
        texts = [str(each) for each in range(30)]
        for text in texts:
            if text == "10":
                first.cut()
            elif text == "20":
                first.mend()
                second.kill()
            await ann.send("bob@laptop", text)
        await until(lambda: desk.hub.team_store.first_queued(laptop.id) is None)
        assert await bob.mail() == texts
        checked = (await desk.operator("relays.check"))["relays"]
        assert [each["url"] for each in checked if "seconds" in each] == [first.url]

        first.cut()
        for file in second.folder.rglob("relay.db*"):
            file.unlink()
        second.start()
        await ann.send("bob@laptop", "on a relay that has lost its store")
        assert await bob.mail(wait_seconds=30) == ["on a relay that has lost its store"]
