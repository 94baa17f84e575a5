"""The rooms that exist, and who is in them."""

from dataclasses import replace

from crewline.core import rooms
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.rooms import Room
from crewline.core.text import listed, quoted, suggestion
from crewline.core.views import RoomInfo
from crewline.hub.agents import Roster
from crewline.hub.base import Part, Settings
from crewline.store.database import Records


class Rooms(Part):
    """Every room, by its id."""

    _store: Records[Room]
    _settings: Settings
    _roster: Roster

    def __post_init__(self) -> None:
        self._by_id: dict[str, Room] = {}

    def reload(self) -> None:
        self._by_id = {room.id: room for room in self._store.all()}

    def all(self, project_id: str | None = None) -> list[Room]:
        return [room for room in self._by_id.values() if project_id in (None, room.project_id)]

    def listed_for(self, reader: Agent) -> list[Room]:
        """Another device may have written the topic of a room that a walled agent is not in."""
        is_walled = self._settings.wall_to_devices(reader) and not reader.is_operator
        return [
            replace(room, topic="") if is_walled and reader.id not in room.members else room
            for room in self.all(reader.project_id)
        ]

    def unheard_by(self, reader: Agent) -> list[str]:
        """The ids of those whose posts are behind a wall. The operator reads them all."""
        if reader.is_operator or not self._settings.wall_to_devices(reader):
            return []
        return [each.id for each in self._roster.known(reader.project_id) if each.is_remote]

    def get(self, room_id: str) -> Room:
        return self._by_id[room_id]

    def of(self, agent_id: str) -> list[Room]:
        return [room for room in self._by_id.values() if agent_id in room.members]

    def save(self, room: Room) -> Room:
        self._store.save(room)
        self._by_id[room.id] = room
        return room

    def find(self, typed: str, agent: Agent) -> Room:
        here = {room.name: room for room in self.all(agent.project_id)}
        room = here.get(rooms.room_name(typed))
        if room is None:
            hint = suggestion(typed, here) or f" Rooms here: {listed(here) or 'none'}."
            raise Refusal("unknown", f"There is no room {quoted(typed, 40)}.{hint}")
        if not self.admits(room.id, agent):
            raise Refusal("not_allowed", f"You are not in {room.address}. {self.way_in(room)}")
        return room

    def admits(self, room_id: str, agent: Agent) -> bool:
        room = self._by_id.get(room_id)
        is_off = self._settings.policy("rooms", agent) == "off"
        return room is not None and (agent.is_operator or (agent.id in room.members and not is_off))

    def view(self, room: Room, unread: int) -> RoomInfo:
        agent = self._roster.get
        members = {agent(each).name: member.mode.value for each, member in room.members.items()}
        return RoomInfo(room.name, room.topic, members, room.is_paused, unread)

    def delete(self, room: Room) -> None:
        self._store.delete(room.id)
        del self._by_id[room.id]

    def made_progress(self, agent_id: str) -> None:
        for room in self.of(agent_id):
            if room.posts and not room.is_paused:
                self.save(replace(room, posts=0))

    def way_in(self, room: Room) -> str:
        inside = listed(self._roster.get(each).name for each in room.members) or "human"
        return f"Ask {inside} to invite you."
