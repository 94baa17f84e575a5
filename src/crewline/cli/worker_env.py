"""Giving workers what only the operator's terminal has."""

import sys
from pathlib import Path

from crewline.bridge.home import Home
from crewline.client import Operations
from crewline.core.errors import Refusal
from crewline.core.text import listed
from crewline.workers import environment


def share_environment(operations: Operations) -> None:
    """Keep this terminal's PATH, and its values of `workers.env`. An agent's shell shares none."""
    try:
        names = operations.call("worker.variables", list[str])
    except Refusal as refusal:
        if refusal.code == "not_allowed":
            return
        raise
    home = Path(Home().path)
    try:
        missing = environment.share(home, names)
    except OSError as error:
        file = home / environment.FILE
        print(f"Can't write {file}: {error.strerror}. It is unchanged.", file=sys.stderr)
        return
    if missing:
        advice = f"{environment.SHARE} where that is set."
        print(f"Workers have no value for {listed(missing)}. {advice}", file=sys.stderr)
