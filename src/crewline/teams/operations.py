"""The operations of `crewline team` and `crewline pair`. No tool reaches them.

Looking, leaving by force and ending a pairing all work without a key or a relay.
"""

import asyncio
import contextlib
from typing import TYPE_CHECKING

from crewline.bridge.home import Home
from crewline.bridge.tunnel import has_relay
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request
from crewline.core.teams import Device, Json, Pairing, Team
from crewline.hub.agents import Roster
from crewline.hub.base import Call, HubPart, operation, operator_acts
from crewline.hub.base.signals import PRESENCE
from crewline.teams import requests
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices, find
from crewline.teams.shared.replay import Replay
from crewline.teams.teams import Teams
from crewline.teams.terminal import Terminal
from crewline.teams.uplink import Uplink

if TYPE_CHECKING:
    from crewline.teams.link.network import Network
    from crewline.teams.link.pairing import Pairs
    from crewline.teams.recovery import Recovery
    from crewline.teams.shared.teaming import Teaming

_ANSWER_SECONDS = 1.5


class TeamOperations(HubPart):
    """Finds what a command is about, has it done, and describes the outcome."""

    _roster: Roster
    _teams: Teams
    _devices: Devices
    _agents: RemoteAgents
    _replay: Replay
    _terminal: Terminal
    _uplink: Uplink
    _network: "Network"
    _pairs: "Pairs"
    _teaming: "Teaming"
    _recovery: "Recovery"

    @operation("team.show")
    async def show(self, call: Call, request: Request) -> Json:
        await self._uplink.settled()
        return self._described_team(await self._team_here(call))

    @operator_acts("team.create")
    async def create(self, call: Call, request: requests.CreateRequest) -> Json:
        await self._teaming.create((await self._roster.identify(call)).project_id, request)
        return await self.invite(call, request)

    @operator_acts("team.invite")
    async def invite(self, call: Call, request: requests.InviteRequest) -> Json:
        team, seconds = await self._team_here(call), request.hours * 3600
        invitation = await self._teaming.invite(team, seconds, request.uses)
        return {
            **self._described_team(self._teams[team.id]),
            "code": invitation.code,
            "password": invitation.password,
            "expires_at": self._clock.now() + seconds,
            "uses": request.uses,
        }

    @operator_acts("team.join")
    async def join(self, call: Call, request: requests.JoinRequest) -> Json:
        team = await self._joined((await self._roster.identify(call)).project_id, request)
        with contextlib.suppress(TimeoutError):  # a moment, so that those on are not shown as away
            async with asyncio.timeout(_ANSWER_SECONDS):
                while any(map(self._agents.is_away, team.members)):
                    with self._signals.listen([PRESENCE]) as changed:
                        await changed
        return self._described_team(team)

    @operator_acts("team.trust")
    async def trust(self, call: Call, request: requests.Trusting) -> Json:
        def step() -> Json:
            device = find(request.other, self._devices.linked(), "teammate or paired device")
            self._signals.fire(PRESENCE)  # what it is told of the agents here follows its trust
            return self._described(self._devices.update(device.id, trust=request.level))

        return await self._transactions.commit(step)

    @operator_acts("team.rename")
    def rename(self, call: Call, request: requests.Renaming) -> Json:
        device = find(request.other, self._devices.linked(), "teammate or paired device")
        return self._described(self._devices.give_name(device, request.name))

    @operator_acts("team.remove")
    async def remove(self, call: Call, request: requests.Other) -> Json:
        team = await self._team_here(call)
        return self._described(await self._teaming.remove(team, request.other))

    @operator_acts("team.leave")
    async def leave(self, call: Call, request: requests.LeaveRequest) -> Json:
        team, was_told = await self._team_here(call), True
        try:
            await self._teaming.withdraw(team)
        except Refusal as refusal:
            if not request.force:
                advice = "With --force this device forgets the team, and a member must remove it."
                raise Refusal(refusal.code, f"{refusal.reason} {advice}") from None
            was_told = False
        await self._transactions.commit(lambda: self._replay.forget(team))
        return {"name": team.name, "was_told": was_told}

    @operator_acts("team.recover")
    async def recover(self, call: Call, request: requests.Naming) -> Json:
        await self._uplink.settled()
        if not self._devices.own_id:
            raise Refusal("unknown", "This device has no team and no pairing to recover.")
        return await self._recovery.recover(request)

    @operation("pair.self")
    async def itself(self, call: Call, request: Request) -> Json:
        first = self._network.key  # made on first use. A recovery may have replaced it since
        return self._described(Device(self._devices.own_id or first.device, self._devices.own_name))

    @operation("pair.list")
    async def pairings(self, call: Call, request: Request) -> list[Json]:
        await self._uplink.settled()
        return [self._described(each) for each in self._in_pairing()]

    @operator_acts("pair.discover")
    async def discover(self, call: Call, request: requests.Reach) -> list[Json]:
        return [self._described(each) for each in await self._pairs.discover(request)]

    @operator_acts("pair.knock")
    async def knock(self, call: Call, request: requests.Approach) -> Json:
        return self._described(await self._pairs.knock(request))

    @operator_acts("pair.add")
    async def add(self, call: Call, request: requests.Approach) -> Json:
        return self._described(await self._pairs.add(request))

    @operator_acts("pair.accept")
    async def accept(self, call: Call, request: requests.Other) -> Json:
        return self._described(await self._pairs.accept(request.other))

    @operator_acts("pair.end")
    async def end_pairing(self, call: Call, request: requests.Other) -> Json:
        """It holds here at once. The other device is told if it can be."""
        device = find(request.other, self._in_pairing(), "paired or knocking device")
        await self._transactions.commit(lambda: self._devices.unpair(device.id, Pairing.NONE))
        try:
            was_told = device.pairing is Pairing.DECLINED or await self._pairs.part(device)
        except Refusal:  # this device has lost its key
            was_told = False
        return {**self._described(self._devices[device.id]), "was_told": was_told}

    @operation("relays.check")
    async def check(self, call: Call, request: Request) -> Json:
        await self._uplink.settled()
        urls = self._devices.all_relays() if self._uplink.is_on else []
        relays = await asyncio.gather(*(self._network.round_trip(each) for each in urls))
        return {"relays": relays, "dropped": self._devices.dropped()}

    @operator_acts("relays.use")
    async def use_terminal(self, call: Call, request: requests.TerminalRequest) -> None:
        await self._transactions.commit(lambda: self._terminal.keep(request.variables))
        if self._uplink.is_on and request.variables:
            await self._network.wake()

    async def _joined(self, project_id: str, request: requests.JoinRequest) -> Team:
        """An ssh address may name this very machine, whose own relay then knows the code."""
        from crewline.protocol.addresses import LOCAL
        from crewline.teams.link.network import checked_address

        if checked_address(request.relay).startswith("ssh:") and has_relay(Home(self._places.home)):
            try:
                return await self._teaming.join(
                    project_id, request.model_copy(update={"relay": LOCAL})
                )
            except Refusal as refusal:
                if refusal.code != "unknown":
                    raise
        return await self._teaming.join(project_id, request)

    async def _team_here(self, call: Call) -> Team:
        if team := self._teams.of((await self._roster.identify(call)).project_id):
            return team
        advice = "See `crewline team create` and `crewline team join`."
        if self._in_pairing():
            advice += " `crewline pair list` shows paired devices."
        raise Refusal("unknown", f"This project has no team. {advice}")

    def _in_pairing(self) -> list[Device]:
        return [each for each in self._devices.all() if each.pairing is not Pairing.NONE]

    def _described(self, device: Device) -> Json:
        from crewline.protocol.keys import fingerprint

        state = "away" if self._agents.is_away(device.id) else "online"
        return {
            "name": device.name,
            "calls_itself": device.calls_itself or None,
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
            "id": team.id,
            "name": team.name,
            "relay": team.relay,
            "members": [self._described(each) for each in (own, *others)],
            "problems": self._uplink.problems(),
            "dropped": self._devices.dropped(),
        }
