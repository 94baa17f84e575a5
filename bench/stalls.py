"""A bystander's hooks while the hub does heavy work for another project. Times are in ms."""

import asyncio
import contextlib
import itertools
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench import full_store
from bench.crewline import SETTINGS
from bench.figures import Row, percentile
from bench.handoff_scale import peak_bytes, wait_until_idle
from bench.isolation import throwaway_world
from crewline.bridge import wire
from crewline.bridge.connection import Dialer
from crewline.bridge.home import Home
from crewline.core.errors import Refusal
from crewline.system import processes
from tests.support.bridge import MODERN, Bridge, Result
from tests.support.stored_session import StoredSession
from tests.support.waiting import eventually

MOST_TIMES_USUAL, MOST_MEGABYTES = 50, 200
AGENTS = 1000
_USUAL_SAMPLES = 300
_PAUSE_SECONDS = 0.005
_OUTPUT = "".join(f"def total_{n}(cart):\n    return cart.price * {n}  # net\n" for n in range(150))


def rows(operations=None):
    processes.allow_open_files(4 * AGENTS)
    for prepare in operations or (handoffs, transcript, full, peers):
        with throwaway_world() as world:
            world.write_settings(SETTINGS)
            bystander = None
            for label, heavy in prepare(world):
                bystander = bystander or Bystander(world)
                yield from _measured(world.hub, bystander, label, heavy)


def handoffs(world):
    for number in range(15_000):
        folder = world.project / f"node_modules/package{number // 100}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"m{number}.js").write_bytes(os.urandom(2000))
    world.cli("hub", "start")
    agents = [Claude(world, f"a{number}", _stored(world, 20e6).path) for number in range(7)]

    def park():
        for agent in agents:
            agent.begin("handoff", to="queue", title="Go on")
        for agent in agents:
            agent.result()
        eventually(lambda: len(list(world.state.glob("briefs/*.md"))) == len(agents), seconds=300)

    yield "Seven big handoffs at once", park


def transcript(world):
    session = _stored(world, 200e6)

    def read():
        assert "Never rename module 0." in world.cli("continue", session.id, "--print")

    yield "A transcript of 200 MB", read


def full(world):
    asyncio.run(full_store.fill(world))

    def search():
        """The first builds the index, and is told to ask again until that is done."""
        while True:
            try:
                assert world.operate("search", query="Stored")["hits"]
                return
            except Refusal as refusal:
                if "still being built" not in refusal.reason:
                    raise

    yield "A search of a full store", search
    yield "A backup of a full store", lambda: world.cli("backup", world.root / "backup")


def peers(world):
    stored = _stored(world, 2e6)
    world.cli("hub", "start")
    crew = []
    for number in range(AGENTS):
        (own := world.root / f"{number}.jsonl").hardlink_to(stored.path)
        crew.append(Claude(world, f"a{number}", own))
        if number < 2:  # a hub serves 1,000 sessions, with the bystander and its neighbour
            crew.pop().leave()

    def look():
        for _ in range(10):
            stored.reply("Every transcript has changed.")
            crew[0].begin("peers")
            assert "more. Narrow the search." in crew[0].result()

    yield f"`peers` with {AGENTS:,} agents, 10 times", look


class Claude:
    """A session on the hub's socket, with a `sleep` for its host, since bridges take 11 MB each."""

    def __init__(self, world, name, transcript_path):
        self._host = host = world.spawn(["sleep", "3600"])
        details = {"host": "claude", "name": name, "cwd": str(world.project), "ppid": host.pid}
        self._hub = Dialer(Home(world.state), "mcp", **details).connect(start=False)
        world.cleanup.callback(self._hub.close)
        self._numbers = itertools.count(1)
        event = {"hook_event_name": "UserPromptSubmit", "transcript_path": str(transcript_path)}
        self.begin("hook", prompt="Go on", **event)
        self.result()

    def leave(self):
        self._hub.close()
        self._host.kill()

    def begin(self, tool, **arguments):
        number, params = (
            next(self._numbers),
            {"name": tool, "arguments": arguments, "_meta": MODERN},
        )
        message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
        self._hub.send(wire.encode({"number": number, "mcp": message}))

    def result(self):
        while True:
            with contextlib.suppress(TimeoutError):
                for message in map(wire.decode, self._hub.receive()):
                    if "id" in message:
                        return Result.of(message).ok


class Bystander:
    """Claude Code's hooks before an edit and after a tool, in turn, through a real bridge."""

    def __init__(self, world):
        project = world.repository("other")
        world.client("holder", cwd=project).lease("acquire", ["src/b.py"], ttl_seconds=3600)
        # Under this process, every command that it runs would count as the agent's.
        command = processes.under_own_parent([world.program, "mcp", "--host", "claude"])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._bridge = Bridge(world.spawn(command, cwd=project, **pipes), modern=True)
        edit = {"tool_name": "Edit", "file_path": str(project / "src/a.py")}
        events = [{"hook_event_name": "PreToolUse", **edit}, {"hook_event_name": "PostToolBatch"}]
        self._events = itertools.cycle(events)

    def hook(self):
        time.sleep(_PAUSE_SECONDS)
        start = time.perf_counter()
        assert self._bridge.call("hook", **next(self._events)).ok
        return (time.perf_counter() - start) * 1000


def _measured(hub, bystander, label, heavy):
    wait_until_idle(hub())
    usual = median(bystander.hook() for _ in range(_USUAL_SAMPLES))
    with ThreadPoolExecutor(1) as pool:
        work, times = pool.submit(heavy), [bystander.hook()]
        while not work.done():
            times.append(bystander.hook())
        work.result()
    counted = f"{label}: p99 of {len(times):,} hooks, beside their usual median (µs)"
    yield Row(counted, percentile(times, 0.99) * 1000, usual * 1000, MOST_TIMES_USUAL)
    yield Row("The slowest of them (ms)", max(times), None)
    yield Row("The hub's memory, at its peak (MB)", peak_bytes(hub()) / 1e6, None, MOST_MEGABYTES)


def _stored(world, size):
    session = StoredSession(world)
    for turn in itertools.count():
        session.prompt(f"Now do step {turn}. Never rename module {turn}.")
        for file in range(5):
            session.tool("Read", _OUTPUT, file_path=f"{world.project}/src/m{turn}_{file}.py")
        session.reply(f"Step {turn} is done, because the total was rounded too early. " * 10)
        if session.path.stat().st_size >= size:
            break
    return session
