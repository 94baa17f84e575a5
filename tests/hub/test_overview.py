"""What the operator can see and steer: columns, threads, meters, diffs, stops and handoffs."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core.errors import Refusal
from crewline.core.meters import MAX_RECENT, Meter, Total

OPERATIONS = ("columns", "threads", "thread", "thread.read", "meters", "review.diff", "agent.stop")


async def test_columns_count_every_task_and_show_the_latest(crew, ann):
    for title in ("Old cart", "Login", "New cart"):
        await ann.create(title)

    queued = (await crew.operator("columns", limit=1))["queued"]
    found = (await crew.operator("columns", search="CART"))["queued"]

    assert (queued.total, [each.title for each in queued.tasks]) == (3, ["New cart"])
    assert [each.title for each in found.tasks] == ["New cart", "Old cart"]
    assert "backlog" in queued.moves
    assert "blocked" not in queued.moves


async def test_threads_show_who_talks_and_looking_reads_nothing(crew, ann, bob):
    await ann.ok("room", action="create", name="api", members=["bob"])
    await ann.send("human", "for you")
    await bob.send("human", "also for you")
    await ann.send("bob", "ping")
    await bob.send("ann", "pong")
    await ann.send("#api", "a post")

    async def listed():
        return [
            (each.parties, each.preview, each.unread) for each in await crew.operator("threads")
        ]

    assert await listed() == [
        (["#api"], "a post", 0),
        (["bob"], "also for you", 1),
        (["ann"], "for you", 1),
        (["ann", "bob"], "pong", 0),
    ]
    page = await crew.operator("thread", parties=["bob", "ann"], limit=1)
    assert (page.messages[0].receipts[0].state, page.remaining) == ("queued", 1)

    for parties in (["ann"], ["ann", "bob"], ["#api"]):
        await crew.operator("thread.read", parties=parties)
    assert await crew.operator_mail() == ["also for you"]
    assert await ann.mail() == ["pong"]


@given(st.lists(st.integers(0, 10**6), max_size=60))
def test_a_meter_adds_up_to_its_sources_total(steps):
    meter, before = Meter(), Total()
    for step in steps:
        now = Total(before.tokens + step)
        meter, before = meter.after(before, now), now
    assert (meter.tokens, meter.unpriced_tokens, meter.dollars) == (sum(steps), sum(steps), 0)
    assert list(meter.recent) == [each for each in steps if each][-MAX_RECENT:]


async def test_a_meter_counts_each_reply_once_across_a_restart(crew, world):
    transcript = world.root / "transcript.jsonl"
    cat = await crew.claude("cat")

    async def turn(reply_id, tokens, dollars, expected):
        row = {"message": {"id": reply_id, "usage": {"input_tokens": tokens, "output_tokens": 5}}}
        with transcript.open("a") as file:
            file.write(f"{json.dumps(row)}\n" * 2)
        await cat.hook("UserPromptSubmit", prompt="go", transcript_path=str(transcript))
        await cat.mod("check", dollars=dollars)
        await cat.stop()
        await crew.clock.advance(5)
        found = await crew.until(lambda found: expected in str(found), "meters")
        return next(iter(found.values()))

    await turn("first", 1000, 0.25, "1005")
    await crew.restart()
    assert await turn("second", 2000, 1, "2005") == Meter(3010, 1, 0, (1005, 2005))


async def test_a_session_is_told_to_stop_or_to_hand_off(crew, ann, bob):
    assert "Told ann to stop" in await crew.operator("agent.stop", agent="ann")
    await crew.operator("agent.handoff", agent="ann", to="@Bob")
    stop, hand_off = await ann.mail()
    assert stop.startswith("Stop now.")
    assert 'handoff(to="bob")' in hand_off

    await bob.leave()
    with pytest.raises(Refusal, match="bob has no session"):
        await crew.operator("agent.stop", agent="bob")


def test_no_agent_can_call_these(crew):
    assert all(crew.hub.operations[each].operator_only for each in (*OPERATIONS, "agent.handoff"))
