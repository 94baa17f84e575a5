"""Where the time of one send goes, from a real hub that notes when each of its stages is reached.

Run as a module, this is that hub. Both processes read the system's one monotonic clock.
"""

import json
import subprocess
import sys
from bisect import bisect
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter as now

from bench import crewline
from tests.support.waiting import eventually

STAGES = {
    "received": "the sender's bridge, and waking the hub",
    "called": "decoding and dispatch",
    "committing": "checks, SQL, and the receiver's inbox",
    "committed": "the commit, with its fsync",
    "replying": "wording the result",
    "read": "waking the receiver's bridge and its reader",
}
"""Each moment, and what the time before it is spent on."""


def rows(world, n):
    """Each is a label and a median in µs."""
    notes = world.root / "moments.json"
    world.state.mkdir(mode=0o700)
    command = [sys.executable, "-m", __name__, notes]
    subprocess.run(
        command, env=world.env, cwd=Path(__file__).parents[1], capture_output=True, check=True
    )
    spans = list(crewline.spans(*crewline.agents(world, "ann", "bob"), "bob", n))
    world.cli("hub", "stop")
    eventually(notes.exists)
    moments = json.loads(notes.read_text())
    sends = [
        [start, *(times[bisect(times, start)] for times in moments.values()), end]
        for start, end in spans
    ]
    lengths = zip(*([b - a for a, b in pairwise(each)] for each in sends), strict=True)
    return [
        (f"Of one send: {label}, p50 (µs)", median(each) * 1e6)
        for label, each in zip(STAGES.values(), lengths, strict=True)
    ]


def _serve(notes):
    from crewline.daemon.__main__ import main
    from crewline.daemon.connections import HubConnection
    from crewline.hub.base.transactions import Transactions
    from crewline.mcp_server.server import Tools
    from crewline.store.database import Database

    moments = {}

    def note(moment, owner, method):
        times, original = moments.setdefault(moment, []), getattr(owner, method)
        setattr(owner, method, lambda *given: times.append(now()) or original(*given))

    note("received", HubConnection, "data_received")
    note("called", Tools, "_run")
    note("committing", Database, "commit")
    note("committed", Transactions, "_settle")
    note("replying", HubConnection, "_write")
    main()
    unfinished = notes.with_suffix(".part")
    unfinished.write_text(json.dumps(moments))
    unfinished.rename(notes)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
