"""The operator at real Claude Code's keyboard, at awkward moments."""

import threading

import pytest

from tests.support.model import Reply, calls
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

FRESH = "This is a fresh session"


def test_a_prompt_during_a_handoff_is_kept_and_quitting_drops_it(world, watcher, start_claude):
    bob = start_claude("bob")
    has_typed = threading.Event()
    bob.model.narratives.append(Reply(text="## Next step\n- Test.", gate=has_typed))
    bob.model.script(
        Reply(text="Discounts are in.", input_tokens=900_000),
        calls(bob.crew("inbox", wait_seconds=100), when=FRESH),
    )
    bob.submit("Add discounts")
    eventually(lambda: any(each.is_for_brief for each in bob.model.requests), 60)

    bob.submit("Now add taxes")
    bob.terminal.wait_for("This work now moves to a fresh session")
    has_typed.set()

    fresh = bob.model.wait_for(FRESH)
    assert "> Now add taxes" in fresh.text
    assert "Go on with the work." in fresh.text

    bob.terminal.wait_for("crewline:crew")
    bob.exit()

    eventually(lambda: [each["state"] for each in world.json("tasks", "--all")] == ["canceled"])
    assert world.cli("log").count("bob came online") == 1
