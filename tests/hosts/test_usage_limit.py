"""Claude Code at its usage limit, and killed: the work goes on, and goes on once."""

import time

import pytest

from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.model import Reply, calls
from tests.support.waiting import eventually
from tests.support.world import World

pytestmark = [pytest.mark.host, pytest.mark.timeout(420)]

REQUEST = "Add discounts to the cart"
RESUME_SECONDS = 180
"""Claude Code resumes by itself a minute or two after the reset."""


class Limited:
    """A session with a task, a lease, an edit and a new file, whose next request hits the limit."""

    def __init__(self, world, settings, reset_in):
        self.world = world
        world.write_settings(settings)
        Claude.install(world)
        world.cli("hub", "start")  # a client in this process would give it another world's HOME
        self.boss = world.client("boss")
        self.task = self.boss.task("create", title="Discounts").id
        self.reset_in = reset_in

    def run_into_the_limit(self):
        project = self.world.project
        self.bob = bob = Claude(self.world, "bob").ready()
        bob.turn(
            calls(bob.crew("task", action="claim", id=self.task)),
            calls(bob.crew("lease", resources=["src/"], ttl_seconds=999)),
        )
        self.bob_id = self.boss.peers()[0].id
        self.reset = int(time.time()) + self.reset_in
        bob.model.script(
            calls(bob.shell("sed -i s/original/edited/ src/a.py")),
            calls(bob.write(project / "src/new.py", "brand new\n")),
            Reply(limited_until=self.reset),
        )
        bob.submit(REQUEST)
        eventually(lambda: self.world.json("briefs"), 60, lambda: bob.terminal.text)
        self.requests = len(bob.model.turns)

    def finishing(self, host):
        return [
            calls(host.shell("cat src/a.py src/new.py")),
            calls(host.crew("task", action="complete", id=self.task, text="Discounts are in.")),
        ]

    def is_done(self):
        return self.boss.tasks(self.task)[0].state == "done"

    def claims(self):
        return sum(each.what == "claimed" for each in self.boss.tasks(self.task)[0].history)

    def assert_worker_finished(self, model):
        eventually(self.is_done, 90, lambda: self.world.cli("log"))
        first, after_cat, *_ = model.turns
        assert REQUEST in first.text
        assert "src/a.py: modified" in first.text
        assert "src/new.py: added" in first.text
        assert "you are bob" in first.text
        assert "Leased again: src/**" in after_cat.text
        assert "edited\nbrand new" in after_cat.newest_text.replace("\\n", "\n")
        results = [mail for mail in self.boss.inbox().messages if mail.kind == "result"]
        assert [(mail.sender, mail.text) for mail in results] == [("bob", "Discounts are in.")]

    def assert_resume_is_stopped(self):
        self.bob.terminal.wait_until(lambda screen: "has moved on" in screen, RESUME_SECONDS)
        assert len(self.bob.model.turns) == self.requests
        assert self.claims() == 2
        assert [(peer.name, peer.id, peer.host) for peer in self.boss.peers()] == [
            ("bob", self.bob_id, "claude")
        ]


@pytest.fixture
def another_world(world):
    def make(name):
        other = World(world.root.with_name(f"{world.root.name}-{name}"))
        world.cleanup.callback(other.close)
        return other

    return make


def test_the_work_goes_on_exactly_once_whoever_is_first(world, another_world):
    # The host's own resume comes late, so the three cases share one wait for it.
    host_first = Limited(another_world("host"), "", reset_in=8)
    host_first.run_into_the_limit()
    host_first.bob.model.script(*host_first.finishing(Claude))
    assert [need["kind"] for need in host_first.world.json("needs")] == ["parked"]

    watcher_first = Limited(another_world("watcher"), "watch.auto_resume = true", reset_in=12)
    claude = Claude.for_workers(watcher_first.world)
    claude.script(*watcher_first.finishing(Claude))
    watcher_first.run_into_the_limit()

    fallback = Limited(world, 'watch.fallback = ["codex"]', reset_in=20)
    Codex.install(world)
    codex = Codex.for_workers(world)
    codex.script(*fallback.finishing(Codex))
    world.cli("watch", "start")
    fallback.run_into_the_limit()

    fallback.assert_worker_finished(codex)
    watcher_first.assert_worker_finished(claude)
    assert claude.turns[0].time > watcher_first.reset

    eventually(host_first.is_done, RESUME_SECONDS, lambda: host_first.bob.terminal.text)
    assert host_first.world.json("watch", "start")["work"] == []
    assert host_first.claims() == 2
    fallback.assert_resume_is_stopped()
    watcher_first.assert_resume_is_stopped()


def test_a_killed_session_parks_its_work_and_a_clean_exit_parks_nothing(
    world, watcher, start_claude
):
    ann, bob = start_claude("ann"), start_claude("bob")
    task = watcher.client.task("create", title="Discounts").id
    bob.model.script(
        calls(bob.crew("task", action="claim", id=task)),
        calls(bob.crew("lease", resources=["src/"])),
        calls(bob.write(world.project / "src/new.py", "half done\n")),
        calls(bob.crew("inbox", wait_seconds=100)),
    )
    bob.submit(REQUEST)
    eventually(lambda: len(bob.model.turns) == 4)

    bob.kill()

    eventually(lambda: watcher.client.tasks(task)[0].state == "queued")
    _, claimed, _, _ = ann.turn(
        calls(ann.crew("task", action="claim", id=task)),
        calls(ann.write(world.project / "src/rest.py", "the rest\n")),
        calls(ann.crew("task", action="complete", text="Finished.")),
    )
    for fact in (REQUEST, "in the middle of a turn", "src/new.py: added", "Leased again: src/**"):
        assert fact in claimed.newest_text
    assert (world.project / "src/rest.py").exists()
    assert watcher.client.tasks(task)[0].state == "done"

    watcher.wait_for_state("ann", "idle")  # its reply is on the screen before its turn has ended
    ann.exit()

    watcher.wait_for_state("ann", "offline")
    assert len(world.json("briefs")) == 1
    assert world.json("tasks") == []
