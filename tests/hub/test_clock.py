"""The wall clock is set forwards or back, or the machine sleeps."""

import os

import psutil
import pytest

from crewline.core.limits import Setback, Trouble
from crewline.core.personas import Engine
from crewline.hub.base.sessions import Process
from tests.support.crew import FakeClock
from tests.support.nights import Nightshop

HOUR, DAY = 3600, 86400


@pytest.mark.parametrize("seconds", [-8 * HOUR, -30])
async def test_a_lease_lasts_as_long_when_the_clock_is_put_back(crew, ann, bob, seconds):
    await ann.ok("lease", resources=["a"], ttl_seconds=100)
    await crew.clock.advance(70)
    crew.clock.step(seconds)

    await crew.clock.advance(29)
    assert await bob.refused("lease", resources=["a"])
    await crew.clock.advance(1)
    assert await bob.ok("lease", resources=["a"])


async def test_one_that_was_put_back_with_no_hub_stretches_no_lease_past_its_length(crew, ann, bob):
    await ann.ok("lease", resources=["a"], ttl_seconds=100)

    await crew.restart(meanwhile=lambda: crew.clock.step(-DAY))

    assert await bob.refused("lease", resources=["a"])
    await crew.clock.advance(100)
    assert await bob.ok("lease", resources=["a"])


async def test_a_waiter_is_served_at_once_after_a_sleep(crew, ann, bob):
    await ann.ok("lease", resources=["a"])
    waiting = await bob.blocked_in("lease", resources=["a"], wait_seconds=50)

    crew.clock.step(8 * HOUR)
    await crew.clock.advance(2)

    assert waiting.done()
    assert waiting.result().ok


@pytest.mark.parametrize(("seconds", "awake"), [(-8 * HOUR, 60), (8 * HOUR, 1)])
async def test_what_an_offline_agent_held_lapses(crew, ann, bob, seconds, awake):
    await ann.ok("lease", resources=["a"], ttl_seconds=DAY)
    await ann.leave()
    crew.clock.step(seconds)
    await bob.ok("status")

    await crew.clock.advance(awake)

    assert await bob.ok("lease", resources=["a"])


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_reply_lifts_a_limit_after_the_clock_is_put_back(crew, restarts):
    ann = await crew.claude("ann")
    await ann.prompt()
    await ann.hit_limit()
    assert any(each.blocks for each in crew.hub.quotas.standings.values())
    crew.clock.step(-8 * HOUR)
    if restarts:
        await crew.restart()

    await crew.clock.advance(1)
    await ann.prompt()
    await ann.boundary()

    assert not any(each.blocks for each in crew.hub.quotas.standings.values())


@pytest.mark.parametrize(("seconds", "awake"), [(-8 * HOUR, 30), (8 * HOUR, 1)])
async def test_a_throttled_session_is_rung_on_time(crew, seconds, awake):
    ann = await crew.claude("ann")
    await ann.prompt()
    await ann.hook("StopFailure", error="overloaded", last_assistant_message="API Error: 529")
    crew.clock.step(seconds)
    await crew.operator("tasks")

    await crew.clock.advance(awake - 1)
    assert not ann.rings
    await crew.clock.advance(1)
    assert ann.rings


async def test_a_night_whose_time_ran_out_in_a_sleep_is_over(crew):
    shop = Nightshop(crew)
    await shop.add("Add up")
    await shop.work(until=crew.clock.now() + HOUR)

    crew.clock.step(2 * HOUR)

    await shop.until(lambda _: crew.hub.runs.by_id[shop.id].night.is_over)


async def test_a_guessed_reset_moves_with_the_clock_and_a_named_one_stays(crew):
    quotas, reset = crew.hub.quotas, crew.clock.now() + HOUR
    guessed, named = Engine("claude", account="a"), Engine("claude", account="b")
    for engine, at in ((guessed, None), (named, reset)):
        setback = Setback(Trouble.LIMIT, resets_at=at)
        crew.hub.transactions.soon(lambda e=engine, s=setback: quotas.set_back(e, s, ""))

    crew.clock.step(-8 * HOUR)
    await crew.operator("tasks")

    assert quotas.block_of(guessed).until == crew.clock.now() + 300
    assert quotas.block_of(named).until == reset


async def test_a_clock_that_is_wrong_for_some_hours_makes_nothing_old(crew, ann, bob):
    sent = await ann.send("bob", "Keep me")
    await bob.mail()
    await bob.ok("status")

    crew.clock.step(3650 * DAY)
    await crew.clock.advance(2 * HOUR)
    assert await ann.ok("inbox", id=sent)

    await crew.clock.advance(DAY)
    assert await ann.refused("inbox", id=sent)


def test_being_held_up_between_two_readings_is_no_jump():
    class Stopped(FakeClock):
        def now(self):
            self._now += 5 * self.is_held_up
            return super().now()

    clock = Stopped()
    for clock.is_held_up in (False, True, False):
        assert clock.jump() is None
    clock.step(-7)
    assert clock.jump().seconds == -7


def test_a_process_is_the_same_after_psutil_has_followed_a_correction(monkeypatch):
    before, usual = Process.of(os.getpid()), psutil.Process.create_time

    monkeypatch.setattr(psutil.Process, "create_time", lambda process: usual(process) + 2)

    assert before.pid == os.getpid()
    assert Process.of(os.getpid()) == before
