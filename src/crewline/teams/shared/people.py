"""People as a team's log names them, and as this device's roster does."""

import contextlib
from collections.abc import Mapping

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.shared.orders import device_of, person
from crewline.core.tasks import ROLE
from crewline.core.teams import Team, Trust
from crewline.hub.agents import Roster
from crewline.hub.base import Part
from crewline.teams.agents import RemoteAgents, wire_id
from crewline.teams.devices import MAX_DEVICES, Devices, bare, stand_in_name
from crewline.teams.payloads import Card

_NAMELESS = "someone"


class People(Part):
    """For one entry or snapshot, which came from the device `source` with the names `heard`."""

    _roster: Roster
    _devices: Devices
    _agents: RemoteAgents
    team: Team
    source: str
    _heard: Mapping[str, str]

    def __post_init__(self) -> None:
        self.device = self._devices.own_id
        self.offset = self.team.relay_ahead
        """The relay's clock less this device's."""
        self.named: dict[str, str] = {}
        """The names of those whom `person` has spelled, to send along."""

    def person(self, local_id: str) -> str:
        if _is_nobody(local_id):
            return local_id
        agent = self._roster.get(local_id)
        who = person(wire_id(agent), agent.device or self.device)
        self.named[who] = bare(agent.name)
        return who

    def speaker(self, local_id: str) -> str:
        return self.person(local_id).partition(":")[0]

    def mention(self, who: str) -> None:
        if local_id := self.find(who):
            self.named[who] = bare(self._roster.get(local_id).name)

    def find(self, who: str) -> str | None:
        """Their id in the roster, if they are in it."""
        agent_id, _, device = who.partition(":")
        agent = self._agents.find(self.team, device, agent_id)
        return agent.id if agent else None

    def local(self, who: str) -> str:
        """Within a step. It never refuses, since the rules have already let the name through."""
        if _is_nobody(who):
            return who
        if local_id := self.find(who):
            return local_id
        agent_id, device = who.partition(":")[0], device_of(who)
        name = agent_id if agent_id == names.OPERATOR else _agent_name(self._heard.get(who, ""))
        card = {"id": agent_id, "name": name}
        if self._may_meet(device):
            with contextlib.suppress(Refusal):
                return self._agents.in_team(self.team, device, Card.read(card)).id
        stand_in = Card(id=names.OPERATOR, name=names.OPERATOR)
        return self._agents.in_team(self.team, self.source, stand_in).id

    def vouched(self, who: str) -> str:
        """Words in a snapshot get no more trust than its writer: else they count as that one's."""
        trusts = [self._devices.trust(each) for each in (device_of(who), self.source)]
        return person(names.OPERATOR, self.source) if trusts == [Trust.ACT, Trust.INFORM] else who

    def label(self, name: str, device: str, *, is_hearsay: bool = False) -> str:
        """What to call the author of a text. Only this device's word makes one its operator."""
        name = name if name in (names.OPERATOR, names.SYSTEM) else _agent_name(name)
        if device != self.device:
            devices = self._devices
            return f"{name}@{devices[device].name if device in devices else stand_in_name(device)}"
        is_doubtful = is_hearsay or self.source != self.device
        return f"{name}@{self._devices.own_name}" if is_doubtful else name

    def _may_meet(self, device: str) -> bool:
        """A former member may be named, but made-up devices must leave room for real ones."""
        devices = self._devices
        if device == self.device:  # and no other device may invent an agent of this one
            return self.source == device
        return device in devices or len(devices.all()) < MAX_DEVICES // 2


def _is_nobody(who: str) -> bool:
    return who in ("", names.SYSTEM) or who.startswith(ROLE)


def _agent_name(heard: str) -> str:
    try:
        return names.checked_name(heard)
    except Refusal:
        return _NAMELESS
