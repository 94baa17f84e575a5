import time

import pytest

from crewline.handoff import briefs
from crewline.hosts import transcripts
from tests.support.crew import Crew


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
