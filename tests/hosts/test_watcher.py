"""The watcher's workers on real Claude Code: asking, giving up, and being stopped."""

import pytest

from tests.support.claude import Claude
from tests.support.model import Reply, calls
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

QUESTION = {"questions": [{"text": "Cents or dollars?", "options": ["Cents", "Dollars"]}]}


@pytest.fixture
def model(world):
    world.write_settings('watch.fallback = ["claude"]\nhandoff.threshold = 50000')
    Claude.install(world)
    return Claude.for_workers(world)


@pytest.fixture
def task(world):
    """Parked by an agent that has since gone."""
    with world.client("ann") as ann:
        return ann.handoff("queue", title="Discounts", text="Halfway.").tasks[0]


def show(world, task):
    return world.json("task", "show", task)


def wait_until(world, holds):
    return eventually(holds, 90, lambda: world.cli("log") + world.cli("watch", "status"))


def no_worker_runs(world):
    return not any(each["worker"] for each in world.json("watch", "status")["work"])


def test_a_worker_parks_on_a_question_and_the_next_outlives_a_full_context(world, model, task):
    model.script(calls(Claude.crew("ask_human", QUESTION)), Reply(text="Waiting."))
    world.cli("watch", "start")

    wait_until(world, lambda: len(show(world, task)["briefs"]) == 2 and no_worker_runs(world))
    (need,) = world.json("needs")
    world.cli("settings", "set", "watch.on_question", "recommended")
    asked = len(model.turns)
    model.script(
        calls(Claude.crew("ask_human", questions=[{"text": "Round?", "options": ["Up", "Down"]}])),
        calls(Claude.shell("ls"), input_tokens=60_000),
        calls(Claude.crew("task", action="complete", text="Done."), when="This is a fresh session"),
    )
    world.cli("answer", need["id"], "2")

    wait_until(world, lambda: show(world, task)["state"] == "done")
    assert "Dollars" in model.turns[asked].text
    assert 'Nobody answered "Round?", so "Up" was assumed.' in model.turns[asked + 2].text
    assert show(world, task)["assignee"] == "ann"
    wait_until(world, lambda: world.processes() == world.hubs())


def test_a_worker_that_only_talks_fails_and_a_stopped_one_requeues_its_task(world, model, task):
    world.cli("watch", "start")

    (work,) = wait_until(
        world, lambda: [each for each in world.json("watch", "status")["work"] if each["failures"]]
    )
    assert work["failures"] == ["It stopped without completing the task."]
    assert ["You still hold" in each.newest_text for each in model.turns] == [False, True]

    model.script(
        calls(Claude.write(world.project / "more.py", "more\n")),
        calls(Claude.crew("inbox", wait_seconds=100)),
    )
    world.cli("watch", "start")
    wait_until(world, lambda: len(model.turns) == 4)
    world.cli("watch", "stop")

    wait_until(world, lambda: show(world, task)["state"] == "queued")
    assert "more.py: added" in show(world, task)["briefs"][-1]["text"]
    wait_until(world, lambda: world.processes() == world.hubs())
