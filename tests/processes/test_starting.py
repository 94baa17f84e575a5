"""What a command loads, and what a session gets while the hub loads."""

import os
import re
import signal
import subprocess

import pytest

pytestmark = pytest.mark.slow

HEAVY = {"typer", "pydantic", "pydantic_core", "rich.console", "asyncio", "subprocess"}
HEAVY |= {"crewline.cli.main", "crewline.core.settings", "crewline.hosts"}


def test_an_everyday_command_loads_nothing_heavy(world):
    ann = world.client("ann")
    task = ann.task("create", title="Fix [/the] cart")
    question = ann.ask_human("Which one?")
    ann.lease("acquire", "src/a.py")
    lines = ["needs", "needs --json", "peers", "tasks", f"task show {task.id}", "send ann hi"]
    lines += [f"answer {question.id} this", "inbox", "log", "runs", "leases", "hub status"]

    for line in lines:
        output = world.cli(*line.split(), env={"PYTHONVERBOSE": "1"})
        loaded = set(re.findall(r"^import '([\w.]+)'", output, re.MULTILINE))

        assert "crewline.client" in loaded
        assert not loaded & HEAVY, line


def test_ctrl_c_and_a_closed_pipe_end_a_command_quietly(world):
    world.client("ann")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    following = world.spawn([world.program, "log", "-f"], **pipes)
    assert following.stdout.readline()
    following.send_signal(signal.SIGINT)
    assert (following.communicate()[1], following.returncode) == (b"", 130)

    unread, output = os.pipe()
    os.close(unread)
    cut_off = world.spawn([world.program, "peers"], **pipes | {"stdout": output})
    os.close(output)
    assert (cut_off.communicate()[1], cut_off.returncode) == (b"", 1)
