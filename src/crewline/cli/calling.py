"""Calling the hub's operations, as the operator."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crewline.bridge.connection import Dialer
from crewline.bridge.home import Home
from crewline.cli.terminal import warn
from crewline.client import Operations, Result
from crewline.core.views import Status

Record = dict[str, Any]


@contextmanager
def hub(
    *, start: bool = True, reads_mail: bool = False, home: str | None = None, cwd: str | None = None
) -> Iterator[Operations]:
    """With `reads_mail`, mail counts as read only if the block ends with all of it printed."""
    operations = Operations(Dialer(Home(home), "operator", cwd=cwd), start=start)
    was_printed = False
    try:
        yield operations
        sys.stdout.flush()
        was_printed = True
    finally:
        operations.close(saw_everything=reads_mail and was_printed)


def call(operation: str, kind: type[Result], /, **arguments: Any) -> Result:
    """For a command that makes only one."""
    with hub() as operations:
        return operations.call(operation, kind, **arguments)


def call_and_warn(operation: str, kind: type[Result], /, **arguments: Any) -> Result:
    """`call`, followed by a warning of whatever is wrong with the hub."""
    with hub() as operations:
        result = operations.call(operation, kind, **arguments)
        warn(*operations.call("status", Status).problems)
    return result
