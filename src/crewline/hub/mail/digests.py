"""The posts that a member was not sent, gathered into one message."""

from collections import Counter

from crewline.core import names, rooms, wording
from crewline.core.agents import Agent, State
from crewline.core.mail import DeliveryState, Message
from crewline.core.rooms import Mode, Room
from crewline.core.wording import frames
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import HubPart, Timer
from crewline.hub.mail.mailboxes import Mailboxes
from crewline.hub.mail.rooms import Rooms
from crewline.store.mail import MailStore

_MAX_POSTS = 50
_MAX_NOTICES = 200
_CHARACTERS = frames.PUSH_CHARACTERS - 2000


class Digests(HubPart):
    """Times and writes each member's digests."""

    _mail: MailStore
    _roster: Roster
    _presence: Presence
    _rooms: Rooms
    _mailboxes: Mailboxes

    def __post_init__(self) -> None:
        self._timers: dict[str, Timer] = {}
        self._last_woken: dict[str, float] = {}

    def consider(self, agent_id: str) -> None:
        """Wake an idle member for its digests if they are due, or else set a time to look again."""
        if agent_id in self._timers or self._presence.state_of(agent_id) is not State.IDLE:
            return
        missed = (self._missed(room, agent_id)[0] for room in self._behind(agent_id))
        posts = (post for posts in missed for post in posts if post.kind != "update")
        times = [each.sent_at for each in posts if not self._mailboxes.only_informs(each.sender_id)]
        if not times:
            return
        quiet = self._settings.number("room.digest_seconds", self._roster.get(agent_id))
        # Another device's clock may be a little ahead. A time far ahead is from before ours was
        # put back, and holds nothing up.
        known = min(times), max(times), self._last_woken.get(agent_id, 0)
        first, last, woken = (each if each <= self._clock.now() + quiet else 0 for each in known)
        due = rooms.digest_due(first, last, woken, quiet)
        if (delay := due - self._clock.now()) > 0:
            self._timers[agent_id] = self._clock.after(delay, lambda: self._look_again(agent_id))
        else:
            self._last_woken[agent_id] = self._clock.now()
            self.deliver(agent_id, wakes=True)

    def is_behind(self, agent_id: str) -> bool:
        return bool(self._behind(agent_id))

    def unread(self, agent: Agent) -> Counter[str]:
        """By room: its posts in the agent's mailbox, singly or in a digest, or yet to get there."""
        waiting = self._mail.unread_by_origin(agent.id)
        counts = Counter({origin: count for origin, (count, _) in waiting.items()})
        for room in self._behind(agent.id):
            counts[room.id] += self._missed(room, agent.id)[1]
        ids = {room.address: room.id for room in self._rooms.of(agent.id)}
        for notice, delivery in self._mail.unread(agent.id, _MAX_NOTICES, sender_id=names.SYSTEM):
            address, posts = wording.digested(notice.text)
            if address in ids and delivery.state is not DeliveryState.OFFERED:
                counts[ids[address]] += posts
        return counts

    def deliver(self, agent_id: str, only: Room | None = None, *, wakes: bool = False) -> None:
        for room in self._behind(agent_id):
            if only and room.id != only.id:
                continue
            posts, total = self._missed(room, agent_id)
            self._rooms.save(rooms.caught_up(room, agent_id))
            if posts:
                mails = [self._mailboxes.view(post, self._roster.get(agent_id)) for post in posts]
                text = wording.digest(room.address, mails, total, self._clock.now(), _CHARACTERS)
                self._mailboxes.notify(agent_id, text, wakes=wakes)

    def _missed(self, room: Room, agent_id: str) -> tuple[list[Message], int]:
        seen = room.members[agent_id].seen
        unheard = self._rooms.unheard_by(self._roster.get(agent_id))
        return self._mail.missed_posts(room.id, agent_id, seen, _MAX_POSTS, unheard)

    def _behind(self, agent_id: str) -> list[Room]:
        if self._roster.is_remote(agent_id):  # its own device keeps its place
            return []
        return [
            room
            for room in self._rooms.of(agent_id)
            if (member := room.members[agent_id]).seen < room.latest
            and member.mode is not Mode.MUTE
            and self._rooms.admits(room.id, self._roster.get(agent_id))
        ]

    def _look_again(self, agent_id: str) -> None:
        del self._timers[agent_id]
        self._transactions.soon(lambda: self.consider(agent_id))
