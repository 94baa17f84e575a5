"""Each release, built from git's history, is upgraded to the working tree under a crew at work.

The test speaks to both versions, so it uses only what users have: commands and tools.
"""

import shutil
import subprocess
import threading
from dataclasses import replace

import pytest

from crewline import __version__
from tests.support.claude import Claude
from tests.support.crew import bodies, task_id
from tests.support.installing import build, pip, wheel
from tests.support.model import Reply, calls
from tests.support.reference import ROOT
from tests.support.waiting import eventually
from tests.support.world import is_running

RELEASES = {
    "0.1.0": "20f03590369e1a0b9c90fd44eaa78803c3fbbdef",
}
"""A line for each release: its version and its commit."""

SUPERVISOR = "crewline.workers.supervisor"


def export(world, commit, repository=ROOT):
    """A folder with that commit's files."""
    # In a container the checkout is another user's, and the world's home has no leave to read it.
    git = ["git", "-c", f"safe.directory={repository}", "-C", repository]
    archive = world.root / "release.tar"
    done = subprocess.run(
        [*git, "archive", "-o", archive, commit], env=world.env, capture_output=True, text=True
    )
    assert done.returncode == 0, (
        f"This test needs the released commit {commit}. In a shallow clone, run "
        f"`git fetch --unshallow`; in a workflow, set `fetch-depth: 0`. {done.stderr}"
    )
    shutil.unpack_archive(archive, world.root / "release")
    return world.root / "release"


class ScriptedWorker:
    """A worker's one turn, in which the model holds back two replies until the test lets it go on.

    In between the worker tries a leased file, so its hooks and its mail go through the new hub.
    """

    def __init__(self, world, model, title):
        self.title, self._model = title, model
        self.may_go_on, self.may_finish = threading.Event(), threading.Event()
        world.cleanup.callback(self.may_go_on.set)
        world.cleanup.callback(self.may_finish.set)
        replies = [
            calls(Claude.write(world.project / f"{title}.py", "begun\n")),
            calls(Claude.write(world.project / f"src/{title}.py", "x\n"), gate=self.may_go_on),
            calls(Claude.crew("task", action="complete", text="Done."), gate=self.may_finish),
            Reply(text="Finished."),
        ]
        # A worker is told of its peers' work too, but only its own task comes with a description.
        self.description = f"All about {title}."
        model.script(*(replace(each, within=self.description) for each in replies))

    @property
    def requests(self):
        return [each for each in self._model.turns if self.description in each.text]

    def wait_for_request(self, number):
        eventually(lambda: len(self.requests) >= number, 90, lambda: f"{self.title} has stalled")
        return self.requests[number - 1]


def agents(world):
    fields = ("id", "host", "state", "role", "leases", "tasks", "unread")
    return {each["name"]: [each[field] for field in fields] for each in world.json("peers")}


def workers(world):
    fields = ("agent", "worker_id", "state")
    found = world.json("worker", "list")
    return sorted((each["task_id"], *(each[field] for field in fields)) for each in found)


def worker_processes(world):
    supervisors = world.running(SUPERVISOR)
    return {*supervisors, *(host for each in supervisors for host in each.children())}


def start_job(world, worker):
    text = worker.description
    return world.json("worker", "start", text, "--title", worker.title, "--host", "claude")["id"]


def park_for_the_watcher(world, worker):
    author = world.bridge("cat")
    parked = author.call("handoff", to="queue", title=worker.title, text=worker.description).ok
    author.process.stdin.close()
    author.process.wait(30)
    world.cli("watch", "start")
    return task_id(parked)


@pytest.mark.host
@pytest.mark.timeout(400)
@pytest.mark.parametrize("release", RELEASES)
def test_a_release_is_upgraded_under_its_sessions_and_workers_and_nothing_is_lost(world, release):
    upgrade = wheel(world, __version__)
    world.use(pip(world, build(world, export(world, RELEASES[release]))))
    world.write_settings('watch.fallback = ["claude"]\nwake.retry_seconds = 3600')
    Claude.install(world)
    bob, ann = Claude(world, "bob").ready(), world.bridge("ann")
    assert "Leased docs/**" in bob.result_of(Claude.crew("lease", resources=["docs/"]))
    assert ann.call("lease", resources=["src/"], ttl_seconds=3600).ok

    model = Claude.for_workers(world)
    hired, resumed = ScriptedWorker(world, model, "hired"), ScriptedWorker(world, model, "resumed")
    tasks = [start_job(world, hired), park_for_the_watcher(world, resumed)]
    hired.wait_for_request(2)
    resumed.wait_for_request(2)

    world.cli("send", "ann", "read before")
    assert bodies(ann.call("inbox").ok) == ["read before"]
    assert ann.call("send", to="bob", text="unread by bob", kind="update").ok
    world.cli("send", "ann", "unread by ann")
    world.cli("send", "cat", "unread by a worker")
    waiting = ann.begin_call("inbox", topic="news", wait_seconds=100)
    crew, staff, processes = agents(world), workers(world), worker_processes(world)
    assert (len(staff), len(processes)) == (2, 4)
    assert world.json("hub", "status")["version"] == release
    old_hub = world.hub()

    pip(world, upgrade)
    world.cli("send", "ann", "sent after", "--topic", "news")

    assert world.hub() != old_hub, "Only a newer client replaces a hub: raise __version__."
    assert world.json("hub", "status")["version"] == __version__
    eventually(lambda: not is_running(old_hub))
    assert bodies(ann.result(waiting).ok) == ["sent after"]
    eventually(lambda: agents(world) == crew, describe=lambda: f"{agents(world)} is not {crew}")
    assert workers(world) == staff

    assert bodies(ann.call("inbox").ok) == ["unread by ann"]
    assert bodies(ann.call("inbox").ok) == []
    assert "bob holds docs/**" in ann.call("lease", resources=["docs/a.md"]).refusal
    the_idle_claude_is_woken_and_kept_out_of_the_lease(world, bob, ann)

    for worker in (hired, resumed):
        worker.may_go_on.set()
        assert "ann holds src/**" in worker.wait_for_request(3).newest_text
    assert resumed.requests[-1].text.count("unread by a worker") == 1
    assert worker_processes(world) == processes
    the_workers_finish(world, tasks, hired, resumed)
    assert len({each.headers["x-claude-code-session-id"] for each in model.turns}) == 2

    # A running bridge loads the code that starts a hub only now, from the new files.
    world.kill_hub()
    assert "You are ann" in ann.call("status").ok
    assert world.json("hub", "status")["version"] == __version__


def the_idle_claude_is_woken_and_kept_out_of_the_lease(world, bob, ann):
    leased = world.project / "src/new.py"
    bob.model.script(calls(Claude.write(leased, "x\n"), when="wake up"), Reply(text="kept out"))

    assert ann.call("send", to="bob", text="wake up").ok

    bob.shows("kept out")
    assert "ann holds src/**" in bob.model.turns[-1].newest_text
    assert not leased.exists()
    (later,) = bob.turn()
    assert bodies(later.text) == ["unread by bob", "wake up"]


def the_workers_finish(world, tasks, *scripted):
    for worker in scripted:
        worker.may_finish.set()

    eventually(lambda: not world.running(SUPERVISOR), 90, lambda: world.cli("log"))
    assert [world.json("task", "show", each)["state"] for each in tasks] == ["done", "done"]
    assert world.json("watch", "status")["work"] == world.json("needs") == []
    for worker in scripted:
        assert (world.project / f"{worker.title}.py").read_text() == "begun\n"


def test_a_clone_that_lacks_a_release_is_told_how_to_fetch_it(world):
    with pytest.raises(AssertionError, match="git fetch --unshallow"):
        export(world, RELEASES["0.1.0"], repository=world.project)
