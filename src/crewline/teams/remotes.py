"""The answers to what the hub asks about agents on other devices."""

from typing import TYPE_CHECKING

from crewline.core.agents import PERSON_HOST, Agent, State
from crewline.core.mail import Delivery, Message
from crewline.core.views import Peer, Receipt
from crewline.hub.agents.remotes import Remotes
from crewline.hub.base.parts import part
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices
from crewline.teams.mail.arrivals import Arrivals
from crewline.teams.mail.outbox import Outbox
from crewline.teams.uplink import Uplink

if TYPE_CHECKING:
    from crewline.teams.link.network import Network


@part
class TeamRemotes(Remotes):
    _devices: Devices
    _agents: RemoteAgents
    _outbox: Outbox
    _arrivals: Arrivals
    _uplink: Uplink
    _network: "Network"

    async def settled(self) -> None:
        await self._uplink.settled()

    def doubt(self) -> str:
        problems = " ".join(self._uplink.problems())
        return problems and f"Agents on other devices may be missing or out of date. {problems}"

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

    def delivery_changed(self, delivery: Delivery) -> None:
        if self._devices.own_id:
            self._arrivals.delivery_changed(delivery)
