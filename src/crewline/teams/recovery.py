"""`crewline team recover`: the way out for a copied or restored device, and for a forked log."""

import asyncio
from functools import partial

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.teams import Break, Device, Json, Pairing, Team
from crewline.hub.base import HubPart
from crewline.protocol.keys import DeviceKey
from crewline.teams.devices import ADMITTED, Devices
from crewline.teams.link import key_file
from crewline.teams.link.network import Network
from crewline.teams.link.pairing import Pairs
from crewline.teams.link.roll import Roll
from crewline.teams.mail.outbox import Outbox
from crewline.teams.requests import Approach, Naming
from crewline.teams.shared.log import TeamLog
from crewline.teams.shared.mending import Mending
from crewline.teams.stoppages import Stoppages
from crewline.teams.teams import Teams


class Recovery(HubPart):
    """First settles which device this is, and then mends each team that has stopped."""

    _teams: Teams
    _devices: Devices
    _stoppages: Stoppages
    _outbox: Outbox
    _log: TeamLog
    _network: Network
    _roll: Roll
    _pairs: Pairs
    _mending: Mending

    def __post_init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def recover(self, request: Naming) -> Json:
        async with self._one_at_a_time:
            await asyncio.gather(*map(self._mending.look, self._teams.all()))
            outcome: Json = {"device": "unchanged", "knocked": [], "unpaired": []}
            if request.device or self._devices.sign_of_copy:
                outcome |= await self._settle_device(request.device)
            teams = [await self._mend(e) for e in self._teams.all() if self._stoppages.of_team(e)]
            return {**outcome, "name": self._devices.own_name, "teams": teams}

    async def _mend(self, team: Team) -> Json:
        """One team's relay must not hold up the others."""
        try:
            return {**await self._mending.mend(team), "problem": None}
        except Refusal as refusal:
            return {"name": team.name, "problem": refusal.reason}

    async def _settle_device(self, name: str | None) -> Json:
        devices, latest, is_running = self._devices, 0, False
        if name and names.name_key(names.checked_name(name)) == names.name_key(devices.own_name):
            raise Refusal("invalid", f"{name} is the other copy's name too. Give a new one.")
        refusals, urls = list[Refusal](), devices.all_relays()
        for url in urls:
            try:
                async with self._network.borrowed(url) as relay:
                    is_running = is_running or bool(name) or await self._roll.is_copy_running(relay)
                    latest = max(latest, await self._roll.latest_number(relay))
            except Refusal as refusal:
                refusals.append(refusal)
        if urls and len(refusals) == len(urls):
            raise refusals[0]
        if name or is_running:
            return await self._become_another(name or devices.unused_name())
        await self._transactions.commit(partial(self._resume, latest))
        return {"device": "resumed"}

    def _resume(self, latest: int) -> None:
        """As the same device. A copy that returns finds a later stamp, and stops in its turn."""
        self._roll.take_over(latest)
        self._go_on()
        for device in self._devices.linked():
            self._outbox.ask_again(device.id)

    def _go_on(self) -> None:
        for team in self._teams.all():
            self._teams.update(team.id, broken=Break.UNREAD)
        for device in self._devices.all():
            self._devices.update(device.id, pulse=0)  # its next pulse says where its mail stands
            self._outbox.renumber(device.id)
        self._devices.clear_copy()

    async def _become_another(self, name: str) -> Json:
        """The old key lets the new one into each team. A pairing is the other side's to give."""
        devices, key = self._devices, DeviceKey.generate()
        for team in self._teams.all():
            await self._mending.admit_successor(team)
        pairs = [each for each in devices.all() if each.pairing in ADMITTED]
        former = Device(devices.own_id, devices.own_name)
        await asyncio.to_thread(key_file.prepare, self._places.home, key)

        def step() -> None:
            for team in self._teams.all():
                self._log.change_author(team, former.id, key.device)
            self._go_on()
            for device in devices.all():
                devices.update(device.id, received=0, took="", confirmed=0)
            for device in pairs:
                devices.update(device.id, pairing=Pairing.ASKED)
            devices.keep_own_id(key.device)

        async with self._network.under(key):
            await self._transactions.commit(step)
        await asyncio.to_thread(key_file.device_key, self._places.home, known_as=key.device)
        devices.take_name(name)
        await self._transactions.commit(lambda: devices.meet(former.id, former.name))
        knocked = [each.name for each in pairs if await self._knock(each)]
        unpaired = [each.name for each in pairs if each.name not in knocked]
        return {"device": "new", "knocked": knocked, "unpaired": unpaired}

    async def _knock(self, device: Device) -> bool:
        try:
            await self._pairs.knock(
                Approach(other=device.id, name=device.name, relays=list(device.relays))
            )
        except Refusal:
            await self._transactions.commit(lambda: self._devices.unpair(device.id, Pairing.NONE))
            return False
        return True
