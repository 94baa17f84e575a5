"""Waiting on pipes and sockets together, without an event loop."""

import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def wait(
    sources: "list[Any]", sinks: "list[Any]", seconds: float | None
) -> "tuple[list[Any], list[Any]]":
    """The sources that can be read and the sinks that can be written. A None is passed over."""
    return select.select([each for each in sources if each is not None], sinks, [], seconds)[:2]


def parent_exit() -> int | None:
    """A source that can be read once our parent has ended, where the system has those."""
    try:
        return os.pidfd_open(os.getppid())
    except (AttributeError, OSError):
        return None


def never_block(descriptor: int) -> None:
    os.set_blocking(descriptor, False)


def let_go(*descriptors: int) -> None:
    """Whoever is at their other ends sees them close, and we can still use them harmlessly."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
