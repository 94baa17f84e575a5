"""A post in a room: who gets it at once, and the room's loop guard."""

from collections.abc import Collection

from crewline.core import rooms
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import Message
from crewline.core.reach import Wall
from crewline.core.rooms import Mode, Room
from crewline.core.text import counted, listed
from crewline.core.views import Receipt
from crewline.hub.agents import Roster, operator_id
from crewline.hub.agents.sharing import TeamRooms
from crewline.hub.base import Part, Settings
from crewline.hub.mail.digests import Digests
from crewline.hub.mail.mailboxes import Mailboxes
from crewline.hub.mail.rooms import Rooms


class Posts(Part):
    """Routes posts in rooms."""

    _settings: Settings
    _roster: Roster
    _rooms: Rooms
    _mailboxes: Mailboxes
    _digests: Digests
    _team_rooms: TeamRooms

    def room_addressed(self, sender: Agent, to: str | None, parent: Message | None) -> Room | None:
        """A reply to a post goes to its room, unless it is addressed to somebody."""
        if to is None and parent and parent.room_id and self._rooms.admits(parent.room_id, sender):
            to = parent.address
        if to is None or not to.lstrip().startswith("#"):
            return None
        room = self._rooms.find(to, sender)
        is_held_up = room.is_paused and not sender.is_operator
        if is_held_up and self._settings.value("guard.enabled", sender):
            raise Refusal(
                "paused",
                f"{room.address} was paused after {room.posts} posts with no operator input, "
                "file edit or task change. The operator has been told. Go on with your own work.",
            )
        return room

    def audience(
        self,
        room: Room,
        sender: Agent,
        text: str,
        parent: Message | None,
        calls: Collection[str] = (),
    ) -> list[Agent]:
        """Those who get a post as they would a message, after what they missed before it.

        A remote sender knows people by other names, so its mentions come as `calls`.
        """
        everyone = map(self._roster.get, (*room.members, operator_id(room.project_id)))
        admitted = (each for each in everyone if self._rooms.admits(room.id, each))
        wall = self._settings.wall
        others = [each for each in admitted if each.id != sender.id and not wall(sender, each)]
        known_names = [] if sender.is_remote else [each.name for each in others]
        called = rooms.mentioned(text, ["all", *known_names])

        def hears_now(agent: Agent) -> bool:
            is_replied_to = parent and parent.sender_id == agent.id
            if agent.name in called or agent.id in calls or is_replied_to:
                return True
            mode = None if agent.is_operator else room.members[agent.id].mode
            return mode is Mode.PUSH or (mode is Mode.DIGEST and "all" in called)

        reachable = (each for each in others if self._settings.policy("talk", each) != "off")
        listeners = [each for each in reachable if hears_now(each)]
        for listener in listeners:
            if not (listener.is_operator or listener.is_remote):
                self._digests.deliver(listener.id, room)
        return listeners

    def posted(
        self, room_id: str, sender: Agent, post: Message, listeners: list[Agent]
    ) -> list[Receipt]:
        room = self._count(self._rooms.get(room_id), sender, post.seq)
        if not sender.is_remote:
            self._team_rooms.posted(sender, room, post)
        served = {sender.id, *(each.id for each in listeners)}
        hearing = (each for each, member in room.members.items() if member.mode is not Mode.MUTE)
        walls = {each: wall for each in room.members if (wall := self._wall(sender, each))}
        later = [each for each in hearing if each not in served and each not in walls]
        for agent_id in later:
            self._digests.consider(agent_id)
        details = []
        if remote := [each.name for each in listeners if each.is_remote]:
            details.append(f"on its way to {listed(remote)}")
        if later:
            members = counted(len(later), "member")
            details.append(f"in the next digest of {members}; @name reaches one now")
        if walls:
            kept_out = listed(self._roster.get(each).name for each in walls)
            details.append(f"not for {kept_out} ({next(iter(walls.values())).policy})")
        if room.is_paused:
            details.append("the room is paused until `crewline guard resume`")
        crew = {each.name: each for each in self._roster.known(room.project_id)}
        called = sorted(rooms.mentioned(post.text, list(crew)))
        outside = [name for name in called if crew[name].id not in room.members]
        return [
            Receipt(room.address, "posted", "; ".join(details)),
            *(Receipt(name, "refused", f"not in {room.address}; invite them") for name in outside),
        ]

    def _wall(self, sender: Agent, member_id: str) -> Wall | None:
        return self._settings.wall(sender, self._roster.get(member_id))

    def _count(self, before: Room, sender: Agent, seq: int) -> Room:
        is_guarded = self._settings.value("guard.enabled", sender)
        limit = self._settings.number("guard.room_posts", sender) if is_guarded else None
        room = rooms.after_post(before, seq, by_operator=sender.is_operator, limit=limit)
        if room.is_paused and not before.is_paused:
            self._mailboxes.tell_operator(
                room.project_id,
                f"{room.address} was paused after {room.posts} posts with no progress. "
                "`crewline guard resume` lets it go on.",
            )
        return self._rooms.save(room)
