"""The operations of `crewline team` and `crewline pair`. No tool reaches them.

Looking, leaving by force and ending a pairing all work without a key or a relay.
"""

import asyncio
import contextlib
from typing import TYPE_CHECKING

from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request
from crewline.core.teams import Device, Json, Pairing, Team
from crewline.hub.base.operations import Operation
from crewline.hub.base.parts import part
from crewline.hub.base.sessions import Call
from crewline.hub.base.signals import PRESENCE
from crewline.hub.extension import Extension
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices, find
from crewline.teams.requests import (
    Approach,
    CreateRequest,
    InviteRequest,
    JoinRequest,
    LeaveRequest,
    Other,
    Reach,
    Trusting,
)
from crewline.teams.shared.replay import Replay
from crewline.teams.teams import Teams
from crewline.teams.uplink import Uplink

if TYPE_CHECKING:
    from crewline.hub.hub import Hub
    from crewline.teams.link.network import Network
    from crewline.teams.link.pairing import Pairs
    from crewline.teams.shared.teaming import Teaming

_ANSWER_SECONDS = 1.5


@part
class TeamOperations(Extension):
    """Finds what a command is about, has it done, and describes the outcome."""

    _hub: "Hub"
    _teams: Teams
    _devices: Devices
    _agents: RemoteAgents
    _replay: Replay
    _uplink: Uplink
    _network: "Network"
    _pairs: "Pairs"
    _teaming: "Teaming"

    def operations(self) -> dict[str, Operation]:
        return {
            "team.show": Operation(Request, self.show),
            "team.create": Operation(CreateRequest, self.create, operator_only=True),
            "team.invite": Operation(InviteRequest, self.invite, operator_only=True),
            "team.join": Operation(JoinRequest, self.join, operator_only=True),
            "team.trust": Operation(Trusting, self.trust, operator_only=True),
            "team.remove": Operation(Other, self.remove, operator_only=True),
            "team.leave": Operation(LeaveRequest, self.leave, operator_only=True),
            "pair.self": Operation(Request, self.itself),
            "pair.list": Operation(Request, self.pairings),
            "pair.discover": Operation(Reach, self.discover, operator_only=True),
            "pair.knock": Operation(Approach, self.knock, operator_only=True),
            "pair.add": Operation(Approach, self.add, operator_only=True),
            "pair.accept": Operation(Other, self.accept, operator_only=True),
            "pair.end": Operation(Other, self.end_pairing, operator_only=True),
            "relays.check": Operation(Request, self.check),
        }

    async def show(self, call: Call, request: Request) -> Json:
        await self._uplink.settled()
        return self._described_team(await self._team_here(call))

    async def create(self, call: Call, request: CreateRequest) -> Json:
        await self._teaming.create((await self._hub.identify(call)).project_id, request)
        return await self.invite(call, request)

    async def invite(self, call: Call, request: InviteRequest) -> Json:
        team, seconds = await self._team_here(call), request.hours * 3600
        invitation = await self._teaming.invite(team, seconds, request.uses)
        return {
            **self._described_team(self._teams[team.id]),
            "code": invitation.code,
            "password": invitation.password,
            "expires_at": self._hub.clock.now() + seconds,
            "uses": request.uses,
        }

    async def join(self, call: Call, request: JoinRequest) -> Json:
        team = await self._teaming.join((await self._hub.identify(call)).project_id, request)
        with contextlib.suppress(TimeoutError):  # a moment, so that those on are not shown as away
            async with asyncio.timeout(_ANSWER_SECONDS):
                while any(map(self._agents.is_away, team.members)):
                    with self._hub.signals.listen([PRESENCE]) as changed:
                        await changed
        return self._described_team(team)

    async def trust(self, call: Call, request: Trusting) -> Json:
        def step() -> Json:
            device = find(request.other, self._devices.linked(), "teammate or paired device")
            return self._described(self._devices.update(device.id, trust=request.level))

        return await self._hub.transactions.commit(step)

    async def remove(self, call: Call, request: Other) -> Json:
        team = await self._team_here(call)
        return self._described(await self._teaming.remove(team, request.other))

    async def leave(self, call: Call, request: LeaveRequest) -> Json:
        team, was_told = await self._team_here(call), True
        try:
            await self._teaming.withdraw(team)
        except Refusal as refusal:
            if not request.force:
                advice = "With --force this device forgets the team, and a member must remove it."
                raise Refusal(refusal.code, f"{refusal.reason} {advice}") from None
            was_told = False
        await self._hub.transactions.commit(lambda: self._replay.forget(team))
        return {"name": team.name, "was_told": was_told}

    async def itself(self, call: Call, request: Request) -> Json:
        return self._described(Device(self._network.key.device, self._devices.own_name))

    async def pairings(self, call: Call, request: Request) -> list[Json]:
        await self._uplink.settled()
        return [self._described(each) for each in self._in_pairing()]

    async def discover(self, call: Call, request: Reach) -> list[Json]:
        return [self._described(each) for each in await self._pairs.discover(request)]

    async def knock(self, call: Call, request: Approach) -> Json:
        return self._described(await self._pairs.knock(request))

    async def add(self, call: Call, request: Approach) -> Json:
        return self._described(await self._pairs.add(request))

    async def accept(self, call: Call, request: Other) -> Json:
        return self._described(await self._pairs.accept(request.other))

    async def end_pairing(self, call: Call, request: Other) -> Json:
        """It holds here at once. The other device is told if it can be."""
        device = find(request.other, self._in_pairing(), "paired or knocking device")
        await self._hub.transactions.commit(lambda: self._devices.unpair(device.id, Pairing.NONE))
        try:
            was_told = device.pairing is Pairing.DECLINED or await self._pairs.part(device)
        except Refusal:  # this device has lost its key
            was_told = False
        return {**self._described(self._devices[device.id]), "was_told": was_told}

    async def check(self, call: Call, request: Request) -> Json:
        await self._uplink.settled()
        urls = self._devices.all_relays() if self._uplink.is_on else []
        relays = await asyncio.gather(*(self._network.round_trip(each) for each in urls))
        return {"relays": relays, "dropped": self._devices.dropped()}

    async def _team_here(self, call: Call) -> Team:
        if team := self._teams.of((await self._hub.identify(call)).project_id):
            return team
        advice = "See `crewline team create` and `crewline team join`."
        raise Refusal("unknown", f"This project has no team. {advice}")

    def _in_pairing(self) -> list[Device]:
        return [each for each in self._devices.all() if each.pairing is not Pairing.NONE]

    def _described(self, device: Device) -> Json:
        from crewline.protocol.keys import fingerprint

        state = "away" if self._agents.is_away(device.id) else "online"
        return {
            "name": device.name,
            "fingerprint": fingerprint(device.id),
            "key": device.id,
            "state": "this device" if device.id == self._devices.own_id else state,
            "trust": self._devices.trust(device.id),
            "pairing": device.pairing,
            "relays": self._devices.relays(device.id),
            "seen_at": device.seen_at or None,
        }

    def _described_team(self, team: Team) -> Json:
        own = Device(self._devices.own_id, self._devices.own_name)
        others = (self._devices[each] for each in team.members if each != own.id)
        return {
            "name": team.name,
            "relay": team.relay,
            "members": [self._described(each) for each in (own, *others)],
            "problems": self._uplink.problems(),
            "dropped": self._devices.dropped(),
        }
