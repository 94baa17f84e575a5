import pytest

from tests.support.crew import Crew


@pytest.fixture
async def crew(world):
    crew = Crew(world)
    yield crew
    await crew.close()


@pytest.fixture
async def ann(crew):
    return await crew.join("ann")


@pytest.fixture
async def bob(crew):
    return await crew.join("bob")
