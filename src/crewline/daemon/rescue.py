"""Watching a hub that has fallen silent, and replacing it if it is frozen.

`bridge/silence.py` starts this process with a lock, and hooks pass the hub by until it ends.
It counts looks and reads no clock, so time in which the machine slept is not held against the hub.
"""

import contextlib
import time
from collections.abc import Sequence

from crewline.bridge import silence
from crewline.bridge.connection import ANSWER_SECONDS
from crewline.bridge.home import Home
from crewline.bridge.launch import launch
from crewline.holders import Holder, Look
from crewline.system import private, processes

STOPPED_LOOKS = 3
IDLE_LOOKS = 30
MOST_LOOKS = 600
BUSY_CPU_SECONDS = 120

_IDLE_CPU_SECONDS = 0.05
_START_SECONDS = 6 * ANSWER_SECONDS


def why_frozen(looks: Sequence[Look]) -> str:
    """Nothing while it may be merely busy. The looks are a second apart, and all unanswered."""
    stopped, idle = looks[-STOPPED_LOOKS:], looks[-IDLE_LOOKS:]
    if len(stopped) == STOPPED_LOOKS and all(each.is_stopped for each in stopped):
        return "it had been suspended"
    has_worked = idle[-1].cpu_seconds - idle[0].cpu_seconds > _IDLE_CPU_SECONDS
    if len(idle) == IDLE_LOOKS and all(each.is_asleep for each in idle) and not has_worked:
        return f"it did nothing for {IDLE_LOOKS} s"
    if looks[-1].cpu_seconds - looks[0].cpu_seconds >= BUSY_CPU_SECONDS:
        return f"it computed for {BUSY_CPU_SECONDS} s without answering"
    return f"it was silent for {MOST_LOOKS} s" if len(looks) >= MOST_LOOKS else ""


def rescue(home: Home) -> None:
    hub = Holder.of(home.hub_lock, "crewline.daemon")
    looks: list[Look] = []
    for _ in range(MOST_LOOKS):
        if not silence.is_silent(home):
            return
        if hub is None:
            continue  # hooks are spared all the same
        if (look := hub.look()) is None:
            return
        looks.append(look)
        if why := why_frozen(looks):
            hub.kill()
            _log(home, f"Ended the frozen hub, process {hub.pid}: {why}")
            if problem := launch(home, _START_SECONDS):
                _log(home, f"No hub could take its place. {problem}")
            return


def _log(home: Home, line: str) -> None:
    with contextlib.suppress(OSError), open(home.log, "a", encoding="utf-8") as log:
        log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')},000 WARNING {line}\n")


if __name__ == "__main__":
    processes.detach()
    private.restrict_new_files()
    rescue(Home())
