"""Signs of life between linked devices. A heartbeat says who is about, and which mail has come.

One goes out on connecting, when something has changed, after mail, and every 30 s. No relay stores
it, so a device is present only if it has just been heard itself.
"""

import asyncio
from functools import partial
from itertools import accumulate

from crewline.core.teams import AWAY_SECONDS, Pairing
from crewline.hub.base import Deadline, HubPart
from crewline.hub.base.events import Event
from crewline.hub.base.signals import LEASES, POLICY, PRESENCE, ROSTER
from crewline.protocol import frames
from crewline.store.facts import FactStore
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices
from crewline.teams.link.connection import RelayConnection
from crewline.teams.link.network import Network
from crewline.teams.payloads import Pulse, Sighting

HEARTBEAT_SECONDS = 30
_GATHER_SECONDS = 0.05
_MAX_BYTES = 200_000
_DUE = "heartbeats"
_NUMBER = "device.number"
_NUMBERS_A_RUN = 10**8


class Heartbeat(HubPart):
    """What each linked device was last told, and which of them are owed a heartbeat."""

    _facts: FactStore
    _devices: Devices
    _agents: RemoteAgents
    _network: Network

    def __post_init__(self) -> None:
        self.confirmed = Event[[str, int, str]]()
        """A device has this one's mail up to that number, whose item had that tag."""
        self._said: dict[str, tuple[str, list[Sighting]]] = {}
        self._to_acknowledge: set[str] = set()
        self._to_ask: set[str] = set()
        self._silences: dict[str, Deadline] = {}
        # Numbers go on rising after a restart, even if the clock is set back or the database lost.
        stored = int(self._facts.get(_NUMBER) or 0)
        self._number = max(stored + _NUMBERS_A_RUN, int(self._clock.now() * 1_000_000))
        self._transactions.soon(lambda: self._facts.put(_NUMBER, str(self._number)))
        self._beat()

    def next_number(self) -> int:
        self._number += 1
        return self._number

    def overtake(self, number: int) -> None:
        """Within a step. Other devices may have heard a copy that began a run at that number."""
        self._number = max(self._number, number + _NUMBERS_A_RUN)
        self._facts.put(_NUMBER, str(self._number))

    def greet(self, relay: RelayConnection) -> None:
        for device in self._devices.all():
            if relay.url in self._devices.relays(device.id):
                self.ask(device.id)

    def ask(self, device_id: str) -> None:
        self._to_ask.add(device_id)
        self._signals.fire(_DUE)

    def acknowledge(self, device_id: str) -> None:
        self._to_acknowledge.add(device_id)
        self._signals.fire(_DUE)

    async def keep_up(self) -> None:
        while True:
            with self._signals.listen([_DUE, ROSTER, PRESENCE, LEASES, POLICY]) as changed:
                # Only what is on disk is confirmed.
                for device_id, heartbeat in await self._transactions.commit(self._due):
                    for relay in self._ready_for(device_id):
                        self._network.errand(partial(self._whisper, relay, device_id, heartbeat))
                await changed
            await asyncio.sleep(_GATHER_SECONDS)

    def heard(self, relay: RelayConnection, device_id: str, heartbeat: Pulse) -> None:
        if self._devices.sign_of_copy or not self._devices.relays(device_id):
            return  # one that has just joined is greeted when the log says so
        if heartbeat.number <= self._devices[device_id].pulse:
            self._devices.count_dropped("replayed")
            return
        self._transactions.soon(lambda: self._take(relay, device_id, heartbeat))

    def _take(self, relay: RelayConnection, device_id: str, heartbeat: Pulse) -> None:
        if not self._devices.check_not_behind(device_id, heartbeat.confirmed):
            return
        is_current = "confirmed" in heartbeat.model_fields_set
        device = self._devices.update(
            device_id, notices_forks=is_current, delegates=heartbeat.delegates
        )
        if heartbeat.is_paired and device.pairing is Pairing.ASKED:
            self._devices.pair(device_id)
        if is_linked := self._devices.is_linked(device_id):
            self._devices.meet(device_id, heartbeat.name)
            self.confirmed(device_id, heartbeat.have, heartbeat.took)  # while it may be the first
        self._devices.update(device_id, pulse=heartbeat.number, seen_at=self._clock.now())
        if not is_linked:
            return
        if heartbeat.agents is not None:
            self._agents.see(
                device_id, heartbeat.agents, heartbeat.ahead - self._network.ahead(relay)
            )
        elif self._agents.is_away(device_id):
            self.ask(device_id)
        if heartbeat.wants_answer:
            self._said.pop(device_id, None)
            self._signals.fire(_DUE)
        silence = Deadline(self._clock, self._transactions, partial(self._lose, device_id))
        self._silences.setdefault(device_id, silence).set(self._clock.now() + AWAY_SECONDS)
        if not any(self._agents.is_away(each.id) for each in self._devices.linked()):
            self._network.settled.set()

    def _lose(self, device_id: str) -> None:
        if not self._transactions.is_stopping:
            self._agents.lose(device_id)

    def _beat(self) -> None:
        self._clock.after(HEARTBEAT_SECONDS, self._beat)
        self._said.clear()
        self._signals.fire(_DUE)

    def _due(self) -> list[tuple[str, Pulse]]:
        heartbeats = []
        reachable = [each for each in self._devices.all() if self._ready_for(each.id)]
        sightings = self._agents.sightings([each.id for each in reachable])
        for device in reachable:
            news = (self._devices.own_name, sightings[device.id])
            is_asked = device.id in self._to_ask
            is_news = is_asked or news != self._said.get(device.id)
            if is_news or device.id in self._to_acknowledge:
                self._said[device.id] = news
                # Two devices that take each other to be away must not both stay silent.
                is_awaited = self._devices.is_linked(device.id) and self._agents.is_away(device.id)
                heartbeat = Pulse(
                    number=self.next_number(),
                    name=self._devices.own_name,
                    have=device.received,
                    took=device.took,
                    confirmed=device.confirmed,
                    ahead=0,
                    is_paired=device.pairing is Pairing.PAIRED,
                    delegates=True,
                    wants_answer=is_asked or (is_news and is_awaited),
                    agents=_fitting(news[1]) if is_news else None,
                )
                heartbeats.append((device.id, heartbeat))
            self._to_ask.discard(device.id)
            self._to_acknowledge.discard(device.id)
        return heartbeats

    def _ready_for(self, device_id: str) -> list[RelayConnection]:
        relays = map(self._network.connection, self._devices.relays(device_id))
        return [relay for relay in relays if self._network.is_ready(relay)]

    async def _whisper(self, relay: RelayConnection, device_id: str, heartbeat: Pulse) -> None:
        timed = heartbeat.model_copy(update={"ahead": self._network.ahead(relay)})
        await relay.ask(frames.Whisper(device_id, self._network.sealed(device_id, timed)))


def _fitting(sightings: list[Sighting]) -> list[Sighting]:
    sizes = accumulate(len(each.written()) + 1 for each in sightings)
    return [each for each, size in zip(sightings, sizes, strict=True) if size <= _MAX_BYTES]
