"""Recording what happens, other than mail."""

from crewline.core.views import Entry
from crewline.hub.agents.roster import Roster
from crewline.hub.base import ACTIVITY, HubPart
from crewline.store.events import EventStore


class ActivityLog(HubPart):
    """The stored events. Those of a task are its history."""

    _history: EventStore
    _roster: Roster

    def record(
        self,
        project_id: str,
        kind: str,
        actor_id: str,
        what: str,
        subject: str = "",
        text: str = "",
    ) -> None:
        actor = self._roster.signature(actor_id, project_id)
        entry = Entry(self._clock.now(), kind, actor, what, subject, text)
        self._history.add(project_id, entry)
        self._events.recorded(project_id, entry)
        self._signals.fire(ACTIVITY)
