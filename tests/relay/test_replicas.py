"""Real relay processes that are killed, with links that break and a database that crashes."""

import asyncio

import pytest

from crewline.protocol import frames
from crewline.protocol.layout import new_id
from crewline.protocol.letters import seal_letter
from crewline.teams.link.connection import RelayDown
from tests.support.relay import Link, Relay
from tests.support.waiting import eventually

WINDOW = 10


async def in_order(device, requests):
    """As a hub sends: several at once, and after a break all of those again."""
    while True:
        await device.up()
        answers = await asyncio.gather(*map(device.ask, requests), return_exceptions=True)
        failures = [each for each in answers if isinstance(each, Exception)]
        assert all(isinstance(each, RelayDown) for each in failures), failures
        if not failures:
            return answers


@pytest.mark.slow
async def test_nothing_confirmed_is_lost_repeated_or_reordered(tmp_path, postgres, stack, connect):
    store = postgres.new_store()
    one, two = (stack.enter_context(Relay(tmp_path / name, store)) for name in "ab")
    link = stack.enter_context(Link(one, two, record=False))
    ann, bob, cy = team = [await connect(link.url) for _ in range(3)]
    ring = await ann.create(bob, cy)
    confirmed = {each: [] for each in team}
    mailed, followed, progress, is_over = [], [], asyncio.Event(), asyncio.Event()

    async def write(device):
        while not is_over.is_set():
            entries = [device.entry(ring) for _ in range(WINDOW)]
            letters = [frames.Send(cy.id, new_id(), each.data) for each in entries[:2]]
            answers = await in_order(device, entries + letters * (device is ann))
            confirmed[device] += zip(entries, answers, strict=False)
            mailed.extend(each.data for each in letters if device is ann)
            progress.set()

    async def follow():
        while True:
            page = await cy.insist(frames.Read(ring.log, len(followed), wait=True))
            followed.extend(page.entries)
            progress.set()

    async def until(look):
        async with asyncio.timeout(60):
            while not look():
                progress.clear()
                await progress.wait()

    async def all_get_on():
        before = {each: len(confirmed[each]) for each in team}
        await until(lambda: all(len(confirmed[each]) > before[each] + WINDOW for each in team))

    def crash_database():
        postgres.crash()
        eventually(lambda: two.get("/healthz")[0] == 503)
        postgres.start()

    async with asyncio.TaskGroup() as tasks:
        follower = tasks.create_task(follow())
        writers = [tasks.create_task(write(each)) for each in team]
        for mishap in (one.kill, crash_database, one.start, two.kill):
            await all_get_on()
            await asyncio.to_thread(mishap)
        await all_get_on()
        is_over.set()
        await asyncio.wait(writers)
        total = sum(map(len, confirmed.values()))
        await until(lambda: len(followed) >= total)
        follower.cancel()

    assert followed == await bob.whole_log(ring)
    assert [each.seq for each in followed] == list(range(1, total + 1))
    assert [each.at for each in followed] == sorted(each.at for each in followed)
    for own in confirmed.values():
        places = [answer.seq for _, answer in own]
        assert places == sorted(places)
        assert [followed[seq - 1].data for seq in places] == [entry.data for entry, _ in own]
    assert [each.data for each in (await cy.ask(frames.Collect())).parcels] == mailed[:256]


async def test_an_append_whose_answer_was_lost_is_found_after_a_kill(
    tmp_path, store, stack, connect
):
    relay = stack.enter_context(Relay(tmp_path / "relay", store))
    link = stack.enter_context(Link(relay))
    ann, bob = await connect(link.url), await connect(relay.url)
    ring = await ann.create(bob)
    secret = b"fix src/billing.py on branch hotfix"
    letter = seal_letter(ann.key, bob.id, new_id(), secret)
    await ann.ask(frames.Send(bob.id, new_id(), letter))

    link.lose_answers()
    entry = ann.entry(ring, secret)
    unanswered = asyncio.create_task(ann.ask(entry))
    [logged] = (await bob.ask(frames.Read(ring.log, 0, wait=True))).entries
    relay.kill()
    with pytest.raises(RelayDown) as down:
        await unanswered
    assert down.value.was_sent
    with pytest.raises(RelayDown, match=link.url) as down:
        await ann.ask(entry)
    assert not down.value.was_sent

    link.mend()
    await asyncio.to_thread(relay.start)
    await ann.up(30)
    assert await ann.ask(entry) == frames.Appended(1, logged.at)
    assert await ann.whole_log(ring) == [logged]
    for seen in (relay.everything_kept(), link.traffic()):
        assert letter in seen
        assert entry.data in seen
        assert not [each for each in (secret, ring.keys[0], ann.key.seed) if each in seen]
