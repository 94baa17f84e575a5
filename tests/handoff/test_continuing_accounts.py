"""`continue` and `sessions` with two accounts of one host, which is played by hand."""

import shutil

import pytest

from tests.handoff.test_continuing import operate
from tests.support.stored_session import StoredSession


@pytest.fixture
def work(crew, world):
    """The variables of a terminal on the second account."""
    variables = {"CLAUDE_CONFIG_DIR": str(world.home / ".claude-work")}
    for each in ({}, variables):
        crew.hub.book.add("claude", each)
    return variables


async def next_step(crew, terminal=()):
    (found,) = await operate(crew, "continue.find", terminal)
    return found.next_host, found.next_account


async def test_a_session_of_any_account_is_found_and_resumed_on_that_alone(crew, world, work):
    mine = StoredSession(world).prompt("Fix the tax").reply("Fixed.")
    theirs = StoredSession(world, account=".claude-work").prompt("Add coupons").reply("Half done.")

    async def resumed(session, terminal=(), **where):
        asked = {"what": session.id, "host": "claude", "may_interrupt": True, **where}
        return (await operate(crew, "continue.begin", terminal, **asked)).resumed

    for terminal in ({}, work):
        found = await operate(crew, "sessions", terminal)
        assert [(s.id, s.account) for s in found] == [(theirs.id, "work"), (mine.id, "default")]
        (chosen,) = await operate(crew, "continue.find", terminal, what=theirs.id)
        assert (chosen.account, chosen.next_host, chosen.next_account) == ("work", "claude", "work")
    assert await resumed(theirs) is None
    assert await resumed(theirs, account="work") == await resumed(theirs, work) == theirs.id
    assert await resumed(mine, work) is None

    shutil.copytree(theirs.path.parent, mine.path.parent, dirs_exist_ok=True)
    assert await resumed(theirs) == theirs.id
    theirs.prompt("Use tabs").reply("Done.")
    assert await resumed(theirs) is None, "that copy lacks the last turn"


async def test_at_a_limit_no_other_account_of_the_vendor_is_taken_unasked(crew, world, talk, work):
    eve = await talk("eve", env=work)
    eve.stored = StoredSession(world, eve.stored.id, crew.clock.now, account=".claude-work")
    brief = await eve.hit_limit("Add coupon codes")

    (found,) = await operate(crew, "continue.find")
    assert (found.account, found.next_host) == ("work", None)
    assert found.limited_until == {"claude:work": brief.resume_at}
    for fallbacks in ('"claude"', '"claude:default"'):
        world.write_settings(f"watch.fallback = [{fallbacks}]")
        assert await next_step(crew) == (None, "")

    world.write_settings('watch.fallback = ["claude:default", "codex"]')
    assert await next_step(crew) == ("codex", "default")
    assert await next_step(crew, {"CODEX_HOME": str(world.home / "acme")}) == ("codex", "acme")
    await crew.clock.advance(7300)
    assert await next_step(crew) == ("claude", "work")
