"""The only place where the hub's parts are joined, and where every subscription stands.

Parts are built from the bottom up, and each is given all that it can reach. `later` marks the few
places where a part is given one above it, behind a protocol that it declares itself.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from starlette.types import ASGIApp

from crewline.core import board as board_rules
from crewline.core import leases as lease_rules
from crewline.daemon.connections import HubConnection
from crewline.daemon.dashboard import DashboardServer
from crewline.daemon.web import Web
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.facts import BriefFacts
from crewline.handoff.operations import Handoffs
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.handoff.takeover import Takeover
from crewline.hosts import registry
from crewline.hosts.probe import ProbeAdapter
from crewline.hosts.session import Sessions
from crewline.hub.agents import ActivityLog, Presence, Roster, Waits
from crewline.hub.agents.adapter import Adapter
from crewline.hub.agents.meters import Meters
from crewline.hub.agents.remotes import Remotes
from crewline.hub.agents.sharing import TeamLeases, TeamNotes, TeamRooms, TeamTasks
from crewline.hub.asking import Asking
from crewline.hub.base import Clock, Events, Places, Settings, Signals, Transactions
from crewline.hub.base.operations import Operations
from crewline.hub.base.signals import POLICY
from crewline.hub.board import Asks, Board, Offers, Tasking
from crewline.hub.board.board import NoteScopes
from crewline.hub.board.notes import Notes
from crewline.hub.board.task_news import TaskNews
from crewline.hub.board.tasking import Stages
from crewline.hub.dispatcher import Dispatcher
from crewline.hub.housekeeping import Housekeeping
from crewline.hub.identity import Casting, Identity
from crewline.hub.leases import Edits, Leasing
from crewline.hub.leases.commits import CommitCheck
from crewline.hub.leases.lease_wording import LeaseWording
from crewline.hub.leases.shell import Shell
from crewline.hub.links import Links
from crewline.hub.mail import Digests, Guard, Mailboxes, Questions, Rooms, Waking
from crewline.hub.mail.membership import Membership
from crewline.hub.mail.notifier import Notifier
from crewline.hub.mail.posting import Posts
from crewline.hub.mail.reading import Reading
from crewline.hub.mail.waking import Waker
from crewline.hub.overview.columns import Columns
from crewline.hub.overview.controls import Controls
from crewline.hub.overview.directory import Directory
from crewline.hub.overview.log import Log
from crewline.hub.overview.needs import Needs
from crewline.hub.overview.threads import Threads
from crewline.hub.sending import Sending
from crewline.hub.turns import Renewals, Turns
from crewline.hub.waiting import Waiting
from crewline.jobs.check_in import CheckIn
from crewline.jobs.hiring import Hiring
from crewline.jobs.ledger import JobLedger
from crewline.jobs.operations import JobOperations
from crewline.jobs.oversight import Oversight
from crewline.jobs.service import Jobs
from crewline.jobs.spawning import Spawning
from crewline.jobs.stalls import Stalls
from crewline.jobs.steering import Steering
from crewline.jobs.tools import JobTools
from crewline.jobs.watch import WatchOperations
from crewline.jobs.watcher import Watcher
from crewline.mcp_server.http import HttpApp
from crewline.mcp_server.server import Tools
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.checks import Checks
from crewline.pipelines.operations import RunOperations
from crewline.pipelines.reading import PIPELINES
from crewline.pipelines.reports import Reports
from crewline.pipelines.service import Runs
from crewline.pipelines.starting import Starting
from crewline.pipelines.starting import asks as pipeline_asks
from crewline.pipelines.status import RunViews
from crewline.pipelines.steps import Steps
from crewline.project.approvals import Approvals
from crewline.project.files import Kind
from crewline.project.toolbox import Toolbox, tool_asks
from crewline.project.tools import TOOLS
from crewline.store.agents import AgentStore
from crewline.store.approvals import ApprovalStore
from crewline.store.briefs import BriefStore
from crewline.store.database import Database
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
from crewline.store.tasks import TaskStore
from crewline.store.workers import WorkerStore
from crewline.workers.driver import Driver
from crewline.workers.operations import WorkerOperations
from crewline.workers.permissions import Permissions
from crewline.workers.service import Workers

if TYPE_CHECKING:
    from crewline.dashboard.login import Login

Built = TypeVar("Built")


class _Later:
    def __init__(self, find: Callable[[], object]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> object:
        method = vars(self)[name] = getattr(self._find(), name)
        return method


def later(find: Callable[[], Built]) -> Built:
    """Stands in for a part that is built further down. Only its methods can be used."""
    return cast("Built", _Later(find))


class Hub(NamedTuple):
    """What the process needs of a hub."""

    transactions: Transactions
    events: Events
    operations: Operations
    presence: Presence
    web: Web
    dashboard: DashboardServer
    connection: Callable[..., HubConnection]
    parts: Mapping[str, object]
    """All of them, by their names below, for tests to look into."""


def assemble(home: Path, database: Database, clock: Clock) -> Hub:
    # The base
    signals, facts, history = Signals(), FactStore(database), EventStore(database)
    agent_store, task_store = AgentStore(database), TaskStore(database)
    lease_store, note_store = LeaseStore(database), NoteStore(database)
    brief_store, worker_store = BriefStore(database), WorkerStore(database)
    mail = MailStore(database)
    events = Events()
    transactions = Transactions(clock, signals, facts, database)
    operations = Operations(transactions)
    places = Places(facts)
    settings = Settings(
        signals, transactions, events, places, facts, home / "settings.toml", registry.SETTINGS
    )
    base = clock, signals, transactions, events, settings

    # What the parts below ask of those above
    adapters: dict[str, Adapter] = {}
    remotes = Remotes()
    team_tasks, team_leases = TeamTasks(), TeamLeases()
    team_rooms, team_notes = TeamRooms(), TeamNotes()
    renewals: Renewals = later(lambda: renewal)
    waker: Waker = later(lambda: workers)
    casting: Casting = later(lambda: workers)
    stages: Stages = later(lambda: runs)
    note_scopes: NoteScopes = later(lambda: runs)

    # Agents
    roster = Roster(*base, agent_store, places, remotes)
    activity = ActivityLog(*base, history, roster)
    presence = Presence(*base, agent_store, home, adapters, remotes, roster, activity)
    meters = Meters(*base, MeterStore(database), adapters, roster)
    waits = Waits(*base, lease_store, roster)

    # Mail
    notifier = Notifier(settings, places, roster)
    rooms = Rooms(RoomStore(database), settings, roster)
    mailboxes = Mailboxes(*base, mail, remotes, roster, presence, notifier, rooms)
    questions = Questions(*base, mail, roster, presence, waits, mailboxes)
    waking = Waking(*base, mail, adapters, roster, presence, mailboxes, questions, waker)
    guard = Guard(*base, GuardStore(database), roster, mailboxes)
    digests = Digests(*base, mail, roster, presence, rooms, mailboxes)
    posts = Posts(settings, roster, rooms, mailboxes, digests, team_rooms)
    membership = Membership(*base, roster, activity, rooms, mailboxes, digests, team_rooms)

    # The board and leases
    board = Board(
        *base, task_store, history, note_store, team_tasks, roster, presence, activity, note_scopes
    )
    news = TaskNews(roster, mailboxes, board)
    offers = Offers(
        *base, task_store, mail, team_tasks, roster, presence, mailboxes, waking, board, news
    )
    asks = Asks(task_store, events, roster, activity, mailboxes, questions, board)
    tasking = Tasking(*base, team_tasks, roster, presence, waking, guard, board, stages)
    wording = LeaseWording(clock, roster, mailboxes)
    leasing = Leasing(
        *base, lease_store, places, team_leases, roster, presence, activity, waits, wording
    )
    edits = Edits(*base, places, roster, presence, leasing)
    shell = Shell(*base, roster, mailboxes, leasing, edits)

    # What spans them
    identity = Identity(agent_store, events, places, mail, roster, presence, mailboxes, casting)
    links = Links(*base, mail, adapters, presence, mailboxes, identity)
    dispatcher = Dispatcher(settings, operations, adapters, roster, mailboxes, identity)
    sending = Sending(
        *base,
        mail,
        remotes,
        roster,
        presence,
        waits,
        mailboxes,
        questions,
        waking,
        guard,
        posts,
        board,
        asks,
    )
    asking = Asking(transactions, mail, roster, mailboxes, questions, board, asks, sending)
    waiting = Waiting(*base, roster, presence, waits, mailboxes, waking, board, leasing)
    turns = Turns(
        *base,
        places,
        mail,
        roster,
        presence,
        meters,
        mailboxes,
        questions,
        waking,
        digests,
        board,
        offers,
        leasing,
        identity,
        renewals,
    )
    housekeeping = Housekeeping(
        *base, facts, history, mail, roster, presence, waits, rooms, guard, board, leasing, identity
    )
    directory = Directory(
        *base, places, mail, adapters, remotes, roster, presence, board, offers, leasing, identity
    )
    needs = Needs(events, history, mail, roster, rooms, guard, board, asks)
    operations.register(
        meters, membership, tasking, leasing, sending, asking, waiting, directory, needs
    )
    operations.register(
        Reading(*base, mail, roster, waits, rooms, mailboxes, digests),
        Notes(*base, note_store, roster, activity, board, team_notes),
        CommitCheck(places, roster, leasing),
        Threads(mail, roster, rooms, mailboxes),
        Log(transactions, history, mail, roster, waits, board),
        Columns(roster, board),
        Controls(
            *base,
            places,
            mail,
            remotes,
            roster,
            rooms,
            mailboxes,
            waking,
            guard,
            membership,
            directory,
        ),
    )

    # Workers, and a project's own files
    permissions = Permissions(
        home, settings, places, mail, roster, presence, mailboxes, asks, sending, registry.GUARDED
    )
    new_driver = partial(
        Driver,
        worker_store,
        home,
        clock,
        mail,
        adapters,
        roster,
        presence,
        edits,
        turns,
        renewals,
        permissions,
    )
    workers = Workers(
        *base, worker_store, home, facts, roster, presence, meters, registry.runners(), new_driver
    )
    ledger = JobLedger(*base, JobStore(database), roster, activity, mailboxes, board)
    other_kinds: dict[Kind, Any] = {
        TOOLS: lambda source, _: tool_asks(source),
        PIPELINES: partial(pipeline_asks, ledger),
    }
    approvals = Approvals(*base, ApprovalStore(database), places, roster, workers, other_kinds)
    toolbox = Toolbox(*base, places, roster, presence, mailboxes, workers, approvals)
    operations.register(WorkerOperations(settings, places, workers), approvals, toolbox)

    # Handoffs
    logs = ConversationLogs(brief_store, clock, presence)
    brief_facts = BriefFacts(places, mail, roster, board, leasing, edits)
    briefs = Briefs(
        *base, brief_store, home, places, adapters, roster, activity, board, logs, brief_facts
    )
    renewal: Renewal = Renewal(
        *base,
        adapters,
        roster,
        presence,
        mailboxes,
        waking,
        logs,
        brief_facts,
        briefs,
        lambda brief_id: dashboard.link_to(brief_id),
    )
    parking = Parking(settings, team_tasks, roster, presence, board, edits, workers, logs, briefs)
    takeover = Takeover(
        *base,
        team_tasks,
        team_leases,
        roster,
        presence,
        mailboxes,
        board,
        leasing,
        identity,
        logs,
        briefs,
        parking,
    )
    handoffs = Handoffs(
        *base, team_tasks, roster, board, tasking, briefs, renewal, parking, takeover
    )

    # Jobs
    watcher = Watcher(*base, facts, roster, board, asks, workers, parking, ledger)
    hiring = Hiring(
        *base,
        places,
        facts,
        team_tasks,
        roster,
        presence,
        board,
        asks,
        workers,
        approvals,
        briefs,
        parking,
        ledger,
        watcher,
    )
    stalls = Stalls(clock, mail, roster, board, asks, workers, ledger)
    oversight = Oversight(
        *base,
        mail,
        roster,
        presence,
        waits,
        board,
        workers,
        renewal,
        parking,
        ledger,
        watcher,
        hiring,
        stalls,
    )
    check_in = CheckIn(
        roster,
        presence,
        mailboxes,
        board,
        workers,
        logs,
        briefs,
        renewal,
        parking,
        takeover,
        ledger,
        oversight,
    )
    jobs = Jobs(clock, places, roster, board, workers, ledger, stalls, oversight)
    watch = WatchOperations(
        settings,
        places,
        roster,
        mailboxes,
        board,
        asks,
        workers,
        briefs,
        ledger,
        watcher,
        hiring,
        oversight,
    )
    operations.register(
        handoffs,
        watch,
        JobTools(
            *base, mail, roster, activity, mailboxes, board, tasking, asking, logs, handoffs, ledger
        ),
        Spawning(*base, places, facts, roster, mailboxes, board, workers, approvals, ledger, jobs),
        JobOperations(*base, places, roster, board, workers, ledger, jobs),
        Steering(
            settings, places, history, roster, presence, board, sending, workers, ledger, jobs
        ),
    )

    # Runs
    assignments, checks = Assignments(mailboxes, board, jobs), Checks(activity, workers)
    steps = Steps(jobs, assignments, checks)
    reports = Reports(board, sending, assignments, steps)
    views = RunViews(events, note_store, board, jobs, assignments, steps)
    runs = Runs(
        *base,
        RunStore(database),
        note_store,
        roster,
        activity,
        rooms,
        jobs,
        assignments,
        checks,
        steps,
        reports,
        views,
    )
    starting = Starting(*base, note_store, approvals, ledger)
    operations.register(
        RunOperations(
            transactions,
            roster,
            activity,
            waits,
            jobs,
            assignments,
            checks,
            steps,
            runs,
            views,
            starting,
        )
    )

    # Hosts
    sessions = Sessions(
        *base,
        home,
        places,
        roster,
        presence,
        mailboxes,
        waking,
        edits,
        shell,
        links,
        dispatcher,
        turns,
        workers,
        logs,
        briefs,
        renewal,
        parking,
        takeover,
    )
    for adapter in (Adapter(), *registry.adapters(sessions), ProbeAdapter(sessions)):
        adapters[adapter.host] = adapter

    # Faces
    def pages(login: "Login") -> ASGIApp:
        from crewline.dashboard.api import Api  # only a hub that serves pages loads these
        from crewline.dashboard.app import Routes
        from crewline.dashboard.feed import Feeds

        api = Api(events, places, roster, dispatcher, directory)
        return Routes(places, briefs, api, Feeds(clock, signals, api), login)

    tools = Tools(*base, adapters, remotes, presence, mailboxes, links, dispatcher, toolbox)
    http = HttpApp(clock, mailboxes, identity, links, tools)
    web = Web(*base, places, facts, roster, identity, http)
    dashboard: DashboardServer = DashboardServer(transactions, facts, roster, pages)
    connection = partial(
        HubConnection, *base, adapters, roster, presence, mailboxes, links, dispatcher, tools
    )
    operations.register(web, dashboard)

    # Each cache, with the tables that it mirrors. Sessions need their agents read first.
    transactions.mirror(places.reload, "projects")
    transactions.mirror(roster.reload, "agents")
    transactions.mirror(presence.reload, "agents")
    transactions.mirror(mail.reload, "messages", "deliveries")
    transactions.mirror(guard.reload, "pairs")
    transactions.mirror(waits.reload, "watches")
    transactions.mirror(leasing.reload, "leases", "lease_queue")
    transactions.mirror(board.reload, "tasks")
    transactions.mirror(offers.reload, "offers")
    transactions.mirror(asks.reload, "asks")
    transactions.mirror(rooms.reload, "rooms")
    transactions.mirror(workers.reload, "workers")
    transactions.mirror(briefs.reload, "briefs")
    transactions.mirror(ledger.reload, "jobs", "job_groups")
    transactions.mirror(runs.reload, "runs")

    # Sessions are restored first, since every other part asks who is here. A watcher's worker
    # is adopted before the engine's first look, which would start a second.
    starts: tuple[Callable[[], object], ...] = (
        links.restore,
        workers.start,
        renewal.start,
        parking.start,
        takeover.start,
    )
    starts += (watcher.adopt, oversight.look_again, runs.start, housekeeping.start)
    events.started.subscribe(transactions.reload, settings.refresh)
    events.started.subscribe(*(partial(transactions.soon, each) for each in starts))
    events.stopping.subscribe(transactions.stop, transactions.flush)
    # Briefs and jobs go with their tasks, so the board is first.
    events.tidying.subscribe(guard.tidy, meters.tidy, board.tidy, workers.tidy, logs.tidy)
    events.tidying.subscribe(briefs.tidy, ledger.tidy, runs.tidy)
    events.settings_changed.subscribe(oversight.look_again)

    # A session is first matched to its worker, and its log kept, since the rest read both.
    # A successor becomes its agent before that agent's own parked work is claimed.
    events.session_began.subscribe(workers.session_began, check_in.session_began)
    events.conversation_began.subscribe(
        lambda session, _: workers.of(session),
        logs.conversation_began,
        renewal.conversation_began,
        check_in.succeed,
        check_in.conversation_began,
    )
    events.turn_began.subscribe(
        lambda session, _: workers.of(session),
        logs.turn_began,
        renewal.turn_began,
        check_in.succeed,
        takeover.turn_began,
        check_in.turn_began,
    )
    # At a usage limit a handoff in place is given up, and only then is the work parked.
    events.turn_ended.subscribe(
        workers.turn_ended,
        logs.turn_ended,
        renewal.turn_ended,
        parking.turn_ended,
        takeover.turn_ended,
    )
    # Its mail is taken back before its brief lists it, and its work is parked before others
    # hear that they need not wait, or are offered any.
    events.agent_left.subscribe(
        lambda agent, _: waking.stop(agent.id),
        questions.agent_left,
        renewal.agent_left,
        parking.agent_left,
        takeover.agent_left,
        check_in.agent_left,
        oversight.look_again,
        lambda *_: waiting.review(),
        lambda *_: leasing.schedule(),
        lambda *_: board.schedule(),
        lambda agent, _: offers.at_rest(agent.id, wants_more=False),
    )
    # Mail passes on after leases and tasks, whose transfer may write some.
    events.agent_adopted.subscribe(
        lambda *ids: leasing.run(lease_rules.Transfer(*ids)),
        lambda *ids: board.run(board_rules.Transfer(*ids)),
        membership.pass_on,
        mail.pass_on,
        guard.pass_on,
        waits.pass_on,
    )
    # An idle agent gets its mail first, then work on offer, then what its rooms have said.
    events.came_to_rest.subscribe(
        waking.consider, partial(offers.at_rest, wants_more=True), digests.consider
    )
    events.made_progress.subscribe(
        rooms.made_progress, renewal.made_progress, check_in.made_progress, guard.made_progress
    )

    events.mail_wakes.subscribe(waking.consider)
    events.wake_failed.subscribe(
        lambda _: waiting.review(), partial(offers.at_rest, wants_more=False)
    )
    events.answered.subscribe(workers.answered, runs.answered)
    events.wait_may_be_over.subscribe(waiting.review)

    # A parked task is settled before its job is looked at, and a run, which may refuse the
    # change, reads both.
    events.task_saved.subscribe(offers.follow)
    events.task_changed.subscribe(
        news.tell,
        asks.task_changed,
        parking.task_changed,
        takeover.task_changed,
        oversight.task_changed,
        runs.task_changed,
    )
    events.board_changed.subscribe(offers.review)

    events.worker_changed.subscribe(
        oversight.worker_changed, toolbox.worker_changed, runs.worker_changed
    )
    events.brief_written.subscribe(parking.brief_written, watch.brief_written, oversight.look_again)
    events.job_changed.subscribe(
        oversight.look_again, lambda job: signals.fire(job.task_id), runs.job_changed
    )
    events.approvals_changed.subscribe(oversight.look_again, lambda: signals.fire(POLICY))

    # In the order in which the operator reads them.
    events.needs.subscribe(
        needs.questions,
        needs.tasks,
        approvals.needs,
        renewal.needs,
        watch.needs,
        jobs.needs,
        runs.needs,
        needs.stoppages,
    )
    events.problems.subscribe(
        settings.problems, transactions.problems, notifier.problems, workers.problems
    )

    return Hub(transactions, events, operations, presence, web, dashboard, connection, locals())
