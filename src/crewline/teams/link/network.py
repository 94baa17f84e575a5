"""This device on its relays: a connection to each, and how far each team's log is read on it."""

import asyncio
import contextlib
import logging
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from crewline.bridge.home import Home
from crewline.core.errors import Code, Refusal
from crewline.core.teams import Break, Device, Json, Pairing, Team
from crewline.core.text import quoted
from crewline.hub.base import HubPart
from crewline.hub.base.events import Event
from crewline.protocol import frames
from crewline.protocol.addresses import relay_address
from crewline.protocol.frames import Refused
from crewline.protocol.keys import DeviceKey
from crewline.protocol.layout import Rejected, new_id
from crewline.protocol.letters import seal_letter
from crewline.teams.devices import Devices
from crewline.teams.link.connection import RelayConnection, RelayDown
from crewline.teams.link.routes import route_to
from crewline.teams.payloads import Batch, Letter, Pulse, Word
from crewline.teams.stoppages import Stoppages
from crewline.teams.teams import Teams
from crewline.teams.terminal import Terminal

log = logging.getLogger(__name__)

DIAL_SECONDS = 5
COMMAND_SECONDS = 30
SETTLE_SECONDS = 1.5
CONNECTIONS = "relay connections"
"""The signal that a connection has come or gone, or that the links have changed."""
_CHECK_SECONDS = 2
_REDIAL_SECONDS = 1
_CODES: dict[str, Code] = {
    "unknown": "unknown",
    "expired": "unknown",
    "not_allowed": "not_allowed",
    "wrong_password": "not_allowed",
    "locked": "not_allowed",
    "full": "full",
    "conflict": "conflict",
    "stale": "conflict",
}


@contextlib.contextmanager
def as_refusals(url: str) -> Iterator[None]:
    try:
        yield
    except RelayDown as down:
        raise Refusal("unconfirmed", str(down)) from None
    except TimeoutError:
        raise Refusal("unconfirmed", f"The relay at {url} did not answer in time.") from None
    except Refused as no:
        code = _CODES.get(no.code, "invalid")
        raise Refusal(code, f"The relay says: {quoted(no.reason)}") from None
    except Rejected as why:
        raise Refusal("invalid", f"The relay sent something that is not genuine. {why}") from None


@dataclass(slots=True)
class LogStatus:
    """How a team's log stands on its relay."""

    is_read: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once this connection has read to the end, or has found that it can't."""
    is_shut_out: bool = False
    fault: str = ""
    write_fault: str = ""
    snapshot_seq: int = 0


class Network(HubPart):
    """The connections. One is opened when first asked for, and closed once nothing needs it."""

    _teams: Teams
    _devices: Devices
    stoppages: Stoppages
    _terminal: Terminal
    key: DeviceKey

    def __post_init__(self) -> None:
        self.connections: dict[str, RelayConnection] = {}
        self.whispered = Event[[RelayConnection, bytes]]()
        """A letter has come that no relay stores."""
        self.settled = asyncio.Event()
        """Set once every device has been heard, or has had time to be."""
        asyncio.get_running_loop().call_later(SETTLE_SECONDS, self.settled.set)
        self.signed_in: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        """By relay. Set once its connection has found no sign there of a copy of this device."""
        self._statuses: defaultdict[str, LogStatus] = defaultdict(LogStatus)
        self._borrowed: Counter[str] = Counter()
        self._errands: set[asyncio.Task[None]] = set()

    def connection(self, url: str) -> RelayConnection:
        if url not in self.connections:
            changed, pushed = partial(self._changed, url), partial(self._pushed, url)
            route = route_to(url, Home(self._places.home), self._terminal.variables)
            relay = RelayConnection(url, self.key, route=route, on_change=changed, on_push=pushed)
            self.connections[url] = relay
            relay.start()
        return self.connections[url]

    @contextlib.asynccontextmanager
    async def borrowed(
        self, typed: str, dial: float = DIAL_SECONDS
    ) -> AsyncIterator[RelayConnection]:
        """A connection that is up, for an operator's command. Its failures become refusals."""
        url = checked_address(typed)
        self._borrowed[url] += 1
        try:
            with as_refusals(url):
                async with asyncio.timeout(COMMAND_SECONDS):
                    await self.connection(url).reached(dial)
                    yield self.connection(url)
        finally:
            self._borrowed -= Counter([url])
            self._devices.links_changed()

    async def wake(self) -> None:
        """Try again the relays that waited for the operator, and give those a moment."""
        woken = [each for each in self.connections.values() if each.route.wake()]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(DIAL_SECONDS):
                tries = (each.reached(DIAL_SECONDS) for each in woken)
                await asyncio.gather(*tries, return_exceptions=True)

    def status(self, team: Team) -> LogStatus:
        return self._statuses[team.id]

    def teams_on(self, relay: RelayConnection) -> list[Team]:
        return [team for team in self._teams.all() if team.relay == relay.url]

    def is_ready(self, relay: RelayConnection) -> bool:
        """Nothing is said on a relay before its logs are read: they may say who is out."""
        if self._devices.sign_of_copy or not self.signed_in[relay.url].is_set():
            return False
        return relay.is_up and all(self.status(e).is_read.is_set() for e in self.teams_on(relay))

    async def ready(self, relay: RelayConnection) -> None:
        while not self.is_ready(relay):
            await relay.up()
            if self._devices.sign_of_copy:
                self.signed_in[relay.url].clear()
            await self.signed_in[relay.url].wait()
            for team in self.teams_on(relay):
                await self.status(team).is_read.wait()

    def ahead(self, relay: RelayConnection) -> float:
        """The relay's clock less the hub's."""
        return (relay.relay_time() or self._clock.now()) - self._clock.now()

    def sealed(self, device_id: str, says: Batch | Pulse | Word) -> bytes:
        return seal_letter(self.key, device_id, new_id(), Letter(says=says).written())

    def problem(self, team: Team) -> str:
        """Why that team's log can't be read or written, if so."""
        status = self.status(team)
        down = self.connection(team.relay).problem
        return self.stoppages.of_team(team) or down or status.fault or status.write_fault

    async def reach(self, team: Team) -> str:
        """Why nothing can be confirmed now, if so. A relay that is down is tried once more."""
        relay = self.connection(team.relay)
        with contextlib.suppress(RelayDown):
            await relay.up(_REDIAL_SECONDS)
        return relay.problem or self.status(team).fault

    def problems(self) -> list[str]:
        if not self.settled.is_set():
            return []
        relays = [self.connection(url).problem for url in self._devices.all_relays()]
        return list(dict.fromkeys(filter(None, [*relays, *map(self.problem, self._teams.all())])))

    def problem_with(self, device: Device) -> str:
        """Why there is no way to that device, if there is none."""
        if stoppage := self.stoppages.of_device():
            return stoppage
        problems = [self._mail_problem(team) for team in self._devices.teams_with(device.id)]
        if device.pairing is Pairing.PAIRED:
            problems += [self.connection(url).problem or "" for url in device.relays]
        return " ".join(dict.fromkeys(problems)) if all(problems) else ""

    async def round_trip(self, url: str) -> Json:
        try:
            async with self.borrowed(url, _CHECK_SECONDS) as relay, asyncio.timeout(DIAL_SECONDS):
                began = time.monotonic()
                await relay.ask(frames.GetTime())
                return {"url": url, "seconds": time.monotonic() - began, "ahead": self.ahead(relay)}
        except Refusal as refusal:
            return {"url": url, "problem": refusal.reason}

    def errand(self, job: Callable[[], Awaitable[None]]) -> None:
        """Something to try once. Whatever is lost with it is made good later."""

        async def run() -> None:
            with contextlib.suppress(RelayDown, Refused):
                await job()

        task = asyncio.create_task(run())
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)

    def prune(self) -> None:
        """Let go of what no link needs any more."""
        for team_id in self._statuses.keys() - {team.id for team in self._teams.all()}:
            del self._statuses[team_id]
        for url in self.connections.keys() - {*self._devices.all_relays(), *self._borrowed}:
            self.errand(self.connections.pop(url).close)
        self._signals.fire(CONNECTIONS)

    def close(self) -> None:
        for task in self._errands:
            task.cancel()
        for relay in self.connections.values():
            self.errand(relay.close)

    @contextlib.asynccontextmanager
    async def under(self, key: DeviceKey) -> AsyncIterator[None]:
        """No connection is up meanwhile. If all goes well, they come back with that key."""
        await asyncio.gather(*(each.close() for each in self.connections.values()))
        try:
            yield
            self.key = key
        finally:
            for relay in self.connections.values():
                relay.key = self.key
                relay.start()

    def _mail_problem(self, team: Team) -> str:
        """Mail is not in the log, so a fork does not hold it up."""
        is_forked = team.broken is Break.FORKED or (team.halts and team.broken is Break.NONE)
        return self.connection(team.relay).problem or ("" if is_forked else self.problem(team))

    def _changed(self, url: str) -> None:
        if (relay := self.connections.get(url)) and not self._transactions.is_stopping:
            log.info("%s", relay.problem or f"Connected to the relay at {url}.")
            self.signed_in[url].clear()
            for team in self.teams_on(relay):
                self.status(team).is_read.clear()
            self._signals.fire(CONNECTIONS)

    def _pushed(self, url: str, whisper: frames.Whispered) -> None:
        if (relay := self.connections.get(url)) and not self._transactions.is_stopping:
            self.whispered(relay, whisper.data)


def checked_address(typed: str) -> str:
    try:
        return relay_address(typed)
    except ValueError as error:
        raise Refusal("invalid", str(error)) from None
