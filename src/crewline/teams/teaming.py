"""Creating a team, inviting to it, joining it, removing a member and leaving."""

import asyncio
import contextlib
from typing import TYPE_CHECKING

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.teams import MAX_TEAMS, Json, Team
from crewline.hub.base.sessions import Call
from crewline.protocol import frames
from crewline.protocol.frames import Refused
from crewline.protocol.invitations import Invitation
from crewline.protocol.layout import new_id
from crewline.protocol.logs import Keyring
from crewline.teams import operations
from crewline.teams.link.connection import Line
from crewline.teams.members import LEAVE
from crewline.teams.operations import described, described_team, find, team_here
from crewline.teams.payloads import Welcome

if TYPE_CHECKING:
    from crewline.teams.network import Network


class Teaming:
    def __init__(self, network: "Network") -> None:
        self._network = network
        self._teams = network.teams
        self._hub = network.hub

    async def create(self, call: Call, request: operations.Create) -> Json:
        name, ring = names.plain_name(request.name), Keyring.generate()
        project_id = await self._free_project(call)
        self._network.name_device(request.device)
        async with self._network.borrowed(request.relay) as line:
            await line.ask(frames.Create(ring.log))
            await self._enter(line, name, ring, project_id)
        return await self.invite(call, request)

    async def invite(self, call: Call, request: operations.Invite) -> Json:
        team = await team_here(self._teams, call)
        log, invitation = self._network.log(team), await asyncio.to_thread(Invitation.generate)
        async with self._network.borrowed(team.relay) as line:
            await log.catch_up()
            welcome = invitation.seal_welcome(log.ring, Welcome(team=team.name).written())
            seconds = request.hours * 3600
            await line.ask(
                frames.Invite(
                    team.id,
                    log.ring.epoch,
                    invitation.code,
                    invitation.verifier,
                    welcome,
                    seconds,
                    request.uses,
                )
            )
            with contextlib.suppress(Refused):  # it only lets the relay drop old entries
                await log.snapshot()
        return {
            **described_team(self._teams, log.team),
            "code": invitation.code,
            "password": invitation.password,
            "expires_at": self._hub.clock.now() + seconds,
            "uses": request.uses,
        }

    async def join(self, call: Call, request: operations.Join) -> Json:
        project_id = await self._free_project(call)
        try:
            invitation = await asyncio.to_thread(Invitation.typed, request.code, request.password)
        except ValueError as error:
            raise Refusal("invalid", str(error)) from None
        self._network.name_device(request.device)
        async with self._network.borrowed(request.relay) as line:
            proof = invitation.proof(self._teams.device)
            welcome = await line.ask(frames.Join(invitation.code, proof))
            ring, payload = invitation.open_welcome(welcome.data)
            team = await self._enter(line, Welcome.read(payload).team, ring, project_id)
        await self._network.pulses.await_answers(team.members)
        return described_team(self._teams, team)

    async def remove(self, call: Call, request: operations.Other) -> Json:
        teams, team = self._teams, await team_here(self._teams, call)
        if names.name_key(request.other) == names.name_key(teams.name):
            raise Refusal("invalid", "That is this device. Use `crewline team leave`.")
        async with self._network.borrowed(team.relay):
            log = self._network.log(team)
            await log.catch_up()
            others = [teams.devices[each] for each in log.team.members if each != teams.device]
            device = find(request.other, others, f"member of team {team.name}")
            await log.rotate(without=device.id)
        return described(teams, teams.devices[device.id])

    async def withdraw(self, team: Team) -> None:
        """Tell the team, whose other members then change its key, and the relay."""
        log = self._network.log(team)
        async with self._network.borrowed(team.relay) as line:
            await log.catch_up()
            if log.is_shut_out:
                return
            if self._teams.device in log.team.members:
                await self._teams.ledger.confirm(team, LEAVE, {}, new_id())
            with contextlib.suppress(Refused):  # the new key may have shut it out already
                await line.ask(frames.Leave(team.id))

    async def _free_project(self, call: Call) -> str:
        project_id = (await self._hub.identify(call)).project_id
        self._check_free(project_id)
        return project_id

    def _check_free(self, project_id: str) -> None:
        if team := self._teams.of(project_id):
            raise Refusal(
                "conflict",
                f"This project is in team {team.name} already. `crewline team invite` adds a "
                "device to it, and `crewline team leave` leaves it.",
            )
        if len(self._teams.all()) >= MAX_TEAMS:
            raise Refusal("full", f"This device is in {MAX_TEAMS} teams. Leave one first.")

    async def _enter(self, line: Line, name: str, ring: Keyring, project_id: str) -> Team:
        teams, ahead = self._teams, self._network.ahead(line)
        team = Team(ring.log, name, project_id, line.url, ring.to_bytes().hex(), relay_ahead=ahead)

        def step() -> None:
            self._check_free(project_id)
            if same := teams.get(team.id):
                root = self._hub.places.root(same.project_id)
                reason = f"This device is in team {name} already, with {root}. Work there"
                raise Refusal("conflict", f"{reason}, or in a worktree of it.")
            teams.add(team)

        await self._hub.transactions.commit(step)
        log = self._network.log(team)
        await log.until(lambda team: teams.device in team.members and log.is_read.is_set())
        return log.team
