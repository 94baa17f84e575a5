"""Real Claude Code on one device delegates to real Codex on a paired one."""

import threading

import pytest

from tests.hosts.test_team import start
from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.crew import task_id
from tests.support.model import Reply, calls
from tests.support.relay import Link, Relay
from tests.support.team import Devices
from tests.support.waiting import eventually
from tests.support.world import World

pytestmark = [pytest.mark.host, pytest.mark.timeout(500)]

QUESTION = {"text": "Which database?", "options": ["SQLite", "PostgreSQL"]}


def test_a_question_a_result_and_a_cancellation_cross_whatever_is_killed_or_cut(world):
    with Relay(world.root / "relay") as relay, Link(relay) as link, Devices(world) as devices:
        desk, server = devices.add("desk"), devices.add("server")
        server.project = World.repository(server, "unrelated")
        keys = [each.operate("pair.self")["key"] for each in (desk, server)]
        desk.cli("pair", "add", keys[1], "--relay", relay.url)
        server.cli("pair", "add", keys[0], "--relay", link.url)
        ann, bob = start(Claude, desk, "ann"), start(Codex, server, "bob")
        desk.sees("bob@server", "idle")

        bob_asks_and_his_result_wakes_ann(relay, desk, server, ann, bob)
        ann_cancels_while_the_link_is_cut(link, desk, server, ann, bob)


def delegate(ann, title):
    created = ann.result_of(ann.crew("task", action="create", title=title, assignee="bob@server"))
    return task_id(created)


def state(device, task):
    return device.operate("tasks", id=task)[0]["state"]


def bob_asks_and_his_result_wakes_ann(relay, desk, server, ann, bob):
    bob.model.script(
        calls(bob.crew("task", action="claim"), when="Store the cart"),
        calls(bob.crew("task", action="update", text="Schema drafted.")),
        calls(bob.crew("ask_human", questions=[QUESTION])),
        Reply(text="bob has asked"),
        calls(bob.crew("task", action="complete", text="Stored it."), when='from="human@desk"'),
        Reply(text="bob is done"),
    )
    relay.kill()
    task = delegate(ann, "Store the cart")
    desk.sees("ann", "idle")
    turns = len(ann.model.turns)
    desk.kill_hub()
    relay.start()

    (need,) = eventually(lambda: [it for it in desk.operate("needs") if it["questions"]], 120)
    assert (need["agent"], need["task_id"]) == ("bob@server", task)
    assert "2) PostgreSQL" in desk.cli("needs")
    assert "Schema drafted." in desk.cli("task", "show", task)
    bob.terminal.wait_for("bob has asked")
    server.sees("bob", "idle")
    server.kill_hub()
    desk.cli("answer", task, "2")
    server.operate("hub.status")

    assert "PostgreSQL" in bob.model.wait_for('from="human@desk"').newest_text
    woken = ann.model.wait_for("Stored it.")
    assert 'from="bob@server"' in woken.newest_text
    assert ann.model.turns[turns] is woken
    assert (state(desk, task), server.operate("needs")) == ("done", [])
    bob.terminal.wait_for("bob is done")


def ann_cancels_while_the_link_is_cut(link, desk, server, ann, bob):
    has_arrived = threading.Event()
    bob.model.script(
        calls(bob.crew("task", action="claim"), when="Paint the shed"),
        calls(bob.shell("ls"), gate=has_arrived),
        Reply(text="bob has stopped"),
    )
    desk.sees("ann", "idle")
    task = delegate(ann, "Paint the shed")
    bob.model.wait_for(f"You hold {task}")
    eventually(lambda: state(desk, task) == "active")

    link.cut()
    ann.result_of(ann.crew("task", action="cancel", id=task, text="The shed is gone."))
    assert (state(desk, task), state(server, task)) == ("canceled", "active")
    link.mend()
    eventually(lambda: state(server, task) == "canceled", seconds=90)
    has_arrived.set()

    bob.terminal.wait_for("bob has stopped")
    heard = bob.model.turns[-1].newest_text
    assert all(each in heard for each in ("The shed is gone.", "stop work on it"))
    assert server.operate("worker.list") == []
