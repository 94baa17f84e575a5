"""Workers: real hosts, run headless. Every public method is called inside a step."""

import asyncio
import contextlib
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from crewline.accounts.quotas import Quotas
from crewline.core import workers
from crewline.core.agents import Activity, Agent
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.jumps import Jump
from crewline.core.mail import Message
from crewline.core.meters import Total
from crewline.core.personas import Engine
from crewline.core.recent_calls import RecentCalls
from crewline.core.redaction import redacted
from crewline.core.text import listed, quoted
from crewline.core.workers import COMMAND, Worker, WorkerRecord, WorkerSpec, WorkerState
from crewline.hub.agents import Meters, Presence, Roster
from crewline.hub.base import Deadline, Hello, HubPart, KeyedTasks, Session, Unstored, mint
from crewline.hub.base.background import LONGEST_SLEEP
from crewline.hub.mail import RING
from crewline.store.workers import WorkerStore
from crewline.workers import journal, launching
from crewline.workers.driver import Driver
from crewline.workers.environment import SHARE, Shared
from crewline.workers.following import Follower
from crewline.workers.runner import Runner, Spent

MAX_RUNNING = 100
MAX_ENDED = 200
_RETRY_SECONDS = 5


class Workers(HubPart):
    """Every worker that runs, and the latest that have ended."""

    _store: WorkerStore
    _quotas: Quotas
    _roster: Roster
    _presence: Presence
    _meters: Meters
    runners: Mapping[str, type[Runner]]
    _new_driver: Callable[[WorkerRecord, Runner | None, Callable[[Worker, bool], None]], Driver]

    def __post_init__(self) -> None:
        self._drivers: dict[str, Driver] = {}
        self._followers: dict[str, Follower] = {}
        self._retries = Deadline(self._clock, self._transactions, self._retry)
        self._following: KeyedTasks[None] = KeyedTasks(self._clock, _RETRY_SECONDS)

    def launch(self, order: WorkerSpec) -> Worker:
        """Store a worker. Its process starts once that is on disk, or else it ends with why."""
        workers.check(order)
        if len(self._running()) >= MAX_RUNNING:
            raise Refusal("full", f"{MAX_RUNNING} workers are running. Stop some.")
        now = self._clock.now()
        worker = Worker(mint("w"), order, WorkerState.STARTING, now, now)
        usual = self._settings.value("workers.permissions", order.project_id)
        driver = self._driver_of(WorkerRecord(worker, order.permissions or str(usual)))
        self._drivers[worker.id] = driver
        driver.begin()
        return driver.run.worker

    def get(self, worker_id: str) -> Worker | None:
        driver = self._drivers.get(worker_id)
        return driver.run.worker if driver else None

    def all(self) -> list[Worker]:
        """The oldest first."""
        return [driver.run.worker for driver in self._drivers.values()]

    def of(self, session: Session) -> Worker | None:
        """The worker that plays a session: the first to appear below its supervisor."""
        driver = None if session.worker_id else self._claimant(session.host, session.process.pid)
        if driver:
            driver.run.has_session = True
            self._store.save(driver.run)
            self._presence.remember(session, worker=driver.run.worker.id)
            if model := driver.run.worker.order.model:
                self._presence.remember(session, model=model)
        return self.get(session.worker_id)

    def session_of(self, worker: Worker) -> Session | None:
        return self._drivers[worker.id].session

    def waiting_prompts(self, worker: Worker) -> list[str]:
        return list(self._drivers[worker.id].run.held)

    def permissions_of(self, worker: Worker) -> str:
        return self._drivers[worker.id].run.permissions

    def output_of(self, worker: Worker) -> str:
        """The latest 1 to 2 MiB of what a command has printed."""
        log, data = launching.folder_of(self._places.home, worker.id) / journal.LOG, b""
        for part in (log.with_suffix(".1"), log):
            with contextlib.suppress(OSError):
                data += part.read_bytes()
        return data.decode(errors="replace")

    def end_of_output(self, worker: Worker, characters: int) -> str:
        # More than is kept, so that no secret is cut in two before it is recognised.
        return redacted(self.output_of(worker)[-4 * characters :])[-characters:].strip()

    def recent_calls_of(self, worker: Worker) -> RecentCalls:
        return self._drivers[worker.id].run.trail

    def usual_engine(self, project_id: str, accounts: dict[str, str]) -> Engine:
        """The setting's, or else the first host that is installed and set up."""
        engine = Engine.named(str(self._settings.value("workers.host", project_id)))
        if engine.host in VENDORS:
            return engine
        usable = (h for h in VENDORS if self.can_start(Engine(h, account=accounts.get(h, ""))))
        return Engine(next(usable, VENDORS[0]))

    def engines(
        self, tier: Sequence[Engine], project_id: str, accounts: dict[str, str], *, falls_back: bool
    ) -> list[Engine]:
        """What a persona's tier may run on here, and then the fallbacks on other hosts."""
        named, own = {each.host: each.account for each in tier if each.host}, []
        for each in tier:
            usual = each if each.host else self.usual_engine(project_id, accounts)
            engine = replace(each, host=usual.host, account=named.get(usual.host, usual.account))
            own.append(self._quotas.placed(engine, accounts))
        hosts = {each.host for each in own}
        fallbacks = self._quotas.fallbacks(project_id, accounts) if falls_back else []
        others = [each for each in fallbacks if each.host not in hosts]
        return [each for each in own + others if each.host in self.runners]

    def can_start(self, engine: Engine) -> bool:
        """Whether its host is on the workers' PATH, and Crewline is set up in its account."""
        try:
            account = self._quotas.book.find(engine.host, engine.account)
        except Refusal:
            return False
        names, runner = self._settings.items("workers.env"), self.runners[engine.host]
        return launching.can_start(self._places.home, runner, account, names)

    def deliver(self, worker_id: str, text: str) -> None:
        """Start a turn, as soon as the one that runs has ended."""
        workers.check_prompt(text)
        driver = self._with_turns(worker_id)
        if not driver.takes_prompts:
            raise Refusal("conflict", f"{worker_id} has been stopped or has ended. Start another.")
        driver.deliver(text)

    def interrupt(self, worker_id: str) -> None:
        """End the turn that runs, if one does."""
        if (driver := self._with_turns(worker_id)).takes_prompts:
            driver.interrupt()

    def stop(self, worker_id: str, cause: str) -> None:
        """It becomes `ended` when its last process has gone."""
        self._find(worker_id).stop(cause)

    def forget(self, worker: Worker) -> None:
        """One that has ended, with its files."""
        self._store.delete(worker.id)
        del self._drivers[worker.id]
        self._followers.pop(worker.id, None)
        folder = launching.folder_of(self._places.home, worker.id)
        asyncio.get_running_loop().run_in_executor(None, shutil.rmtree, folder, True)

    async def ended(self, worker_id: str, seconds: float) -> bool:
        """Outside a step: wait at most so long for its last process to have gone."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while (worker := self.get(worker_id)) and worker.state is not WorkerState.ENDED:
                    with self._signals.listen([worker_id]) as changed:
                        await changed
                return True
        return False

    async def add_context(self, session: Session, text: str, seconds: float) -> bool:
        """Outside a step: whether its host has taken that for its next request, within so long."""
        is_taken: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

        def step() -> None:
            if self.can_wake(session):
                self._drivers[session.worker_id].add_context(text, is_taken)
            elif not is_taken.done():
                is_taken.set_result(False)

        with contextlib.suppress(TimeoutError, Unstored):
            await self._transactions.commit(step)
            return await asyncio.wait_for(is_taken, seconds)
        return False

    def note_spending(self, session: Session, spent: Spent) -> None:
        """For an adapter that knows it better than the host's runner. It needs no step."""
        if driver := self._drivers.get(session.worker_id):
            self._transactions.soon(lambda: driver.note_spending(spent))
        else:  # all the sessions of one process share its count
            total = Total(spent.input_tokens + spent.output_tokens, spent.dollars)
            self._meters.note(session, f"process:{session.process}", total)

    def must_ask(self, session: Session, request: workers.PermissionRequest) -> bool:
        """False for a session that is no worker's."""
        driver = self._drivers.get(session.worker_id)
        return driver is not None and driver.must_ask(request)

    def reload(self) -> None:
        for driver in self._drivers.values():
            driver.is_replaced = True
        self._drivers = {run.worker.id: self._driver_of(run) for run in self._store.all()}

    def start(self) -> None:
        for driver in self._running():
            self._nudge(driver.run.worker.id)
        self._retry()

    def clock_jumped(self, jump: Jump) -> None:
        for driver in self._running():
            driver.clock_jumped(jump)
        self._retries.soon()

    def tidy(self, before: float) -> None:
        ended = [each for each in self.all() if each.state is WorkerState.ENDED]
        ended.sort(key=lambda each: each.changed_at, reverse=True)
        for place, worker in enumerate(ended):
            if place >= MAX_ENDED or worker.changed_at < before:
                self.forget(worker)

    def problems(self) -> Iterator[str]:
        names = self._settings.items("workers.env")
        known = Shared.read(self._places.home).named if names else {}
        if missing := [name for name in names if name not in known]:
            yield (
                f"workers.env names {listed(missing)}, for which workers have no value yet. "
                f"{SHARE} where that is set."
            )

    def agent_for(self, hello: Hello) -> Agent | None:
        driver = self._claimant(hello.host, hello.pid)
        agent_id = driver.run.worker.order.agent_id if driver else ""
        return self._roster.get(agent_id) if agent_id in self._roster else None

    def session_began(self, session: Session) -> None:
        if any(each.run.worker.order.agent_id == session.agent_id for each in self._running()):
            self.of(session)

    def turn_ended(self, session: Session, how: Activity) -> None:
        if how is Activity.HIT_LIMIT and self.can_wake(session):
            self._drivers[session.worker_id].hit_limit()

    def can_wake(self, session: Session) -> bool:
        driver = self._drivers.get(session.worker_id)
        return driver is not None and driver.takes_prompts

    def wake(self, session: Session) -> None:
        self._drivers[session.worker_id].deliver(RING)

    def answered(self, question: Message, text: str) -> None:
        for driver in self._running():
            if question.id in driver.run.wishes:
                driver.answered(question, text)

    def _running(self) -> list[Driver]:
        drivers = self._drivers.values()
        return [each for each in drivers if each.run.worker.state is not WorkerState.ENDED]

    def _claimant(self, host: str, pid: int) -> Driver | None:
        vacant = {
            each.run.worker.id: each
            for each in self._running()
            if not each.run.has_session and each.run.worker.order.host in (COMMAND, host)
        }
        above = vacant and launching.worker_above(self._places.home, pid)
        return vacant.get(above or "")

    def _find(self, worker_id: str) -> Driver:
        if driver := self._drivers.get(worker_id):
            return driver
        raise Refusal("unknown", f"There is no worker {quoted(worker_id, 40)}.")

    def _with_turns(self, worker_id: str) -> Driver:
        if (driver := self._find(worker_id)).runner:
            return driver
        raise Refusal(
            "invalid", f"{worker_id} runs a command, which has no turns. Stop it instead."
        )

    def _driver_of(self, run: WorkerRecord) -> Driver:
        host = run.worker.order.host
        folder = launching.folder_of(self._places.home, run.worker.id)
        runner = None if host == COMMAND else self.runners[host](run, folder)
        return self._new_driver(run, runner, self._saved)

    def _saved(self, worker: Worker, has_changed: bool) -> None:
        self._nudge(worker.id)
        self._signals.fire(worker.id)
        if has_changed and worker.retry_at:
            self._retries.soon()
        for session in self._presence.sessions() if has_changed else ():
            if session.worker_id == worker.id:
                total = Total(worker.input_tokens + worker.output_tokens, worker.dollars)
                self._meters.note(session, worker.id, total)
        if has_changed:
            self._events.worker_changed(worker)

    def _retry(self) -> None:
        """The workers whose wait after a throttle is over."""
        now, times = self._clock.now(), []
        for driver in self._running():
            if (at := driver.run.worker.retry_at) and driver.takes_prompts:
                if at <= now:
                    driver.retry()
                else:
                    times.append(min(at, now + LONGEST_SLEEP))
        self._retries.set(min(times, default=math.inf))

    def _nudge(self, worker_id: str) -> None:
        if worker_id not in self._followers:
            folder = launching.folder_of(self._places.home, worker_id)
            base = self._transactions, self._settings, self._places, self._quotas.book
            self._followers[worker_id] = Follower(
                *base, folder, lambda: self._drivers.get(worker_id)
            )
        self._followers[worker_id].news.set()
        self._following.start(worker_id, self._followers[worker_id].follow)
