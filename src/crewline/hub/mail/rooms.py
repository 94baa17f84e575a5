"""The `room` operation, and who gets a post."""

from dataclasses import replace
from typing import TYPE_CHECKING

from crewline.core import rooms
from crewline.core.agents import OPERATOR_HOST, PERSON_HOST, Agent
from crewline.core.errors import Refusal
from crewline.core.ids import new_id
from crewline.core.requests.board import RoomRequest
from crewline.core.rooms import Mode, Room
from crewline.core.text import listed, quoted, suggestion
from crewline.core.views import RoomInfo
from crewline.hub.base.sessions import Call

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


class Rooms:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._by_id: dict[str, Room] = {}

    def reload(self) -> None:
        self._by_id = {room.id: room for room in self._hub.room_store.all()}

    def all(self, project_id: str | None = None) -> list[Room]:
        return [room for room in self._by_id.values() if project_id in (None, room.project_id)]

    def get(self, room_id: str) -> Room:
        return self._by_id[room_id]

    def of(self, agent_id: str) -> list[Room]:
        return [room for room in self._by_id.values() if agent_id in room.members]

    def save(self, room: Room) -> Room:
        self._hub.room_store.save(room)
        self._by_id[room.id] = room
        return room

    def find(self, typed: str, agent: Agent, *, as_member: bool = True) -> Room:
        here = {room.name: room for room in self.all(agent.project_id)}
        room = here.get(rooms.room_name(typed))
        if room is None:
            hint = suggestion(typed, here) or f" Rooms here: {listed(here) or 'none'}."
            raise Refusal("unknown", f"There is no room {quoted(typed, 40)}.{hint}")
        if as_member and not self.admits(room.id, agent):
            raise Refusal("not_allowed", f"You are not in {room.address}. {self._way_in(room)}")
        return room

    def admits(self, room_id: str, agent: Agent) -> bool:
        room = self._by_id.get(room_id)
        is_off = self._hub.settings.policy("rooms", agent) == "off"
        return room is not None and (agent.is_operator or (agent.id in room.members and not is_off))

    async def room(self, call: Call, request: RoomRequest) -> list[RoomInfo]:
        hub = self._hub

        def everything() -> list[RoomInfo]:
            return [self.view(room) for room in self.all(hub.caller(call).project_id)]

        def changed() -> list[RoomInfo]:
            agent, before = hub.caller(call), dict(self._by_id)
            room = self._change(agent, request)
            hub.sharing.rooms.changed(agent, before.get(room.id), room)
            return [self.view(room)]

        if request.action == "list":
            return await hub.transactions.commit(everything)
        return await hub.once(call, list[RoomInfo], changed)

    def view(self, room: Room) -> RoomInfo:
        agent = self._hub.roster.get
        members = {agent(each).name: member.mode.value for each, member in room.members.items()}
        return RoomInfo(room.name, room.topic, members, room.is_paused)

    def welcome(self, agent_id: str, room: Room, by: Agent) -> None:
        news = f'{by.name} put you in {room.address}. Post with send(to="{room.address}").'
        if room.topic:
            news += f" Its topic, in its creator's words: {quoted(room.topic)}."
        self._hub.mailboxes.notify(agent_id, news)

    def lift_pause(self, room: Room) -> None:
        for agent_id in room.members:
            self._hub.mailboxes.notify(agent_id, f"The operator lets {room.address} go on.")
        self.save(replace(room, posts=0, is_paused=False))

    def close(self, call: Call, request: RoomRequest) -> None:
        operator = self._hub.caller(call)
        room = self.find(request.name or "", operator)
        self.remove(room, operator)
        self._hub.sharing.rooms.changed(operator, room, None)

    def remove(self, room: Room, by: Agent) -> None:
        hub = self._hub
        who = "The operator" if by.is_operator else by.name
        for agent_id in room.members:
            hub.digests.deliver(agent_id, room)
            hub.mailboxes.notify(agent_id, f"{who} has closed {room.address}.")
        self._record(by, "closed", room)
        self.delete(room)

    def delete(self, room: Room) -> None:
        self._hub.room_store.delete(room.id)
        del self._by_id[room.id]

    def progress(self, agent_id: str) -> None:
        for room in self.of(agent_id):
            if room.posts and not room.is_paused:
                self.save(replace(room, posts=0))

    def pass_on(self, agent_id: str, heir_id: str) -> None:
        for room in self.of(agent_id):
            others = rooms.without_members(room, [agent_id]).members
            after = self.save(replace(room, members={heir_id: room.members[agent_id], **others}))
            self._hub.sharing.rooms.changed(self._hub.roster.get(heir_id), room, after)

    def _change(self, agent: Agent, request: RoomRequest) -> Room:
        if not request.name:
            raise Refusal("invalid", "Give the room's name.")
        named = [self._member(each, agent) for each in request.members]
        # An operator is in every room.
        named = [each for each in named if each.host not in (OPERATOR_HOST, PERSON_HOST)]
        if request.action == "create":
            return self._invite(self._create(agent, request.name, request), agent, named)
        room = self.find(request.name, agent)
        if request.action == "invite":
            if not named:
                raise Refusal("invalid", "Name the members to invite.")
            return self._invite(room, agent, named)
        if not agent.is_operator and any(each.id != agent.id for each in named):
            raise Refusal("not_yours", "Only the operator can do that for others.")
        if outside := [each.name for each in named if each.id not in room.members]:
            raise Refusal("unknown", f"Not in {room.address}: {listed(outside)}.")
        if agent.is_operator and not named and (request.members or request.action == "leave"):
            raise Refusal("invalid", "The operator is in every room. Name agents.")
        ids = [each.id for each in named] or [agent.id]
        if request.action == "leave":
            what = "took out of" if agent.is_operator else "left"
            self._record(agent, what, room, listed(each.name for each in named))
            return self.save(rooms.without_members(room, ids))
        if request.mode is None:
            raise Refusal("invalid", "Give a mode: digest, push or mute.")
        if agent.is_operator and not named:
            room, ids = replace(room, mode=Mode(request.mode)), list(room.members)
        return self.save(rooms.with_mode(room, ids, Mode(request.mode)))

    def _member(self, typed: str, by: Agent) -> Agent:
        member = self._hub.roster.find(typed, by.project_id)
        if member.project_id != by.project_id:
            raise Refusal("invalid", f"{member.name} is in another project.")
        return member

    def _create(self, agent: Agent, typed: str, request: RoomRequest) -> Room:
        hub = self._hub
        if hub.settings.policy("rooms", agent) != "create":
            raise Refusal(
                "not_allowed",
                "Your policy (rooms = member) lets you use the rooms that you are invited to.",
            )
        name, here = rooms.room_name(typed), self.all(agent.project_id)
        for room in here:
            if room.name == name:
                advice = "You are in it." if self.admits(room.id, agent) else self._way_in(room)
                raise Refusal("conflict", f"{room.address} exists. {advice}")
        if len(here) >= rooms.MAX_ROOMS:
            reason = f"A project has at most {rooms.MAX_ROOMS} rooms. The operator can close some."
            raise Refusal("full", reason)
        mode = Mode(request.mode or Mode.DIGEST)
        room = Room(
            new_id("r", hub.random), agent.project_id, name, request.topic, mode, is_shared=True
        )
        self._record(agent, "created", room, room.topic)
        return room if agent.is_operator else rooms.with_members(room, [agent.id])

    def _invite(self, room: Room, by: Agent, invited: list[Agent]) -> Room:
        hub = self._hub
        newcomers = {each.id: each for each in invited if each.id not in room.members}
        for newcomer in newcomers.values():
            if not newcomer.is_remote and hub.settings.policy("rooms", newcomer) == "off":
                reason = f"{newcomer.name} joins no rooms (policy rooms = off)."
                raise Refusal("not_allowed", reason)
            self.welcome(newcomer.id, room, by)
        if newcomers:
            self._record(by, "invited to", room, listed(each.name for each in newcomers.values()))
        return self.save(rooms.with_members(room, list(newcomers)))

    def _way_in(self, room: Room) -> str:
        inside = listed(self._hub.roster.get(each).name for each in room.members) or "human"
        return f"Ask {inside} to invite you."

    def _record(self, agent: Agent, what: str, room: Room, text: str = "") -> None:
        self._hub.activity.record(room.project_id, "room", agent.id, what, room.address, text)
