"""How long a command and a session's tools take, beside a bare Python start. Times are in ms.

Each sample directly follows a bare start of its own, so that both meet the same machine.
"""

import contextlib
import os
import pty
import subprocess
import sys
import termios
import threading
from statistics import median
from time import perf_counter as now

from bench.figures import SIZE, Row
from bench.isolation import throwaway_world
from tests.support.bridge import USUAL_TOOLS

COMMANDS = ("needs", "peers", "tasks", "send", "answer", "inbox", "log", "runs", "leases")
MOST_FOR_COMMAND, MOST_FOR_TOOLS, MOST_FOR_STATUS_LINE = 10, 15, 3


def _timed(world, command, output=subprocess.PIPE):
    streams = {"stdin": subprocess.DEVNULL, "stdout": output}
    environment = {**world.env, "TERM": "xterm-256color"}
    start = now()
    subprocess.run(command, cwd=world.project, env=environment, check=True, **streams)
    return (now() - start) * 1000


def _bare(world):
    return _timed(world, [sys.executable, "-c", "pass"])


def _medians(pairs):
    bare, ours = zip(*pairs, strict=True)
    return median(ours), median(bare)


@contextlib.contextmanager
def _terminal():
    def discard():
        with contextlib.suppress(OSError):
            while os.read(screen, 65536):
                pass

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    (reader := threading.Thread(target=discard)).start()
    try:
        yield terminal
    finally:
        os.close(terminal)
        reader.join()
        os.close(screen)


def commands(world, n):
    """With a hub running, and agents, tasks, leases, mail and a question for them to show."""
    for number in range(3 * SIZE):
        agent = world.client(f"agent{number}")
        agent.task("create", title=f"Task {number}")
        agent.lease("acquire", f"package{number}/")
    agent.ask_human("Which one?")

    def sample(name, output):
        words = {"send": ["agent0", "Is it ready?"]}.get(name, [])
        if name == "answer":
            words = [agent.ask_human("And now?").id, "This one"]
        elif name == "inbox":
            agent.send("human", "It is ready.")
        return _bare(world), _timed(world, [world.program, name, *words], output)

    with _terminal() as terminal:
        for where, output in (("to a pipe", subprocess.PIPE), ("to a terminal", terminal)):
            for name in COMMANDS:
                sample(name, output)  # so that its modules are compiled
                found = _medians([sample(name, output) for _ in range(n)])
                label = f"`crewline {name}` {where}, beside bare Python (ms)"
                yield Row(label, *found, MOST_FOR_COMMAND)
    found = _medians([sample("statusline", subprocess.PIPE) for _ in range(n + 1)][1:])
    yield Row("`crewline statusline`, beside bare Python (ms)", *found, MOST_FOR_STATUS_LINE)


def _to_tools(world, modern):
    assert not world.hubs()
    bare, start = _bare(world), now()
    bridge = world.bridge(modern=modern, handshake=False)
    bridge.greet()
    assert bridge.tools() == USUAL_TOOLS
    listed = now()
    assert bridge.call("status").ok
    called = now()
    bridge.process.stdin.close()
    bridge.process.wait(10)
    world.cli("hub", "stop")
    world.close()
    return (bare, (listed - start) * 1000), (bare, (called - start) * 1000)


def tools(n):
    """From starting a bridge with no hub running, in both protocol eras by turns."""
    first, later = [], []
    for number in range(n):
        with throwaway_world() as world:
            first.append(_to_tools(world, modern=number % 2))
            later.append(_to_tools(world, modern=number % 2))
    for home, samples in (("a new home", first), ("a used home", later)):
        found = _medians(listed for listed, _ in samples)
        yield Row(f"Tools with no hub, in {home}, beside bare Python (ms)", *found, MOST_FOR_TOOLS)
    found = _medians(called for _, called in later)
    yield Row("The first call's result with no hub, beside bare Python (ms)", *found)
