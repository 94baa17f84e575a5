import contextlib

import pytest

from crewline.relay.limits import Limits
from crewline.relay.replica import Replica
from crewline.relay.server import Relay, store_at
from tests.support.devices import Device
from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "relay.db")
    return request.getfixturevalue("postgres").new_store()


@pytest.fixture
async def stack():
    async with contextlib.AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def connect(stack):
    async def connect(url, key=None):
        device = Device(url, key)
        device.start()
        stack.push_async_callback(device.close)
        await device.up(30)
        return device

    return connect


@pytest.fixture
def serve(stack, store):
    """Starts a relay in this process, on a real port."""

    async def serve(addresses=(), **limits):
        relay = Relay(Replica(store_at(store), Limits(**limits), addresses))
        port = await stack.enter_async_context(relay.serving("127.0.0.1", 0, None))
        relay.url = f"ws://127.0.0.1:{port}"
        return relay

    return serve


@pytest.fixture
def devices(serve, connect, store):
    """Devices of a new relay. On PostgreSQL they alternate between two replicas."""

    async def devices(count, **limits):
        relays = [await serve(**limits) for _ in range(2 if "://" in store else 1)]
        return [await connect(relays[n % len(relays)].url) for n in range(count)]

    return devices
