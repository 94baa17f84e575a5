"""The hub's parts, wired together, and the door through which every request comes."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import DeliveryState
from crewline.core.requests.basic import Request
from crewline.core.settings import Known
from crewline.core.text import quoted
from crewline.hub import housekeeping
from crewline.hub.agents.activity import ActivityLog
from crewline.hub.agents.adapter import Adapter
from crewline.hub.agents.meters import Meters
from crewline.hub.agents.presence import Presence
from crewline.hub.agents.remotes import Remotes
from crewline.hub.agents.roster import Roster
from crewline.hub.base.clock import Clock
from crewline.hub.base.operations import operations
from crewline.hub.base.places import Places
from crewline.hub.base.sessions import Call, Hello, Link, Session
from crewline.hub.base.settings import Settings
from crewline.hub.base.signals import Signals
from crewline.hub.base.transactions import Transactions
from crewline.hub.board.asking import Asking
from crewline.hub.board.board import Board
from crewline.hub.board.notes import Notes
from crewline.hub.board.offers import Offers
from crewline.hub.board.tasking import Tasking
from crewline.hub.extension import Extension
from crewline.hub.identity import Identity
from crewline.hub.leases.edits import Edits
from crewline.hub.leases.leasing import Leasing
from crewline.hub.leases.shell import Shell
from crewline.hub.mail.digests import Digests
from crewline.hub.mail.guard import Guard
from crewline.hub.mail.mailboxes import Mailboxes
from crewline.hub.mail.notifier import Notifier
from crewline.hub.mail.questions import Questions
from crewline.hub.mail.reading import Reading
from crewline.hub.mail.rooms import Rooms
from crewline.hub.mail.waking import Waking
from crewline.hub.overview.directory import Directory
from crewline.hub.sending import Sending
from crewline.hub.sharing import Sharing
from crewline.hub.turns import Turns
from crewline.hub.waits import Waits
from crewline.store.agents import AgentStore
from crewline.store.approvals import ApprovalStore
from crewline.store.briefs import BriefStore
from crewline.store.database import Database, StorageFailure
from crewline.store.events import EventStore
from crewline.store.facts import FactStore
from crewline.store.guard import GuardStore
from crewline.store.jobs import JobStore
from crewline.store.leases import LeaseStore
from crewline.store.mail import MailStore
from crewline.store.meters import MeterStore
from crewline.store.notes import NoteStore
from crewline.store.rooms import RoomStore
from crewline.store.runs import RunStore
from crewline.store.shared import SharedStore
from crewline.store.tasks import TaskStore
from crewline.store.teams import TeamStore
from crewline.store.workers import WorkerStore

Result = TypeVar("Result")
Part = TypeVar("Part", bound=Extension)

_codec = cache(TypeAdapter)


class Hub:
    def __init__(
        self,
        home: Path,
        database: Database,
        known_settings: Known,
        extensions: Iterable[type[Extension]] = (),
        clock: Clock | None = None,
    ) -> None:
        self.home = home
        self.clock = clock or Clock()
        self.random = Random()
        self.is_stopping = False
        self.signals = Signals()
        self.transactions = Transactions(database, self._reload, self.signals)

        self.agents = AgentStore(database)
        self.approval_store = ApprovalStore(database)
        self.briefs = BriefStore(database)
        self.events = EventStore(database)
        self.facts = FactStore(database)
        self.job_store = JobStore(database)
        self.leases = LeaseStore(database)
        self.mail = MailStore(database)
        self.meter_store = MeterStore(database)
        self.note_store = NoteStore(database)
        self.pairs = GuardStore(database)
        self.room_store = RoomStore(database)
        self.run_store = RunStore(database)
        self.shared_store = SharedStore(database)
        self.tasks = TaskStore(database)
        self.team_store = TeamStore(database)
        self.worker_store = WorkerStore(database)

        self.settings = Settings(self, home / "settings.toml", known_settings)
        self.places = Places(self)
        self.roster = Roster(self)
        self.identity = Identity(self)
        self.presence = Presence(self)
        self.directory = Directory(self)
        self.remotes = Remotes()

        self.mailboxes = Mailboxes(self)
        self.sending = Sending(self)
        self.reading = Reading(self)
        self.questions = Questions(self)
        self.waking = Waking(self)
        self.guard = Guard(self)
        self.waits = Waits(self)

        self.leasing = Leasing(self)
        self.edits = Edits(self)
        self.shell = Shell(self)
        self.turns = Turns(self)

        self.board = Board(self)
        self.tasking = Tasking(self)
        self.offers = Offers(self)
        self.asking = Asking(self)
        self.rooms = Rooms(self)
        self.digests = Digests(self)
        self.notes = Notes(self)
        self.activity = ActivityLog(self)
        self.notifier = Notifier(self)
        self.meters = Meters(self)
        self.sharing = Sharing()

        self.extensions: list[Extension] = []
        for kind in extensions:  # one may look up those before it
            self.extensions.append(kind(self))
        self.adapters: dict[str, Adapter] = {}
        self.operations = operations(self)
        for extension in self.extensions:
            self.operations |= extension.operations()

    def extension(self, kind: type[Part]) -> Part:
        return next(each for each in self.extensions if isinstance(each, kind))

    def start(self) -> None:
        self._reload()
        self.settings.refresh()
        self.transactions.soon(self.presence.restore)
        for extension in self.extensions:
            self.transactions.soon(extension.start)
        housekeeping.start(self)

    def stop(self) -> None:
        """Sessions stay as they are: their bridges will find the next hub."""
        self.is_stopping = True
        for extension in self.extensions:
            extension.hub_stops()
        self.transactions.flush()

    async def perform(self, call: Call, name: str, arguments: Mapping[str, Any]) -> object:
        request = self.admit(call, name, arguments)
        return await self.operations[name].run(call, request)

    def admit(self, call: Call, name: str, arguments: Mapping[str, Any]) -> Request:
        """Check that the caller may do this, and read its arguments."""
        self.settings.refresh()
        operation = self.operations.get(name)
        if operation is None:
            raise Refusal("unknown", f"This hub has no operation {quoted(name, 40)}.")
        if call.session is None and call.link.hello.role != "operator":
            raise Refusal(
                "unknown",
                "The host did not say which session this call is from. Run `crewline doctor`.",
            )
        if call.session and operation.operator_only:
            raise Refusal(
                "not_allowed",
                "That is for the operator, and this came from an agent or its shell. "
                "Ask the operator to run it in a terminal of their own.",
            )
        if not self.allows(call.session, name):
            raise Refusal(
                "not_allowed",
                f"Your policy ({operation.needs_policy} = off) turns {name} off. "
                "The operator can change it.",
            )
        if call.session:
            self.hear(call, call.session.agent_id)
        return operation.request.read(arguments)

    def allows(self, session: Session | None, name: str) -> bool:
        policy = self.operations[name].needs_policy
        if policy is None or session is None:
            return True
        return self.settings.policy(policy, self.roster.get(session.agent_id)) != "off"

    def may_allow(self, hello: Hello, name: str) -> bool:
        """For a host that lists its tools before it says for which session."""
        policy = self.operations[name].needs_policy
        if policy is None or self.adapters[hello.host].hides_tools:
            return True
        if agent := self.identity.expected(hello):
            return self.settings.policy(policy, agent) != "off"
        own = (each.policy.get(policy) for each in self.roster.all() if each.host == hello.host)
        usual = self.settings.everywhere(f"policy.{policy}", hello.env)
        return any(value not in (None, "off") for value in (*own, *usual))

    def caller(self, call: Call) -> Agent:
        """Whoever owns the connection. For the operator this may register a project."""
        if call.session:
            return self.roster.get(call.session.agent_id)
        return self.roster.operator(self.places.of(call.link.hello.cwd))

    async def identify(self, call: Call) -> Agent:
        """`caller`, for use outside a step."""
        if call.session:
            return self.caller(call)
        return await self.transactions.commit(lambda: self.caller(call))

    def hear(self, call: Call | None, agent_id: str) -> None:
        """Take a call, or with None an event that came another way, as a sign of life."""
        if (call is None or call.consumes_mail) and self.mail.count(
            agent_id, DeliveryState.OFFERED
        ):
            self.transactions.soon(lambda: self.mailboxes.heard_from(call, agent_id))

    def abandon(self, link: Link, call_number: int | None = None) -> None:
        """Nobody will see the result of one of a link's calls, or of any that are unconfirmed."""
        if not self.is_stopping:
            self.transactions.soon(lambda: self.mailboxes.take_back_from(link.id, call_number))

    async def once(self, call: Call, kind: type[Result], step: Callable[[], Result]) -> Result:
        """Commit a step that must not run twice. A retried call gets the first result."""

        def remembered() -> Result:
            codec = _codec(cast("type", kind))
            if (stored := self.facts.result(call.key)) is not None:
                return cast("Result", codec.validate_json(stored))
            result = step()
            self.facts.keep_result(call.key, codec.dump_json(result).decode(), self.clock.now())
            return result

        return await self.transactions.commit(remembered)

    def problems(self) -> list[str]:
        failure = self.transactions.failure
        own = (self.settings.problem, failure.reason if failure else "", self.notifier.problem)
        return [*filter(None, own), *(text for each in self.extensions for text in each.problems())]

    async def check_health(self) -> list[str]:
        """`problems`, after a real write."""
        try:
            await self.transactions.commit(lambda: self.facts.put("probe", str(self.clock.now())))
        except StorageFailure as failure:
            self.transactions.failure = failure
        return self.problems()

    def _reload(self) -> None:
        for cached in (
            self.places,
            self.roster,
            self.mail,
            self.guard,
            self.waits,
            self.presence,
            self.leasing,
            self.board,
            self.offers,
            self.asking,
            self.rooms,
        ):
            cached.reload()
        for extension in self.extensions:
            extension.reload()
