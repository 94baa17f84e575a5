"""The `room` operation: making and closing rooms, and changing who is in them."""

from dataclasses import replace

from crewline.core import rooms
from crewline.core.agents import OPERATOR_HOST, PERSON_HOST, Agent
from crewline.core.errors import Refusal
from crewline.core.requests.board import RoomRequest
from crewline.core.rooms import Mode, Room
from crewline.core.text import listed, quoted
from crewline.core.views import RoomInfo
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.agents.sharing import TeamRooms
from crewline.hub.base import Call, HubPart, mint, operation, operator_acts
from crewline.hub.mail.digests import Digests
from crewline.hub.mail.mailboxes import Mailboxes
from crewline.hub.mail.rooms import Rooms


class Membership(HubPart):
    """Changes rooms, and tells their members."""

    _roster: Roster
    _activity: ActivityLog
    _rooms: Rooms
    _mailboxes: Mailboxes
    _digests: Digests
    _team_rooms: TeamRooms

    @operation("room", policy="rooms")
    async def room(self, call: Call, request: RoomRequest) -> list[RoomInfo]:

        def everything() -> list[RoomInfo]:
            reader = self._roster.caller(call)
            unread, here = self._digests.unread(reader), self._rooms.listed_for(reader)
            return [self._rooms.view(room, unread[room.id]) for room in here]

        def changed() -> list[RoomInfo]:
            agent, before = self._roster.caller(call), {room.id: room for room in self._rooms.all()}
            room = self._change(agent, request)
            self._team_rooms.changed(agent, before.get(room.id), room)
            return [self._rooms.view(room, self._digests.unread(agent)[room.id])]

        if request.action == "list":
            return await self._transactions.commit(everything)
        return await self._transactions.once(call, list[RoomInfo], changed)

    def welcome(self, agent_id: str, room: Room, by: Agent) -> None:
        news = f'{by.name} put you in {room.address}. Post with send(to="{room.address}").'
        if room.topic:
            news += f" Its topic, in its creator's words: {quoted(room.topic)}."
        self._mailboxes.notify(agent_id, news)

    def lift_pause(self, room: Room) -> None:
        for agent_id in room.members:
            self._mailboxes.notify(agent_id, f"The operator lets {room.address} go on.")
        self._rooms.save(replace(room, posts=0, is_paused=False))

    @operator_acts("room.close")
    def close(self, call: Call, request: RoomRequest) -> None:
        operator = self._roster.caller(call)
        room = self._rooms.find(request.name or "", operator)
        self.remove(room, operator)
        self._team_rooms.changed(operator, room, None)

    def remove(self, room: Room, by: Agent) -> None:
        who = "The operator" if by.is_operator else by.name
        for agent_id in room.members:
            self._digests.deliver(agent_id, room)
            self._mailboxes.notify(agent_id, f"{who} has closed {room.address}.")
        self._record(by, "closed", room)
        self._rooms.delete(room)

    def pass_on(self, agent_id: str, heir_id: str) -> None:
        for room in self._rooms.of(agent_id):
            others = rooms.without_members(room, [agent_id]).members
            members = {heir_id: room.members[agent_id], **others}
            after = self._rooms.save(replace(room, members=members))
            self._team_rooms.changed(self._roster.get(heir_id), room, after)

    def _change(self, agent: Agent, request: RoomRequest) -> Room:
        if not request.name:
            raise Refusal("invalid", "Give the room's name.")
        named = [self._member(each, agent) for each in request.members]
        # An operator is in every room.
        named = [each for each in named if each.host not in (OPERATOR_HOST, PERSON_HOST)]
        if request.action == "create":
            return self._invite(self._create(agent, request.name, request), agent, named)
        room = self._rooms.find(request.name, agent)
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
            return self._rooms.save(rooms.without_members(room, ids))
        if request.mode is None:
            raise Refusal("invalid", "Give a mode: digest, push or mute.")
        if agent.is_operator and not named:
            room, ids = replace(room, mode=Mode(request.mode)), list(room.members)
        return self._rooms.save(rooms.with_mode(room, ids, Mode(request.mode)))

    def _member(self, typed: str, by: Agent) -> Agent:
        member = self._roster.find(typed, by.project_id, by)
        if member.project_id != by.project_id:
            raise Refusal("invalid", f"{member.name} is in another project.")
        return member

    def _create(self, agent: Agent, typed: str, request: RoomRequest) -> Room:
        if self._settings.policy("rooms", agent) != "create":
            raise Refusal(
                "not_allowed",
                "Your policy (rooms = member) lets you use the rooms that you are invited to.",
            )
        name, here = rooms.room_name(typed), self._rooms.all(agent.project_id)
        for room in here:
            if room.name == name:
                is_in = self._rooms.admits(room.id, agent)
                advice = "You are in it." if is_in else self._rooms.way_in(room)
                raise Refusal("conflict", f"{room.address} exists. {advice}")
        if len(here) >= rooms.MAX_ROOMS:
            reason = f"A project has at most {rooms.MAX_ROOMS} rooms. The operator can close some."
            raise Refusal("full", reason)
        mode = Mode(request.mode or Mode.DIGEST)
        room = Room(mint("r"), agent.project_id, name, request.topic, mode, is_shared=True)
        self._record(agent, "created", room, room.topic)
        return room if agent.is_operator else rooms.with_members(room, [agent.id])

    def _invite(self, room: Room, by: Agent, invited: list[Agent]) -> Room:
        newcomers = {each.id: each for each in invited if each.id not in room.members}
        for newcomer in newcomers.values():
            if wall := self._settings.wall(by, newcomer):
                raise wall.refusal()
            if not newcomer.is_remote and self._settings.policy("rooms", newcomer) == "off":
                reason = f"{newcomer.name} joins no rooms (policy rooms = off)."
                raise Refusal("not_allowed", reason)
            self.welcome(newcomer.id, room, by)
        if newcomers:
            self._record(by, "invited to", room, listed(each.name for each in newcomers.values()))
        return self._rooms.save(rooms.with_members(room, list(newcomers)))

    def _record(self, agent: Agent, what: str, room: Room, text: str = "") -> None:
        self._activity.record(room.project_id, "room", agent.id, what, room.address, text)
