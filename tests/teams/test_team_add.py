"""`crewline team add`, between two homes and through a real sshd."""

from pathlib import Path

import psutil
import pytest

from crewline.cli.machines import Machine
from crewline.cli.team_add import Side, check
from crewline.core.errors import Refusal
from crewline.protocol.addresses import SshHost
from tests.support.sshd import Sshd
from tests.support.terminal import Terminal
from tests.support.waiting import eventually
from tests.support.world import CREWLINE, is_running


@pytest.fixture
def desk(devices):
    """It has no name yet, `crewline` is not on a login's PATH, and its shell likes to talk."""
    desk = devices.add("desk")
    desk.write_settings("")
    desk.project = desk.project.rename(desk.home / "my shop's")
    (desk.home / ".local/bin").mkdir(parents=True)
    (desk.bin / "crewline").rename(desk.home / ".local/bin/crewline")
    for name in (".bashrc", ".zshenv"):
        (desk.home / name).write_text("echo Welcome; echo Mind the gap >&2; printf '{no end'\n")
    return desk


@pytest.fixture
def laptop(devices):
    return devices.add("laptop")


@pytest.fixture
def sshd(desk):
    with Sshd(desk) as sshd:
        yield sshd


@pytest.fixture
def ssh(sshd, laptop):
    return sshd.admit(laptop)


def allowed(device):
    """What it allows the other machine, in its project."""
    settings = {each["key"]: each["value"] for each in device.operate("settings.list")}
    _, other = device.operate("team.show")["members"]
    return other["name"], other["trust"], settings["handoff.share_conversation"]


def relay_of(device):
    return psutil.Process(int((device.state / "relay/relay.lock").read_text()))


def hands_over(agent, text, words):
    """A handoff answers in 8 s, however far it has come. The same call again only asks."""
    said = []

    def has_arrived():
        said.append(agent.handoff("team", title="Discounts", text=text).outlook)
        return words in said[-1]

    eventually(has_arrived, 60, lambda: said[-1])
    return said[-1]


def end(processes):
    for each in processes:
        each.kill()
    eventually(lambda: not any(map(is_running, processes)))


@pytest.mark.timeout(300)
def test_one_command_links_two_machines_and_the_link_looks_after_itself(desk, laptop, ssh):
    laptop.operate("hub.status")  # so that this hub has never heard of the agent
    agent = ssh.move_key_to_agent()

    terminal = Terminal(laptop, [CREWLINE, "team", "add", "desk:~/my shop's"], agent)
    terminal.wait_until(lambda screen: "[y/N]" in screen, 90)
    assert "act: mail from the other machine wakes your agents" in terminal.text
    assert "handoff.share_conversation, in this project" in terminal.text
    assert not (desk.state / "relay").exists()
    terminal.press("y\r")
    assert terminal.process.wait(120) == 0, terminal.text
    assert (allowed(laptop), allowed(desk)) == (("desk", "act", True), ("laptop", "act", True))
    assert [each.rpartition("exec crewline ")[2] for each in ssh.runs()] == [
        "team serve\"'",
        "tunnel\"'",
    ]

    ann, bob = laptop.client("ann"), desk.client("bob")
    (laptop.project / "src/a.py").write_text("half done\n")
    hands_over(ann, "Coupons are next.", "this device may be switched off")
    eventually(bob.tasks)
    worktree = Path(bob.task("claim").worktree)
    assert (worktree / "src/a.py").read_text() == "half done\n"

    (tunnel,) = ssh.processes()
    end([tunnel])
    ann.send("bob@desk", "After the cut")
    eventually(lambda: "After the cut" in [each.text for each in bob.inbox().messages], 60)

    laptop.operate("hub.stop")
    eventually(lambda: not ssh.processes() and not desk.running("tunnel"))

    end([desk.hub(), relay_of(desk)])  # as in a reboot
    eventually(lambda: "seconds" in desk.operate("relays.check")["relays"][0])
    assert "switched off" not in hands_over(bob, "Yours again.", "keep this device on")
    laptop.operate("hub.status")
    eventually(lambda: laptop.online() == {"desk"}, 60)

    laptop.kill_hub()
    eventually(lambda: not ssh.processes())


@pytest.mark.timeout(300)
def test_it_finishes_what_is_half_done_and_a_second_repository_shares_the_link(desk, laptop, ssh):
    begun = laptop.json("team", "create", "shop", "--relay", "ssh://desk")
    add = "team", "add", "desk:my shop's"

    assert "Nothing was changed" in laptop.cli(*add, expect=1)
    assert len(laptop.operate("team.show")["members"]) == 1
    assert "This adds desk:" in laptop.cli(*add, "--yes")
    desk.operate("team.trust", other="laptop", level="inform")
    assert "are in team shop already" in laptop.cli(*add, "--yes")
    assert desk.operate("team.show")["id"] == begun["id"]
    assert allowed(desk) == ("laptop", "act", True)

    laptop.project, desk.project = laptop.repository("blog"), desk.repository("blog")
    assert "On desk: There is no folder" in laptop.cli("team", "add", "desk:blog", "-y", expect=1)
    laptop.cli("team", "add", f"desk:{desk.project}", "--yes")
    assert desk.operate("team.show")["name"] == "blog"
    assert (allowed(laptop), allowed(desk)) == (("desk", "act", True), ("laptop", "act", True))
    assert len(ssh.processes()) == len(desk.running("crewline.daemon.relay")) == 1


def side(key, commits=("first",), team=None):
    machine = Machine("/code/shop", "/home", commits and list(commits), lambda *call: None)
    return Side(machine, {"key": key}, team and {"id": team, "name": team, "relay": "local"})


@pytest.mark.parametrize(
    ("here", "there", "words"),
    [
        (side("a"), side("a"), "is this device"),
        (side("a"), side("b", ["other"]), "no commit in common"),
        (side("a"), side("b", None), "desk:/code/shop is not in a git repository"),
        (side("a", team="one"), side("b", team="two"), "`crewline team leave` in one of them"),
        (side("a", team="one"), side("b"), "Run `crewline team add` there"),
    ],
)
def test_what_could_not_work_is_refused_before_anything_changes(here, there, words):
    with pytest.raises(Refusal, match=words):
        check(SshHost("desk"), here, there)
