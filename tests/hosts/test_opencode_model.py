"""A worker of the real opencode runs on the model that the operator chose, or does not start."""

import json

import pytest

from tests.support import opencode
from tests.support.host import give_workers
from tests.support.mock_chat import MockChat
from tests.support.opencode import Opencode
from tests.support.waiting import eventually
from tests.support.workers import Foreman

pytestmark = [pytest.mark.host, pytest.mark.timeout(400)]

WITHOUT_KEY = "anthropic/claude-sonnet-4-5"


def test_a_worker_runs_on_the_operators_model_or_not_at_all(world):
    own, free = (world.cleanup.enter_context(MockChat()) for _ in range(2))
    mock = opencode.provider(own)
    mock["models"]["small"] = {"family": "claude-haiku"}  # what opencode would take for a title
    providers = {"mock": mock, "opencode": {"options": {"baseURL": free.url}}}
    state = {"XDG_STATE_HOME": str(state_home := world.home / "state")}
    Opencode.configure(world)
    world.cli("setup", "opencode", "--yes", env=state)
    unchosen = {"model": None, "enabled_providers": None, "provider": providers}
    give_workers(world, opencode.environment(own, unchosen))
    foreman = Foreman(world)

    def worker(state, **settings):
        (world.project / "opencode.json").write_text(json.dumps(settings))
        return foreman.wait_for(foreman.start("opencode", "Work."), state, seconds=120)

    nothing = worker("ended")
    assert nothing.cause.startswith("No model is chosen, and opencode would take opencode/")
    assert "Choose one with /models in opencode" in nothing.cause
    assert (nothing.model, nothing.setback) == ("", None)

    opencode.choose_in_terminal(state_home, "mock/gpt-5", "mock/plain")
    keyless = worker("ended", model=WITHOUT_KEY)
    assert f"opencode lacks {WITHOUT_KEY}, which opencode's configuration names" in keyless.cause
    assert "log in, or name its key's variable in the setting workers.env" in keyless.cause
    assert (keyless.setback.kind, keyless.setback.model) == ("login", "anthropic/")

    gone = worker("ended", model="mock/plain", agent={"build": {"model": "mock/gone"}})
    assert gone.cause.startswith("opencode lacks mock/gone, which opencode's configuration names")
    assert "`opencode models`" in gone.cause
    assert (own.requests, gone.setback) == ([], None)

    assert worker("idle").model == "mock/gpt-5"
    eventually(lambda: any(not each.is_agent_loop for each in own.requests))
    assert [each.body["model"] for each in own.requests] == ["gpt-5", "gpt-5"]
    assert free.requests == []
