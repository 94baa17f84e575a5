"""What the benchmark's sections and the soak share."""

import math
import os
import platform
import random
import time
from typing import NamedTuple

SIZE = int(os.environ.get("SIZE", "1"))
"""Multiplies the length of messages and the number of things, up to the limits of a hub."""
LINE = "x" * 190  # about 200 bytes with its label
BODY = LINE * SIZE
SENDERS = 8
RUNS = 5


def pause_out_of_step():
    """Let a receiver block, and keep out of step with any polling that it does."""
    time.sleep(random.uniform(0.08, 0.13))


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share) - 1]


class Row(NamedTuple):
    measure: str
    ours: float
    theirs: float | None
    at_most: float | None = None
    at_least: float | None = None
    """The targets bound ours divided by theirs or, with no theirs, ours itself."""

    @property
    def score(self):
        return self.ours / (self.theirs or 1)

    @property
    def is_met(self):
        is_too_low = self.at_least is not None and self.score < self.at_least
        return not is_too_low and (self.at_most is None or self.score <= self.at_most)

    def __str__(self):
        target = self.at_least and f"≥ {self.at_least}"
        target = target if self.at_most is None else f"≤ {self.at_most:.4g}"
        beside = (f"{self.theirs:,.1f}", f"{self.score:.2f}") if self.theirs else ("", "")
        verdict = f"{target}: {'met' if self.is_met else 'MISSED'}" if target else ""
        return f"| {self.measure} | {self.ours:,.1f} | {' | '.join(beside)} | {verdict} |"


def middle(runs):
    """The run with the median ratio, with the ratios of all in its label."""
    ranked = sorted(runs, key=lambda row: row.score)
    row, ratios = ranked[len(ranked) // 2], ", ".join(f"{each.score:.2f}" for each in ranked)
    return row._replace(measure=f"{row.measure}; the median of {ratios}")


def report(rows, beside="hcom"):
    """Prints a table as its rows come. Returns whether a target was missed."""
    print(
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n"
    )
    print(f"| Measure | Crewline | {beside} | Ratio | Target |\n|---|--:|--:|--:|---|")
    missed = False
    for row in rows:
        print(row, flush=True)
        missed |= not row.is_met
    return missed
