"""`crewline hub install`, with a service manager that only records what it is asked."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crewline.system import login
from crewline.workers.environment import Shared

ANALYZE = shutil.which("systemd-analyze")
AWKWARD = """a b %h 100% $HOME ${HOME} $$ "c" 'd' \\n é;"""


def stand_in(world, name, script=""):
    """Returns a function that gives its calls so far."""
    calls = world.root / f"{name}.calls"
    calls.touch()
    (world.bin / name).write_text(f'#!/bin/sh\necho "$@" >> "{calls}"\n{script}\n')
    (world.bin / name).chmod(0o755)
    return lambda: calls.read_text().splitlines()


def as_systemd_reads(world, unit):
    """Its settings, command and variables, from the dump of a check that must find nothing."""
    assert ANALYZE, "Install systemd."
    env = {**world.env, "XDG_RUNTIME_DIR": str(world.root / "tmp")}

    def verify(**more):
        command = [ANALYZE, "verify", "--user", "--man=no", unit]
        return subprocess.run(command, env=env | more, capture_output=True, text=True, check=True)

    assert unit.name not in verify().stderr
    dump = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    (line,) = re.findall(r"Command Line: (.*)", dump)
    # The dump escapes a dollar as a shell would. Starting the command makes one of each pair.
    words = [each.replace("\\$", "$") for each in shlex.split(line)]
    assert not any("$" in each.replace("$$", "") for each in words)
    variables = dict(re.findall(r"\tEnvironment: (\w+)=(.*)", dump))
    return dump, [each.replace("$$", "$") for each in words], variables


def test_the_unit_starts_the_hub_of_its_home_and_uninstall_removes_it(world):
    calls = stand_in(world, "systemctl")
    stand_in(world, "loginctl", "echo no")
    state = world.root / "a %h $HOME 'b"
    world.env["CREWLINE_HOME"] = str(state)
    state.mkdir()
    Shared(basics={"PATH": "/of/a/terminal"}).write(state)

    said = world.cli("hub", "install", env={"ANTHROPIC_API_KEY": "dummy"})

    (unit,) = (world.home / ".config/systemd/user").iterdir()
    assert re.fullmatch(r"crewline-\w{8}\.service", unit.name)
    assert "waits until you log in" in said
    assert "loginctl enable-linger" in said
    assert calls()[1:] == [f"--user enable {unit}"]
    assert "dummy" not in unit.read_text()
    dump, command, variables = as_systemd_reads(world, unit)
    assert "KillMode: process" in dump
    subprocess.run(command, env=variables, cwd=world.home, check=True, timeout=90)
    (hub,) = world.hubs()
    assert str(hub.pid) == (state / "hub.lock").read_text().strip()
    assert Shared.read(state).basics == {"PATH": "/of/a/terminal"}
    subprocess.run(command, env=variables, cwd=world.home, check=True, timeout=90)
    assert world.hubs() == [hub]

    assert f"remove {unit}" in world.cli("uninstall", "--yes")
    assert not unit.exists()
    assert calls()[2:] == [f"--user disable {unit.name}", "--user daemon-reload"]


def test_any_path_reaches_the_command_as_it_is(world):
    stand_in(world, "systemctl")
    (program := world.root / AWKWARD).write_text('#!/bin/sh\nprintf "%s\\n" "$1" "$VALUE"\n')
    program.chmod(0o755)
    service = login.SystemdUnit("test")

    service.install("Test", [str(program), AWKWARD], {"VALUE": AWKWARD})

    _, command, variables = as_systemd_reads(world, service.file)
    assert subprocess.check_output(command, env=variables, text=True).splitlines() == [AWKWARD] * 2
    with pytest.raises(login.Unavailable, match="control character"):
        service.install("Test", ["true"], {"VALUE": "a\nExecStartPre=b"})


def test_with_no_user_manager_nothing_is_written_and_another_way_is_named(world):
    stand_in(world, "systemctl", "echo 'Failed to connect to bus' >&2; exit 1")

    said = world.cli("hub", "install", expect=1)

    assert "systemctl failed: Failed to connect to bus" in said
    assert f"CREWLINE_HOME={world.state} {Path(sys.executable).parent}" in said
    assert list(world.home.iterdir()) == []


def test_a_unit_that_the_manager_refuses_is_taken_back(world):
    service = login.SystemdUnit("test")
    with pytest.raises(login.Unavailable, match="systemctl is not on your PATH"):
        service.install("Test", ["true"], {})
    stand_in(world, "systemctl", '[ "$2" != enable ]')
    with pytest.raises(login.Unavailable, match="exit code 1"):
        service.install("Test", ["true"], {})
    assert not service.file.exists()

    service.file.write_text("earlier")
    with pytest.raises(login.Unavailable):
        service.install("Test", ["true"], {})
    assert service.file.read_text() == "earlier"


def test_it_is_removed_with_its_link_though_no_manager_runs(world):
    stand_in(world, "systemctl")
    stand_in(world, "loginctl", "echo yes")
    unit = world.home / ".config/systemd/user/crewline.service"
    assert world.json("hub", "install") == {
        "installed": True,
        "file": str(unit),
        "outlasts_logout": True,
    }
    (link := unit.parent / "default.target.wants" / unit.name).parent.mkdir()
    link.symlink_to(unit)
    (world.bin / "systemctl").unlink()

    said = world.cli("hub", "install", "--remove", env={"XDG_CONFIG_HOME": str(world.root)})

    assert "no longer starts" in said
    assert list(unit.parent.rglob("*.service")) == []


def test_a_launchd_agent_runs_once_at_login_and_leaves_what_it_starts(world):
    calls = stand_in(world, "launchctl")
    agent = login.LaunchAgent("test")

    agent.install("Test", ["/a <b> & c", AWKWARD], {"VALUE": AWKWARD})

    written = plistlib.loads((world.home / "Library/LaunchAgents/test.plist").read_bytes())
    assert written["ProgramArguments"] == ["/a <b> & c", AWKWARD]
    assert written["EnvironmentVariables"] == {"VALUE": AWKWARD}
    assert written["RunAtLoad"] is written["AbandonProcessGroup"] is True
    assert calls()[-1] == f"enable gui/{os.getuid()}/test"
    agent.remove()
    assert not agent.file.exists()
