import time

import pytest

from crewline.handoff import briefs
from crewline.hosts import transcripts
from tests.support.crew import Crew
from tests.support.stored_session import StoredSession


@pytest.fixture
async def crew(world, monkeypatch):
    """Its clock starts at the true time, by which files and commits are stamped."""
    monkeypatch.setattr(transcripts, "_PAUSES", ())  # these hosts write no transcript late
    monkeypatch.setattr(briefs, "_LOOKS_FOR_RESET", (0,))
    crew = Crew(world, start=time.time() // 1)
    yield crew
    await crew.close()


@pytest.fixture
async def ann(crew):
    return await crew.join("ann")


@pytest.fixture
async def bob(crew):
    """A Claude Code session in the middle of a request."""
    bob = await crew.claude("bob")
    await bob.prompt("Add discounts")
    return bob


@pytest.fixture
def talk(crew):
    async def begin(name, **options):
        member = await crew.claude(name, **options)
        return Talk(member, StoredSession(crew.world, member.session_id, crew.clock.now))

    return begin


class Talk:
    """A session whose hooks and transcript both tell what happens."""

    def __init__(self, member, stored):
        self.member, self.stored = member, stored

    async def ask(self, prompt):
        await self.member.crew.clock.advance(1)
        self.stored.prompt(prompt)
        path = str(self.stored.path)
        return await self.member.context("UserPromptSubmit", prompt=prompt, transcript_path=path)

    async def turn(self, prompt, reply="Done."):
        await self.ask(prompt)
        self.stored.reply(reply)
        await self.member.stop()

    async def hit_limit(self, prompt):
        """Returns the brief."""
        crew = self.member.crew
        await self.ask(prompt)
        count = len(await crew.operator("briefs"))
        await self.member.hit_limit("You've hit your limit · resets in 2 hours")
        return (await crew.briefs(count + 1))[-1]
