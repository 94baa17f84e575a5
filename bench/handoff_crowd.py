"""The `handoff` tool beside 100,000 untracked files, against `git status -uall` on the same."""

import shutil
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.handoff_scale import cpu_with, peak_bytes, timed, wait_until_idle

MOST_TIMES_STATUS, MOST_MEGABYTES = 5, 50
FILES, IN_A_FOLDER = 100_000, 100
FOLDERS = {"Generated": "node_modules", "Unrecognised": "dump"}


class Sample(NamedTuple):
    status_wall: float
    status_cpu: float
    wall: float
    cpu: float
    megabytes: float
    is_right: bool


def fill(folder):
    for number in range(FILES):
        inner = Path(folder, f"package{number // IN_A_FOLDER}/lib/x")
        if number % IN_A_FOLDER == 0:
            inner.mkdir(parents=True)
        (inner / f"m{number % IN_A_FOLDER}.js").write_bytes(b"%d" % number + b"x" * 2000)


def sample(world, folder):
    """With a new hub on an empty store, and an edit that is in no earlier snapshot."""
    edit = f"edited = {time.time()}\n"
    (world.project / "src/a.py").write_text(edit)
    agent = world.bridge("ann", modern=True)
    assert agent.call("peers").ok
    hub = world.hub()
    wait_until_idle(hub)
    status = timed(lambda: world.git("status", "--porcelain", "-uall"), lambda: cpu_with(hub))[:2]
    before = hub.memory_info().rss
    *ours, answer = timed(
        lambda: agent.call("handoff", to="queue", title="Go on").ok, lambda: cpu_with(hub)
    )
    megabytes = (peak_bytes(hub) - before) / 1e6
    kept = world.git("show", f"{world.json('briefs')[0]['snapshot']}:src/a.py")
    agent.process.stdin.close()
    agent.process.wait(10)
    world.kill_hub()
    shutil.rmtree(world.state)
    return Sample(*status, *ours, megabytes, kept == edit and f": {folder}/ (" in answer)


def report(world, samples):
    """Prints a table. Returns whether a target was missed."""
    print(f"\nA handoff beside {FILES:,} untracked files\n")
    print("| Folder | Handoff / status (s) | In CPU time | More memory (MB) |\n|---|--:|--:|--:|")
    missed, files = False, world.project / "files"
    fill(files)
    for name, folder in FOLDERS.items():
        files = files.rename(world.project / folder)
        taken = [sample(world, folder) for _ in range(samples)]
        middle = Sample(*map(median, zip(*taken, strict=True)))
        wall, cpu = middle.wall / middle.status_wall, middle.cpu / middle.status_cpu
        megabytes = max(each.megabytes for each in taken)
        targets = {
            "time": max(wall, cpu) <= MOST_TIMES_STATUS,
            "memory": megabytes < MOST_MEGABYTES,
            "the edit and the folder's name": all(each.is_right for each in taken),
        }
        misses = ", ".join(target for target, is_met in targets.items() if not is_met)
        print(
            f"| {name} | {middle.wall:.2f} / {middle.status_wall:.2f} = {wall:.1f} | "
            f"{middle.cpu:.2f} / {middle.status_cpu:.2f} = {cpu:.1f} | {megabytes:.0f} |",
            f"MISSED: {misses}" if misses else "met",
            flush=True,
        )
        missed |= bool(misses)
    return missed
