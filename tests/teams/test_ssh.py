"""Relays behind a real sshd, with hubs in this process."""

import contextlib
import socket
import subprocess
import sys

import pytest

from crewline.bridge.home import Home
from crewline.bridge.launch import clean_environment
from crewline.core.errors import Refusal
from crewline.protocol.addresses import SshHost
from crewline.teams.link.ssh import Blocked, Session
from crewline.teams.terminal import environment
from tests.support.devices import problem_of
from tests.support.relay import Relay
from tests.support.sshd import Sshd, new_key
from tests.support.waiting import eventually
from tests.support.world import CREWLINE, World

OLD_CREWLINE = """#!/bin/sh
echo "Error: No such command '$1'." >&2; exit 2
"""


@pytest.fixture
def sshd(world):
    with contextlib.closing(World(world.root / "far")) as far, Sshd(far) as sshd:
        yield sshd


@pytest.fixture
def ssh(sshd, world):
    return sshd.admit(world)


async def trouble(world, host="desk"):
    with (
        pytest.raises(Blocked) as caught,
        contextlib.closing(Session(SshHost(host), "tunnel", world.env)) as session,
    ):
        await session.greeted()
    return caught.value


async def test_each_way_in_which_a_login_fails_is_named_with_its_way_out(world, sshd, ssh):
    program, known = sshd.world.bin / "crewline", ssh.known_hosts.read_text()
    ssh.config.write_text(f"LogLevel QUIET\n{ssh.config.read_text()}")
    found = {}

    program.unlink()
    found["`crewline` was not found there"] = await trouble(world)
    program.write_text(OLD_CREWLINE)
    program.chmod(0o755)
    found["too old for ssh. Update it"] = await trouble(world)
    sshd.authorized.write_text("")
    found["refused the login. `ssh desk` must work with no question"] = await trouble(world)
    ssh.known_hosts.write_text(known.replace(sshd.host_key, new_key(world.root / "other")))
    found["its host key has changed"] = await trouble(world)
    ssh.known_hosts.write_text("")
    found["its host key is unknown. Run `ssh desk` once"] = await trouble(world)
    sshd.stop()
    switched_off = await trouble(world)
    (world.bin / "ssh").unlink()
    found["Is OpenSSH's client on PATH?"] = await trouble(world)

    assert {words: str(each) for words, each in found.items() if words not in str(each)} == {}
    assert all(each.is_lasting for each in found.values())
    assert "Connection refused" in str(switched_off)
    assert not switched_off.is_lasting
    assert ssh.known_hosts.read_text() == ""


async def test_a_login_shell_finds_crewline_and_a_relay_that_cannot_start_says_why(
    world, sshd, ssh
):
    far = sshd.world
    (far.bin / "crewline").unlink()
    (far.home / "tools").mkdir()
    (far.home / "tools/crewline").symlink_to(CREWLINE)
    for name in (".profile", ".zprofile"):
        (far.home / name).write_text(f"PATH={far.home}/tools\n")
    (far.state / "relay").mkdir(parents=True)
    (far.state / "relay/relay.db").write_text("Not a database. " * 100)

    said = str(await trouble(world))

    assert "The relay can't start" in said
    assert "relay.db: file is not a database" in said


@pytest.fixture
async def linked(crews):
    """A laptop that can log in to a desk."""
    desk, laptop = crews.add("desk"), crews.add("laptop")
    with Sshd(desk.world) as sshd:
        yield desk, laptop, sshd, sshd.admit(laptop.world)


async def from_terminal(crew, **variables):
    await crew.operator("relays.use", variables={"PATH": str(crew.world.bin), **variables})


async def test_a_pair_waits_out_a_refused_login_until_the_operator_is_back(linked):
    desk, laptop, sshd, ssh = linked
    url = f"ssh://{sshd.user}@127.0.0.1:{sshd.port}"
    await from_terminal(laptop)
    agent = ssh.move_key_to_agent()
    keys = [(await each.operator("pair.self"))["key"] for each in (desk, laptop)]
    await desk.operator("pair.add", other=keys[1], relays=["local"])
    await laptop.operator("pair.add", other=keys[0], relays=[url])

    for _ in range(3):
        (relay,) = (await laptop.operator("relays.check"))["relays"]
        assert "it refused the login" in relay["problem"]
    assert len(ssh.runs()) == 1

    await from_terminal(laptop, **agent)
    await from_terminal(laptop)
    await desk.join("ann")
    await laptop.sees("ann@desk")
    assert len(ssh.runs()) == 2


async def test_the_relays_own_machine_joins_with_the_line_that_the_invitation_gives(linked):
    desk, laptop, _, ssh = linked
    ssh.config.write_text(f"RequestTTY force\nRemoteCommand tmux\n{ssh.config.read_text()}")
    await from_terminal(laptop)

    invitation = await laptop.operator("team.create", name="shop", relay="ssh://desk")
    joined = await desk.join_team(invitation)

    assert (invitation["relay"], joined["relay"]) == ("ssh://desk", "local")
    assert [each["name"] for each in joined["members"]] == ["desk", "laptop"]


async def test_an_invitation_cannot_give_ssh_an_option(crew, ssh):
    with pytest.raises(Refusal, match="begin with a letter or digit"):
        await crew.operator("team.join", code="a", password="b", relay="ssh://-oProxyCommand=true")
    assert ssh.runs() == []


def test_an_agent_that_has_gone_gives_way_to_the_hubs_own(world, monkeypatch):
    monkeypatch.chdir(world.root)
    with socket.socket(socket.AF_UNIX) as dead, socket.socket(socket.AF_UNIX) as live:
        dead.bind("dead")
        live.bind("live")
        live.listen()
        monkeypatch.setenv("SSH_AUTH_SOCK", "live")
        chosen = environment({"SSH_AUTH_SOCK": "dead", "PATH": "/opt/ssh:bin"})

    assert chosen["SSH_AUTH_SOCK"] == "live"
    assert chosen["PATH"] == f"/opt/ssh:{world.bin}"


async def test_a_relay_on_this_device_is_no_reason_to_switch_it_off(crews, relay):
    (desk,) = await crews.team(relay.url, "desk")
    ann = await desk.join("ann")

    told = await ann.ok("handoff", to="team", title="Discounts", text="Coupons are next.")

    assert "keep this device on until another has claimed the work" in told
    assert "switched off" not in told


async def test_a_private_authority_is_trusted_once_a_terminal_has_named_it(certificate, crews):
    desk = crews.add("desk")
    flags = "--cert", certificate, "--key", certificate.with_name("key")
    with Relay(desk.world.root / "relay", None, *flags) as relay:
        assert "set SSL_CERT_FILE" in await problem_of(relay.url)

        await from_terminal(desk, SSL_CERT_FILE=str(certificate))
        await desk.restart()

        await desk.operator("team.create", name="shop", relay=relay.url)


def test_a_hub_starts_with_the_agent_and_the_authorities_of_its_starter(world, monkeypatch):
    places = {"SSH_AUTH_SOCK": "/agent", "SSL_CERT_FILE": "/ca.pem", "SSL_CERT_DIR": "/ca"}
    for name, value in places.items():
        monkeypatch.setenv(name, value)
    assert places.items() <= clean_environment(Home()).items()


def test_a_relay_that_started_on_demand_ends_when_nobody_uses_it(world):
    hasty = "from crewline.daemon import relay; relay.IDLE_SECONDS = 0.01; relay.main()"
    complaint = subprocess.check_output(
        [sys.executable, "-c", hasty, "hasty"], stderr=subprocess.STDOUT
    )

    eventually(lambda: not world.running("hasty"))
    assert complaint == b""
    assert (world.state / "relay/relay.db").exists()
