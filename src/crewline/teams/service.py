"""Teams and pairs, as part of the hub.

Whatever needs a key or a relay is in `network`, which is loaded only once there is a link.
"""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crewline.core.agents import Agent, State
from crewline.core.errors import Refusal
from crewline.core.mail import Delivery, Message
from crewline.core.teams import Json, Pairing, Team, Trust
from crewline.core.text import quoted
from crewline.core.views import Need, Peer, Receipt
from crewline.hub.agents.remotes import Remotes
from crewline.hub.base.operations import Operation
from crewline.hub.extension import Extension
from crewline.teams.agents import RemoteAgents, bare, wire_id
from crewline.teams.arrivals import Arrivals
from crewline.teams.devices import Devices
from crewline.teams.operations import operations
from crewline.teams.outbox import Outbox
from crewline.teams.payloads import Card
from crewline.teams.shared.log import Ledger

if TYPE_CHECKING:
    from crewline.hub.hub import Hub
    from crewline.teams.network import Network

DEVICE = "device.id"
LISTENING = "device.listening"
_DROPPED = "device.dropped"
_KEEP_OUTCOMES_SECONDS = 86400
_KEEP_KNOCKS_SECONDS = 7 * 86400


class Teams(Extension, Remotes):
    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self.device = ""
        """This one's id, once it has a key."""
        self.devices = Devices(self)
        self.agents = RemoteAgents(self)
        self.outbox = Outbox(self)
        self.arrivals = Arrivals(self)
        self.ledger = Ledger(self)
        self._teams: dict[str, Team] = {}
        self._network: Network | None = None
        self._failure = ""
        hub.remotes = self

    @property
    def name(self) -> str:
        return str(self.hub.settings.value("device.name"))

    @property
    def network(self) -> "Network":
        if self._network is None:
            from crewline.teams.network import Network

            self._network, self._failure = Network(self), ""
            self.links_changed()
        return self._network

    @property
    def is_on_relays(self) -> bool:
        return self._network is not None

    def all(self) -> list[Team]:
        return list(self._teams.values())

    def get(self, team_id: str) -> Team | None:
        return self._teams.get(team_id)

    def of(self, project_id: str) -> Team | None:
        return next((each for each in self._teams.values() if each.project_id == project_id), None)

    def trust(self, device: str) -> Trust:
        if device == self.device:
            return Trust.ACT
        return self.devices[device].trust if device in self.devices else Trust.INFORM

    def is_away(self, device: str) -> bool:
        return device != self.device and self.agents.is_away(device)

    def introduce(self, agent: Agent) -> Json:
        """What `agent_from` needs, on any device. An operator's id is `human`."""
        return {"id": wire_id(agent), "name": bare(agent.name), "host": agent.host}

    def agent_from(self, team: Team, device: str, card: Json) -> Agent:
        """Within a step. It is always an agent of that device, and is added if it is new."""
        return self.agents.in_team(team, device, Card.read(card))

    def add(self, team: Team) -> None:
        self._save(team)
        self.ledger.begin(team)
        self.links_changed()

    def update(self, team_id: str, **changes: Any) -> Team:
        return self._save(replace(self._teams[team_id], **changes))

    def forget(self, team: Team) -> None:
        if team.id not in self._teams:
            return
        self.ledger.forget(team)
        self.hub.team_store.delete_team(team.id)
        for device_id in self._teams.pop(team.id).members:
            self.devices.review(device_id)
        self.links_changed()

    def links_changed(self) -> None:
        asyncio.get_running_loop().call_soon(self._connect)  # by then the step is kept, or undone

    def dropped(self) -> dict[str, int]:
        """How many envelopes have been dropped, by why."""
        return dict(json.loads(self.hub.facts.get(_DROPPED) or "{}"))

    def count_dropped(self, why: str) -> None:
        counts = self.dropped()
        counts[why] = counts.get(why, 0) + 1
        self.hub.transactions.soon(lambda: self.hub.facts.put(_DROPPED, json.dumps(counts)))

    def listening(self) -> dict[str, float]:
        """The relays on which this device can be discovered, and until when."""
        stored = json.loads(self.hub.facts.get(LISTENING) or "{}")
        return {url: until for url, until in stored.items() if until > self.hub.clock.now()}

    # What the hub tells every extension

    def operations(self) -> dict[str, Operation]:
        return operations(self)

    def reload(self) -> None:
        self.device = self.hub.facts.get(DEVICE) or self.device
        self._teams = {each.id: each for each in self.hub.team_store.teams()}
        self.devices.reload()

    def start(self) -> None:
        self._connect()

    def hub_stops(self) -> None:
        if self._network:
            self._network.close()

    def tidy(self, before: float) -> None:
        now = self.hub.clock.now()
        self.hub.team_store.drop_outcomes(now - _KEEP_OUTCOMES_SECONDS)
        for device in self.devices.knocking():
            if device.seen_at < now - _KEEP_KNOCKS_SECONDS:
                self.devices.drop_knock(device)

    def made_progress(self, agent_id: str) -> None:
        if self._network:
            self.outbox.progress[agent_id] += 1

    def needs(self, project_id: str) -> Iterator[Need]:
        for device in self.devices.knocking():
            from crewline.protocol.keys import fingerprint

            mark = fingerprint(device.id)
            text = (
                f"A device that calls itself {quoted(device.name)} wants to pair. Accept only if "
                f"`crewline pair` on that device shows the fingerprint {mark}."
            )
            yield Need("knock", mark, device.name, text, f"crewline pair accept {mark}")

    def notices(self, agent: Agent) -> Iterator[str]:
        for knock in self.needs(agent.project_id):
            yield f"For the operator alone to decide, with `{knock.command}`: {knock.text}"

    def problems(self) -> list[str]:
        return self._network.problems() if self._network else [*filter(None, [self._failure])]

    # What it asks about remote agents

    async def settled(self) -> None:
        if self._network:
            await self._network.pulses.settled.wait()

    def doubt(self) -> str:
        problems = " ".join(self.problems())
        return problems and f"Agents on other devices may be missing or out of date. {problems}"

    def state_of(self, agent: Agent) -> State:
        return self.agents.state_of(agent)

    def view(self, agent: Agent, peer: Peer) -> Peer:
        return self.agents.view(agent, peer)

    def may_act(self, agent: Agent) -> bool:
        return not agent.is_remote or self.trust(agent.device) is Trust.ACT

    def check(self, sender: Agent, recipient: Agent) -> None:
        self.outbox.check(sender, recipient)

    def carry(self, message: Message, recipient: Agent) -> None:
        self.outbox.carry(message, recipient)

    def receipt(self, recipient: Agent) -> Receipt:
        return self.outbox.receipt(recipient)

    def delivery_changed(self, delivery: Delivery) -> None:
        if self.device:
            self.arrivals.delivery_changed(delivery)

    def _connect(self) -> None:
        waiting = (each for each in self.devices.all() if each.pairing is Pairing.ASKED)
        is_wanted = self._teams or self.devices.linked() or any(waiting) or self.listening()
        if (self._network or is_wanted) and not self.hub.is_stopping:
            try:
                self.network.refresh()
            except Refusal as refusal:
                self._failure = refusal.reason

    def _save(self, team: Team) -> Team:
        self.hub.team_store.save_team(team)
        self._teams[team.id] = team
        return team
