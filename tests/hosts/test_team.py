"""Real hosts on two devices."""

import pytest

from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.model import calls
from tests.support.relay import Relay
from tests.support.team import Devices

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]


def start(host, device, name):
    host.install(device)
    session = host(device).ready()
    session.turn(calls(host.crew("status", name=name)))
    return session


def test_once_trusted_claude_code_asks_codex_on_another_device(world):
    with Relay(world.root / "relay") as relay, Devices(world) as devices:
        desk, laptop = devices.team(relay.url, "desk", "laptop", trust="inform")
        ann, bob = start(Claude, desk, "ann"), start(Codex, laptop, "bob")
        desk.sees("bob@laptop", "idle")
        turns = len(bob.model.turns)

        def ask(text):
            return ann.result_of(ann.crew("send", to="bob@laptop", text=text, wait_seconds=100))

        assert "is not woken by this device's mail" in ask("Anybody there?")
        assert len(bob.model.turns) == turns

        laptop.trust(desk)
        bob.model.script(calls(bob.answer("Port 8080"), when="Which port?"))
        answer = ask("Which port?")
        assert "Port 8080" in answer
        assert 'from="bob@laptop"' in answer
