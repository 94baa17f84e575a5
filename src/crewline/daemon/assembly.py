"""A hub with all that is built on it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.operations import Handoffs
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.handoff.successors import Successors
from crewline.handoff.takeover import Takeover
from crewline.handoff.watcher import Watcher
from crewline.hosts.adapters import ADAPTERS
from crewline.hosts.runners import RUNNERS
from crewline.hub.base.clock import Clock
from crewline.hub.extension import Extension
from crewline.hub.hub import Hub
from crewline.jobs.operations import JobOperations
from crewline.jobs.service import Jobs
from crewline.jobs.spawning import Spawning
from crewline.jobs.steering import Steering
from crewline.pipelines.service import Runs
from crewline.project.approvals import Approvals
from crewline.project.toolbox import Toolbox
from crewline.store.database import Database
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices
from crewline.teams.mail.arrivals import Arrivals
from crewline.teams.mail.outbox import Outbox
from crewline.teams.operations import TeamOperations
from crewline.teams.remotes import TeamRemotes
from crewline.teams.shared.fetching import ParcelFetching
from crewline.teams.shared.leases import LeaseReplica
from crewline.teams.shared.log import TeamLog
from crewline.teams.shared.notes import NoteReplica
from crewline.teams.shared.replay import Replay
from crewline.teams.shared.rooms import RoomReplica
from crewline.teams.shared.sending import ParcelSending
from crewline.teams.shared.tasks import TaskReplica
from crewline.teams.shared.transfers import Transfers
from crewline.teams.teams import Teams
from crewline.teams.uplink import Uplink
from crewline.workers.service import Workers

EXTENSIONS: tuple[type[Extension], ...] = (
    Approvals,
    Workers,
    ConversationLogs,
    Briefs,
    Renewal,
    Parking,
    Successors,
    Takeover,
    Watcher,
    Handoffs,
    Jobs,
    Spawning,
    JobOperations,
    Toolbox,
    Runs,
    Steering,
)
"""In the order in which they hear of each event."""


def assemble(home: Path, database: Database, clock: Clock | None = None) -> Hub:
    hub = Hub(home, database, ADAPTERS, EXTENSIONS, clock)
    hub.extension(Workers).runners = RUNNERS
    join_teams(hub)
    return hub


class _Later:
    def __init__(self, find: Callable[[], object]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> object:
        return getattr(self._find(), name)


def later(find: Callable[[], object]) -> Any:
    return _Later(find)


def join_teams(hub: Hub) -> None:
    briefs, parking = hub.extension(Briefs), hub.extension(Parking)

    @cache
    def online() -> SimpleNamespace:
        """The parts that need a key, and with it the cryptography."""
        from crewline.teams.link.heartbeat import Heartbeat
        from crewline.teams.link.network import Network
        from crewline.teams.link.pairing import Pairs
        from crewline.teams.mail.transport import Transport
        from crewline.teams.shared.relay_log import RelayLog
        from crewline.teams.shared.teaming import Teaming
        from crewline.teams.traffic import Traffic

        network = Network(uplink.switch_on(), hub, teams, devices)
        heartbeat = Heartbeat(hub, devices, agents, network)
        pairs = Pairs(hub, devices, network, heartbeat)
        transport = Transport(hub, devices, network, heartbeat, pairs, outbox, arrivals)
        relay_log = partial(RelayLog, hub, teams, devices, network, log, replay)
        teaming = Teaming(hub, teams, devices, network, log, replay, relay_log)
        traffic = Traffic(hub, teams, devices, network, heartbeat, pairs, transport, relay_log)
        network.whispered.subscribe(transport.whispered)
        heartbeat.confirmed.subscribe(transport.confirmed)
        return SimpleNamespace(
            network=network, pairs=pairs, relay_log=relay_log, teaming=teaming, traffic=traffic
        )

    network = later(lambda: online().network)
    teams = Teams(hub)
    devices = Devices(hub, teams)
    agents = RemoteAgents(hub, teams, devices)
    outbox = Outbox(hub, devices, agents)
    arrivals = Arrivals(hub, agents, outbox)
    log = TeamLog(hub, teams, devices, network)
    shared = (hub, teams, devices, agents, log)
    hub.sharing.tasks = tasks = TaskReplica(*shared)
    hub.sharing.leases = leases = LeaseReplica(*shared)
    hub.sharing.rooms = rooms = RoomReplica(*shared)
    hub.sharing.notes = notes = NoteReplica(*shared)
    replay = Replay(hub, teams, devices, log, {e.kind: e for e in (tasks, leases, rooms, notes)})
    transfers = Transfers(hub, lambda team_id: online().relay_log(team_id))
    sending = ParcelSending(hub, teams, devices, log, tasks, transfers, briefs, parking)
    fetching = ParcelFetching(hub, teams, devices, log, tasks, transfers, briefs, parking)
    uplink = Uplink(hub, teams, devices, network, later(lambda: online().traffic))
    hub.remotes = TeamRemotes(devices, agents, outbox, arrivals, uplink, network)
    pairs, teaming = later(lambda: online().pairs), later(lambda: online().teaming)
    asked = TeamOperations(hub, teams, devices, agents, replay, uplink, network, pairs, teaming)

    devices.links_changed.subscribe(uplink.links_changed)
    devices.unlinked.subscribe(outbox.abandon, agents.dismiss)
    tasks.parcel_changed.subscribe(sending.parcel_changed, fetching.parcel_changed)
    briefs.listeners.append(sending.send_soon)
    hub.extensions[1:1] = [teams, devices, outbox, log, uplink, asked]
    hub.extensions += [tasks, leases, rooms, notes, sending, fetching]
    for each in (asked, sending, fetching):
        hub.operations |= each.operations()
