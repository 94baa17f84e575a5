"""The only place where the hub's parts are joined, and where every subscription stands.

Parts are built from the bottom up, and each is given all that it can reach. `later` marks the few
places where a part is given one above it, behind a protocol that it declares itself.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from starlette.types import ASGIApp

from crewline.accounts.book import AccountBook
from crewline.accounts.operations import UsageOperations
from crewline.accounts.quotas import Quotas
from crewline.accounts.throttles import Throttles
from crewline.backups.operations import Backups
from crewline.cleaning import Cleaning
from crewline.core import board as board_rules
from crewline.core import leases as lease_rules
from crewline.core.delegation import Delegation
from crewline.core.dialogs import PutDialog
from crewline.core.jobs import Group, Job
from crewline.core.jumps import Jump
from crewline.core.limits import Standing
from crewline.core.notifications import Item
from crewline.core.rooms import Room
from crewline.daemon.connections import HubConnection
from crewline.daemon.dashboard import DashboardServer
from crewline.daemon.usual_tools import UsualTools
from crewline.daemon.web import Web
from crewline.git import preferences
from crewline.handoff.briefs import Briefs
from crewline.handoff.continuing import Continuing
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.facts import BriefFacts
from crewline.handoff.locating import Locating
from crewline.handoff.moving import Moving
from crewline.handoff.operations import Handoffs, TeamTransfers
from crewline.handoff.parking import Parking
from crewline.handoff.recall import Recall
from crewline.handoff.renewal import Renewal
from crewline.handoff.takeover import Takeover
from crewline.handoff.welcome import Welcome
from crewline.hosts import registry
from crewline.hosts.probe import ProbeAdapter
from crewline.hosts.session import Sessions
from crewline.hub.agents import ActivityLog, Meters, Presence, Remotes, Roster, Titles, Waits
from crewline.hub.agents.adapter import Adapter
from crewline.hub.agents.sharing import (
    PairTasks,
    Requesters,
    TeamLeases,
    TeamNotes,
    TeamRooms,
    TeamTasks,
)
from crewline.hub.asking import Asking
from crewline.hub.base import POLICY, Clock, Events, Places, Settings, Signals, Transactions
from crewline.hub.base.operations import Operations
from crewline.hub.board import Asks, Board, Offers, Tasking
from crewline.hub.board.board import NoteScopes, Parcels, ParkedWork
from crewline.hub.board.editing import Editing
from crewline.hub.board.importing import Importing
from crewline.hub.board.notes import Notes
from crewline.hub.board.task_news import TaskNews
from crewline.hub.board.tasking import Stages
from crewline.hub.dialogs import Dialogs
from crewline.hub.dispatcher import Dispatcher
from crewline.hub.housekeeping import Housekeeping
from crewline.hub.identity import Casting, Identity
from crewline.hub.leases import Edits, Leasing
from crewline.hub.leases.automatic import AutoLeases
from crewline.hub.leases.changes import Changes
from crewline.hub.leases.commits import CommitCheck
from crewline.hub.leases.denials import Denials
from crewline.hub.leases.lease_wording import LeaseWording
from crewline.hub.leases.shell import Shell
from crewline.hub.links import Links
from crewline.hub.mail import Digests, Guard, Mailboxes, Membership, Posts, Questions, Rooms, Waking
from crewline.hub.mail.notifier import Notifier
from crewline.hub.mail.reading import Reading
from crewline.hub.mail.waking import Waker
from crewline.hub.overview.columns import Columns
from crewline.hub.overview.controls import Controls
from crewline.hub.overview.directory import AgentsJobs, Directory
from crewline.hub.overview.everywhere import Everywhere
from crewline.hub.overview.finding import Finding
from crewline.hub.overview.log import Log
from crewline.hub.overview.needs import Needs
from crewline.hub.overview.threads import Threads
from crewline.hub.sending import Sending
from crewline.hub.turns import Renewals, Turns
from crewline.hub.waiting import Waiting
from crewline.hub.whereabouts import Whereabouts
from crewline.inventory import Inventory
from crewline.jobs.check_in import CheckIn
from crewline.jobs.hiring import Hiring
from crewline.jobs.ledger import JobLedger
from crewline.jobs.operations import JobOperations
from crewline.jobs.origins import Origins
from crewline.jobs.oversight import Oversight
from crewline.jobs.ports import Ports
from crewline.jobs.service import Jobs
from crewline.jobs.setups import Setups
from crewline.jobs.spawning import Spawning
from crewline.jobs.stalls import Stalls
from crewline.jobs.steering import Steering
from crewline.jobs.tools import JobTools, Results
from crewline.jobs.watch import WatchOperations
from crewline.jobs.watcher import Watcher
from crewline.mcp_server.http import HttpApp
from crewline.mcp_server.server import Tools
from crewline.notify.agenda import Agenda
from crewline.notify.pushing import Pushing
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.checks import Checks
from crewline.pipelines.intake import Intake
from crewline.pipelines.nights import NightOperations
from crewline.pipelines.operations import RunOperations
from crewline.pipelines.publishing.descriptions import Descriptions
from crewline.pipelines.publishing.following import Following
from crewline.pipelines.publishing.operations import PullRequestOperations
from crewline.pipelines.reading import PIPELINES
from crewline.pipelines.reports import Reports
from crewline.pipelines.run import Run
from crewline.pipelines.service import Runs
from crewline.pipelines.starting import Starting
from crewline.pipelines.starting import asks as pipeline_asks
from crewline.pipelines.status import RunViews
from crewline.pipelines.steps import Steps
from crewline.project.approvals import Approvals
from crewline.project.files import Kind
from crewline.project.git_preferences import GitPreferences
from crewline.project.toolbox import Toolbox, tool_asks
from crewline.project.tools import TOOLS
from crewline.report.operations import Reporting
from crewline.report.work import Outcomes
from crewline.review.operations import ReviewOperations
from crewline.review.submissions import Submissions
from crewline.screens.commands import Commands
from crewline.screens.notices import Notices
from crewline.screens.panels import Panels
from crewline.screens.scenes import Scenes
from crewline.search.operations import Search
from crewline.search.sources import Sources
from crewline.store.agents import AgentStore
from crewline.store.approvals import ApprovalStore
from crewline.store.briefs import BriefStore
from crewline.store.database import Database, Records
from crewline.store.events import EventStore
from crewline.store.facts import FactStore
from crewline.store.guard import GuardStore
from crewline.store.leases import LeaseStore
from crewline.store.mail import MailStore
from crewline.store.meters import MeterStore
from crewline.store.notes import NoteStore
from crewline.store.projects import ProjectStore
from crewline.store.shared import SharedStore
from crewline.store.stamps import StampStore
from crewline.store.submissions import SubmissionStore
from crewline.store.tasks import TaskStore
from crewline.store.teams import TeamStore
from crewline.store.workers import WorkerStore
from crewline.teams.agents import RemoteAgents
from crewline.teams.delegation.incoming import Incoming
from crewline.teams.delegation.items import DelegationItems
from crewline.teams.delegation.ledger import Ledger
from crewline.teams.delegation.outgoing import Outgoing
from crewline.teams.delegation.questions import SharedQuestions
from crewline.teams.devices import Devices
from crewline.teams.mail.arrivals import Arrivals
from crewline.teams.mail.outbox import Outbox
from crewline.teams.operations import TeamOperations
from crewline.teams.shared.cards import Cards
from crewline.teams.shared.leases import LeaseReplica
from crewline.teams.shared.log import TeamLog
from crewline.teams.shared.notes import NoteReplica
from crewline.teams.shared.replay import Replay
from crewline.teams.shared.rooms import RoomReplica
from crewline.teams.shared.tasks import TaskReplica
from crewline.teams.shared.transfers import Transfers
from crewline.teams.stoppages import Stoppages
from crewline.teams.teams import Teams
from crewline.teams.terminal import Terminal
from crewline.teams.uplink import Uplink
from crewline.workers.driver import Driver
from crewline.workers.grants import Grants
from crewline.workers.operations import WorkerOperations
from crewline.workers.permissions import Permissions
from crewline.workers.service import Workers
from crewline.workers.wakefulness import Wakefulness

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
    """Stands in for a part that is built further down. What is read from it must never change."""
    return cast("Built", _Later(find))


class Hub(NamedTuple):
    """What the process needs of a hub."""

    transactions: Transactions
    events: Events
    operations: Operations
    presence: Presence
    usual_tools: UsualTools
    web: Web
    dashboard: DashboardServer
    backups: Backups
    connection: Callable[..., HubConnection]
    parts: Mapping[str, object]
    """All of them, by their names below, for tests to look into."""


def assemble(home: Path, database: Database, clock: Clock) -> Hub:
    # The parts are a table to run the eye down, which one argument to a line would bury.
    # fmt: off

    # The base
    signals, facts, history = Signals(), FactStore(database), EventStore(database)
    agent_store, task_store = AgentStore(database), TaskStore(database)
    lease_store, note_store = LeaseStore(database), NoteStore(database)
    brief_store, worker_store = BriefStore(database), WorkerStore(database)
    mail = MailStore(database)
    events = Events()
    transactions = Transactions(clock, signals, facts, database)
    operations = Operations(transactions)
    project_store = ProjectStore(database)
    places = Places(project_store, home)
    settings = Settings(signals, transactions, events, places, facts, home / "settings.toml",
                        registry.SETTINGS)
    base = clock, signals, transactions, events, settings, places

    # What the parts below ask of those above
    adapters: dict[str, Adapter] = {}
    remotes: Remotes = later(lambda: uplink)
    team_tasks: TeamTasks = later(lambda: task_replica)
    team_leases: TeamLeases = later(lambda: lease_replica)
    team_rooms: TeamRooms = later(lambda: room_replica)
    team_notes: TeamNotes = later(lambda: note_replica)
    team_transfers: TeamTransfers = later(lambda: transfers)
    pair_tasks: PairTasks = later(lambda: outgoing)
    requesters: Requesters = later(lambda: shared_questions)
    renewals: Renewals = later(lambda: renewal)
    waker: Waker = later(lambda: workers)
    casting: Casting = later(lambda: workers)
    stages: Stages = later(lambda: runs)
    note_scopes: NoteScopes = later(lambda: runs)
    parked_work: ParkedWork = later(lambda: parking)
    parcels: Parcels = later(lambda: transfers)
    agents_jobs: AgentsJobs = later(lambda: origins)
    results: Results = later(lambda: submissions)

    # Agents
    roster = Roster(*base, agent_store, remotes)
    activity = ActivityLog(*base, history, roster)
    presence = Presence(*base, agent_store, adapters, remotes, roster, activity)
    meters = Meters(*base, MeterStore(database), adapters, roster)
    titles = Titles(*base, adapters, roster, presence)
    waits = Waits(*base, lease_store, roster)

    # Mail
    notifier = Notifier(*base, roster)
    rooms = Rooms(Records(database, "rooms", Room), settings, roster)
    mailboxes = Mailboxes(*base, mail, remotes, roster, presence, rooms)
    questions = Questions(*base, mail, roster, presence, waits, mailboxes)
    waking = Waking(*base, mail, adapters, roster, presence, mailboxes, questions, waker)
    guard = Guard(*base, GuardStore(database), roster, mailboxes)
    digests = Digests(*base, mail, roster, presence, rooms, mailboxes)
    posts = Posts(settings, roster, rooms, mailboxes, digests, team_rooms)
    membership = Membership(*base, roster, activity, rooms, mailboxes, digests, team_rooms)

    # The board and leases
    board = Board(*base, task_store, history, note_store, team_tasks, roster, presence, activity,
                  note_scopes, parked_work, parcels)
    news = TaskNews(roster, mailboxes, board)
    offers = Offers(*base, task_store, mail, team_tasks, roster, presence, mailboxes, waking, board,
                    news)
    asks = Asks(task_store, mail, events, roster, activity, mailboxes, questions, board)
    tasking = Tasking(*base, team_tasks, roster, presence, waking, guard, board, stages, pair_tasks)
    changes = Changes(*base, roster, presence, mailboxes)
    wording = LeaseWording(clock, settings, roster, mailboxes, changes)
    auto_leases = AutoLeases(*base, lease_store, roster, presence, changes, wording)
    leasing = Leasing(*base, lease_store, team_leases, roster, presence, activity, waits, wording,
                      auto_leases)
    denials = Denials(*base, presence, waits, mailboxes, waking, auto_leases, leasing)
    edits = Edits(*base, changes, auto_leases, leasing, denials)
    shell = Shell(*base, roster, mailboxes, changes, auto_leases, leasing, denials, edits)

    # What spans them
    identity = Identity(*base, agent_store, mail, roster, presence, mailboxes, casting)
    whereabouts = Whereabouts(*base, project_store, roster, presence, activity, mailboxes)
    links = Links(*base, mail, adapters, presence, mailboxes, identity, whereabouts)
    dispatcher = Dispatcher(settings, operations, adapters, roster, mailboxes, identity)
    sending = Sending(*base, mail, remotes, roster, presence, waits, mailboxes, questions, waking,
                      guard, posts, board, asks, requesters)
    asking = Asking(transactions, mail, roster, mailboxes, questions, board, asks, sending,
                    requesters)
    dialogs = Dialogs(*base, Records(database, "dialogs", PutDialog), mail, adapters, roster,
                      presence, mailboxes, waking, asks, sending)
    waiting = Waiting(*base, roster, presence, waits, mailboxes, waking, board, leasing)
    turns = Turns(*base, mail, roster, presence, meters, titles, mailboxes, questions, waking,
                  digests, board, offers, auto_leases, leasing, identity, renewals)
    housekeeping = Housekeeping(*base, facts, history, mail, roster, presence, waits, rooms, guard,
                                board, leasing, identity)
    directory = Directory(*base, mail, adapters, remotes, roster, presence, board, offers, leasing,
                          identity, agents_jobs)
    needs = Needs(transactions, events, history, mail, roster, rooms, guard, board, asks)
    log = Log(transactions, history, mail, roster, waits, board)
    operations.register(meters, membership, tasking, leasing, sending, asking, waiting, directory,
                        needs)
    operations.register(
        Reading(*base, mail, roster, waits, rooms, mailboxes, digests),
        Importing(*base, facts, history, roster, board),
        Notes(*base, note_store, roster, activity, board, team_notes),
        CommitCheck(places, roster, leasing),
        Threads(mail, roster, rooms, mailboxes),
        log,
        Finding(history, mail, roster, board, log),
        Columns(history, roster, board),
        Editing(roster, activity, board, tasking),
        Everywhere(events, places, roster, board),
        Controls(*base, mail, remotes, roster, rooms, mailboxes, waking, guard, membership,
                 directory),
    )

    # Accounts
    book = AccountBook(home, registry.HOSTS)
    quotas = Quotas(*base, Records(database, "standings", Standing), facts, roster, activity,
                    presence, mailboxes, book)
    throttles = Throttles(*base, roster, presence, mailboxes, waking)
    runners = registry.runners()
    usage = UsageOperations(*base, roster, presence, meters, quotas,
                            lambda account: runners[account.host].plugin(account.locators).exists())
    operations.register(usage)

    # Workers, and a project's own files
    grants = Grants(facts, roster)
    operations.register(grants)
    permissions = Permissions(*base, mail, roster, presence, mailboxes, asks, sending, grants,
                              registry.GUARDED)
    new_driver = partial(Driver, *base, worker_store, mail, adapters, quotas, roster, presence,
                         edits, turns, renewals, permissions)
    workers = Workers(*base, worker_store, quotas, roster, presence, meters, runners, new_driver)
    wakefulness = Wakefulness(clock, settings, workers)
    job_store = Records(database, "jobs", Job, "task_id")
    groups = Records(database, "job_groups", Group)
    ledger = JobLedger(*base, job_store, roster, activity, mailboxes, board, groups)
    other_kinds: dict[Kind, Any] = {
        TOOLS: lambda source, _: tool_asks(source),
        PIPELINES: partial(pipeline_asks, ledger),
    }
    approvals = Approvals(*base, ApprovalStore(database), roster, workers, other_kinds)
    git_preferences = GitPreferences(settings, places, ApprovalStore(database))
    preferences.follow(git_preferences)
    toolbox = Toolbox(*base, roster, presence, activity, mailboxes, board, workers, approvals)
    operations.register(WorkerOperations(*base, book, workers), approvals, toolbox)

    # Handoffs
    logs = ConversationLogs(brief_store, clock, roster, presence)
    brief_facts = BriefFacts(places, mail, roster, board, leasing, edits)
    recall = Recall(places, brief_store, mail, adapters, board)
    briefs = Briefs(*base, brief_store, adapters, roster, activity, board, logs, brief_facts,
                    recall)
    renewal: Renewal = Renewal(*base, adapters, roster, presence, mailboxes, waking, logs,
                               brief_facts, briefs, lambda brief_id: dashboard.link_to(brief_id))
    parking = Parking(clock, settings, team_tasks, roster, presence, board, edits, workers, logs,
                      briefs)
    takeover = Takeover(*base, team_tasks, team_leases, roster, presence, mailboxes, board, leasing,
                        identity, logs, brief_facts, briefs, parking)
    handoffs = Handoffs(*base, team_tasks, roster, board, tasking, briefs, renewal, parking,
                        takeover, team_transfers)
    locating = Locating(places, adapters, roster, presence, board, book, workers, logs, briefs,
                        parking)
    welcome = Welcome(*base, roster, presence, board, briefs, parking, takeover)
    operations.register(
        Continuing(*base, adapters, roster, presence, identity, quotas, workers, briefs, parking,
                   logs, locating, welcome),
        Moving(*base, roster, presence, board, tasking, logs, briefs, renewal, parking, handoffs,
               team_transfers),
    )

    # Search
    stamps = StampStore(database)
    sources = Sources(places, stamps, mail, note_store, brief_store, roster, board)
    search = Search(*base, stamps, roster, board, briefs, handoffs, sources)
    operations.register(search)

    # Jobs
    watcher = Watcher(*base, facts, roster, board, asks, quotas, workers, parking, ledger)
    ports = Ports(facts)
    setups = Setups(*base, facts, mailboxes, workers, ports)
    hiring = Hiring(*base, facts, team_tasks, roster, presence, board, asks, quotas, workers,
                    approvals, briefs, parking, ledger, watcher, ports, setups)
    stalls = Stalls(clock, roster, board, asks, workers, ledger)
    oversight = Oversight(*base, mail, roster, presence, waits, board, workers, renewal, parking,
                          ledger, watcher, hiring, stalls)
    check_in = CheckIn(roster, presence, mailboxes, board, workers, logs, briefs, renewal, parking,
                       takeover, ledger, oversight)
    jobs = Jobs(*base, roster, board, book, workers, ledger, stalls, oversight)
    watch = WatchOperations(*base, roster, mailboxes, board, asks, quotas, workers, briefs, parking,
                            ledger, watcher, hiring, oversight)
    origins = Origins(settings, team_tasks, roster, presence, board, workers, ledger, watch)
    spawning = Spawning(*base, facts, roster, mailboxes, board, book, workers, approvals, ledger,
                        setups, jobs)
    operations.register(
        handoffs,
        watch,
        JobTools(*base, mail, roster, activity, mailboxes, board, tasking, asking, logs, handoffs,
                 ledger, results),
        spawning,
        JobOperations(*base, roster, board, workers, ledger, oversight, setups, jobs),
        Steering(*base, roster, presence, sending, workers, ledger, jobs),
    )

    # Runs
    assignments = Assignments(mailboxes, board, jobs)
    checks = Checks(activity, mailboxes, workers, ports, setups)
    intake = Intake(*base, roster, board, asks, workers, parking, jobs, spawning, assignments)
    steps = Steps(clock, jobs, assignments, checks, intake)
    reports = Reports(board, sending, assignments, steps)
    views = RunViews(events, note_store, board, jobs, assignments, checks, intake, steps)
    runs = Runs(*base, Records(database, "runs", Run), note_store, roster, activity, rooms, setups,
                jobs, assignments, checks, intake, steps, reports, views)
    starting = Starting(*base, note_store, approvals, ledger)
    run_operations = RunOperations(*base, roster, activity, waits, jobs, assignments, checks,
                                   intake, steps, runs, views, starting)
    descriptions = Descriptions(assignments, views)
    following = Following(*base, assignments, runs, descriptions)
    operations.register(
        run_operations,
        PullRequestOperations(transactions, roster, activity, runs, run_operations, descriptions,
                              following),
        NightOperations(*base, roster, activity, board, quotas, workers, approvals, jobs, intake,
                        runs, views),
    )
    operations.register(
        Cleaning(*base, roster, presence, board, workers, briefs, ledger, setups, runs)
    )
    submission_store = SubmissionStore(database)
    submissions = Submissions(*base, submission_store, history, roster, board, jobs, runs)
    operations.register(
        ReviewOperations(*base, submission_store, roster, board, tasking, runs,
                         run_operations, reports, submissions)
    )
    outcomes = Outcomes(clock, history, board, ledger, runs, views)
    operations.register(Reporting(*base, history, quotas, runs, outcomes))
    backups = Backups(*base, database)
    operations.register(backups)

    # Notifications
    agenda = Agenda(*base, Records(database, "notifications", Item), facts, roster, mailboxes,
                    board, ledger, runs)
    pushing = Pushing(*base, facts, roster, agenda, later(lambda: dashboard))
    operations.register(pushing)

    # Teams. The parts that need a key are built on first use, since they load the cryptography.
    @cache
    def online() -> SimpleNamespace:
        from crewline.teams.link.heartbeat import Heartbeat
        from crewline.teams.link.network import Network
        from crewline.teams.link.pairing import Pairs
        from crewline.teams.link.roll import Roll
        from crewline.teams.mail.transport import Transport
        from crewline.teams.recovery import Recovery
        from crewline.teams.shared.mending import Mending
        from crewline.teams.shared.relay_log import RelayLog
        from crewline.teams.shared.teaming import Teaming
        from crewline.teams.traffic import Traffic

        network = Network(*base, teams, devices, stoppages, terminal, uplink.switch_on())
        heartbeat = Heartbeat(*base, facts, devices, remote_agents, network)
        pairs = Pairs(*base, devices, network, heartbeat)
        transport = Transport(*base, team_store, devices, outbox, network, heartbeat, pairs,
                              arrivals)
        relay_log = partial(RelayLog, *base, teams, devices, team_log, network, replay)
        teaming = Teaming(*base, teams, devices, team_log, network, replay, relay_log)
        roll = Roll(*base, facts, devices, network, heartbeat)
        mending = Mending(*base, teams, devices, team_log, network, replay, relay_log)
        recovery = Recovery(*base, teams, devices, stoppages, outbox, team_log, network, roll,
                            pairs, mending)
        traffic = Traffic(*base, teams, devices, network, heartbeat, roll, pairs, transport,
                          relay_log)
        network.whispered.subscribe(transport.whispered)
        heartbeat.confirmed.subscribe(transport.confirmed)
        return SimpleNamespace(network=network, pairs=pairs, relay_log=relay_log, teaming=teaming,
                               traffic=traffic, recovery=recovery)

    network, traffic = later(lambda: online().network), later(lambda: online().traffic)
    pairs, teaming = later(lambda: online().pairs), later(lambda: online().teaming)
    team_store, shared_store = TeamStore(database), SharedStore(database)
    teams, terminal = Teams(team_store), Terminal(facts)
    devices = Devices(*base, facts, team_store, roster, teams)
    stoppages = Stoppages(teams, devices)
    remote_agents = RemoteAgents(*base, mail, adapters, roster, presence, questions, board, leasing,
                                 teams, devices)
    outbox = Outbox(*base, mail, team_store, roster, mailboxes, questions, asks, devices,
                    remote_agents)
    delegations = Ledger(clock, Records(database, "delegations", Delegation), roster, board,
                         devices, remote_agents, outbox)
    outgoing = Outgoing(*base, history, roster, activity, mailboxes, board, news, parking, jobs,
                        runs, devices, remote_agents, outbox, delegations)
    incoming = Incoming(*base, history, roster, activity, board, devices, remote_agents,
                        delegations)
    shared_questions = SharedQuestions(*base, mail, remotes, roster, mailboxes, board, asks,
                                       devices, remote_agents, outbox)
    items = DelegationItems(mailboxes, devices, outgoing, incoming, shared_questions)
    arrivals = Arrivals(*base, mail, roster, presence, mailboxes, questions, guard, board, asks,
                        devices, remote_agents, outbox, shared_questions, items)
    team_log = TeamLog(*base, team_store, teams, devices, stoppages, network)
    shared = *base, facts, shared_store, roster, mailboxes, teams, devices, remote_agents, team_log
    new_cards = partial(Cards, signals, history, roster, mailboxes, board, devices)
    task_replica = TaskReplica(*shared, history, waits, board, parking, new_cards, jobs, runs)
    lease_replica = LeaseReplica(*shared, waits, wording, auto_leases, leasing)
    room_replica = RoomReplica(*shared, mail, activity, rooms, questions, posts, membership, board)
    note_replica = NoteReplica(*shared, history, note_store)
    replicas = task_replica, lease_replica, room_replica, note_replica
    replay = Replay(*base, team_store, mailboxes, teams, devices, team_log, replicas)
    transfers = Transfers(*base, roster, waits, mailboxes, board, offers, briefs, parking, takeover,
                          teams, devices, team_log, lambda team_id: online().relay_log(team_id),
                          task_replica)
    uplink = Uplink(*base, teams, devices, remote_agents, outbox, stoppages, network, traffic)
    operations.register(
        TeamOperations(*base, roster, teams, devices, remote_agents, replay, terminal, uplink,
                       network, pairs, teaming, later(lambda: online().recovery)),
        Inventory(*base, project_store, mail, brief_store, roster, presence, board, whereabouts,
                  workers, briefs, ledger, runs, teams, search),
    )

    # Hosts, and what their terminals show
    scenes = Scenes(*base, mail, adapters, roster, presence, asks, dialogs, quotas)
    notices = Notices(mail, adapters, roster, presence, mailboxes, scenes)
    panels = Panels(*base, presence, scenes, notices)
    commands = Commands(*base, asking, scenes, notices)
    operations.register(commands)
    sessions = Sessions(*base, roster, presence, mailboxes, waking, edits, shell, links, turns,
                        dispatcher, quotas, workers, logs, briefs, renewal, parking, takeover,
                        welcome, dialogs, notices, panels, commands)
    for adapter in (Adapter(), *registry.adapters(sessions), ProbeAdapter(sessions)):
        adapters[adapter.host] = adapter

    # Faces
    def pages(login: "Login") -> ASGIApp:
        from crewline.dashboard.api import Api  # only a hub that serves pages loads these
        from crewline.dashboard.app import Routes
        from crewline.dashboard.feed import Feeds

        api = Api(*base, roster, board, dispatcher, directory)
        return Routes(places, briefs, api, Feeds(clock, signals, api), login)

    tools = Tools(*base, adapters, remotes, presence, mailboxes, links, dispatcher, toolbox)
    usual_tools = UsualTools(*base, ApprovalStore(database), roster, home)
    http = HttpApp(clock, mailboxes, identity, links, tools)
    web = Web(*base, facts, roster, identity, http)
    dashboard: DashboardServer = DashboardServer(transactions, facts, roster, pages)
    connection = partial(HubConnection, *base, adapters, roster, presence, mailboxes, links,
                         dispatcher, tools)
    operations.register(web, dashboard)
    # fmt: on

    # Each cache, with the tables that it mirrors. Sessions need their agents read first.
    transactions.mirror(places.reload, "projects", "landmarks")
    transactions.mirror(roster.reload, "agents", "bindings")
    transactions.mirror(presence.reload, "agents")
    transactions.mirror(mail.reload, "messages", "deliveries")
    transactions.mirror(guard.reload, "pairs")
    transactions.mirror(waits.reload, "watches")
    transactions.mirror(leasing.reload, "leases", "lease_queue")
    transactions.mirror(board.reload, "tasks")
    transactions.mirror(offers.reload, "offers")
    transactions.mirror(asks.reload, "asks")
    transactions.mirror(dialogs.reload, "dialogs")
    transactions.mirror(rooms.reload, "rooms")
    transactions.mirror(quotas.reload, "standings")
    transactions.mirror(workers.reload, "workers", "orders")
    transactions.mirror(git_preferences.reload, "approvals")
    transactions.mirror(briefs.reload, "briefs")
    transactions.mirror(ledger.reload, "jobs", "job_groups")
    transactions.mirror(runs.reload, "runs")
    transactions.mirror(agenda.reload, "notifications")
    transactions.mirror(teams.reload, "teams")
    transactions.mirror(devices.reload, "devices", "facts")
    transactions.mirror(delegations.reload, "delegations")
    transactions.mirror(task_replica.reload, "shared", "postings")
    transactions.mirror(lease_replica.reload, "shared", "postings", "teams", "agents")
    transactions.mirror(room_replica.reload, "shared")
    transactions.mirror(note_replica.reload, "shared", "postings")

    # Sessions are restored first, since every other part asks who is here. A watcher's worker
    # is adopted before the engine's first look, which would start a second.
    events.started.subscribe(transactions.reload, settings.refresh)
    for start in (
        links.restore,
        auto_leases.start,
        dialogs.review,
        lambda: transactions.clock_jumped(Jump(0, clock.now())),  # it may have, with no hub to see
        whereabouts.start,
        uplink.start,
        quotas.start,
        workers.start,
        wakefulness.review,
        renewal.start,
        parking.start,
        takeover.start,
        watcher.adopt,
        oversight.look_again,
        setups.start,
        runs.start,
        following.start,
        transfers.start,
        pushing.start,
        housekeeping.start,
    ):
        events.started.subscribe(partial(transactions.soon, start))
    events.stopping.subscribe(partial(transactions.soon, auto_leases.save))
    events.stopping.subscribe(transactions.stop, uplink.stop, transactions.flush)
    # Briefs and jobs go with their tasks, so the board is first.
    events.tidying.subscribe(guard.tidy, meters.tidy, board.tidy, workers.tidy, logs.tidy)
    events.tidying.subscribe(briefs.tidy, ledger.tidy, setups.tidy, runs.tidy)
    events.tidying.subscribe(team_log.tidy, devices.tidy, task_replica.tidy, search.tidy)
    events.tidying.subscribe(delegations.tidy, whereabouts.start)
    # Times are put right first, and then each part looks what is due.
    for timed in (presence, quotas, throttles, workers, ledger, stalls, briefs, leasing, teams):
        transactions.clock_jumped.subscribe(timed.clock_jumped)
    transactions.clock_jumped.subscribe(
        auto_leases.clock_jumped,
        devices.clock_jumped,
        housekeeping.clock_jumped,
        lambda _: board.schedule(),
        lambda _: lease_replica.schedule(),
        oversight.look_again,
        runs.look_at_nights,
    )
    events.project_missed.subscribe(whereabouts.missed)
    events.projects_changed.subscribe(oversight.look_again, runs.start)
    events.settings_changed.subscribe(wakefulness.review, pushing.settings_changed)
    events.settings_changed.subscribe(partial(transactions.soon, dialogs.review))
    events.settings_changed.subscribe(partial(transactions.soon, offers.review_all))
    events.settings_changed.subscribe(oversight.look_again, runs.look_at_nights)

    # A session is first matched to its worker, and its log kept, since the rest read both.
    # A successor becomes its agent before that agent's own parked work is claimed.
    events.session_began.subscribe(workers.session_began, check_in.session_began)
    events.session_joined.subscribe(quotas.session_joined)
    events.conversation_began.subscribe(
        lambda session, _: workers.of(session),
        logs.conversation_began,
        renewal.conversation_began,
        welcome.conversation_began,
        check_in.succeed,
        check_in.conversation_began,
    )
    events.turn_began.subscribe(
        lambda session, _: workers.of(session),
        logs.turn_began,
        throttles.turn_began,
        renewal.turn_began,
        check_in.succeed,
        takeover.turn_began,
        welcome.turn_began,
        check_in.turn_began,
        lambda session, _: dialogs.check(session),
        titles.turn_began,
    )
    events.replied.subscribe(quotas.replied, throttles.replied)
    events.tools_ran.subscribe(changes.tool_boundary)
    # At a usage limit a handoff in place is given up, and only then is the work parked.
    events.turn_ended.subscribe(
        lambda session, _: waits.turn_ended(session.agent_id),
        lambda session, _: changes.turn_ended(session.agent_id),
        lambda session, _: shell.turn_ended(session.agent_id),
        lambda session, _: auto_leases.end_all(session.agent_id, lease_rules.Ending.TURN_ENDED),
        quotas.turn_ended,
        throttles.turn_ended,
        workers.turn_ended,
        logs.turn_ended,
        renewal.turn_ended,
        parking.turn_ended,
        takeover.turn_ended,
        titles.turn_ended,
    )
    # Its mail is taken back before its brief lists it, and its work is parked before others
    # hear that they need not wait, or are offered any.
    events.agent_left.subscribe(
        lambda agent, _: waking.stop(agent.id),
        lambda agent, _: changes.agent_left(agent.id),
        lambda agent, _: shell.turn_ended(agent.id),
        lambda agent, _: auto_leases.end_all(agent.id, lease_rules.Ending.LAPSED),
        questions.agent_left,
        dialogs.agent_left,
        notices.agent_left,
        renewal.agent_left,
        parking.agent_left,
        takeover.agent_left,
        check_in.agent_left,
        oversight.look_again,
        lambda *_: waiting.review(),
        lambda *_: leasing.schedule(),
        lambda *_: lease_replica.schedule(),
        lambda *_: board.schedule(),
        lambda agent, _: offers.at_rest(agent.id, wants_more=False),
    )
    # Mail passes on after leases and tasks, whose transfer may write some.
    events.agent_adopted.subscribe(
        auto_leases.pass_on,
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
    events.made_progress.subscribe(outbox.made_progress)

    events.mail_wakes.subscribe(waking.consider)
    events.mail_posted.subscribe(notices.mail_posted)
    events.delivery_changed.subscribe(arrivals.delivery_changed, notices.delivery_changed)
    events.wake_failed.subscribe(
        lambda _: waiting.review(), partial(offers.at_rest, wants_more=False)
    )
    events.answered.subscribe(workers.answered, runs.answered, dialogs.answered)
    events.question_closed.subscribe(shared_questions.closed_here)
    events.operator_warned.subscribe(notifier.ring, agenda.operator_warned)
    events.recorded.subscribe(agenda.recorded)
    events.wait_may_be_over.subscribe(waiting.review)

    # A parked task is settled before its job is looked at, and a run, which may refuse the
    # change, reads both. Sending a task to another device may fail it, so that comes last.
    events.task_saved.subscribe(offers.follow)
    events.task_changed.subscribe(
        news.tell,
        asks.task_changed,
        parking.task_changed,
        takeover.task_changed,
        oversight.task_changed,
        setups.task_changed,
        runs.task_changed,
        agenda.task_changed,
        submissions.task_changed,
        shared_questions.task_changed,
        incoming.task_changed,
        outgoing.task_changed,
    )
    events.task_passed_over.subscribe(incoming.passed_over)
    events.board_changed.subscribe(offers.review)

    events.worker_changed.subscribe(
        oversight.worker_changed, toolbox.worker_changed, runs.worker_changed
    )
    events.worker_changed.subscribe(wakefulness.review)
    events.worker_relieved.subscribe(parking.worker_relieved, oversight.relieve)
    events.standing_changed.subscribe(oversight.look_again)
    events.brief_written.subscribe(quotas.brief_written, parking.brief_written, watch.brief_written)
    events.brief_written.subscribe(oversight.look_again, transfers.send_soon, runs.look_at_nights)
    events.job_changed.subscribe(
        oversight.look_again, lambda job: signals.fire(job.task_id), runs.job_changed
    )
    runs.changed.subscribe(following.run_changed)
    setups.settled.subscribe(oversight.look_again, runs.setup_settled)
    events.approvals_changed.subscribe(git_preferences.reload)
    events.approvals_changed.subscribe(oversight.look_again, lambda: signals.fire(POLICY))
    events.host_files_found.subscribe(oversight.look_again)

    devices.links_changed.subscribe(uplink.links_changed, outgoing.review, incoming.review)
    # Waiting mail fails with its own reason, before its recipients are given up on as away.
    devices.unlinked.subscribe(outbox.abandon, remote_agents.dismiss, shared_questions.unlinked)
    task_replica.parcel_changed.subscribe(transfers.parcel_changed)
    task_replica.parcel_lost.subscribe(transfers.send_again)

    events.run_folders.subscribe(runs.folder_of)

    # In the order in which the operator reads them.
    events.needs.subscribe(
        whereabouts.needs,
        needs.questions,
        needs.tasks,
        needs.walled_off,
        approvals.needs,
        devices.needs,
        stoppages.needs,
        usage.needs,
        throttles.needs,
        renewal.needs,
        watch.needs,
        watch.marked_needs,
        jobs.needs,
        runs.needs,
        following.needs,
        task_replica.needs,
        outgoing.needs,
        needs.stoppages,
        backups.needs,
    )
    events.problems.subscribe(
        settings.problems, transactions.problems, notifier.problems, uplink.problems
    )
    events.problems.subscribe(workers.problems, *(each.problems for each in replicas))
    events.problems.subscribe(backups.problems)
    events.problems.subscribe(pushing.problems)
    events.notices.subscribe(devices.notices)

    return Hub(
        transactions, events, operations, presence, usual_tools, web, dashboard, backups,
        connection, locals()
    )  # fmt: skip
