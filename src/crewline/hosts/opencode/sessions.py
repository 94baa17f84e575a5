"""Which of the hub's sessions an opencode session is.

opencode's sessions don't end: they leave the screen. So each has a seat of its own, except that the
one which follows `/new` takes the seat of the one that was cleared, if that is at rest, and
the heir that a handoff opens takes the seat of the one that it goes on from.
"""

from typing import TYPE_CHECKING

from crewline.core.agents import State
from crewline.hub.base.sessions import Arrival, Hello, Process, Session

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


def conversation(session_id: str) -> str:
    return f"conversation:opencode:{session_id}"


class Seats:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    def arrival(self, hello: Hello, session_id: str) -> Arrival:
        seats = [each for each in self._all() if any(link.hello is hello for link in each.links)]
        seat = next((each for each in seats if each.notes.get("id") == session_id), None)
        if seat := seat or self._vacated_for(session_id, seats):
            return Arrival(seat.anchor, seat.process)
        anchor = f"session:opencode:{hello.link}:{session_id}"
        while any(each.anchor == anchor and "id" in each.notes for each in seats):
            anchor += "+"  # its first seat has gone to another session
        return Arrival(anchor, Process.of(hello.pid), conversation(session_id))

    def take(self, seat: Session, session_id: str) -> None:
        if seat.notes.get("id") != session_id:
            self._hub.presence.remember(
                seat,
                id=session_id,
                transcript=f"opencode export {session_id}",
                is_briefed=False,
                is_cleared=False,
                successor=None,
                heir=None,
            )

    def note_shown(self, session_id: str) -> None:
        for seat in self._all():
            if seat.notes.get("id") == session_id:
                self._hub.presence.remember(seat, has_screen=True)

    def note_clear(self, left: str, opened: str | None) -> None:
        """The screen went from one session to the home screen, and perhaps on to another."""
        for seat in self._all():
            if seat.notes.get("id") == left:
                self._hub.presence.remember(seat, is_cleared=opened is None, successor=opened)

    def _vacated_for(self, session_id: str, seats: list[Session]) -> Session | None:
        if left := next((each for each in seats if each.notes.get("heir") == session_id), None):
            return left
        idle = [each for each in seats if _is_at_rest(each)]
        if agent_id := self._hub.agents.bound_to(conversation(session_id)):
            return next((each for each in idle if each.agent_id == agent_id), None)
        # A session's first request may come before or after the news that it is on screen.
        named = (each for each in idle if each.notes.get("successor") == session_id)
        cleared = (each for each in idle if each.notes.get("is_cleared"))
        return next(named, None) or next(cleared, None)

    def _all(self) -> list[Session]:
        return [each for each in self._hub.presence.sessions() if each.host == "opencode"]


def _is_at_rest(seat: Session) -> bool:
    has_given_up = seat.state is State.LIMITED and not seat.notes.get("will_retry")
    return seat.state is State.IDLE or has_given_up
