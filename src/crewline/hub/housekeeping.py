"""Forgetting what is old. Unread mail is never dropped, nor an agent that has any mail."""

from crewline.core.jumps import Jump
from crewline.core.rooms import Mode
from crewline.hub.agents import Presence, Roster, Waits
from crewline.hub.base import HubPart
from crewline.hub.board import Board
from crewline.hub.identity import Identity
from crewline.hub.leases import Leasing
from crewline.hub.mail import Guard, Rooms
from crewline.store.events import EventStore
from crewline.store.facts import FactStore
from crewline.store.mail import MailStore

_EVERY_SECONDS = 3600
_FIRST_AFTER_SECONDS = 60
_KEEP_RESULTS_SECONDS = 3600
_DOUBT_SECONDS = 86400


class Housekeeping(HubPart):
    """Tidies once an hour."""

    _facts: FactStore
    _history: EventStore
    _mail: MailStore
    _roster: Roster
    _presence: Presence
    _waits: Waits
    _rooms: Rooms
    _guard: Guard
    _board: Board
    _leasing: Leasing
    _identity: Identity

    def __post_init__(self) -> None:
        self._jumps: list[tuple[float, float]] = []
        """When each came, by the time awake, and how far it went."""

    def clock_jumped(self, jump: Jump) -> None:
        self._jumps.append((self._clock.awake(), jump.seconds))

    def _doubt(self) -> float:
        """A clock that has leapt ahead may be wrong, so for a day the leap makes nothing old."""
        yesterday = self._clock.awake() - _DOUBT_SECONDS
        self._jumps = [each for each in self._jumps if each[0] > yesterday]
        return max(0, sum(seconds for _, seconds in self._jumps))

    def start(self, delay: float = _FIRST_AFTER_SECONDS) -> None:
        def run() -> None:
            self.start(_EVERY_SECONDS)
            self._transactions.soon(self.tidy)

        self._clock.after(delay, run)

    def tidy(self) -> None:
        now = self._clock.now() - self._doubt()
        long_ago = now - self._settings.number("mail.keep_days") * 86400
        self._mail.drop_settled(long_ago)
        self._facts.drop_results(now - _KEEP_RESULTS_SECONDS)
        self._history.drop_old(long_ago)
        self._events.tidying(long_ago)
        awaited_from = {
            room.id: min(
                (
                    member.seen + 1
                    for agent_id, member in room.members.items()
                    if member.mode is not Mode.MUTE and not self._roster.is_remote(agent_id)
                ),
                default=room.latest + 1,
            )
            for room in self._rooms.all()
        }
        self._mail.drop_posts(long_ago, awaited_from)
        needed = {
            *self._board.people(),
            *(agent_id for room in self._rooms.all() for agent_id in room.members),
            *self._identity.token_holders(),
            *(session.agent_id for session in self._presence.sessions()),
            *(lease.holder_id for lease in self._leasing.known()),
            *(agent_id for ids in self._guard.paused() for agent_id in ids),
        }
        for agent in self._roster.known():
            has_policy = agent.policy and not agent.is_remote
            is_wanted = agent.id in needed or has_policy or agent.seen_at > long_ago
            if not is_wanted and not self._mail.has_history(agent.id):
                self._waits.forget(agent.id)
                self._roster.delete(agent)
