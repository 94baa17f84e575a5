"""A session whose provider has throttled it keeps its work, waits, and is rung again.

A worker's driver does the same for a worker, which may be throttled before it has a session.
"""

from collections.abc import Iterator
from functools import partial

from crewline.core import limits
from crewline.core.agents import Activity, State
from crewline.core.jumps import Jump
from crewline.core.views import Need
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import HubPart, Session
from crewline.hub.base.background import LONGEST_SLEEP
from crewline.hub.mail import Mailboxes, Waking
from crewline.system.local_time import moment

GO_ON = "Your provider turned your last request away for a moment. Go on where you stopped."


class Throttles(HubPart):
    """The sessions that are backing off. `Waking` leaves them alone meanwhile."""

    _roster: Roster
    _presence: Presence
    _mailboxes: Mailboxes
    _waking: Waking

    def clock_jumped(self, jump: Jump) -> None:
        """This also takes up the waits that the last hub left."""
        for session in self._presence.sessions():
            if at := session.notes.get("retry_at"):
                self._presence.remember(session, retry_at=jump.due(at, limits.LONGEST_THROTTLE))
                self._wait(session)

    def turn_ended(self, session: Session, how: Activity) -> None:
        notes, agent = session.notes, self._roster.get(session.agent_id)
        if how is not Activity.WAS_THROTTLED or session.worker_id or notes.get("retry_at"):
            return
        if notes.get("moved_with"):  # its work goes on elsewhere
            return
        count = notes.get("throttles", 0)
        at = limits.retry_time(count, notes.get("resets_at"), self._clock.now())
        self._presence.remember(session, throttles=count + 1, retry_at=at, resets_at=None)
        self._wait(session)
        if not count:
            can_ring = self._can_ring(session)
            then = f"is rung again at {moment(at)}" if can_ring else "goes on when you prompt it"
            news = f"{agent.name} was throttled by its provider. It keeps its work, and {then}."
            self._mailboxes.tell_operator(agent.project_id, news, "info" if can_ring else "warn")

    def turn_began(self, session: Session, request: str) -> None:
        if session.notes.get("retry_at"):
            self._presence.remember(session, retry_at=None)

    def replied(self, session: Session, asked_at: float) -> None:
        if session.notes.get("throttles"):
            self._presence.remember(session, throttles=0, retry_at=None)

    def needs(self, project_id: str) -> Iterator[Need]:
        for session in self._presence.sessions():
            agent = self._roster.get(session.agent_id)
            is_stopped = session.notes.get("throttles") and session.state is State.IDLE
            if agent.project_id == project_id and is_stopped and not self._can_ring(session):
                text = "It was throttled, and can't be rung. Prompt it, or move its work."
                command = f"crewline continue {agent.name}"
                yield Need("throttled", agent.name, agent.name, text, command)

    def _can_ring(self, session: Session) -> bool:
        policy = self._settings.policy("talk", self._roster.get(session.agent_id))
        return self._waking.can_wake(session) and policy != "off"

    def _wait(self, session: Session) -> None:
        if at := session.notes.get("retry_at"):
            seconds = max(at - self._clock.now(), 0.001)
            self._transactions.after(min(seconds, LONGEST_SLEEP), partial(self._ring, session, at))

    def _ring(self, session: Session, at: float) -> None:
        if not self._presence.is_live(session) or session.notes.get("retry_at") != at:
            return
        if self._clock.now() < at:
            self._wait(session)
        else:
            self._presence.remember(session, retry_at=None)
            self._mailboxes.notify(session.agent_id, GO_ON, wakes=True, topic="throttle")
