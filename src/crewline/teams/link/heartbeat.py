"""Signs of life between linked devices. A pulse says who is about, and which mail has come.

One goes out on connecting, when something has changed, after mail, and every 30 s. No relay stores
it, so a device is present only if it has just been heard itself.
"""

import asyncio
import contextlib
from collections.abc import Collection
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

from crewline.core.teams import AWAY_SECONDS, Pairing
from crewline.hub.base.clock import Timer
from crewline.hub.base.signals import LEASES, POLICY, PRESENCE, ROSTER
from crewline.protocol import frames
from crewline.teams.link.connection import Line
from crewline.teams.payloads import Pulse, Sighting

if TYPE_CHECKING:
    from crewline.teams.network import Network

HEARTBEAT_SECONDS = 30
SETTLE_SECONDS = 1.5
_GATHER_SECONDS = 0.05
_MAX_BYTES = 200_000
_DUE = "pulses"
_NUMBER = "device.number"
_NUMBERS_A_RUN = 10**8


class Pulses:
    def __init__(self, network: "Network") -> None:
        self._network = network
        self._teams = network.teams
        self._hub = hub = network.hub
        self.settled = asyncio.Event()
        """Set once every device has been heard, or has had time to be."""
        asyncio.get_running_loop().call_later(SETTLE_SECONDS, self.settled.set)
        self._said: dict[str, tuple[str, list[Sighting]]] = {}
        self._to_acknowledge: set[str] = set()
        self._to_ask: set[str] = set()
        self._silences: dict[str, Timer] = {}
        # Numbers go on rising after a restart, even if the clock is set back or the database lost.
        stored = int(hub.facts.get(_NUMBER) or 0)
        self._number = max(stored + _NUMBERS_A_RUN, int(hub.clock.now() * 1_000_000))
        hub.transactions.soon(lambda: hub.facts.put(_NUMBER, str(self._number)))
        self._beat()

    def next_number(self) -> int:
        self._number += 1
        return self._number

    def greet(self, line: Line) -> None:
        devices = self._teams.devices
        for device in devices.all():
            if line.url in devices.relays(device.id):
                self.ask(device.id)

    def ask(self, device_id: str) -> None:
        self._to_ask.add(device_id)
        self._hub.signals.fire(_DUE)

    def acknowledge(self, device_id: str) -> None:
        self._to_acknowledge.add(device_id)
        self._hub.signals.fire(_DUE)

    async def await_answers(self, device_ids: Collection[str]) -> None:
        """For a moment, so that those which are on are not shown as away."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_SECONDS):
                while any(map(self._teams.is_away, device_ids)):
                    with self._hub.signals.listen([PRESENCE]) as changed:
                        await changed

    async def keep_up(self) -> None:
        hub = self._hub
        while True:
            with hub.signals.listen([_DUE, ROSTER, PRESENCE, LEASES, POLICY]) as changed:
                # Only what is on disk is confirmed.
                for device_id, pulse in await hub.transactions.commit(self._due):
                    for line in self._lines(device_id):
                        self._network.errand(partial(self._whisper, line, device_id, pulse))
                await changed
            await asyncio.sleep(_GATHER_SECONDS)

    def heard(self, line: Line, device_id: str, pulse: Pulse) -> None:
        teams = self._teams
        if not teams.devices.relays(device_id):
            return  # one that has just joined is greeted when the log says so
        if pulse.number <= teams.devices[device_id].pulse:
            teams.count_dropped("replayed")
            return
        self._hub.transactions.soon(lambda: self._take(line, device_id, pulse))

    def _take(self, line: Line, device_id: str, pulse: Pulse) -> None:
        hub, teams = self._hub, self._teams
        device = teams.devices.update(device_id, pulse=pulse.number, seen_at=hub.clock.now())
        if pulse.is_paired and device.pairing is Pairing.ASKED:
            self._network.pairs.link(device_id)
        if not teams.devices.is_linked(device_id):
            return
        teams.devices.meet(device_id, pulse.name)
        self._network.couriers.confirmed(device_id, pulse.have)
        if pulse.agents is not None:
            teams.agents.see(device_id, pulse.agents, pulse.ahead - self._network.ahead(line))
        elif teams.is_away(device_id):
            self.ask(device_id)
        if pulse.wants_answer:
            self._said.pop(device_id, None)
            hub.signals.fire(_DUE)
        if silence := self._silences.get(device_id):
            silence.cancel()
        self._silences[device_id] = hub.clock.after(AWAY_SECONDS, partial(self._lose, device_id))
        if not any(teams.is_away(each.id) for each in teams.devices.linked()):
            self.settled.set()

    def _lose(self, device_id: str) -> None:
        if not self._hub.is_stopping:
            self._hub.transactions.soon(lambda: self._teams.agents.lose(device_id))

    def _beat(self) -> None:
        self._hub.clock.after(HEARTBEAT_SECONDS, self._beat)
        self._said.clear()
        self._hub.signals.fire(_DUE)

    def _due(self) -> list[tuple[str, Pulse]]:
        teams, pulses = self._teams, []
        reachable = [each for each in teams.devices.all() if self._lines(each.id)]
        sightings = teams.agents.sightings([each.id for each in reachable])
        for device in reachable:
            news = (teams.name, sightings[device.id])
            is_asked = device.id in self._to_ask
            is_news = is_asked or news != self._said.get(device.id)
            if is_news or device.id in self._to_acknowledge:
                self._said[device.id] = news
                pulse = Pulse(
                    number=self.next_number(),
                    name=teams.name,
                    have=device.received,
                    ahead=0,
                    is_paired=device.pairing is Pairing.PAIRED,
                    wants_answer=is_asked or (is_news and self._is_awaited(device.id)),
                    agents=_fitting(news[1]) if is_news else None,
                )
                pulses.append((device.id, pulse))
            self._to_ask.discard(device.id)
            self._to_acknowledge.discard(device.id)
        return pulses

    def _is_awaited(self, device_id: str) -> bool:
        """Two devices that take each other to be away must not both stay silent."""
        return self._teams.devices.is_linked(device_id) and self._teams.is_away(device_id)

    def _lines(self, device_id: str) -> list[Line]:
        lines = map(self._network.line, self._teams.devices.relays(device_id))
        return [line for line in lines if self._network.is_ready(line)]

    async def _whisper(self, line: Line, device_id: str, pulse: Pulse) -> None:
        timed = pulse.model_copy(update={"ahead": self._network.ahead(line)})
        await line.ask(frames.Whisper(device_id, self._network.couriers.sealed(device_id, timed)))


def _fitting(sightings: list[Sighting]) -> list[Sighting]:
    sizes = accumulate(len(each.written()) + 1 for each in sightings)
    return [each for each, size in zip(sightings, sizes, strict=True) if size <= _MAX_BYTES]
