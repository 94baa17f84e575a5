"""The loop guard."""

import itertools

from crewline.hub.mail.waking import RING


async def chatter(first, second, limit):
    """Two agents answer all that they get. Returns how many messages went before a refusal."""
    turns = itertools.cycle([(first, second.hello.name), (second, first.hello.name)])
    for number, (speaker, to) in zip(range(limit), turns, strict=False):
        if speaker.host == "claude":
            await speaker.prompt(RING)
        result = await speaker.call("send", to=to, text="Thanks!")
        if result.is_error:
            assert result.text.startswith("paused:")
            return number
    return limit


async def test_two_agents_that_answer_everything_are_paused_and_the_operator_told(crew):
    ann, bob = await crew.claude("ann"), await crew.claude("bob")

    assert await chatter(ann, bob, 100) == 24

    (notice,) = await crew.operator_mail()
    assert "paused after 12 exchanges" in notice
    await crew.operator("guard.resume", items=["ann"])
    assert await chatter(ann, bob, 100) == 24


async def test_counters_and_pauses_survive_a_restart(crew, ann, bob):
    await chatter(ann, bob, 20)
    await crew.restart()
    assert await chatter(ann, bob, 100) == 4
    await crew.restart()
    assert await chatter(ann, bob, 100) == 0


async def test_an_edit_or_the_operators_input_starts_the_count_again(crew, world, ann):
    bob = await crew.claude("bob")
    for progress in (
        lambda: bob.edit(world.project / "src/a.py"),
        lambda: bob.prompt("Carry on."),
        lambda: crew.operator("send", to="ann", text="Carry on."),
    ):
        assert await chatter(ann, bob, 20) == 20
        await progress()
    assert await chatter(ann, bob, 100) == 24


async def test_120_messages_in_an_hour_pause_a_pair_and_no_other(crew, ann, bob):
    cat = await crew.join("cat")
    for _ in range(100):
        await ann.send("bob", "x")
    await crew.clock.advance(3600)
    for _ in range(120):
        await ann.send("bob", "x")

    assert "120 messages in an hour" in await ann.refused("send", to="bob", text="x")
    assert "bob: refused (paused:" in await ann.ok("send", to="all", text="for the rest")
    assert await cat.mail() == ["for the rest"]


async def test_the_guard_can_be_turned_off(world, ann, bob):
    world.write_settings("[guard]\nenabled = false")
    assert await chatter(ann, bob, 130) == 130
