"""What each request's handler is given."""

from dataclasses import dataclass

from crewline.protocol.frames import Refused
from crewline.protocol.layout import MAX_PAYLOAD_BYTES
from crewline.relay.limits import Limits
from crewline.relay.store import Row, Step

PAGE_BYTES = MAX_PAYLOAD_BYTES // 2


@dataclass(frozen=True)
class Call:
    step: Step
    device: str  # who asks, as its login proved
    limits: Limits
    is_store_full: bool

    def need_storage(self) -> None:
        if self.is_store_full:
            raise Refused("full", "The relay's storage is full. Tell whoever runs it.")


def last_that_fits(sizes: list[Row]) -> int:
    """Of (number, size) rows, where a page ends. It has the first, however large."""
    last, total = sizes[0]
    for number, size in sizes[1:]:
        total += size
        if total > PAGE_BYTES:
            break
        last = number
    return int(last)
