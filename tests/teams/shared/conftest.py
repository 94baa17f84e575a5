import pytest

from tests.support.relay import Link
from tests.support.sharing import agreed


@pytest.fixture
def link(relay):
    """The laptop's way to the relay."""
    with Link(relay) as link:
        yield link


@pytest.fixture
async def both(crews, relay, link):
    both = await crews.team([relay.url, link.url], "desk", "laptop")
    await agreed(*both)
    return both


@pytest.fixture
def desk(both):
    return both[0]


@pytest.fixture
def laptop(both):
    return both[1]


@pytest.fixture
async def ann(desk, laptop):
    ann = await desk.join("ann")
    await laptop.sees("ann@desk")
    return ann


@pytest.fixture
async def bob(desk, laptop):
    bob = await laptop.join("bob")
    await desk.sees("bob@laptop")
    return bob
