"""Runs Crewline beside hcom, prints a table, and exits with 1 if a target is missed."""

import argparse
import contextlib
import os
import platform
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import crewline, dashboard, devices, full_store, hcom, relay, stages, wake
from bench.figures import percentile
from tests.support.world import World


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
        return (self.at_least or 0) <= self.score <= (self.at_most or self.score)

    def __str__(self):
        target = f"≤ {self.at_most:.3g}" if self.at_most else self.at_least and f"≥ {self.at_least}"
        beside = (f"{self.theirs:,.1f}", f"{self.score:.2f}") if self.theirs else ("", "")
        verdict = f"{target}: {'met' if self.is_met else 'MISSED'}" if target else ""
        return f"| {self.measure} | {self.ours:,.1f} | {' | '.join(beside)} | {verdict} |"


class Benchmark:
    def __init__(self, hcom_program, samples):
        self.hcom_program, self.n = hcom_program, samples

    def ours(self, measure, n):
        with tempfile.TemporaryDirectory() as root, contextlib.closing(World(root)) as world:
            return measure(world, n)

    def theirs(self, measure, n):
        with hcom.Hcom(self.hcom_program) as peer:
            return measure(peer, n)

    def latency(self):
        ours, theirs = self.ours(crewline.latency, self.n), self.theirs(hcom.latency, self.n)
        yield Row("Send to a waiting receiver, p50 (ms)", median(ours), median(theirs), 1 / 3)
        yield Row("The same, p99 (ms)", percentile(ours, 0.99), percentile(theirs, 0.99))

    def stages(self):
        return (Row(label, ours, None) for label, ours in self.ours(stages.rows, self.n))

    def devices(self):
        ours, theirs = self.ours(devices.ours, self.n), devices.theirs(self.hcom_program, self.n)
        yield Row("From one device to another, p50 (ms)", median(ours), median(theirs), 1 / 5)
        yield Row("The same, p99 (ms)", percentile(ours, 0.99), percentile(theirs, 0.99))

    def rate(self):
        ours, theirs = self.ours(crewline.rate, 40 * self.n), self.theirs(hcom.rate, 4 * self.n)
        yield Row("Durable sends a second, 8 senders", ours, theirs, at_least=5)

    def hooks(self):
        ours, theirs = self.ours(crewline.hooks, self.n), self.theirs(hcom.hooks, self.n)
        for name, mine, other in zip(("before an edit", "after a tool"), ours, theirs, strict=True):
            yield Row(f"Hook {name}, p50 (ms)", median(mine), median(other), 1 / 3)

    def startup(self):
        bare, listed, memory = self.ours(crewline.startup, self.n // 4)
        yield Row(
            "Bridge start to `tools/list`, beside bare Python (ms)", median(listed), median(bare), 3
        )
        yield Row("Bridge memory, largest (MB)", max(memory), None, 12)

    def wake(self):
        return (Row(*row) for row in wake.rows(self.hcom_program, max(self.n // 5, 5)))

    def store(self):
        return (Row(*row) for row in full_store.rows(self.n))

    def dashboard(self):
        found = self.ours(lambda *given: list(dashboard.rows(*given)), max(self.n // 20, 2))
        return (Row(label, ours, None, most) for label, ours, most in found)

    def relay(self):
        return (Row(label, ours, None, at_least=least) for label, ours, least in relay.rows())


SECTIONS = ("latency", "stages", "devices", "rate", "hooks", "startup", "wake", "store", "relay", "dashboard")


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--hcom", required=True, type=Path, help="the hcom program")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    options = parser.parse_args()
    benchmark = Benchmark(options.hcom.resolve(), max(options.samples, 8))
    print(
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n"
    )
    print("| Measure | Crewline | hcom | Ratio | Target |\n|---|--:|--:|--:|---|")
    missed = False
    for section in options.only:
        for row in getattr(benchmark, section)():
            print(row, flush=True)
            missed |= not row.is_met
    return missed


if __name__ == "__main__":
    sys.exit(main())
