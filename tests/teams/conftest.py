import pytest

from tests.support.relay import Relay
from tests.support.team import Crews, Devices


def pytest_itemcollected(item):
    """Each test has several hubs, and a relay's process."""
    item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with Relay(tmp_path_factory.mktemp("relay")) as relay:
        yield relay


@pytest.fixture
async def crews(world):
    async with Crews(world) as crews:
        yield crews


@pytest.fixture
def devices(world):
    with Devices(world) as devices:
        yield devices
