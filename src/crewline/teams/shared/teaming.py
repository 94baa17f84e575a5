"""Creating a team, inviting to it, joining it, removing a member and leaving."""

import asyncio
import contextlib
from collections.abc import Callable

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.teams import LEAVE, MAX_TEAMS, Device, Team
from crewline.hub.base import HubPart
from crewline.protocol import frames
from crewline.protocol.frames import Refused
from crewline.protocol.invitations import Invitation
from crewline.protocol.layout import new_id
from crewline.protocol.logs import Keyring
from crewline.teams.devices import Devices, find
from crewline.teams.link.connection import RelayConnection
from crewline.teams.link.network import Network
from crewline.teams.payloads import Welcome
from crewline.teams.requests import CreateRequest, JoinRequest
from crewline.teams.shared.log import TeamLog
from crewline.teams.shared.relay_log import RelayLog
from crewline.teams.shared.replay import Replay
from crewline.teams.teams import Teams


class Teaming(HubPart):
    """What the operator's `team` commands do on a relay."""

    _teams: Teams
    _devices: Devices
    _log: TeamLog
    _network: Network
    _replay: Replay
    _relay_log: Callable[[str], RelayLog]

    async def create(self, project_id: str, request: CreateRequest) -> Team:
        name, ring = names.plain_name(request.name), Keyring.generate()
        self._check_free(project_id)
        self._devices.take_name(request.device)
        async with self._network.borrowed(request.relay) as relay:
            await relay.ask(frames.Create(ring.log))
            return await self._enter(relay, name, ring, project_id)

    async def invite(self, team: Team, seconds: float, uses: int) -> Invitation:
        log, invitation = self._relay_log(team.id), await asyncio.to_thread(Invitation.generate)
        async with self._network.borrowed(team.relay) as relay:
            await log.catch_up()
            log.check()
            welcome = invitation.seal_welcome(log.ring, Welcome(team=team.name).written())
            code, verifier, epoch = invitation.code, invitation.verifier, log.ring.epoch
            await relay.ask(frames.Invite(team.id, epoch, code, verifier, welcome, seconds, uses))
            with contextlib.suppress(Refused):  # it only lets the relay drop old entries
                await log.snapshot()
        return invitation

    async def join(self, project_id: str, request: JoinRequest) -> Team:
        self._check_free(project_id)
        try:
            invitation = await asyncio.to_thread(Invitation.typed, request.code, request.password)
        except ValueError as error:
            raise Refusal("invalid", str(error)) from None
        self._devices.take_name(request.device)
        async with self._network.borrowed(request.relay) as relay:
            proof = invitation.proof(self._devices.own_id)
            welcome = await relay.ask(frames.Join(invitation.code, proof))
            ring, payload = invitation.open_welcome(welcome.data)
            return await self._enter(relay, Welcome.read(payload).team, ring, project_id)

    async def remove(self, team: Team, typed: str) -> Device:
        devices, log = self._devices, self._relay_log(team.id)
        if names.name_key(typed) == names.name_key(devices.own_name):
            raise Refusal("invalid", "That is this device. Use `crewline team leave`.")
        async with self._network.borrowed(team.relay):
            await log.catch_up()
            log.check()
            others = [devices[each] for each in log.team.members if each != devices.own_id]
            device = find(typed, others, f"member of team {team.name}")
            await log.rotate(without=device.id)
        return devices[device.id]

    async def withdraw(self, team: Team) -> None:
        """Tell the team, whose other members then change its key, and the relay."""
        log = self._relay_log(team.id)
        async with self._network.borrowed(team.relay) as relay:
            await log.catch_up()
            if log.status.is_shut_out:
                return
            log.check()
            if self._devices.own_id in log.team.members:
                await self._log.confirm(team, LEAVE, {}, new_id())
            with contextlib.suppress(Refused):  # the new key may have shut it out already
                await relay.ask(frames.Leave(team.id))

    def _check_free(self, project_id: str) -> None:
        if stoppage := self._network.stoppages.of_device():
            raise Refusal("conflict", stoppage)
        if wall := self._settings.wall_to_devices(project_id):
            way_out = "For a team: crewline settings set policy.reach all --project"
            raise Refusal("not_allowed", f"{wall} {way_out}")
        if team := self._teams.of(project_id):
            raise Refusal(
                "conflict",
                f"This project is in team {team.name} already. `crewline team invite` adds a "
                "device to it, and `crewline team leave` leaves it.",
            )
        if len(self._teams.all()) >= MAX_TEAMS:
            raise Refusal("full", f"This device is in {MAX_TEAMS} teams. Leave one first.")

    async def _enter(self, relay: RelayConnection, name: str, ring: Keyring, project: str) -> Team:
        ahead = self._network.ahead(relay)
        team = Team(ring.log, name, project, relay.url, ring.to_bytes().hex(), relay_ahead=ahead)

        def step() -> None:
            self._check_free(project)
            if same := self._teams.get(team.id):
                root = self._places.root(same.project_id)
                reason = f"This device is in team {name} already, with {root}. Work there"
                raise Refusal("conflict", f"{reason}, or in a worktree of it.")
            self._replay.begin(team)

        await self._transactions.commit(step)
        log, own_id = self._relay_log(team.id), self._devices.own_id
        await log.until(lambda team: own_id in team.members and log.status.is_read.is_set())
        return log.team
