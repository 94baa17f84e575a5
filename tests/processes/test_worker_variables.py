"""What a terminal has and workers lack: it is named, offered, and may keep one from starting."""

import json
import re
import shlex

import pytest

from tests.support.terminal import Terminal
from tests.support.workers import Foreman

KEY = "dummy-value-4471"
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_SECRET_ACCESS_KEY": KEY}
_HOST = """#!/bin/sh
[ "$1" = --version ] && echo 2.1.358 || env > "$HOME/seen"
"""


@pytest.fixture(autouse=True)
def host(world):
    (world.bin / "claude").write_text(_HOST)
    (world.bin / "claude").chmod(0o755)


def start(world, foreman, host="claude"):
    """Why a worker ended, and the environment in which it ran, if it did."""
    (seen := world.home / "seen").write_text("")
    cause = foreman.wait_for(foreman.start(host, "Work."), "ended").cause
    return cause, dict(line.split("=", 1) for line in seen.read_text().splitlines())


def commands_in(text):
    return [shlex.split(each) for each in re.findall(r"`crewline (settings set .*?)`", text)]


def test_a_worker_does_not_start_on_another_provider_until_the_operator_has_decided(world):
    world.write_settings('workers.env = ["MINE"]')
    world.env |= {"MINE": "1", "USER": "ann", "DBUS_SESSION_BUS_ADDRESS": "unix:path=/nowhere"}
    said = world.cli("setup", "claude", "--yes", env=BEDROCK, stdin="y\n")
    foreman = Foreman(world)

    cause, seen = start(world, foreman)

    assert "CLAUDE_CODE_USE_BEDROCK, AWS_SECRET_ACCESS_KEY (for Claude Code), and so won't" in said
    assert not any(KEY in each for each in (said, (world.state / "workers.env.json").read_text()))
    assert ("with CLAUDE_CODE_USE_BEDROCK, which workers lack" in cause, seen) == (True, {})
    (problem,) = [each for each in world.json("doctor", env=BEDROCK, expect=1) if each["fix"]]
    assert commands_in(problem["fix"]) == commands_in(said)

    world.cli(*commands_in(cause)[1], env=BEDROCK)
    seen = start(world, foreman)[1]
    assert not seen.keys() & BEDROCK
    assert seen.items() >= {("USER", "ann"), ("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nowhere")}

    world.cli(*commands_in(said)[0], env=BEDROCK)
    assert start(world, foreman)[1].items() >= (BEDROCK | {"MINE": "1"}).items()


def test_one_accounts_provider_neither_reaches_nor_stops_anothers_worker(world):
    work = {"CLAUDE_CONFIG_DIR": str(world.home / "work"), "ANTHROPIC_API_KEY": KEY, **BEDROCK}
    world.write_settings('workers.env = ["ANTHROPIC_API_KEY"]')
    world.cli("setup", "claude", "--yes")
    world.cli("setup", "claude", "--yes", env=work)
    foreman = Foreman(world)

    assert "provider or model of claude:work" in start(world, foreman, "claude:work")[0]
    seen = start(world, foreman)[1]
    assert ("HOME" in seen, seen.keys() & work) == (True, set())


def test_a_terminal_is_asked_once_for_each_purpose_and_json_stays_clean(world):
    variables = {
        **{"ANTHROPIC_API_KEY": KEY, "HTTPS_PROXY": "http://127.0.0.1:9", "SSH_AUTH_SOCK": "/none"},
        # None of these matters: a switch that is off, its region, and a key of an absent host.
        **{"CLAUDE_CODE_USE_BEDROCK": "0", "AWS_REGION": "eu-west-1", "GEMINI_API_KEY": KEY},
    }
    terminal = Terminal(world, [world.program, "worker", "start", "Work."], variables)
    for name, answer in [("ANTHROPIC_API_KEY", "y"), ("HTTPS_PROXY", ""), ("SSH_AUTH_SOCK", "n")]:
        terminal.wait_for(f"lack this terminal's {name} (")
        terminal.press(f"{answer}\r")
    terminal.wait_for("Created t-")

    assert KEY not in terminal.text
    settings = {each["key"]: each["value"] for each in world.operate("settings.list")}
    assert settings["workers.env"] == ["ANTHROPIC_API_KEY"]
    assert settings["workers.withheld"] == ["SSH_AUTH_SOCK"]
    said = world.cli("worker", "start", "More.", env=variables)
    assert [each[-1] for each in commands_in(said)] == [
        "ANTHROPIC_API_KEY,HTTPS_PROXY",
        "SSH_AUTH_SOCK,HTTPS_PROXY",
    ]
    assert json.loads(world.cli("worker", "start", "Last.", "--json", env=variables))["id"]
