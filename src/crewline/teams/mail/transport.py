"""Letters between two devices: the outbox out, on every relay at once, and whatever comes in.

Items are numbered, and a device takes only the next one. So they keep their order, and one that
comes twice, by two relays or by replay, is dropped.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from types import UnionType

from crewline.core.errors import Refusal
from crewline.core.teams import Json, Team
from crewline.hub.base import HubPart
from crewline.protocol import frames
from crewline.protocol.frames import Refused
from crewline.protocol.layout import Rejected, new_id
from crewline.protocol.letters import open_letter
from crewline.store.teams import TeamStore
from crewline.teams.devices import Devices
from crewline.teams.link.connection import RelayConnection
from crewline.teams.link.heartbeat import Heartbeat
from crewline.teams.link.network import Network
from crewline.teams.link.pairing import Pairs
from crewline.teams.mail.arrivals import Arrivals
from crewline.teams.mail.outbox import Outbox, signal
from crewline.teams.payloads import MAX_ITEMS, Batch, Letter, Pulse, Word

log = logging.getLogger(__name__)

RESEND_SECONDS = 3
_BATCH_CHARACTERS = 64_000
_REFUSED_SECONDS = 30
_TAG = 32


class Transport(HubPart):
    """Seals and sends what the outbox holds, and opens and hands on what the relays bring."""

    _store: TeamStore
    _devices: Devices
    _outbox: Outbox
    _network: Network
    _heartbeat: Heartbeat
    _pairs: Pairs
    _arrivals: Arrivals

    def __post_init__(self) -> None:
        self._sent: dict[str, dict[str, int]] = {}
        """By device and relay, the latest item that the relay has taken."""
        self._checks: set[str] = set()
        """The devices whose missing mail is about to be looked at again."""

    async def carry(self, relay: RelayConnection, device_id: str) -> None:
        while True:
            await self._network.ready(relay)
            with self._signals.listen([signal(device_id)]) as changed:
                batch = await self._transactions.commit(lambda: self._next(relay, device_id))
                if batch is None:
                    await changed
                    continue
            sent = self._sent.setdefault(device_id, {})
            letter = self._network.sealed(device_id, batch)
            try:
                await relay.ask(frames.Send(device_id, new_id(), letter))
            except Refused as refused:  # its mailbox is full, or it doesn't allow this device yet
                log.info("Mail for %s waits: %s", self._devices[device_id].name, refused)
                with self._signals.listen([_heard(device_id)]) as heard:
                    await asyncio.wait([heard], timeout=_REFUSED_SECONDS)
            else:
                sent[relay.url] = batch.first + len(batch.items) - 1
                self._transactions.soon(partial(self._relayed, device_id, batch))

    def confirmed(self, device_id: str, have: int, took: str) -> None:
        """Within a step. What is still missing, and stays so, is sent again."""
        self._outbox.confirmed(device_id, have, took)
        self._signals.fire(_heard(device_id))
        missing = self._store.first_queued(device_id)
        if missing is not None and device_id not in self._checks:
            self._checks.add(device_id)
            asyncio.get_running_loop().call_later(RESEND_SECONDS, self._resend, device_id, missing)

    async def collect(
        self, relay: RelayConnection, catch_up: Callable[[Team], Awaitable[None]]
    ) -> None:
        """`catch_up` reads a team's log, which may name a sender that has joined just now."""
        await self._network.ready(relay)
        async for parcels in relay.mail():
            await self._network.ready(relay)
            for parcel in parcels:
                if not (parcel.is_knock or self._devices.is_linked(parcel.sender)):
                    for team in self._network.teams_on(relay):
                        await catch_up(team)
                self._take(relay, parcel.data, Word if parcel.is_knock else Batch | Word)
            await self._transactions.commit(lambda: None)  # the relay drops them next

    def whispered(self, relay: RelayConnection, data: bytes) -> None:
        self._take(relay, data, Pulse)

    def _take(self, relay: RelayConnection, data: bytes, expected: type | UnionType) -> None:
        try:
            letter = open_letter(self._network.key, data, lambda *_: False)
            says = Letter.read(letter.payload).says
            if not isinstance(says, expected) or letter.sender == self._devices.own_id:
                raise Rejected("malformed", "It came the wrong way.")
            if isinstance(says, Word):
                self._pairs.heard(relay, letter.sender, says)
            elif isinstance(says, Pulse):
                self._heartbeat.heard(relay, letter.sender, says)
            elif self._devices.is_linked(letter.sender):
                self._receive(relay, letter.sender, says)
            else:
                self._devices.count_dropped("stranger")
        except Rejected as rejected:
            self._devices.count_dropped(rejected.why)
        except Refusal:
            self._devices.count_dropped("malformed")

    def _receive(self, relay: RelayConnection, device_id: str, batch: Batch) -> None:
        devices, shift = self._devices, batch.ahead - self._network.ahead(relay)
        self._transactions.soon(lambda: devices.check_not_behind(device_id, batch.confirmed))
        if devices.sign_of_copy:
            return
        if batch.first + len(batch.items) - 1 <= devices[device_id].received:
            self._devices.count_dropped("replayed")

        def step(number: int, item: Json, *, is_sound: bool) -> None:
            if is_sound:
                self._arrivals.receive(device_id, item, shift)
            devices.update(device_id, received=number, took=str(item.get("tag", ""))[:_TAG])

        for number, item in enumerate(batch.items, batch.first):
            if number != max(devices[device_id].received + 1, batch.floor):
                continue
            took, follows = devices[device_id].took, item.get("follows")
            if number > batch.floor and took and follows and follows != took:
                break  # the item before it was not this sender's, but its copy's
            try:
                self._transactions.soon(partial(step, number, item, is_sound=True))
            except Exception as error:  # one bad item must not hold up those behind it
                if not isinstance(error, Refusal):
                    log.exception("An item from %s failed", devices[device_id].name)
                self._devices.count_dropped("malformed")
                self._transactions.soon(partial(step, number, item, is_sound=False))
        self._heartbeat.acknowledge(device_id)

    def _next(self, relay: RelayConnection, device_id: str) -> Batch | None:
        store = self._store
        after = self._sent.get(device_id, {}).get(relay.url, 0)
        through = self._devices[device_id].queued
        items: list[Json] = []
        first, room = 0, _BATCH_CHARACTERS
        while len(items) < MAX_ITEMS and (rows := store.queued(device_id, after, through, 1)):
            ((after, item),) = rows
            room -= len(item)
            if items and room < 0:
                break
            first = first or after
            items.append(json.loads(item))
        if not items:
            return None
        floor = store.first_queued(device_id) or first
        ahead, confirmed = self._network.ahead(relay), self._devices[device_id].confirmed
        return Batch(floor=floor, first=first, items=items, ahead=ahead, confirmed=confirmed)

    def _relayed(self, device_id: str, batch: Batch) -> None:
        for item in batch.items:
            self._outbox.relayed(device_id, item)

    def _resend(self, device_id: str, missing: int) -> None:
        self._checks.remove(device_id)
        if self._transactions.is_stopping:
            return
        still = self._store.first_queued(device_id)
        if still == missing:
            self._sent.pop(device_id, None)
            self._signals.fire(signal(device_id))
        elif still is not None:
            self._heartbeat.ask(device_id)


def _heard(device_id: str) -> str:
    return f"heard:{device_id}"
