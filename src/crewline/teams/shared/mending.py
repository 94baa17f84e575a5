"""Bringing this device and a team's log together again, when either has lost what the other has.

The log stands, since other devices may have acted on it. This device takes it as it is now, and
orders again what it lacks.
"""

import asyncio
import contextlib
from collections.abc import Callable

from crewline.core.errors import Refusal
from crewline.core.teams import Break, Json, Team
from crewline.hub.base import HubPart
from crewline.protocol import frames
from crewline.protocol.frames import Refused
from crewline.protocol.invitations import Invitation
from crewline.protocol.layout import Rejected
from crewline.protocol.logs import Keyring, open_entry
from crewline.teams.devices import Devices
from crewline.teams.link.connection import RelayConnection
from crewline.teams.link.network import COMMAND_SECONDS, DIAL_SECONDS, Network, as_refusals
from crewline.teams.payloads import Welcome
from crewline.teams.shared.log import TeamLog
from crewline.teams.shared.relay_log import RelayLog
from crewline.teams.shared.replay import Replay
from crewline.teams.shared.rereading import Rereading
from crewline.teams.teams import Teams

WAY_BACK_SECONDS = 30 * 86400
_KEYS_TRIED = 4


class Mending(HubPart):
    """What `crewline team recover` does for one team."""

    _teams: Teams
    _devices: Devices
    _log: TeamLog
    _network: Network
    _replay: Replay
    _relay_log: Callable[[str], RelayLog]

    async def look(self, team: Team) -> None:
        """So that a recovery just after the hub's start finds what there is to find."""
        with contextlib.suppress(Refusal):
            async with self._network.borrowed(team.relay):
                await self._relay_log(team.id).catch_up()

    async def mend(self, team: Team) -> Json:
        log, commit = self._relay_log(team.id), self._transactions.commit
        with as_refusals(team.relay):
            await log.relay.reached(DIAL_SECONDS)
            await log.catch_up()
            if log.team.broken is Break.NONE:
                await commit(lambda: self._replay.go_on(log.team))
                outcome: Json = {}
            else:
                outcome = await self._rejoin(log)
            async with asyncio.timeout(COMMAND_SECONDS):
                await log.until(self._log.is_drained)
        absent = [self._devices[e].name for e in log.team.absent if e not in log.team.members]
        nothing: Json = {"again": {}, "removed": [], "outdated": []}
        return {"name": team.name, **nothing, **outcome, "absent": absent}

    async def admit_successor(self, team: Team) -> None:
        """With the key that this device is about to give up, if the relay still admits that."""
        relay, commit = self._network.connection(team.relay), self._transactions.commit
        found = await commit(lambda: self._replay.findings(team))
        keys = Keyring.from_bytes(bytes.fromhex(team.ring))
        reading = Rereading(relay, self._network.key, keys, found)
        with as_refusals(team.relay), contextlib.suppress(Refused):
            await relay.reached(DIAL_SECONDS)
            await reading.to_the_end()
            ring = reading.ring
            await self._leave_way_back(relay, team, ring.keys[-1], ring)
            await commit(lambda: self._teams.update(team.id, ring=ring.to_bytes().hex()))

    async def _rejoin(self, log: RelayLog) -> Json:
        team, relay, commit = log.team, log.relay, self._transactions.commit
        if team.broken is not Break.FORKED:  # or the log would be read as soon as it lets us in
            await commit(lambda: self._teams.update(team.id, broken=Break.UNREAD))
        known_keys = Keyring.from_bytes(bytes.fromhex(team.ring))
        try:
            keys = await self._get_in(relay, team, known_keys)
        except Refusal:
            await commit(lambda: self._teams.update(team.id, broken=Break.BARRED))
            raise
        found = await commit(lambda: self._replay.findings(log.team))
        reading = Rereading(relay, self._network.key, keys, found)
        await reading.to_the_end()
        own_id = self._devices.own_id
        gone = set() if found.is_intact else team.applied.keys() - {*team.members, *team.absent}
        gone = (gone - {own_id}) & found.members.keys()
        await reading.shut_out(gone)
        ring = reading.ring
        absent = {*team.members, *team.absent} - {*found.members, *found.applied, own_id}
        again = await commit(lambda: self._replay.mend(found, ring.to_bytes().hex(), absent))
        log.status.fault, log.status.is_shut_out, log.status.snapshot_seq = "", False, 0
        if absent:
            await self._leave_way_back(relay, team, known_keys.keys[-1], ring)
        others = [self._devices[e] for e in team.members if e != own_id and e in self._devices]
        is_forked = not found.is_intact
        return {
            "again": again,
            "removed": [self._devices[each].name for each in gone],
            "outdated": [each.name for each in others if is_forked and not each.notices_forks],
        }

    async def _get_in(self, relay: RelayConnection, team: Team, ring: Keyring) -> Keyring:
        """The keys with which to read the log. One that is gone is made anew, under a new key."""
        try:
            await relay.ask(frames.Create(team.id))
        except Refused as refused:
            if refused.code != "not_allowed":
                raise
        else:
            page = await relay.ask(frames.Read(team.id, 0))
            if not page.head:
                return Keyring(team.id, Keyring.generate().keys)
            # A recovery that was cut short may have got in, and not kept the keys.
            is_readable = page.is_behind or _opens(ring, page.entries[0])
            return ring if is_readable else await self._welcomed(relay, ring) or ring
        if welcomed := await self._welcomed(relay, ring):
            return welcomed
        raise Refusal(
            "not_allowed",
            f"The relay does not admit this device to team {team.name}. If the relay was restored, "
            "run `crewline team recover` on another device first, and then here again. Otherwise "
            "run `crewline team leave`, and join with a new invitation: your tasks and notes stay.",
        )

    async def _welcomed(self, relay: RelayConnection, ring: Keyring) -> Keyring | None:
        """Whoever recovered first may have missed the latest changes of key."""
        for key in reversed(ring.keys[-_KEYS_TRIED:]):
            way_back = await asyncio.to_thread(Invitation.for_holders_of, key)
            with contextlib.suppress(Refused):
                join = frames.Join(way_back.code, way_back.proof(self._devices.own_id))
                welcomed, _ = way_back.open_welcome((await relay.ask(join)).data)
                if welcomed.log == ring.log:
                    return welcomed
        return None

    async def _leave_way_back(
        self, relay: RelayConnection, team: Team, former_key: bytes, ring: Keyring
    ) -> None:
        way_back = await asyncio.to_thread(Invitation.for_holders_of, former_key)
        welcome = way_back.seal_welcome(ring, Welcome(team=team.name).written())
        code, verifier = way_back.code, way_back.verifier
        await relay.ask(
            frames.Invite(team.id, ring.epoch, code, verifier, welcome, WAY_BACK_SECONDS)
        )


def _opens(ring: Keyring, first: frames.Logged) -> bool:
    try:
        open_entry(ring, 0, first.data, lambda *_: False)
    except Rejected:
        return False
    return True
