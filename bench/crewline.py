"""Crewline, measured through real bridges, which is how agents use it. Times are in milliseconds.

The hub runs as shipped: fsync on every commit, and the loop guard counting. Calls use the
2026-07-28 protocol, as Claude Code does.
"""

import json
import select
import subprocess
import sys
from time import perf_counter as now

import psutil

from bench.figures import BODY, SENDERS, SIZE, pause_out_of_step
from tests.support.bridge import INITIALIZE, Result

SETTINGS = "[guard]\nexchanges = 1000000000\nmessages_per_hour = 1000000000\n"


def agents(world, *names):
    world.write_settings(SETTINGS)
    return [world.bridge(name, modern=True) for name in names]


def latency(world, n):
    return timed_sends(*agents(world, "ann", "bob"), "bob", n)


def timed_sends(ann, bob, address, n):
    return [(end - start) * 1000 for start, end in spans(ann, bob, address, n)]


def spans(ann, bob, address, n):
    """From writing `send` to one bridge until another's blocked `inbox` returns the message."""
    for i in range(n):
        bob.begin_call("inbox", wait_seconds=10)
        arguments = {"to": address, "text": f"m{i} {BODY}"}
        sending, line = ann.encode("tools/call", {"name": "send", "arguments": arguments})
        pause_out_of_step()
        start = now()
        ann.write(line)
        received = bob.process.stdout.readline()  # as for hcom, the clock stops at the raw line
        yield start, now()
        assert ann.result(sending).ok
        assert f"m{i} " in Result.of(json.loads(received)).ok


def rate(world, n):
    """Confirmed sends a second, each sender waiting for one before the next."""
    bob = world.client("bob")
    senders = {
        each.process.stdout: each for each in agents(world, *map("s{}".format, range(SENDERS)))
    }
    start = now()
    in_flight = {
        pipe: each.begin_call("send", to="bob", text=BODY) for pipe, each in senders.items()
    }
    begun = len(in_flight)
    while in_flight:
        for pipe in select.select(list(in_flight), [], [], 30)[0]:
            assert senders[pipe].result(in_flight.pop(pipe)).ok
            if begun < n:
                begun += 1
                in_flight[pipe] = senders[pipe].begin_call(
                    "send", to="bob", text=f"m{begun} {BODY}"
                )
    elapsed = now() - start
    assert bob.status().agent.unread == n
    return n / elapsed


def hooks(world, n):
    """The hooks before and after an edit, with no mail waiting and a peer holding many leases."""
    ann = world.client("ann")
    for batch in range(SIZE):
        ann.lease("acquire", [f"package{batch}-{number}/**/*.py" for number in range(20)])
    session = world.bridge("bob", "--host", "claude", modern=True)

    def timed(event, **fields):
        start = now()
        result = session.call("hook", hook_event_name=event, cwd=str(world.project), **fields)
        elapsed = (now() - start) * 1000
        assert result.ok == "{}"
        return elapsed

    paths = (str(world.project / f"src/file{number}.py") for number in range(n))
    before = [timed("PreToolUse", tool_name="Edit", file_path=path) for path in paths]
    return before, [timed("PostToolBatch") for _ in range(n)]


def startup(world, n):
    """A bare Python start; a new bridge's time to its tool list; and that bridge's memory in MB."""
    world.bridge("first")
    bare, listed, memory = [], [], []
    for _ in range(n):
        start = now()
        subprocess.run([sys.executable, "-c", "pass"], env=world.env, check=True)
        bare.append((now() - start) * 1000)
        start = now()
        bridge = world.bridge(handshake=False)
        bridge.request("initialize", INITIALIZE)
        bridge.notify("notifications/initialized")
        assert bridge.tools()
        listed.append((now() - start) * 1000)
        memory.append(psutil.Process(bridge.process.pid).memory_info().rss / 1e6)
        bridge.process.stdin.close()
        bridge.process.wait(10)
    return bare, listed, memory
