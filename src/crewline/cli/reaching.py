"""Calling the operations that go to a relay, with what this terminal knows of the way there."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from crewline.cli.calling import hub
from crewline.client import Operations, Result
from crewline.core.errors import Refusal

RELAY_SECONDS = 60
"""As `wait_seconds`, it gives the hub time to log in with ssh and start a relay."""
_FILES = ("SSH_AUTH_SOCK", "SSL_CERT_FILE", "SSL_CERT_DIR")


def share_terminal(operations: Operations) -> None:
    """From an agent's shell, or on a full disk, the hub keeps what it had."""
    variables = {name: os.environ[name] for name in (*_FILES, "PATH") if name in os.environ}
    variables |= {name: os.path.abspath(variables[name]) for name in _FILES if variables.get(name)}
    with contextlib.suppress(Refusal):
        operations.call("relays.use", object, variables=variables, wait_seconds=RELAY_SECONDS)


@contextlib.contextmanager
def hub_for_relays() -> Iterator[Operations]:
    with hub() as operations:
        share_terminal(operations)
        yield operations


def call_on_relay(operation: str, kind: type[Result], /, **arguments: Any) -> Result:
    with hub_for_relays() as operations:
        return operations.call(operation, kind, wait_seconds=RELAY_SECONDS, **arguments)
