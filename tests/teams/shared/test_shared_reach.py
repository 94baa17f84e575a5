"""`policy.reach` between devices: a wall on the desk, and the laptop outside it."""

import pytest

from crewline.core.errors import Refusal
from tests.support.crew import task_id
from tests.support.nights import Nightshop
from tests.support.sharing import agreed
from tests.support.team import until

WALL = "ann keeps to its own device (policy reach = machine)."


async def wall_off(crew, name=None, reach="machine"):
    if name:
        await crew.operator("policy.set", agent=name, changes={"reach": reach})
    else:
        await crew.operator("settings.set", key="policy.reach", value=reach, project=True)


async def seen(crew, address, unreachable="policy reach = machine"):
    async def look():
        peers = await crew.operator("peers", scope="all")
        return [it for it in peers if (it.address, it.unreachable) == (address, unreachable)]

    return (await until(look))[0]


def never_tells(crew, monkeypatch):
    """As if the news were still on its way, or the other device too old to read it."""
    facts = crew.hub.remote_agents._facts
    monkeypatch.setattr(crew.hub.remote_agents, "_facts", lambda it: {**facts(it), "reach": None})


async def test_a_paired_device_learns_only_of_the_wall_and_no_mail_crosses(
    crews, relay, monkeypatch
):
    desk, laptop = both = crews.add("desk"), crews.add("laptop")
    for one, other in (both, both[::-1]):
        key = (await other.operator("pair.self"))["key"]
        await one.operator("pair.add", other=key, relays=[relay.url])
    ann, bob = await desk.join("ann"), await laptop.join("bob")
    await ann.ok("status", role="secret", summary="secret", working_on=["secret.py"])
    await desk.sees("bob@laptop")
    await desk.operator("policy.set", agent="ann", changes={"talk": "off"})
    assert (await seen(laptop, "ann@desk", "policy talk = off")).summary == "secret"
    await desk.operator("policy.set", agent="ann", changes={"talk": "default"})

    await wall_off(desk)

    peer = await seen(laptop, "ann@desk")
    assert (peer.cwd, peer.branch, "secret" in repr(peer)) == ("", "", False)
    assert WALL in await ann.refused("send", to="bob@laptop", text="x")
    for to in ("ann@desk", "human@desk"):
        assert "reach = machine" in await bob.refused("send", to=to, text="x")
    with pytest.raises(Refusal, match="This project keeps to its own device"):
        await desk.operator("send", to="bob@laptop", text="x")
    with pytest.raises(Refusal, match=r"settings set policy\.reach all --project"):
        await desk.operator("team.create", name="crew", relay=relay.url)

    never_tells(desk, monkeypatch)
    await ann.ok("status", summary="changed")
    await seen(laptop, "ann@desk", "")
    sent = await bob.send("ann@desk", "Unaware")
    assert await bob.mail(wait_seconds=30) == [f"ann@desk takes no mail: {sent} was not delivered."]
    assert await ann.mail() == []


async def test_broadcasts_rooms_notes_and_leases_go_on_inside_and_do_not_cross(
    desk, laptop, ann, bob
):
    cat = await desk.join("cat")
    await bob.ok("room", action="create", name="api", members=["ann@desk"])
    await bob.ok("room", action="create", name="theirs", topic="outer")
    await agreed(desk, laptop)
    await ann.ok("room", action="invite", name="api", members=["cat"])
    await bob.ok("status", role="qa")
    await until(lambda: desk.hub.roster.named("bob@laptop", desk.team.project_id).role)
    await wall_off(desk, "ann")
    await seen(laptop, "ann@desk")

    assert WALL in await ann.ok("send", to="all", text="inner")
    assert "No other agent has the role" in await ann.refused("send", to="role:qa", text="inner")
    assert "not for bob@laptop" in await ann.ok("send", to="#api", text="inner @bob@laptop")
    await ann.ok("room", action="create", name="inner", topic="inner")
    assert WALL in await ann.refused("room", action="invite", name="inner", members=["bob@laptop"])
    await ann.ok("notes", topic="inner", text="inner")
    await ann.ok("lease", resources=["inner.py"])
    assert WALL in await ann.refused("lease", resources=["db:x"], scope="team")
    post = await bob.send("#api", "outer @ann@desk @all")
    await bob.ok("notes", topic="outer", text="outer")
    await bob.ok("lease", resources=["db:x"], scope="team", note="outer")
    await agreed(desk, laptop)

    async def all_that(member):
        calls = ("inbox", "room", "notes", "lease")
        return [await member.ok("inbox", peer="#api"), *[await member.ok(each) for each in calls]]

    assert "outer" not in "".join(await all_that(ann))
    assert "inner" not in "".join(await all_that(bob))
    assert all("inner" in each and "outer" in each for each in await all_that(cat))
    assert "no message" in await ann.refused("inbox", id=post)
    assert WALL in await ann.refused("notes", topic="outer")
    assert WALL in await ann.refused("notes", topic="outer", text="Mine now")


async def test_no_task_or_handoff_leaves_and_the_teams_are_out_of_sight(desk, laptop, ann, bob):
    cat = await desk.join("cat")
    theirs = await bob.create("Zebra", text="zebra")
    await bob.do("claim", theirs)
    await bob.ok("handoff", to="team", text="zebra")
    (brief,) = await desk.briefs(1)
    await desk.operator("settings.set", key="handoff.share", value="true")
    await wall_off(desk, "ann")
    await seen(laptop, "ann@desk")
    own = await ann.create("Inner")

    for tool, arguments in (
        ("task", {"action": "create", "title": "x", "shared": True}),
        ("task", {"action": "create", "title": "x", "assignee": "bob@laptop"}),
        ("task", {"action": "update", "id": own, "shared": True}),
        ("task", {"action": "claim", "id": theirs}),
        ("handoff", {"to": "team", "title": "x"}),
        ("handoff", {"to": "bob@laptop", "title": "x"}),
        ("tasks", {"id": theirs}),
        ("tasks", {"id": brief.id}),
        ("wait", {"task_id": theirs}),
    ):
        assert WALL in await ann.refused(tool, **arguments), arguments
    assert WALL in await cat.refused("task", action="create", title="x", to="ann", shared=True)
    assert "reach = machine" in await bob.refused("task", action="create", title="x", to="ann@desk")
    with pytest.raises(Refusal, match="Nothing was shared"):
        await desk.operator("task", action="update", id=own, shared=True)
    assert theirs not in await ann.ok("tasks")
    for where in ({}, {"id": brief.id}):
        assert "zebra" in await cat.ok("tasks", query="zebra", **where)
        assert "zebra" not in (await ann.ok("tasks", query="zebra", **where)).lower()
    assert task_id(await ann.ok("task", action="claim")) == own
    await ann.ok("handoff", to="queue")
    await agreed(desk, laptop)
    assert list(laptop.hub.board.tasks) == [theirs]


async def test_shared_work_that_a_wall_cuts_off_is_a_need_and_can_be_let_go(
    desk, laptop, bob, monkeypatch
):
    ann = await desk.claude("ann")
    await laptop.sees("ann@desk")
    held = await bob.create("Held", shared=True)
    await agreed(desk, laptop)
    await ann.do("claim", held)
    await bob.mail()
    never_tells(desk, monkeypatch)
    await wall_off(desk, "ann")

    given = await bob.create("outer", assignee="ann@desk")
    await bob.do("update", held, "outer")
    await agreed(desk, laptop)

    assert (await ann.mail(), ann.rings) == ([], 0)
    assert "outer" not in await ann.start("compact")
    assert await desk.needs() == [("walled", held), ("walled", given)]
    for action in ("update", "complete", "release"):
        assert "you can only release it" in (await ann.do(action, held, "inner")).refusal
    assert (await ann.do("release", held)).ok
    assert await desk.needs() == [("walled", given)]
    await wall_off(desk, "ann", "default")
    assert "outer" in (await ann.mail())[0]
    assert await desk.needs() == []


async def test_no_worker_is_started_for_the_teams_work(desk, laptop, bob, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.world.home))
    await wall_off(desk)
    for key, value in (("trust_peers", "true"), ("command", "true"), ("fallback", "command")):
        await desk.operator("settings.set", key=f"watch.{key}", value=value)
    task = task_id(await bob.ok("handoff", to="team", title="Theirs"))
    await desk.briefs(1)

    (work,) = (await desk.operator("watch.start")).work

    assert "no worker will take it. This project keeps to its own device" in work.outlook
    with pytest.raises(Refusal, match="reach = machine"):
        await Nightshop(desk).work(tasks=[task])
    with pytest.raises(Refusal, match="reach = machine"):
        await desk.operator("continue.begin", what=task, host="claude")
    assert await desk.operator("worker.list") == []
