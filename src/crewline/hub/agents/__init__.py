"""Who exists, who is here, and who waits.

An agent lasts, and at most one session plays it at a time. A session is a fact about a process, so
it survives a rollback. This package knows nothing of mail, tasks or leases. It declares what it
asks of hosts (`Adapter`) and of other devices (`Remotes`, `sharing`), and knows none of them.
"""

from crewline.hub.agents.activity import ActivityLog
from crewline.hub.agents.adapter import Adapters
from crewline.hub.agents.meters import Meters
from crewline.hub.agents.presence import Presence
from crewline.hub.agents.remotes import Remotes
from crewline.hub.agents.roster import Roster, operator_id
from crewline.hub.agents.sharing import TeamLeases, TeamTasks
from crewline.hub.agents.titles import Titles
from crewline.hub.agents.waits import Waits

__all__ = [
    "ActivityLog",
    "Adapters",
    "Meters",
    "Presence",
    "Remotes",
    "Roster",
    "TeamLeases",
    "TeamTasks",
    "Titles",
    "Waits",
    "operator_id",
]
