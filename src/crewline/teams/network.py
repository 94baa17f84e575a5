"""This device on its relays: a line to each, and the jobs that its links need."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from crewline.core.errors import Refusal
from crewline.core.settings import DEFAULTS
from crewline.core.teams import Json, Pairing, Team
from crewline.protocol import frames
from crewline.protocol.addresses import relay_address
from crewline.protocol.frames import Refused
from crewline.protocol.keys import sign_card
from crewline.teams.devices import stand_in_name
from crewline.teams.key_file import device_key
from crewline.teams.link.connection import Line, LineDown, Push
from crewline.teams.link.heartbeat import Pulses
from crewline.teams.logs import Log, as_refusals
from crewline.teams.mail.transport import Couriers
from crewline.teams.pairing import Pairs
from crewline.teams.payloads import Named
from crewline.teams.service import DEVICE
from crewline.teams.teaming import Teaming

if TYPE_CHECKING:
    from crewline.teams.service import Teams

log = logging.getLogger(__name__)

DIAL_SECONDS = 5
COMMAND_SECONDS = 30
_CHECK_SECONDS = 2
_PAUSE_AFTER_FAULT = 5
_LINES = "lines"

Job = Callable[[], Awaitable[None]]


class Network:
    def __init__(self, teams: "Teams") -> None:
        self.teams = teams
        self.hub = hub = teams.hub
        is_known = teams.all() or teams.devices.linked()
        self.key = device_key(hub.home, known_as=teams.device if is_known else "")
        teams.device = self.key.device
        hub.transactions.soon(lambda: hub.facts.put(DEVICE, self.key.device))
        self.lines: dict[str, Line] = {}
        self._logs: dict[str, Log] = {}
        self._borrowed: Counter[str] = Counter()
        self._jobs: dict[tuple[str, ...], asyncio.Task[None]] = {}
        self._errands: set[asyncio.Task[None]] = set()
        self.pulses = Pulses(self)
        self.couriers = Couriers(self)
        self.teaming = Teaming(self)
        self.pairs = Pairs(self)

    def line(self, url: str) -> Line:
        if url not in self.lines:
            self.lines[url] = Line(
                url,
                self.key,
                on_change=partial(self._line_changed, url),
                on_push=partial(self._pushed, url),
            )
            self.lines[url].start()
        return self.lines[url]

    def log(self, team: Team) -> Log:
        if team.id not in self._logs:
            self._logs[team.id] = Log(self, team.id, self.line(team.relay))
        return self._logs[team.id]

    def logs_on(self, line: Line) -> list[Log]:
        return [self.log(team) for team in self.teams.all() if team.relay == line.url]

    def is_ready(self, line: Line) -> bool:
        """Nothing is said on a line before its logs are read: they may say who is out."""
        return line.is_up and all(each.is_read.is_set() for each in self.logs_on(line))

    async def ready(self, line: Line) -> None:
        while not self.is_ready(line):
            await line.up()
            for each in self.logs_on(line):
                await each.is_read.wait()

    async def line_change(self) -> None:
        with self.hub.signals.listen([_LINES]) as changed:
            await changed

    def ahead(self, line: Line) -> float:
        """The relay's clock less the hub's."""
        return (line.relay_time() or self.hub.clock.now()) - self.hub.clock.now()

    @contextlib.asynccontextmanager
    async def borrowed(self, typed: str, dial: float = DIAL_SECONDS) -> AsyncIterator[Line]:
        """A line that is up, for one of the operator's commands. Its failures become refusals."""
        try:
            url = relay_address(typed)
        except ValueError as error:
            raise Refusal("invalid", str(error)) from None
        self._borrowed[url] += 1
        try:
            with as_refusals(url):
                async with asyncio.timeout(COMMAND_SECONDS):
                    await self.line(url).up(dial)
                    yield self.line(url)
        finally:
            self._borrowed -= Counter([url])
            self.teams.links_changed()

    def problems(self) -> list[str]:
        if not self.pulses.settled.is_set():
            return []
        lines = [self.line(url).problem for url in self.relays()]
        logs = [self.log(team).problem for team in self.teams.all()]
        return list(dict.fromkeys(filter(None, [*lines, *logs])))

    def problem_with(self, device_id: str) -> str:
        """Why there is no way to that device, if there is none."""
        devices = self.teams.devices
        problems = [self.log(team).problem for team in devices.teams_with(device_id)]
        if devices.is_paired(device_id):
            problems += [self.line(url).problem for url in devices[device_id].relays]
        return " ".join(dict.fromkeys(filter(None, problems))) if all(problems) else ""

    async def round_trips(self) -> list[Json]:
        async def timed(url: str) -> Json:
            try:
                async with (
                    self.borrowed(url, _CHECK_SECONDS) as line,
                    asyncio.timeout(DIAL_SECONDS),
                ):
                    began = time.monotonic()
                    await line.ask(frames.GetTime())
                    return {
                        "url": url,
                        "seconds": time.monotonic() - began,
                        "ahead": self.ahead(line),
                    }
            except Refusal as refusal:
                return {"url": url, "problem": refusal.reason}

        return await asyncio.gather(*map(timed, self.relays()))

    def name_device(self, typed: str | None) -> None:
        """Others need a name for it, and the default is every machine's."""
        settings = self.hub.settings
        if typed or self.teams.name == DEFAULTS["device.name"]:
            settings.change("device.name", typed or stand_in_name(self.key.device), None)

    def relays(self) -> list[str]:
        teams = self.teams
        of_devices = (url for each in teams.devices.all() for url in teams.devices.relays(each.id))
        return sorted({*(team.relay for team in teams.all()), *of_devices, *teams.listening()})

    def refresh(self) -> None:
        """Make the lines and jobs match the links."""
        self._logs = {each: kept for each, kept in self._logs.items() if self.teams.get(each)}
        wanted = dict(self._wanted())
        for name in self._jobs.keys() - wanted.keys():
            self._jobs.pop(name).cancel()
        for name in wanted.keys() - self._jobs.keys():
            self._jobs[name] = asyncio.create_task(_persist(wanted[name]))
        for url in self.lines.keys() - {*self.relays(), *self._borrowed}:
            self.errand(self.lines.pop(url).close)
        self.hub.signals.fire(_LINES)

    def errand(self, job: Job) -> None:
        """Something to try once. Whatever is lost with it is made good later."""

        async def run() -> None:
            with contextlib.suppress(LineDown, Refused):
                await job()

        task = asyncio.create_task(run())
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)

    def close(self) -> None:
        for task in (*self._jobs.values(), *self._errands):
            task.cancel()
        for line in self.lines.values():
            self.errand(line.close)

    async def introduce(self, line: Line) -> None:
        """Tell a relay who may write to this device, and whether it may be discovered."""
        teams, pairs = self.teams, (Pairing.ASKED, Pairing.PAIRED)
        paired = [each for each in teams.devices.all() if each.pairing in pairs]
        await line.ask(frames.Allow(tuple(each.id for each in paired if line.url in each.relays)))
        card = sign_card(self.key, Named(name=teams.name).written())
        await line.ask(frames.Advertise(card if line.url in teams.listening() else b""))

    def _wanted(self) -> Iterator[tuple[tuple[str, ...], Job]]:
        for url in self.relays():
            yield ("pulses",), self.pulses.keep_up
            yield ("attend", url), partial(self._attend, self.line(url))
            yield ("collect", url), partial(self.couriers.collect, self.line(url))
        for team in self.teams.all():
            yield ("read", team.id), self.log(team).follow
            yield ("write", team.id), self.log(team).write
        for device in self.teams.devices.linked():
            for url in self.teams.devices.relays(device.id):
                yield (
                    ("carry", url, device.id),
                    partial(self.couriers.carry, self.line(url), device.id),
                )

    async def _attend(self, line: Line) -> None:
        while True:
            await self.ready(line)
            with self.hub.signals.listen([_LINES]) as changed:
                await self.introduce(line)
                self.pulses.greet(line)
                await changed

    def _line_changed(self, url: str) -> None:
        if (line := self.lines.get(url)) and not self.hub.is_stopping:
            log.info("%s", line.problem or f"Connected to the relay at {url}.")
            for each in self.logs_on(line):
                each.line_changed()
            self.hub.signals.fire(_LINES)

    def _pushed(self, url: str, push: Push) -> None:
        if isinstance(push, frames.Whispered) and url in self.lines and not self.hub.is_stopping:
            self.couriers.whispered(self.lines[url], push)


async def _persist(job: Job) -> None:
    while True:
        try:
            await job()
        except LineDown:
            await asyncio.sleep(0)  # the job waits for its line
        except (Refused, Refusal) as refusal:
            log.warning("%s", refusal)
            await asyncio.sleep(_PAUSE_AFTER_FAULT)
        except Exception:
            log.exception("A job on a relay failed")
            await asyncio.sleep(_PAUSE_AFTER_FAULT)
