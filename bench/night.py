"""`crewline work` with workers that take a fixed time, against the ideal schedule."""

import argparse
import math
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from bench.figures import Row, report
from bench.handoff_scale import peak_bytes
from bench.isolation import throwaway_world
from crewline.hosts.claude.plugin import MANIFEST

MOST_TIMES_IDEAL, MOST_MEGABYTES = 1.2, 150

_CHECK = """import glob
for path in glob.glob("src/*.py"):
    exec(open(path).read())
"""
_WAVES_APART = 3
"""A task comes after one so many waves of workers before it, which leaves the ideal as it is."""


class Sample(NamedTuple):
    seconds: float
    megabytes: float
    hub_cpu: float
    children_cpu: float
    landed: int


def prepare(world, tasks, workers, seconds):
    host = [sys.executable, "-S", "-P", str(Path(__file__).with_name("night_host.py")), seconds]
    (world.bin / "claude").write_text(f"#!/bin/sh\nexec {shlex.join(map(str, host))}\n")
    (world.bin / "claude").chmod(0o755)
    (manifest := world.home / ".claude/skills/crewline" / MANIFEST).parent.mkdir(parents=True)
    manifest.touch()
    (world.project / "check.py").write_text(_CHECK)
    for name in "ab":
        (world.project / f"src/{name}.py").write_text("LIMIT = 1\n")
    (world.bin / "python").symlink_to(sys.executable)
    world.git("add", ".")
    world.git("commit", "-m", "Add the check")
    made, apart = [], _WAVES_APART * workers
    for number in range(tasks):
        terms = {"title": f"Part {number}", "text": "Write it. " * 100, "files": [f"part{number}/"]}
        after = [made[number - apart]] if number >= apart else []
        made.append(world.operate("task.create", action="create", after=after, **terms)["id"])


def measure(world, tasks, workers, seconds):
    """From the command's start to its end, while it follows the run as it does for a user."""
    prepare(world, tasks, workers, seconds)
    terms = ["--workers", str(workers), "--check", "python -B -S check.py", "--into", "night"]
    start = time.monotonic()
    command = world.spawn(
        [world.program, "work", *terms],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    output, _ = command.communicate(timeout=120 + 5 * tasks * (1 + seconds / workers))
    elapsed, hub = time.monotonic() - start, world.hub()
    assert command.returncode == 0, f"{output[:3000]}…{output[-3000:]}"
    subjects = world.git("log", "--first-parent", "--format=%s", "main..night").splitlines()
    assert len(set(subjects)) == len(subjects), subjects
    cpu = hub.cpu_times()
    own, children = cpu.user + cpu.system, cpu.children_user + cpu.children_system
    return Sample(elapsed, peak_bytes(hub) / 1e6, own, children, len(subjects))


def rows(tasks, workers, seconds):
    with throwaway_world() as world:
        found = measure(world, tasks, workers, seconds)
    ideal = math.ceil(tasks / workers) * seconds
    yield Row("Tasks that landed", found.landed, None, at_least=tasks)
    yield Row("Time, beside the ideal schedule (s)", found.seconds, ideal, MOST_TIMES_IDEAL)
    yield Row("The hub's memory, at its peak (MB)", found.megabytes, None, MOST_MEGABYTES)
    yield Row("CPU for a task: the hub (ms)", 1000 * found.hub_cpu / tasks, None)
    yield Row("The same: git, and starting supervisors", 1000 * found.children_cpu / tasks, None)
    yield Row("The machine's load over the last 5 minutes", os.getloadavg()[1], None)


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench-night", description=__doc__)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=20, help="for each task")
    options = parser.parse_args()
    return report(rows(options.tasks, options.workers, options.seconds), beside="Ideal")


if __name__ == "__main__":
    sys.exit(main())
