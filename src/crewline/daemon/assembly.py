"""A hub with all that is built on it."""

from pathlib import Path

from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.operations import Handoffs
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.handoff.successors import Successors
from crewline.handoff.takeover import Takeover
from crewline.handoff.watcher import Watcher
from crewline.hosts import registry
from crewline.hosts.probe import ProbeAdapter
from crewline.hosts.session import Sessions
from crewline.hub.agents.adapter import Adapter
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
from crewline.teams.service import Teams
from crewline.teams.shared.fetching import ParcelFetching
from crewline.teams.shared.leases import LeaseReplica
from crewline.teams.shared.notes import NoteReplica
from crewline.teams.shared.rooms import RoomReplica
from crewline.teams.shared.sending import ParcelSending
from crewline.teams.shared.tasks import TaskReplica
from crewline.workers.service import Workers

EXTENSIONS: tuple[type[Extension], ...] = (
    Approvals,
    Teams,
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
    TaskReplica,
    LeaseReplica,
    RoomReplica,
    NoteReplica,
    ParcelSending,
    ParcelFetching,
)
"""In the order in which they hear of each event."""


def assemble(home: Path, database: Database, clock: Clock | None = None) -> Hub:
    hub = Hub(home, database, registry.SETTINGS, EXTENSIONS, clock)
    sessions = Sessions(hub)
    adapters = (Adapter(), *registry.adapters(sessions), ProbeAdapter(sessions))
    hub.adapters = {each.host: each for each in adapters}
    hub.extension(Workers).runners = registry.runners()
    return hub
