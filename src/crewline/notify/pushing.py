"""When notifications go out: soon after a change, and to each service at its own pace."""

import asyncio
import json
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Protocol

from crewline.core import notifications
from crewline.core.errors import Refusal
from crewline.core.notifications import Item, Notification, Origin
from crewline.core.requests.basic import Request
from crewline.core.services import Service, services
from crewline.hub.agents import Roster
from crewline.hub.base import Call, HubPart, operator_acts
from crewline.hub.base.background import KeyedTasks
from crewline.hub.base.signals import ANYTHING, PRESENCE
from crewline.hub.overview.everywhere import short_names
from crewline.notify import delivery
from crewline.notify.agenda import URLS, Agenda
from crewline.store.facts import FactStore
from crewline.workers.environment import Shared

log = logging.getLogger(__name__)

GATHER_SECONDS = 3
_SHARE, _LONGEST_REST = 0.01, 30
"""Looking takes at most this share of the hub's time, unless it would then rest for longer."""
_IDLE_SECONDS = 300
"""A file that needs approval can appear with nothing else happening."""
_PAUSE, _LONGEST_PAUSE, _LATELY = 10, 120, 600
"""After a notification a service is left alone, for longer with each that it has had lately."""
_FIRST_RETRY, _LAST_RETRY = 30, 900
_PROGRESS = "notify.progress"
_LOOK = "notify"


class Pages(Protocol):
    def base(self) -> str:
        """Where the dashboard is reached, or nothing if it is not served."""


@dataclass(slots=True)
class Progress:
    """How far one service has got. It is stored."""

    sent: int = 0
    """The number of the last item that it has."""
    sent_at: list[float] = field(default_factory=list)
    failures: int = 0
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Trial:
    service: str
    sent: bool
    problem: str | None


class Pushing(HubPart):
    """Without `notify.urls` nothing of it runs."""

    _facts: FactStore
    _roster: Roster
    _agenda: Agenda
    _pages: Pages

    def __post_init__(self) -> None:
        self._tasks: KeyedTasks[None] = KeyedTasks(self._clock)
        # No mirror of its fact: what has been sent stays sent, also if the disk is full.
        self._progress: dict[str, Progress] = {}
        self._busy: set[str] = set()
        self._is_started = False

    def start(self) -> None:
        stored = json.loads(self._facts.get(_PROGRESS) or "{}")
        self._progress = {key: Progress(**fields) for key, fields in stored.items()}
        self._is_started = True
        self.settings_changed()

    def settings_changed(self) -> None:
        if self._is_started and (self._services() or self._progress):
            self._tasks.start(_LOOK, self._follow)
            self._signals.fire(_LOOK)

    def problems(self) -> Iterator[str]:
        for service in self._services():
            if why := self._progress.get(service.id, Progress()).problem:
                yield (
                    f"Notifications to {service.label} of {URLS} fail: {why}. "
                    "Mend or remove it, and run `crewline notify test`."
                )

    @operator_acts("notify.test")
    async def test(self, call: Call, request: Request) -> list[Trial]:
        project_id = (await self._roster.identify(call)).project_id
        if not (chosen := self._services()):
            way_out = f"Give one with `crewline settings set {URLS} -`."
            raise Refusal("invalid", f"There is no service to notify. {way_out}")
        text = "This is how Crewline tells you what needs you."
        item = Item("", project_id, "A test from Crewline", text, "", self._clock.now())
        problems = await asyncio.gather(*(self._send(each, [item]) for each in chosen))
        trials = []
        for service, problem in zip(chosen, problems, strict=True):
            if not problem and self._progress_of(service).failures:
                self._signals.fire(service.id)  # what waits for it need wait no longer
            self._note(service, problem)
            trials.append(Trial(service.label, not problem, problem or None))
        return trials

    def _services(self) -> list[Service]:
        return services(self._settings.items(URLS))

    def _progress_of(self, service: Service) -> Progress:
        return self._progress.setdefault(service.id, Progress())

    async def _follow(self) -> None:
        rest: float = GATHER_SECONDS
        while True:
            await self._wait(rest)
            self._settings.refresh()
            if self._transactions.is_stopping:
                return
            if not self._services():
                await self._transactions.commit(self._clear)
                if not self._services():
                    return
            with self._signals.listen([ANYTHING, PRESENCE, _LOOK]) as change:
                rest = min(max(GATHER_SECONDS, await self._look() / _SHARE), _LONGEST_REST)
                await self._until(change, _IDLE_SECONDS)

    async def _look(self) -> float:
        """A project to a step. Returns the processor time that the steps took."""
        spent = 0.0

        def review(project_id: str) -> None:
            nonlocal spent
            began = time.thread_time()
            if project_id in self._places.project_ids() and not self._transactions.is_stopping:
                self._agenda.review(project_id)
            spent += time.thread_time() - began

        for project_id in self._places.project_ids():
            await self._transactions.commit(partial(review, project_id))
            await asyncio.sleep(0)
        if not self._transactions.is_stopping:
            await self._transactions.commit(self._tidy)
            for service in self._services():
                due = self._agenda.after(self._progress_of(service).sent)
                if due and service.id not in self._busy:
                    self._busy.add(service.id)
                    self._tasks.start(service.id, partial(self._serve, service, due))
        return spent

    async def _serve(self, service: Service, items: list[Item]) -> None:
        """One notification, and the pause after it. What comes meanwhile goes into the next."""
        try:
            problem = await self._send(service, items)
            progress, now = self._progress_of(service), self._clock.now()
            if problem:
                pause = min(_FIRST_RETRY * 2 ** min(progress.failures, 10), _LAST_RETRY)
            else:
                progress.sent = max(each.number for each in items)
                progress.sent_at = [*(at for at in progress.sent_at if at > now - _LATELY), now]
                pause = min(_PAUSE * len(progress.sent_at), _LONGEST_PAUSE)
            self._note(service, problem)
            await self._wait(pause, [service.id])
        except Exception:  # run again as it is, it would send what has been settled since
            log.exception("Could not notify %s", service.label)
            await self._wait(_LAST_RETRY)
        finally:
            self._busy.discard(service.id)
            self._signals.fire(_LOOK)

    async def _send(self, service: Service, items: list[Item]) -> str:
        home, base = self._places.home, self._pages.base()
        origins = {each: self._origin(each) for each in {item.project_id for item in items}}

        def prepare() -> tuple[Notification, dict[str, str]]:
            hidden = Shared.read(home).hidden
            told = notifications.gathered(items, origins.__getitem__, base, service.scheme, hidden)
            return told, delivery.environment(home)

        return await delivery.send(service, *await asyncio.to_thread(prepare))

    def _origin(self, project_id: str) -> Origin:
        root = self._places.root
        names = short_names([root(each) for each in self._places.project_ids() if root(each)])
        shows_text = bool(self._settings.value("notify.text", project_id))
        return Origin(names.get(root(project_id), "Crewline"), shows_text)

    def _note(self, service: Service, problem: str) -> None:
        progress = self._progress_of(service)
        if problem and problem != progress.problem:
            log.warning("A notification to %s failed: %s", service.label, problem)
        progress.problem, progress.failures = problem, progress.failures + 1 if problem else 0
        if not self._transactions.is_stopping:
            self._transactions.soon(self._save)

    def _tidy(self) -> None:
        current = {each.id: self._progress_of(each) for each in self._services()}
        self._progress = current
        self._agenda.forget(min((each.sent for each in current.values()), default=0))
        self._save()

    def _clear(self) -> None:
        self._progress = {}
        self._agenda.clear()
        self._save()

    def _save(self) -> None:
        stored = json.dumps({key: asdict(each) for key, each in self._progress.items()})
        if stored != self._facts.get(_PROGRESS):
            self._facts.put(_PROGRESS, stored)

    async def _wait(self, seconds: float, keys: Sequence[str] = ()) -> None:
        with self._signals.listen(keys) as signal:
            await self._until(signal, seconds)

    async def _until(self, signal: asyncio.Future[None], seconds: float) -> None:
        def time_is_up() -> None:
            if not signal.done():
                signal.set_result(None)

        timer = self._clock.after(seconds, time_is_up)
        try:
            await signal
        finally:
            timer.cancel()
