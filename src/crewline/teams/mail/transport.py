"""Letters between two devices: the outbox out, on every relay at once, and whatever comes in.

Items are numbered, and a device takes only the next one. So they keep their order, and one that
comes twice, by two relays or by replay, is dropped.
"""

import asyncio
import json
import logging
from functools import partial
from types import UnionType
from typing import TYPE_CHECKING

from crewline.core.errors import Refusal
from crewline.core.teams import Json
from crewline.protocol import frames
from crewline.protocol.frames import Refused
from crewline.protocol.layout import Rejected, new_id
from crewline.protocol.letters import open_letter, seal_letter
from crewline.teams.link.connection import Line
from crewline.teams.outbox import signal
from crewline.teams.payloads import MAX_ITEMS, Batch, Letter, Pulse, Word

if TYPE_CHECKING:
    from crewline.teams.network import Network

log = logging.getLogger(__name__)

RESEND_SECONDS = 3
_BATCH_CHARACTERS = 64_000
_REFUSED_SECONDS = 30


class Couriers:
    def __init__(self, network: "Network") -> None:
        self._network = network
        self._teams = network.teams
        self._hub = network.hub
        self._sent: dict[str, dict[str, int]] = {}
        """By device and relay, the latest item that the relay has taken."""
        self._checks: dict[str, asyncio.TimerHandle] = {}

    def sealed(self, device_id: str, says: Batch | Pulse | Word) -> bytes:
        return seal_letter(self._network.key, device_id, new_id(), Letter(says=says).written())

    async def carry(self, line: Line, device_id: str) -> None:
        hub = self._hub
        while True:
            await self._network.ready(line)
            with hub.signals.listen([signal(device_id)]) as changed:
                batch = await hub.transactions.commit(lambda: self._next(line, device_id))
                if batch is None:
                    await changed
                    continue
            sent = self._sent.setdefault(device_id, {})
            try:
                await line.ask(frames.Send(device_id, new_id(), self.sealed(device_id, batch)))
            except Refused as refused:  # its mailbox is full, or it doesn't allow this device yet
                log.info("Mail for %s waits: %s", self._teams.devices[device_id].name, refused)
                with hub.signals.listen([_heard(device_id)]) as heard:
                    await asyncio.wait([heard], timeout=_REFUSED_SECONDS)
            else:
                sent[line.url] = batch.first + len(batch.items) - 1
                hub.transactions.soon(partial(self._relayed, device_id, batch))

    def confirmed(self, device_id: str, have: int) -> None:
        """Within a step. What is still missing, and stays so, is sent again."""
        self._teams.outbox.confirmed(device_id, have)
        self._hub.signals.fire(_heard(device_id))
        missing = self._hub.team_store.first_queued(device_id)
        if missing is not None and device_id not in self._checks:
            self._checks[device_id] = asyncio.get_running_loop().call_later(
                RESEND_SECONDS, self._resend, device_id, missing
            )

    async def collect(self, line: Line) -> None:
        await self._network.ready(line)
        async for parcels in line.mail():
            await self._network.ready(line)
            for parcel in parcels:
                if not (parcel.is_knock or self._teams.devices.is_linked(parcel.sender)):
                    for each in self._network.logs_on(line):  # it may have joined just now
                        await each.catch_up()
                self._take(line, parcel.data, Word if parcel.is_knock else Batch | Word)
            await self._hub.transactions.commit(lambda: None)  # the relay drops them next

    def whispered(self, line: Line, whisper: frames.Whispered) -> None:
        self._take(line, whisper.data, Pulse)

    def _take(self, line: Line, data: bytes, expected: type | UnionType) -> None:
        teams = self._teams
        try:
            letter = open_letter(self._network.key, data, lambda *_: False)
            says = Letter.read(letter.payload).says
            if not isinstance(says, expected) or letter.sender == teams.device:
                raise Rejected("malformed", "It came the wrong way.")
            if isinstance(says, Word):
                self._network.pairs.heard(line, letter.sender, says)
            elif isinstance(says, Pulse):
                self._network.pulses.heard(line, letter.sender, says)
            elif teams.devices.is_linked(letter.sender):
                self._receive(line, letter.sender, says)
            else:
                teams.count_dropped("stranger")
        except Rejected as rejected:
            teams.count_dropped(rejected.why)
        except Refusal:
            teams.count_dropped("malformed")

    def _receive(self, line: Line, device_id: str, batch: Batch) -> None:
        devices, shift = self._teams.devices, batch.ahead - self._network.ahead(line)
        if batch.first + len(batch.items) - 1 <= devices[device_id].received:
            self._teams.count_dropped("replayed")

        def step(number: int, item: Json | None) -> None:
            if item is not None:
                self._teams.arrivals.receive(device_id, item, shift)
            devices.update(device_id, received=number)

        for number, item in enumerate(batch.items, batch.first):
            if number != max(devices[device_id].received + 1, batch.floor):
                continue
            try:
                self._hub.transactions.soon(partial(step, number, item))
            except Exception as error:  # one bad item must not hold up those behind it
                if not isinstance(error, Refusal):
                    log.exception("An item from %s failed", devices[device_id].name)
                self._teams.count_dropped("malformed")
                self._hub.transactions.soon(partial(step, number, None))
        self._network.pulses.acknowledge(device_id)

    def _next(self, line: Line, device_id: str) -> Batch | None:
        store = self._hub.team_store
        after = self._sent.get(device_id, {}).get(line.url, 0)
        through = self._teams.devices[device_id].queued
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
        return Batch(floor=floor, first=first, items=items, ahead=self._network.ahead(line))

    def _relayed(self, device_id: str, batch: Batch) -> None:
        for item in batch.items:
            self._teams.outbox.relayed(device_id, item)

    def _resend(self, device_id: str, missing: int) -> None:
        del self._checks[device_id]
        if self._hub.is_stopping:
            return
        still = self._hub.team_store.first_queued(device_id)
        if still == missing:
            self._sent.pop(device_id, None)
            self._hub.signals.fire(signal(device_id))
        elif still is not None:
            self._network.pulses.ask(device_id)


def _heard(device_id: str) -> str:
    return f"heard:{device_id}"
