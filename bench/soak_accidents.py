"""The soak's accidents. None of them may cost anything that was confirmed."""

import contextlib
import copy
import random
import shutil
import subprocess
import sys
import time
from collections import Counter

import psutil

from bench import night
from bench.soak_agent import TEXT
from crewline.backups import archive
from crewline.bridge.home import Home
from crewline.system import locks
from tests.support.storage import overwrite, query, root_page
from tests.support.waiting import eventually
from tests.support.world import is_running

TO_THE_HOME = ("home-restored", "restore", "damaged-page")
"""These come before the night, whose workers would lose their folders or be stopped."""
TO_THE_REST = ("backup", "frozen-hub", "moved-repository", "clock-steps")
NAMES = (*TO_THE_HOME, *TO_THE_REST, "night")

_NIGHT_TASKS, _NIGHT_WORKERS, _NIGHT_TASK_SECONDS = 8, 2, 5
_CLOCK_OFFSETS = (3600, -7200, 86400, 0)
_WITH_A_CLOCK = """
import pathlib, sys, time
real, offset = time.time, pathlib.Path(sys.argv[1])
time.time = lambda: real() + float(offset.read_text())
from crewline.daemon.__main__ import main
main()
"""


def serving(world):
    world.operate("hub.status")
    return world.hub()


class Accidents:
    def __init__(self, world, agents):
        self.happened = Counter()
        self.faults = []
        self._world, self._agents = world, agents
        self._random = random.Random(0)
        self._mover = None

    def cause(self, name):
        serving(self._world)
        getattr(self, f"_{name.replace('-', '_')}")()
        self.happened[name] += 1

    def _expect(self, holds, fault):
        self.faults += [] if holds else [fault]

    @contextlib.contextmanager
    def _between_calls(self):
        """Going back to a copy undoes what came after it, so nothing may come meanwhile."""
        with contextlib.ExitStack() as stack:
            for agent in self._agents:
                stack.enter_context(agent.turn)
            yield serving(self._world)

    def _kill(self):
        self._world.hub().kill()

    def _home_restored(self):
        """The old hub lives on, with every bridge connected to it."""
        home, aside = self._world.state, self._world.root / "copy"
        with self._between_calls() as old:
            old.suspend()
            eventually(lambda: old.status() == psutil.STATUS_STOPPED)
            shutil.copytree(home, aside, ignore=shutil.ignore_patterns("*.sock"))
            shutil.rmtree(home)
            aside.rename(home)
            serving(self._world)
            old.resume()
        eventually(lambda: not is_running(old), describe=lambda: "two hubs serve one home")

    def _restore(self):
        file = self._world.root / "restored.zip"
        with self._between_calls():
            self._world.cli("backup", file)
            self._world.cli("restore", file, "--yes")

    def _damaged_page(self):
        """One that holds no row of its own, or whose rows an index repeats."""
        database = self._world.state / "crewline.db"
        with self._between_calls():
            self._world.cli("hub", "stop")
            names = ["sqlite_autoindex_messages_1", "deliveries_by_state", "bindings"]
            names += ["messages"] * (query(database, "SELECT count(*) FROM messages")[0][0] > 100)
            overwrite(database, root_page(database, self._random.choice(names)))
        serving(self._world)
        account = self._world.cli("restore", "--salvage")
        self._expect("No row was lost" in account, f"After a damaged page: {account}")

    def _backup(self):
        file, folder = self._world.root / "under-load.zip", self._world.root / "unpacked"
        confirmed = {(each.number, number) for each in self._agents for _, number in each.sent[:]}
        self._world.cli("backup", file)
        folder.mkdir()
        archive.extract(file, folder)
        texts = query(folder / archive.DATABASE, "SELECT text FROM messages")
        held = {(int(at[1]), int(at[2])) for (text,) in texts if (at := TEXT.match(text))}
        self._expect(confirmed <= held, f"A backup lacks {len(confirmed - held)} messages.")
        shutil.rmtree(folder)

    def _frozen_hub(self):
        hub = self._world.hub()
        hub.suspend()
        try:
            eventually(lambda: not is_running(hub), 90)
        except TimeoutError:
            self.faults.append("A frozen hub was not replaced.")
            hub.resume()

    def _moved_repository(self):
        """One beside the crew's, which gains a task in each place."""
        world, count = self._world, self.happened["moved-repository"]
        self._mover = self._mover or world.repository("moving")
        world.cli("task", "create", f"Before move {count}", cwd=self._mover)
        self._mover = self._mover.rename(world.root / f"moved{count}")
        found = len(world.json("tasks", cwd=self._mover))
        self._expect(found == count + 1, f"A moved repository has {found} of {count + 1} tasks.")

    def _clock_steps(self):
        """A hub whose wall clock can be set takes the place of the one that runs."""
        world, home = self._world, Home(self._world.state)
        offset, draft = world.root / "offset", world.root / "offset.new"
        offset.write_text("0")
        with open(home.start_lock, "rb") as lock:
            locks.take(lock.fileno(), wait=True)
            world.kill_hub()
            environment = {**world.env, "CREWLINE_HOME": home.path, "PYTHONUTF8": "1"}
            command = [sys.executable, "-P", "-c", _WITH_A_CLOCK, offset]
            subprocess.run(command, env=environment, cwd="/", stdout=subprocess.PIPE, check=True)
        for seconds in _CLOCK_OFFSETS:
            draft.write_text(str(seconds))
            draft.replace(offset)
            time.sleep(2)


class Night:
    """`crewline work` on a repository of its own, with scripted workers."""

    def __init__(self, world):
        self._world = copy.copy(world)
        self._world.project = world.repository("night")
        night.prepare(self._world, _NIGHT_TASKS, _NIGHT_WORKERS, _NIGHT_TASK_SECONDS)
        terms = ["--workers", _NIGHT_WORKERS, "--check", "python -B -S check.py", "--into", "night"]
        self._world.cli("work", *terms, "--detach")

    def _is_over(self):
        time.sleep(2)
        return self._world.json("runs")[0]["state"] != "running" or self._world.operate("needs")

    def unlanded(self):
        """Waits for its end. Returns how many tasks did not land, or landed twice."""
        world = self._world
        with contextlib.suppress(TimeoutError):
            eventually(self._is_over, 300)
        landed = world.git("log", "--first-parent", "--format=%s", "main..night").splitlines()
        faults = _NIGHT_TASKS - len(set(landed)) + len(landed) - len(set(landed))
        if faults:
            print(world.cli("runs", "show"), world.cli("needs"), file=sys.stderr)
        (world.bin / "claude").unlink()  # the real one comes next
        shutil.rmtree(world.home / ".claude")
        return faults
