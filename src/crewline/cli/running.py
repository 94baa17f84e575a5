"""The one place where a command's failure becomes a message and an exit code."""

import io
import sys
from collections.abc import Callable

from crewline.bridge.connection import HubUnavailable
from crewline.cli.terminal import warn
from crewline.core.errors import Refusal


def run(command: Callable[[], object]) -> None:
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # None if the shell closed it
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a locale that is not UTF-8
    try:
        command()
    except (Refusal, HubUnavailable, OSError) as problem:
        warn(str(problem))
        sys.exit(1)
