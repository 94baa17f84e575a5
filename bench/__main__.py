"""Runs Crewline beside hcom, prints a table, and exits with 1 if a target is missed."""

import argparse
import sys
from pathlib import Path
from statistics import median

from bench import (
    crewline,
    dashboard,
    devices,
    full_store,
    hcom,
    relay,
    stages,
    stalls,
    starting,
    wake,
)
from bench.figures import RUNS, SIZE, Row, middle, percentile, report
from bench.isolation import throwaway_world


class Benchmark:
    def __init__(self, hcom_program, samples):
        self.hcom_program, self.n = hcom_program, samples

    def ours(self, measure, n):
        with throwaway_world() as world:
            return measure(world, n)

    def theirs(self, measure, n):
        with hcom.Hcom(self.hcom_program) as peer:
            return measure(peer, n)

    def latency(self):
        runs = [
            (self.ours(crewline.latency, self.n), self.theirs(hcom.latency, self.n))
            for _ in range(RUNS)
        ]
        label = "Send to a waiting receiver, p50 (ms)"
        yield middle(Row(label, *map(median, each), 1 / 5) for each in runs)
        yield middle(
            Row("The same, p99 (ms)", *(percentile(times, 0.99) for times in each)) for each in runs
        )

    def stages(self):
        return (Row(label, ours, None) for label, ours in self.ours(stages.rows, self.n))

    def devices(self):
        ours, theirs = self.ours(devices.ours, self.n), devices.theirs(self.hcom_program, self.n)
        yield Row("From one device to another, p50 (ms)", median(ours), median(theirs), 1 / 5)
        yield Row("The same, p99 (ms)", percentile(ours, 0.99), percentile(theirs, 0.99))

    def rate(self):
        def run():
            ours = self.ours(crewline.rate, 40 * self.n * SIZE)
            theirs = self.theirs(hcom.rate, 4 * self.n * SIZE)
            return Row("Durable sends a second, 8 senders", ours, theirs, at_least=10)

        yield middle(run() for _ in range(RUNS))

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
        yield from self.ours(lambda *given: list(starting.commands(*given)), max(self.n // 10, 2))
        yield from starting.tools(max(self.n // 20, 2))

    def wake(self):
        return (Row(*row) for row in wake.rows(self.hcom_program, max(self.n // 5, 5)))

    def store(self):
        return (Row(*row) for row in full_store.rows(self.n))

    def stalls(self):
        return stalls.rows()

    def dashboard(self):
        found = self.ours(lambda *given: list(dashboard.rows(*given)), max(self.n // 20, 2))
        return (Row(label, ours, None, most) for label, ours, most in found)

    def relay(self):
        return (Row(label, ours, None, at_least=least) for label, ours, least in relay.rows())


SECTIONS = (
    "latency",
    "stages",
    "devices",
    "rate",
    "hooks",
    "startup",
    "wake",
    "store",
    "stalls",
    "relay",
    "dashboard",
)


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--hcom", required=True, type=Path, help="the hcom program")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    options = parser.parse_args()
    benchmark = Benchmark(options.hcom.resolve(), max(options.samples, 8))
    print(f"Size {SIZE}")
    return report(row for section in options.only for row in getattr(benchmark, section)())


if __name__ == "__main__":
    sys.exit(main())
