"""Noticing that another hub has this device's key.

On each relay a device keeps a log of its own, its roll, and stamps it whenever it connects. A stamp
that this database does not know was made by a copy, or after the backup that it came from. Whoever
finds one stops, so of two copies one goes on. A relay needs to know nothing of this.
"""

import asyncio
import contextlib
import json
import logging
from collections.abc import Iterable, Iterator

from crewline.core.errors import Refusal
from crewline.hub.base import HubPart
from crewline.protocol import frames, logs
from crewline.protocol.frames import Refused
from crewline.protocol.layout import Rejected, new_id
from crewline.store.facts import FactStore
from crewline.teams.devices import Devices
from crewline.teams.link.connection import RelayConnection
from crewline.teams.link.heartbeat import Heartbeat
from crewline.teams.link.network import CONNECTIONS, Network
from crewline.teams.payloads import Stamp

log = logging.getLogger(__name__)

ANSWER_SECONDS = 3.0
LONGEST_ROLL = 200
"""Stamps, and less than a page. Then the roll is begun anew."""
_KEPT = 64
_STAMPS = "device.stamps"
_FLOOR = "device.stamps.floor"


class Roll(HubPart):
    """This device's latest stamps, and the number up to which any stamp counts as its own."""

    _facts: FactStore
    _devices: Devices
    _network: Network
    _heartbeat: Heartbeat

    async def attend(self, relay: RelayConnection) -> None:
        """For one connection, or until a copy asks whether this hub is running."""
        await relay.up()
        with self._signals.listen([CONNECTIONS]) as changed:
            try:
                head = await self._sign(relay)
            except Refused as refused:  # a full relay must still hand over the mail that it has
                log.warning("Copies of this device can't be noticed at %s: %s", relay.url, refused)
                head = None
            if not self._devices.sign_of_copy:
                self._network.signed_in[relay.url].set()
            if head is None:
                await changed
                return
        with contextlib.suppress(Refused):  # the roll has been begun anew
            await self._watch(relay, head)

    async def is_copy_running(self, relay: RelayConnection) -> bool:
        """A hub that is asked stamps again."""
        await relay.ask(frames.Create(self._ring.log))
        asked = await self._stamp(relay, 0, asks=True)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_SECONDS):
                with contextlib.suppress(Refused):
                    while not any(self._foreign((page := await self._next(relay, asked)).entries)):
                        asked = page.head
                return True
        return False

    async def latest_number(self, relay: RelayConnection) -> int:
        return max((each.number for each in self._foreign(await self._whole(relay))), default=0)

    def take_over(self, latest: int) -> None:
        """Within a step. What other copies have stamped so far is this one's past."""
        self._heartbeat.overtake(latest)
        self._facts.put(_FLOOR, str(self._heartbeat.next_number()))

    @property
    def _ring(self) -> logs.Keyring:
        return logs.own_ring(self._network.key)

    async def _sign(self, relay: RelayConnection) -> int | None:
        """The place of its stamp, unless this copy has to stop."""
        while not self._devices.sign_of_copy:
            entries = await self._whole(relay)
            if self._has_noticed(entries):
                break
            if len(entries) >= LONGEST_ROLL:
                await relay.ask(frames.Leave(self._ring.log))
            elif await self._stamp(relay, len(entries)) == len(entries) + 1:
                return len(entries) + 1
        return None

    async def _watch(self, relay: RelayConnection, head: int) -> None:
        while not self._devices.sign_of_copy:
            page = await self._next(relay, head)
            head += len(page.entries)
            if self._has_noticed(page.entries) or not page.entries:
                return
            if any(stamp.asks for _, _, stamp in self._opened(page.entries)):
                return

    async def _whole(self, relay: RelayConnection) -> tuple[frames.Logged, ...]:
        await relay.ask(frames.Create(self._ring.log))
        return (await relay.ask(frames.Read(self._ring.log, 0))).entries

    async def _next(self, relay: RelayConnection, after: int) -> frames.Page:
        return await relay.ask(frames.Read(self._ring.log, after, wait=True))

    async def _stamp(self, relay: RelayConnection, after: int, *, asks: bool = False) -> int:
        stamp_id = new_id()
        stamp = Stamp(number=self._heartbeat.next_number(), after=after, asks=asks)

        def remember() -> None:
            stamps = [*self._stamps().items(), (stamp_id, stamp.number)]
            self._facts.put(_STAMPS, json.dumps(dict(stamps[-_KEPT:])))
            if len(stamps) > _KEPT:
                self._facts.put(_FLOOR, str(max(self._floor(), stamps[0][1])))

        await self._transactions.commit(remember)  # first, or a crash would make it a stranger's
        data = logs.seal_entry(self._network.key, self._ring, stamp_id, stamp.written())
        return (await relay.ask(frames.Append(self._ring.log, stamp_id, data))).seq

    def _has_noticed(self, entries: Iterable[frames.Logged]) -> bool:
        if has_noticed := any(self._foreign(entries)):
            self._devices.notice_copy("another hub has used its key on the relay")
        return has_noticed

    def _foreign(self, entries: Iterable[frames.Logged]) -> Iterator[Stamp]:
        """Of two stamps made at once, only the first in the relay's order counts."""
        own, floor = self._stamps(), self._floor()
        for seq, stamp_id, stamp in self._opened(entries):
            counts = stamp.after == seq - 1 and not stamp.asks
            if counts and stamp_id not in own and stamp.number > floor:
                yield stamp

    def _opened(self, entries: Iterable[frames.Logged]) -> Iterator[tuple[int, str, Stamp]]:
        ring = self._ring
        for each in entries:
            with contextlib.suppress(Rejected, Refusal):
                opened = logs.open_entry(ring, 0, each.data, lambda *_: False)
                yield each.seq, opened.id, Stamp.read(opened.payload)

    def _stamps(self) -> dict[str, int]:
        return dict(json.loads(self._facts.get(_STAMPS) or "{}"))

    def _floor(self) -> int:
        return int(self._facts.get(_FLOOR) or 0)
