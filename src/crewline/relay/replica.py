"""What the connections of one relay process have in common."""

import asyncio
import logging
from collections.abc import Callable, Collection

from crewline.protocol.layout import new_id
from crewline.relay.index import Index
from crewline.relay.limits import Limits
from crewline.relay.metrics import Metrics
from crewline.relay.store import Store, Unavailable

log = logging.getLogger(__name__)


class Replica:
    """All that one process holds in memory: who is connected, and what they wait for."""

    def __init__(self, store: Store, limits: Limits, addresses: Collection[str] = ()) -> None:
        """With `addresses`, a login must name one of them."""
        self.id = new_id()
        self.store = store
        self.limits = limits
        self.addresses = addresses
        self.metrics = Metrics()
        self.logged_in: Index[Callable[[str], None]] = Index()  # how to push, by device
        self.waiting: Index[asyncio.Event] = Index()  # by device or log
        self.departed: list[str] = []  # connections whose end could not yet be stored
        self.stored_bytes = 0
        self.last_problem = ""

    def note(self, problem: Unavailable) -> None:
        """Once, not once for each device."""
        if str(problem) != self.last_problem:
            self.last_problem = str(problem)
            log.warning("%s", problem)
