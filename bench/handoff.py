"""Measures briefs beside seshport and baton-agents, on a huge transcript and beside many files.

Prints tables, and exits with 1 if a target is missed.
"""

import argparse
import shutil
import sys
from pathlib import Path

from bench import handoff_crowd, handoff_facts, handoff_scale
from bench.handoff_session import record
from bench.isolation import throwaway_world
from tests.support.claude import Claude
from tests.support.codex import Codex

HOSTS = {"claude": Claude, "codex": Codex}
"""Those whose transcripts both peers read."""
PARTS = ("facts", "scale", "crowd")


def measure(world, host, options):
    recording, missed = record(world, host), False
    if "facts" in options.only:
        texts = handoff_facts.handed_over(world, recording, options.peers.resolve())
        missed |= handoff_facts.report(recording, texts)
        world.kill_hub()
        shutil.rmtree(world.state)
    if "scale" in options.only:
        missed |= handoff_scale.report(world, recording, options.megabytes * 10**6, options.samples)
    return missed


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench-handoff", description=__doc__)
    parser.add_argument("--peers", type=Path, default=".dev/peers/bin", help="their programs")
    parser.add_argument("--hosts", nargs="+", choices=HOSTS, default=HOSTS)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--samples", type=int, default=3)
    options, missed = parser.parse_args(), False
    if "crowd" in options.only:
        with throwaway_world() as world:
            missed |= handoff_crowd.report(world, options.samples)
    for name in options.hosts if {"facts", "scale"} & {*options.only} else ():
        with throwaway_world() as world:
            missed |= measure(world, HOSTS[name], options)
    return missed


if __name__ == "__main__":
    sys.exit(main())
