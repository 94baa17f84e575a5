"""`policy.reach` between the projects of one device."""

import pytest

from crewline.core.errors import Refusal
from crewline.hub.base import Call

WALL = "ann keeps to its own project on its own device (policy reach = project)."


@pytest.fixture
async def eve(crew, world):
    """In another project."""
    return await crew.claude("eve", cwd=world.repository("other"))


async def wall_off(crew, reach="project"):
    await crew.operator("settings.set", key="policy.reach", value=reach, project=True)


async def test_mail_and_replies_stop_both_ways_and_only_between_projects(crew, ann, bob, eve):
    await wall_off(crew, "machine")
    sent, got = await ann.send("eve@local", "Out"), await eve.send("ann@local", "In")

    await wall_off(crew)

    for member, to, parent in ((ann, "eve@local", got), (eve, "ann@local", sent)):
        for way in ({"to": to}, {"reply_to": parent}):
            refusal = await member.refused("send", text="Secret", **way)
            assert refusal.startswith(f"not_allowed: {WALL}")
    await bob.send("all", "Inside")
    await crew.operator("send", folder="../other", to="ann@local", text="From you")
    await ann.send("human", "To you")
    assert (await ann.mail(), await eve.mail()) == (["In", "Inside", "From you"], ["Out"])
    assert await crew.operator_mail() == ["To you"]


async def test_one_agent_can_be_walled_or_let_out_but_by_no_variable(crew, ann, bob, eve):
    await crew.operator("policy.set", agent="ann", changes={"reach": "project"})
    assert WALL in await ann.refused("send", to="eve@local", text="x")
    await bob.send("eve@local", "Not walled")

    await wall_off(crew)
    await crew.operator("policy.set", agent="bob", changes={"reach": "all"})
    cat = await crew.claude("cat", env={"CREWLINE_POLICY_REACH": "all"})

    await bob.send("eve@local", "Let out")
    assert "reach = project" in await cat.refused("send", to="eve@local", text="x")
    assert await eve.mail() == ["Not walled", "Let out"]


async def test_peers_marks_who_cannot_be_mailed_and_shows_no_work_across_a_wall(
    crew, ann, bob, eve
):
    for member in (ann, bob, eve):
        await member.ok("status", role="secret", summary="secret", working_on=["secret.py"])
    await crew.operator("policy.set", agent="ann", changes={"reach": "project"})
    await crew.operator("policy.set", agent="bob", changes={"talk": "off"})

    async def line(reader, address):
        lines = (await reader.ok("peers", scope="machine")).splitlines()
        return next(each for each in lines if each.startswith(address))

    for reader, address in ((ann, "eve@local"), (eve, "ann@local")):
        assert (await line(reader, address)).endswith("; can't be mailed: policy reach = project")
        assert "secret" not in await line(reader, address)
    assert 'can\'t be mailed: policy talk = off; role "secret"' in await line(ann, "bob")
    assert "can't" not in await line(bob, "ann")
    with pytest.raises(Refusal, match="reach = project"):
        await crew.hub.dispatcher.perform(Call(eve.link, 99), "agent.show", {"agent": "ann@local"})
    shown = {each.name: each for each in await crew.operator("peers", scope="machine")}
    assert (shown["ann"].unreachable, shown["ann"].summary) == ("", "secret")


async def test_a_wait_is_refused_and_a_watch_ends_with_no_news_of_the_other(crew, ann, eve):
    await eve.prompt()
    waiting = await ann.blocked_in("wait", agent="eve@local", wait_seconds=1)
    await crew.clock.advance(1)
    assert "still busy" in (await waiting).ok

    await wall_off(crew)
    await eve.stop()

    (news,) = await ann.mail()
    assert (WALL in news, "idle" in news) == (True, False)
    assert WALL in await ann.refused("wait", agent="eve@local")
    assert WALL in await eve.refused("wait", agent="ann@local")


async def test_a_lease_holds_across_a_wall_without_its_note(crew, ann, bob, eve):
    await wall_off(crew)
    await ann.ok("lease", resources=["port:5432"], note="secret")

    refusal = await eve.refused("lease", resources=["port:5432"])

    assert "ann@local holds port:5432" in refusal
    assert "secret" not in refusal + await eve.ok("lease", action="list")
    assert "secret" in await bob.refused("lease", resources=["port:5432"])
