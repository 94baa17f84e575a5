"""Delegated work, between the real hosts of two vendors."""

import threading

import pytest

from tests.support.crew import task_id
from tests.support.hosts import HOSTS
from tests.support.model import Reply, calls
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(400)]


def test_a_delegates_to_b_and_then_cancels_and_a_room_costs_one_turn(world, watcher, join):
    a, b = join(HOSTS["claude"], "alpha"), join(HOSTS["codex"], "beta")
    world.cli("settings", "set", "task.remind_seconds", "1")

    b_works_reports_asks_and_its_result_wakes_a(world, watcher, a, b)
    a_cancels_and_b_hears_at_its_next_tool_boundary(watcher, a, b)
    twenty_posts_cost_an_idle_member_one_turn(world, watcher, a)


def delegate(a, title):
    return task_id(a.result_of(a.crew("task", action="create", title=title, assignee="beta")))


def b_works_reports_asks_and_its_result_wakes_a(world, watcher, a, b):
    a_is_idle = threading.Event()
    question = {"text": "Which database?", "options": ["SQLite", "PostgreSQL"]}

    def ask(request):
        return {"questions": [question], "task_id": task, "wait_seconds": 100}

    b.model.script(
        calls(b.crew("task", action="claim"), when="Store the cart", gate=a_is_idle),
        calls(b.shell("sleep 1.1")),  # the silence that earns it a reminder
        calls(b.crew("task", action="update", text="Schema drafted."), when="no word on t-"),
        calls(b.crew("ask_human", ask)),
        calls(b.crew("task", action="complete", text="Stored in PostgreSQL."), when="PostgreSQL"),
        Reply(text="b is done"),
    )
    task = delegate(a, "Store the cart")
    watcher.wait_for_state("alpha", "idle")
    turns_of_a = len(a.model.turns)
    a_is_idle.set()

    (need,) = eventually(lambda: world.json("needs"), seconds=90)
    assert (need["agent"], need["task_id"]) == ("beta", task)
    assert "Schema drafted." in [entry.text for entry in watcher.client.tasks(task)[0].history]
    assert (watcher.peer("alpha").state, len(a.model.turns)) == ("idle", turns_of_a)
    world.cli("answer", need["id"], "2")

    woken = a.model.wait_for("Stored in PostgreSQL.")
    assert 'from="beta"' in woken.newest_text
    assert a.model.turns[turns_of_a] is woken
    assert watcher.client.tasks(task)[0].state == "done"
    b.terminal.wait_for("b is done")


def a_cancels_and_b_hears_at_its_next_tool_boundary(watcher, a, b):
    is_canceled = threading.Event()
    b.model.script(
        calls(b.crew("task", action="claim"), when="Paint the shed"),
        calls(b.shell("ls"), gate=is_canceled),
        Reply(text="b has stopped"),
    )
    watcher.wait_for_state("alpha", "idle")
    task = delegate(a, "Paint the shed")
    b.model.wait_for(f"You hold {task}")

    a.result_of(a.crew("task", action="cancel", id=task, text="The shed is gone."))
    is_canceled.set()

    b.terminal.wait_for("b has stopped")
    heard = b.model.turns[-1].newest_text
    assert all(each in heard for each in ("README.md", "The shed is gone.", "stop work on it"))


def twenty_posts_cost_an_idle_member_one_turn(world, watcher, a):
    world.cli("settings", "set", "room.digest_seconds", "5")
    watcher.client.room("create", "plan", members="alpha")
    watcher.wait_for_state("alpha", "idle")
    turns = len(a.model.turns)

    for number in range(20):
        watcher.client.send("#plan", f"post {number}")

    digest = a.model.wait_for("post 19").newest_text
    assert all(f"> post {number}\n" in digest for number in range(20))
    assert watcher.client.wait(agent="alpha").done
    assert (watcher.peer("alpha").unread, len(a.model.turns)) == (0, turns + 1)
