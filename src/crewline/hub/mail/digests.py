"""The posts that a member was not sent, gathered into one message."""

from typing import TYPE_CHECKING

from crewline.core import rooms, wording
from crewline.core.agents import State
from crewline.core.mail import Message
from crewline.core.rooms import Mode, Room
from crewline.core.wording import frames
from crewline.hub.base.clock import Timer

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_MAX_POSTS = 50
_CHARACTERS = frames.PUSH_CHARACTERS - 2000


class Digests:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._timers: dict[str, Timer] = {}
        self._last_woken: dict[str, float] = {}

    def consider(self, agent_id: str) -> None:
        """Wake an idle member for its digests if they are due, or else set a time to look again."""
        hub = self._hub
        if agent_id in self._timers or hub.presence.state_of(agent_id) is not State.IDLE:
            return
        missed = (self._missed(room, agent_id)[0] for room in self._behind(agent_id))
        posts = (post for posts in missed for post in posts if post.kind != "update")
        times = [each.sent_at for each in posts if not hub.mailboxes.only_informs(each.sender_id)]
        if not times:
            return
        quiet = hub.settings.number("room.digest_seconds", hub.roster.get(agent_id))
        due = rooms.digest_due(min(times), max(times), self._last_woken.get(agent_id, 0), quiet)
        if (delay := due - hub.clock.now()) > 0:
            self._timers[agent_id] = hub.clock.after(delay, lambda: self._look_again(agent_id))
        else:
            self._last_woken[agent_id] = hub.clock.now()
            self.deliver(agent_id, wakes=True)

    def is_behind(self, agent_id: str) -> bool:
        return bool(self._behind(agent_id))

    def deliver(self, agent_id: str, only: Room | None = None, *, wakes: bool = False) -> None:
        hub = self._hub
        for room in self._behind(agent_id):
            if only and room.id != only.id:
                continue
            posts, total = self._missed(room, agent_id)
            hub.rooms.save(rooms.caught_up(room, agent_id))
            if posts:
                mails = [hub.mailboxes.view(post, hub.roster.get(agent_id)) for post in posts]
                text = wording.digest(room.address, mails, total, hub.clock.now(), _CHARACTERS)
                hub.mailboxes.notify(agent_id, text, wakes=wakes)

    def _missed(self, room: Room, agent_id: str) -> tuple[list[Message], int]:
        seen = room.members[agent_id].seen
        return self._hub.mail.missed_posts(room.id, agent_id, seen, _MAX_POSTS)

    def _behind(self, agent_id: str) -> list[Room]:
        hub = self._hub
        if hub.roster.is_remote(agent_id):  # its own device keeps its place
            return []
        return [
            room
            for room in hub.rooms.of(agent_id)
            if (member := room.members[agent_id]).seen < room.latest
            and member.mode is not Mode.MUTE
            and hub.rooms.admits(room.id, hub.roster.get(agent_id))
        ]

    def _look_again(self, agent_id: str) -> None:
        del self._timers[agent_id]
        self._hub.transactions.soon(lambda: self.consider(agent_id))
