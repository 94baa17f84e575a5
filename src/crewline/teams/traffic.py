"""All that runs on the relays, for as long as a link needs it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from crewline.core.errors import Refusal
from crewline.core.teams import Team
from crewline.hub.base import HubPart
from crewline.protocol.frames import Refused
from crewline.teams.devices import Devices
from crewline.teams.link.connection import RelayConnection, RelayDown
from crewline.teams.link.heartbeat import Heartbeat
from crewline.teams.link.network import CONNECTIONS, Network
from crewline.teams.link.pairing import Pairs
from crewline.teams.link.roll import Roll
from crewline.teams.mail.transport import Transport
from crewline.teams.shared.relay_log import RelayLog
from crewline.teams.teams import Teams

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAULT = 5

Loop = Callable[[], Awaitable[None]]


class Traffic(HubPart):
    """A task for each relay, each team's log, and each device on each of its relays."""

    _teams: Teams
    _devices: Devices
    _network: Network
    _heartbeat: Heartbeat
    _roll: Roll
    _pairs: Pairs
    _transport: Transport
    _relay_log: Callable[[str], RelayLog]

    def __post_init__(self) -> None:
        self._running: dict[tuple[str, ...], asyncio.Task[None]] = {}

    def refresh(self) -> None:
        """Make the connections and tasks match the links."""
        self._network.prune()
        wanted = dict(self._wanted())
        for name in self._running.keys() - wanted.keys():
            self._running.pop(name).cancel()
        for name in wanted.keys() - self._running.keys():
            self._running[name] = asyncio.create_task(_persist(wanted[name]))

    def stop(self) -> None:
        for task in self._running.values():
            task.cancel()
        self._network.close()

    def _wanted(self) -> Iterator[tuple[tuple[str, ...], Loop]]:
        connection, transport = self._network.connection, self._transport
        for url in self._devices.all_relays():
            yield ("heartbeat",), self._heartbeat.keep_up
            yield ("roll", url), partial(self._roll.attend, connection(url))
            yield ("attend", url), partial(self._attend, connection(url))
            yield ("collect", url), partial(transport.collect, connection(url), self._catch_up)
        for team in self._teams.all():
            yield ("read", team.id), self._relay_log(team.id).follow
            yield ("write", team.id), self._relay_log(team.id).write
        for each in self._devices.linked():
            for url in self._devices.relays(each.id):
                yield ("carry", url, each.id), partial(transport.carry, connection(url), each.id)

    async def _attend(self, relay: RelayConnection) -> None:
        while True:
            await self._network.ready(relay)
            with self._signals.listen([CONNECTIONS]) as changed:
                await self._pairs.introduce(relay)
                self._heartbeat.greet(relay)
                await changed

    async def _catch_up(self, team: Team) -> None:
        await self._relay_log(team.id).catch_up()


async def _persist(loop: Loop) -> None:
    while True:
        try:
            await loop()
        except RelayDown:
            await asyncio.sleep(0)  # each loop begins by waiting for its connection
        except (Refused, Refusal) as refusal:
            log.warning("%s", refusal)
            await asyncio.sleep(_PAUSE_AFTER_FAULT)
        except Exception:
            log.exception("A job on a relay failed")
            await asyncio.sleep(_PAUSE_AFTER_FAULT)
