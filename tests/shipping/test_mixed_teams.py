"""Teams of the first release and the working tree: through recoveries, and through an upgrade.

A newer client would replace the old hub, so the old device gets only its own commands and tools.
"""

import re
import shutil
from pathlib import Path

import pytest

from tests.compatibility.stored import lost
from tests.shipping.test_upgrade import RELEASES, export
from tests.support.crew import bodies, task_id
from tests.support.installing import build, pip
from tests.support.relay import Relay
from tests.support.team import Devices
from tests.support.waiting import eventually
from tests.support.world import CREWLINE, World


def arrives(sender, to, reader, text):
    eventually(lambda: not sender.call("send", to=to, text=text).is_error)
    reads(reader, text)


def reads(reader, text):
    eventually(lambda: text in bodies(reader.call("inbox", wait_seconds=10).ok), 90)


def kinds_needed(device):
    return [each["kind"] for each in device.operate("needs")]


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_an_old_device_and_an_old_relay_work_on_through_recoveries(world, monkeypatch):
    release = pip(world, build(world, export(world, RELEASES["0.1.0"])))
    folder, saved = world.root / "relay", world.root / "saved"
    monkeypatch.setattr("tests.support.relay.CREWLINE", str(release))
    with Relay(folder) as relay, Devices(world) as devices:
        desk, old = devices.add("desk"), devices.add("old")
        old.use(release)
        made = desk.operate("team.create", name="crew", relay=relay.url)
        old.cli("team", "join", made["code"], "--relay", relay.url, stdin=made["password"])
        ann, bob = desk.bridge("ann"), old.bridge("bob")
        task = task_id(ann.call("task", action="create", title="Prize", shared=True).ok)
        for text in ("one", "two"):
            arrives(ann, "bob@old", bob, text)
            arrives(bob, "ann@desk", ann, text)
        eventually(lambda: task in bob.call("tasks").ok)
        bob.process.stdin.close()
        bob.process.wait(30)
        old.kill_hub()

        # The old relay is restored to before a claim.
        relay.kill()
        shutil.copytree(folder, saved)
        relay.start()
        eventually(lambda: not ann.call("task", action="claim", id=task).is_error)
        relay.kill()
        shutil.rmtree(folder)
        saved.rename(folder)
        relay.start()
        eventually(lambda: kinds_needed(desk) == ["fork"])
        assert "crewline team recover" in desk.cli("team")
        assert "crewline team recover" in desk.cli("doctor", expect=1)
        said = " ".join(desk.cli("team", "recover").split())
        assert "Sent to its log again: 1 task." in said
        assert "old may run a Crewline that can't notice a fork" in said
        bob = old.bridge("bob")
        eventually(lambda: "ann@desk" in bob.call("task", action="claim", id=task).refusal)

        # The home is copied, and the copies run in turns, still on the old relay.
        ann.process.stdin.close()
        ann.process.wait(30)
        desk.kill_hub()
        twin = devices.add("twin")
        twin.project = desk.project
        sockets = shutil.ignore_patterns("*.sock")
        shutil.copytree(desk.state, twin.state, ignore=sockets, dirs_exist_ok=True)
        cat = twin.bridge("cat")
        arrives(cat, "bob@old", bob, "from the twin")
        cat.process.stdin.close()
        cat.process.wait(30)
        twin.kill_hub()
        ann = desk.bridge("ann")
        assert ann.call("send", to="bob@old", text="from the original").ok
        eventually(lambda: kinds_needed(desk) == ["copy"])
        assert desk.json("team", "recover")["device"] == "resumed"
        reads(bob, "from the original")

        # The relay is upgraded under both.
        monkeypatch.setattr("tests.support.relay.CREWLINE", world.program)
        relay.restart()
        arrives(bob, "ann@desk", ann, "on the new relay")
        assert ann.call("task", action="complete", id=task, text="Won").ok
        eventually(lambda: "Won" in bob.call("tasks", id=task).ok)

        # It passes over the fields that it doesn't know, and is told apart without them.
        desk.sees("bob@old")  # mail can overtake the first heartbeat since the recovery
        assert f'repository "project"; folder "{old.project}"' in ann.call("peers").ok
        assert "bob@old" in ann.call("send", to="old", text="by its device's name").ok
        reads(bob, "by its device's name")
        marked = task_id(ann.call("handoff", to="team", title="Ours", needs_person=True).ok)
        eventually(lambda: "It needs a person" in str(bob.call("tasks", id=marked)))
        marked = task_id(bob.call("handoff", to="team", title="Theirs", needs_person=True).ok)
        eventually(lambda: "and needs a person" in str(ann.call("tasks", id=marked)))
        assert old.json("hub", "status")["version"] == "0.1.0"
        assert desk.operate("hub.status")["problems"] == []

        it_is_told_to_upgrade_for_delegated_work(relay, desk, old, ann, bob)


def it_is_told_to_upgrade_for_delegated_work(relay, desk, old, ann, bob):
    def old_operator_reads(words, folder):
        eventually(lambda: words in " ".join(old.cli("inbox", cwd=folder).split()), 90)

    task = task_id(bob.call("task", action="create", title="Ask me", assignee="ann@desk").ok)
    eventually(lambda: not ann.call("task", action="claim", id=task).is_error)
    asked = ann.call("ask_human", questions=["Which port?"], task_id=task).ok
    assert "old must upgrade Crewline for its operator to be asked too" in asked
    assert kinds_needed(desk) == ["question", "parked", "parked"]
    old_operator_reads("its own operator has got. Upgrade Crewline on your device", old.project)

    desk.kill_hub()  # it says so once in a run
    keys = desk.operate("pair.self")["key"], old.json("pair")["key"]
    desk.cli("pair", "add", keys[1], "--relay", relay.url)
    old.cli("pair", "add", keys[0], "--relay", relay.url)
    unrelated = World.repository(old, "unrelated")
    old.bridge("dan", cwd=unrelated)
    desk.sees("dan@old")
    refusal = ann.call("task", action="create", title="Port it", assignee="dan@old").refusal
    assert "old runs a Crewline that takes no tasks from a paired device. It must upg" in refusal
    old_operator_reads("A task for dan could not be assigned. Upgrade Crewline", unrelated)


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_an_old_home_with_a_team_a_run_and_parked_work_opens_whole_and_goes_on(world):
    release = pip(world, build(world, export(world, RELEASES["0.1.0"])))
    with Relay(world.root / "relay") as relay, Devices(world) as devices:
        desk, laptop = devices.add("desk"), devices.add("laptop")
        desk.use(release)
        made = desk.json("team", "create", "crew", "--relay", relay.url)
        laptop.operate("team.join", code=made["code"], password=made["password"], relay=relay.url)
        ann, cat, bob = desk.bridge("ann"), desk.bridge("cat"), laptop.bridge("bob")
        arrives(ann, "bob@laptop", bob, "from the old one")
        piece, folder = begin_a_run(desk, ann)
        (folder / "sale.py").write_text("OFF = 20\n")
        (desk.project / "src/b.py").write_text("half done\n")
        parked = task_id(cat.call("handoff", to="queue", title="Round", text="Never up.").ok)
        before = {command: desk.json(command) for command in ("tasks", "runs", "briefs")}
        for bridge in (ann, cat):
            bridge.process.stdin.close()
            bridge.process.wait(30)
        desk.cli("hub", "stop")
        desk.git("stash")
        assert bob.call("send", to="ann@desk", text="while it was off").ok

        desk.use(CREWLINE)

        for command, listed in before.items():
            then, now = ({it["id"]: it for it in each} for each in (listed, desk.json(command)))
            assert [each for each in lost(then, now) if not may_lapse(each, piece)] == []
        ann, dan = desk.bridge("ann"), desk.bridge("dan")
        reads(ann, "while it was off")
        arrives(ann, "bob@laptop", bob, "from the new one")
        assert "Never up." in dan.call("task", action="claim", id=parked).ok
        restored = Path(desk.json("task", "show", parked)["worktree"])
        assert (restored / "src/b.py").read_text() == "half done\n"
        ann.call("task", action="claim", id=piece)  # in case its claim has lapsed meanwhile
        assert ann.call("task", action="complete", id=piece, text="Done.").ok
        desk.cli("runs", "follow")
        assert desk.git("show", f"{before['runs'][0]['branch']}:sale.py") == "OFF = 20\n"


def may_lapse(difference, task):
    """The claim of an agent that has left ends by itself, and its run shows that."""
    claim = rf"\.{task}\.(state|holder|assignee|changed_at)"
    return re.match(rf"({claim}|\.r-\w+\.(version|jobs\[0]\.(state|detail|agent))):", difference)


def begin_a_run(device, agent):
    """Returns the task that the agent holds in it, and that task's folder."""
    files = {
        "personas/dev.yml": "host: any\nprompt: Work.",
        "pipelines/own.yml": "stages: [{id: build, persona: dev}, {id: qa, check: true}]",
    }
    for name, text in files.items():
        (device.project / ".crewline" / name).parent.mkdir(parents=True)
        (device.project / ".crewline" / name).write_text(text)
    device.git("add", ".")
    device.git("commit", "-m", "Add a pipeline")
    assert agent.call("status", role="dev").ok
    device.cli("run", "own", "Add a sale", "--check", "git diff --quiet", "--detach")
    task = eventually(lambda: device.json("runs", "show")["jobs"][0]["task_id"])
    sheet = agent.call("task", action="claim", id=task).ok
    return task, Path(re.search(r"Your worktree is (\S+)\. ", sheet)[1])
