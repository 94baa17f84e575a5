"""Keeps a large crew at work under accidents, and exits with 1 if anything is lost or leaks.

Bridges are killed throughout, and the hub in the first and last quarter, which also have the other
accidents. One hub serves the half between them, since only a hub that lives can show a leak.
"""

import argparse
import contextlib
import random
import resource
import sqlite3
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench.crewline import SETTINGS
from bench.figures import Row, report
from bench.isolation import throwaway_world
from bench.soak_accidents import NAMES, TO_THE_HOME, TO_THE_REST, Accidents, Night, serving
from bench.soak_agent import TEXT, Agent
from tests.support.claude import Claude

CALLS_A_SECOND = 200
SAMPLES = 120


def rows(world, options):
    world.write_settings(SETTINGS)
    agents = [Agent(world, number, options.agents) for number in range(options.agents)]
    quarter, is_over = options.minutes * 15, threading.Event()
    accidents, chosen = Accidents(world, agents), options.accidents
    early = [each for each in chosen if each in (*TO_THE_HOME, "backup")]
    late = [each for each in chosen if each in TO_THE_REST]
    with ThreadPoolExecutor(len(agents)) as pool:
        running = [pool.submit(each.run, is_over, len(agents) / CALLS_A_SECOND) for each in agents]
        try:
            _harass(accidents, early, quarter)
            handles, memory = _watch(world, 2 * quarter)
            night = Night(world) if "night" in chosen else None
            _harass(accidents, late, quarter)
        finally:
            is_over.set()
    for each in running:
        each.result()
    yield Row("Calls", sum(each.calls for each in agents), None)
    yield Row("Hubs killed", accidents.happened["kill"], None, at_least=2)
    for name in dict.fromkeys([*early, *late]):
        yield Row(f"Accidents: {name}", accidents.happened[name], None, at_least=1)
    print(*accidents.faults, sep="\n", end="", file=sys.stderr)
    yield Row("Accidents that left a fault", len(accidents.faults), None, 0)
    if night:
        yield Row("A night's tasks that did not land once", night.unlanded(), None, 0)
    yield Row("Bridges killed in a call", sum(each.crashes for each in agents), None, at_least=1)
    yield Row("Hub's handles, most", max(handles), None, options.handles / 2)
    yield Row("Growth of its handles, first third to last", _growth(handles), None, 4)
    yield Row("Hub's memory, most (MB)", max(memory), None, 150)
    yield Row("Growth of its memory, first third to last (MB)", _growth(memory), None, 5)
    yield from _losses(world, agents)
    if options.idle_seconds:
        yield from _idle(world, options.idle_seconds)
    yield from _stored(world)


def _harass(accidents, names, seconds):
    """Each accident comes once, however short the time, and then kills with more of them."""
    rng, deadline = random.Random(seconds), time.monotonic() + seconds
    due = ["kill", *names]
    while (left := deadline - time.monotonic()) > 0 or due:
        time.sleep(rng.uniform(0, min(max(left, 1), 5 if due else 20)))
        accidents.cause(due.pop(0) if due else rng.choice([*names, *["kill"] * (1 + len(names))]))


def _watch(world, seconds):
    hub, samples = serving(world), []
    for _ in range(SAMPLES):
        time.sleep(seconds / SAMPLES)
        samples.append((hub.num_fds(), hub.memory_info().rss / 1e6))
    return zip(*samples, strict=True)


def _growth(samples):
    third = len(samples) // 3
    return median(samples[-third:]) - median(samples[:third])


def _losses(world, agents):
    for agent in agents:
        while agent.read():
            pass
    seen = {(agent.number, *each) for agent in agents for each in agent.seen}
    sent = {(to, agent.number, number) for agent in agents for to, number in agent.sent}
    states = {
        task: world.operate("tasks", id=task)[0]["state"]
        for agent in agents
        for task in agent.created
    }
    undone = sum(states[task] != "done" for agent in agents for task in agent.completed)
    surprises = [each for agent in agents for each in agent.surprises]
    print(*surprises[:10], sep="\n", end="", file=sys.stderr)
    yield Row("Messages confirmed", len(sent), None, at_least=1)
    yield Row("Of those, never shown", len(sent - seen), None, 0)
    yield Row("Shown out of their sender's order", sum(map(_out_of_order, agents)), None, 0)
    yield Row("Tasks created, and all found again", len(states), None, at_least=1)
    yield Row("Tasks completed but not done", undone, None, 0)
    yield Row("Unexpected refusals", len(surprises), None, 0)


def _out_of_order(agent):
    """Mail whose arrival was in doubt comes again, so only the first sight counts."""
    latest, count = {}, 0
    for sender, number in dict.fromkeys(agent.seen):
        count += number < latest.get(sender, 0)
        latest[sender] = number
    return count


def _idle(world, seconds):
    """With every bridge still connected, and a real Claude Code that has had one turn."""
    Claude.install(world)
    session = Claude(world, "idler").ready()
    session.turn()
    hub = serving(world)
    time.sleep(5)
    requests, before = len(session.model.requests), sum(hub.cpu_times()[:2])
    time.sleep(seconds)
    share = (sum(hub.cpu_times()[:2]) - before) / seconds
    yield Row("Idle hub, thousandths of a core", share * 1000, None, 5)
    yield Row("Model requests while idle", len(session.model.requests) - requests, None, 0)


def _stored(world):
    world.cli("hub", "stop")
    with contextlib.closing(sqlite3.connect(world.state / "crewline.db")) as database:
        faults = [each for (each,) in database.execute("PRAGMA integrity_check") if each != "ok"]
        texts = database.execute("SELECT text FROM messages WHERE kind = 'message'")
        copies = Counter(found[0] for (text,) in texts if (found := TEXT.match(text)))
    yield Row("Messages stored twice", copies.total() - len(copies), None, 0)
    yield Row("Faults in SQLite's integrity check", len(faults), None, 0)


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--agents", type=int, default=200)
    parser.add_argument("--handles", type=int, default=1024, help="the limit of every process")
    parser.add_argument("--idle-seconds", type=float, default=120)
    parser.add_argument("--accidents", nargs="*", choices=NAMES, default=NAMES, help="but kills")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (options.handles, options.handles))
    with throwaway_world() as world:
        return report(rows(world, options))


if __name__ == "__main__":
    sys.exit(main())
