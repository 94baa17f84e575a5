"""The hub's way to other devices. Until it is needed, no key is made or cryptography loaded."""

import asyncio
from typing import TYPE_CHECKING

from crewline.core import names
from crewline.core.agents import PERSON_HOST, Agent, State
from crewline.core.errors import Refusal
from crewline.core.mail import Message
from crewline.core.teams import Device
from crewline.core.views import Peer, Receipt
from crewline.hub.base import HubPart
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices, find
from crewline.teams.mail.outbox import Outbox
from crewline.teams.stoppages import Stoppages
from crewline.teams.teams import Teams

if TYPE_CHECKING:
    from crewline.protocol.keys import DeviceKey
    from crewline.teams.link.network import Network
    from crewline.teams.traffic import Traffic


class Uplink(HubPart):
    """Answers what the hub asks about remote agents.

    It knows whether the parts that need a key are built. The first use of one builds them all.
    """

    _teams: Teams
    _devices: Devices
    _agents: RemoteAgents
    _outbox: Outbox
    _stoppages: Stoppages
    _network: "Network"
    _traffic: "Traffic"

    def __post_init__(self) -> None:
        self.is_on = False
        self._failure = ""

    def switch_on(self) -> "DeviceKey":
        """For the wiring, as it builds those parts. Refuses if the key is lost or damaged."""
        from crewline.teams.link.key_file import device_key

        is_known = self._teams.all() or self._devices.linked()
        key = device_key(self._places.home, known_as=self._devices.own_id if is_known else "")
        self._devices.keep_own_id(key.device)
        self.is_on, self._failure = True, ""
        self.links_changed()
        return key

    def start(self) -> None:
        if (self.is_on or self._devices.all_relays()) and not self._transactions.is_stopping:
            try:
                self._traffic.refresh()
            except Refusal as refusal:
                self._failure = refusal.reason

    def links_changed(self) -> None:
        asyncio.get_running_loop().call_soon(self.start)  # by then the step is kept, or undone

    def stop(self) -> None:
        if self.is_on:
            self._traffic.stop()

    async def settled(self) -> None:
        if self.is_on:
            await self._network.settled.wait()

    def problems(self) -> list[str]:
        passing = self._network.problems() if self.is_on else filter(None, [self._failure])
        return list(dict.fromkeys([*self._stoppages.problems(), *passing]))

    def doubt(self) -> str:
        problems = " ".join(self.problems())
        return problems and f"Agents on other devices may be missing or out of date. {problems}"

    def team_of(self, project_id: str) -> str | None:
        return team.name if (team := self._teams.of(project_id)) else None

    def is_device(self, typed: str) -> bool:
        return self._devices.named(typed) is not None

    def device_id(self, typed: str) -> str:
        devices = self._devices
        if names.name_key(typed) == names.name_key(devices.own_name):
            return ""
        own = [Device(devices.own_id, devices.own_name)] if devices.own_id else []
        found = find(typed, [*own, *devices.linked()], "device that is linked to this one")
        return "" if found.id == devices.own_id else found.id

    def agents_at(self, typed: str, project_id: str) -> list[Agent]:
        if (device := self._devices.named(typed)) is None:
            return []
        is_paired, crew = self._devices.is_paired(device.id), self._devices.agents_on(device.id)
        return [each for each in crew if is_paired or each.project_id == project_id]

    def state_of(self, agent: Agent) -> State:
        return self._agents.state_of(agent)

    def view(self, agent: Agent, peer: Peer) -> Peer:
        return self._agents.view(agent, peer)

    def may_act(self, agent: Agent) -> bool:
        return not agent.is_remote or self._devices.may_act(agent.device)

    def check(self, sender: Agent, recipient: Agent) -> None:
        self._outbox.check(sender, recipient)

    def carry(self, message: Message, recipient: Agent) -> None:
        self._outbox.carry(message, recipient)

    def receipt(self, recipient: Agent) -> Receipt:
        device, state = self._devices[recipient.device], self.state_of(recipient)
        if problem := self._network.problem_with(device):
            outlook = f"it waits on this device. {problem}"
        elif state is State.AWAY:
            outlook = f"{device.name} is away; it waits for their return"
        elif recipient.host == PERSON_HOST:
            outlook = f"on its way to the operator of {device.name}"
        else:
            outlook = f"{state}; on its way to {device.name}"
        return Receipt(recipient.name, "queued", outlook)
