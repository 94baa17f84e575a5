"""Many real bridges, against a hub that keeps being killed."""

import itertools
import random
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.crew import message_id
from tests.support.reference import ROOT

pytestmark = pytest.mark.timeout(600)

SENDERS, SENDS, KILLS = 8, 5000, 50


def test_50_kills_during_5000_sends_lose_repeat_and_reorder_nothing(world):
    world.write_settings("guard.enabled = false")
    world.bridge("sink").process.stdin.close()
    bridges = [world.bridge(f"sender{number}") for number in range(SENDERS)]
    rng = random.Random(1)
    kill_after = {slot * (SENDS // KILLS) + rng.randrange(20, 60) for slot in range(KILLS)}
    confirmations, killed, lock = itertools.count(1), set(), threading.Lock()

    def send_all(bridge):
        confirmed = []
        for number in range(SENDS // SENDERS):
            confirmed.append(
                (message_id(bridge.call("send", to="sink", text=str(number)).ok), number)
            )
            with lock:
                if next(confirmations) in kill_after:  # the other seven are in mid-call
                    hub = world.hub()
                    hub.kill()
                    killed.add(hub)
        return confirmed

    with ThreadPoolExecutor(SENDERS) as pool:
        confirmed = list(pool.map(send_all, bridges))

    assert len(killed) == KILLS
    sink, received = world.client("sink"), []
    while page := sink.inbox(limit=200).messages:
        received += page
    assert len(received) == SENDS
    for number, sent in enumerate(confirmed):
        own = [(mail.id, int(mail.text)) for mail in received if mail.sender == f"sender{number}"]
        assert own == sent
    world.cli("hub", "stop")
    with closing(sqlite3.connect(world.state / "crewline.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = database.execute("SELECT count(*) FROM messages WHERE kind = 'message'")
        assert stored.fetchone() == (SENDS,)


def test_of_32_agents_racing_for_overlapping_leases_no_two_hold_one_path(world):
    covers = {
        "src/**": {"src/a.py", "src/b.py"},
        "src/a.py": {"src/a.py"},
        str(world.project / "src/b.py"): {"src/b.py"},
        "**/a.*": {"src/a.py", "docs/a.md"},
        "docs/": {"docs/a.md"},
        "*.md": {"docs/a.md", "README.md"},
        "README.md": {"README.md"},
    }
    bridges = [world.bridge(f"racer{number}") for number in range(32)]
    start, lock = threading.Barrier(32), threading.Lock()
    in_use, clashes, outcomes = {}, [], []

    def race(number):
        rng, bridge = random.Random(number), bridges[number]
        start.wait(30)
        for _ in range(25):
            wanted = rng.sample(list(covers), rng.randint(1, 2))
            result = bridge.call("lease", resources=wanted, wait_seconds=rng.choice([0, 50]))
            outcomes.append(result.text.split()[0])
            if result.is_error:
                continue
            paths = set().union(*(covers[each] for each in wanted))
            with lock:
                clashes.extend(path for other in in_use.values() for path in paths & other)
                in_use[number] = paths
            bridge.call("status")  # hold it for a round trip, while the others try
            with lock:
                del in_use[number]
            assert bridge.call("lease", action="release").ok

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(race, range(32)))

    assert clashes == []
    assert set(outcomes) == {"Leased", "conflict:"}
    assert outcomes.count("Leased") >= 300


def test_20_writers_under_kills_and_a_256_handle_limit_lose_and_leak_nothing(world):
    options = ["--minutes=0.3", "--agents=20", "--handles=256", "--idle-seconds=0", "--accidents"]
    soak = world.spawn(
        [sys.executable, "-m", "bench.soak", *options], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    table = soak.communicate(timeout=300)[0]
    assert soak.returncode == 0, table
    assert "| Of those, never shown | 0.0 |" in table
