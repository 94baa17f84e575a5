import pytest

from tests.support import claude
from tests.support.waiting import eventually


class Watcher:
    """Sees the crew from outside, as one more agent."""

    def __init__(self, client):
        self.client = client

    def peer(self, name):
        return next((peer for peer in self.client.peers() if peer.name == name), None)

    def wait_for_state(self, name, state):
        eventually(
            lambda: (peer := self.peer(name)) and peer.state == state,
            describe=lambda: f"{name} is not {state}: {self.client.peers()}",
        )

    def state_of(self, message_id):
        return self.client.inbox(id=message_id).messages[0].receipts[0].state


@pytest.fixture
def watcher(world):
    return Watcher(world.client("watcher"))


@pytest.fixture
def start_claude(world, watcher):
    claude.install(world)
    world.write_settings("wake.retry_seconds = 3600")  # so that a retry can't hide a lost wake-up

    def start(name, *flags, **options):
        session = claude.Claude(world, name, *flags, **options).ready()
        if name:
            watcher.wait_for_state(name, "idle")
        return session

    return start
