"""This device, the others that it knows, what it calls them, and what links it to them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.jumps import Jump
from crewline.core.settings import DEFAULTS
from crewline.core.teams import Device, Pairing, Team, Trust
from crewline.core.text import listed, quoted
from crewline.core.views import Need
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart
from crewline.hub.base.events import Event
from crewline.store.facts import FactStore
from crewline.store.teams import TeamStore
from crewline.teams.teams import Teams

MAX_DEVICES = 5000
MAX_RELAYS = 8
ADMITTED = (Pairing.ASKED, Pairing.PAIRED)
"""The pairings under which another device may write to this one."""
_OWN_ID = "device.id"
_LISTENING = "device.listening"
_DROPPED = "device.dropped"
_COPY = "device.copy"
_KEEP_KNOCKS_SECONDS = 7 * 86400
_SHORTEST_MARK = 4


def bare(name: str) -> str:
    """An agent's name without its device's."""
    return name.partition("@")[0]


def find(typed: str, among: list[Device], what: str) -> Device:
    """By name, by key, or by the start of its fingerprint."""
    from crewline.protocol.keys import fingerprint

    mark = "".join(typed.lower().replace(":", "-").replace("-", " ").split())

    def fits(device: Device) -> bool:
        starts = fingerprint(device.id).replace("-", "").startswith(mark)
        return device.id == mark or (starts and len(mark) >= _SHORTEST_MARK)

    # A name is the device's own choice, and must not pass for another's fingerprint.
    named = [each for each in among if names.name_key(each.name) == names.name_key(typed)]
    found = list({each.id: each for each in (*filter(fits, among), *named)}.values())
    if len(found) == 1:
        return found[0]
    choices = listed(f"{each.name} ({fingerprint(each.id)})" for each in found or among)
    if found:
        raise Refusal("ambiguous", f"{quoted(typed, 80)} may be {choices}. Give the fingerprint.")
    hint = f"There is {choices}." if among else "There is none at all."
    raise Refusal("unknown", f"{quoted(typed, 80)} is no {what}. {hint}")


def stand_in_name(device_id: str) -> str:
    return f"device-{device_id[:4]}"


class Devices(HubPart):
    """Another device is linked to this one while the two are paired or in a team together."""

    _facts: FactStore
    _store: TeamStore
    _roster: Roster
    _teams: Teams

    def __post_init__(self) -> None:
        self.own_id = ""
        """Empty until this device has a key."""
        self.sign_of_copy = ""
        """What has shown that another hub has, or has had, this key. Empty if nothing has."""
        self.links_changed = Event[[]]()
        """The relays, or the devices to be reached on them, may be other than they were."""
        self.unlinked = Event[[str]]()
        """The last link to a device has ended."""
        self._by_id: dict[str, Device] = {}

    @property
    def own_name(self) -> str:
        return str(self._settings.value("device.name"))

    def reload(self) -> None:
        self.own_id = self._facts.get(_OWN_ID) or self.own_id
        self.sign_of_copy = self._facts.get(_COPY) or ""
        self._by_id = {each.id: each for each in self._store.devices.all()}

    def __contains__(self, device_id: str) -> bool:
        return device_id in self._by_id

    def __getitem__(self, device_id: str) -> Device:
        return self._by_id[device_id]

    def keep_own_id(self, device_id: str) -> None:
        self.own_id = device_id
        self._transactions.soon(lambda: self._facts.put(_OWN_ID, device_id))

    def notice_copy(self, sign: str) -> None:
        if not self.sign_of_copy:
            self._transactions.soon(lambda: self._keep_sign(sign))

    def clear_copy(self) -> None:
        self._keep_sign("")

    def check_not_behind(self, device_id: str, confirmed: int) -> bool:
        """Within a step. `confirmed` is what that device says this one has confirmed to it."""
        device = self[device_id]
        if confirmed > device.received and device.pulse:
            self.notice_copy(f"it lacks mail that was confirmed to {device.name} under its key")
        elif confirmed > device.received:
            self.update(device_id, received=confirmed, took="")
        return not self.sign_of_copy

    def unused_name(self) -> str:
        return self._numbered(self.own_name, self.own_id)

    def take_name(self, typed: str | None) -> None:
        """Others need a name for this device, and the default is every machine's."""
        if typed or self.own_name == DEFAULTS["device.name"]:
            self._settings.change("device.name", typed or stand_in_name(self.own_id), None)

    def all(self) -> list[Device]:
        return list(self._by_id.values())

    def linked(self) -> list[Device]:
        return [each for each in self._by_id.values() if self.is_linked(each.id)]

    def knocking(self) -> list[Device]:
        knocking = (each for each in self._by_id.values() if each.pairing is Pairing.KNOCKING)
        return sorted(knocking, key=lambda each: each.seen_at)

    def is_linked(self, device_id: str) -> bool:
        return self.is_paired(device_id) or bool(self.teams_with(device_id))

    def is_paired(self, device_id: str) -> bool:
        return device_id in self._by_id and self._by_id[device_id].pairing is Pairing.PAIRED

    def teams_with(self, device_id: str) -> list[Team]:
        is_known = device_id in self._by_id
        return [team for team in self._teams.all() if is_known and device_id in team.members]

    def relays(self, device_id: str) -> list[str]:
        """Those through which it may be written to."""
        device = self._by_id.get(device_id)
        own = device.relays if device and device.pairing in ADMITTED else ()
        return list(dict.fromkeys([*own, *(team.relay for team in self.teams_with(device_id))]))

    def all_relays(self) -> list[str]:
        """Those that this device has a reason to be on."""
        of_devices = (url for each in self._by_id for url in self.relays(each))
        return sorted({*(team.relay for team in self._teams.all()), *of_devices, *self.listening()})

    def listening(self) -> dict[str, float]:
        """The relays on which this device can be discovered, and until when."""
        stored = json.loads(self._facts.get(_LISTENING) or "{}")
        return {url: until for url, until in stored.items() if until > self._clock.now()}

    def clock_jumped(self, jump: Jump) -> None:
        for url, until in self.listening().items() if jump.seconds < 0 else ():
            self.listen(url, until + jump.seconds)

    def listen(self, url: str, until: float) -> None:
        self._facts.put(_LISTENING, json.dumps({**self.listening(), url: until}))

    def trust(self, device_id: str) -> Trust:
        if device_id == self.own_id:
            return Trust.ACT
        return self[device_id].trust if device_id in self else Trust.INFORM

    def may_act(self, device_id: str | None) -> bool:
        """Whether that device's word may wake an agent here, or stop an edit. None is this one."""
        return device_id is None or self.trust(device_id) is Trust.ACT

    def agents_on(self, device_id: str) -> list[Agent]:
        return [each for each in self._roster.known() if each.device == device_id]

    def named(self, typed: str) -> Device | None:
        """Among those that are linked."""
        return next((each for each in self._namesakes(typed, "") if self.is_linked(each.id)), None)

    def public_name(self, agent: Agent) -> str:
        """A remote agent's, for a text that leaves this device: a local name stays here."""
        device = self._by_id[agent.device]
        return f"{bare(agent.name)}@{device.calls_itself or device.name}"

    def give_name(self, device: Device, typed: str | None) -> Device:
        """A name that holds on this device alone. With none, it has its own again."""
        own = device.calls_itself or device.name
        if typed is None:
            self.update(device.id, calls_itself="")
            return self.meet(device.id, own)
        name = names.checked_name(typed)
        is_ours = names.name_key(name) == names.name_key(self.own_name)
        if is_ours or any(self.relays(each.id) for each in self._namesakes(name, device.id)):
            whose = "this device's own" if is_ours else "another device's"
            raise Refusal("conflict", f"The name {name} is {whose}. Choose another.")
        self.update(device.id, calls_itself="")
        self.meet(device.id, name)
        return self.update(device.id, calls_itself=own)

    def meet(self, device_id: str, name: str | None = None) -> Device:
        """Know a device, by the name that it gives itself unless that is taken or overruled."""
        device = self._by_id.get(device_id)
        if device is None:
            device = self.add(Device(device_id, stand_in_name(device_id)))
        elif name is None:
            return device
        elif device.calls_itself:
            return device if name == device.name else self.update(device_id, calls_itself=name)
        wanted = name or device.name
        for other in self._namesakes(wanted, device_id):
            if not self.relays(other.id):  # a device of the past makes way
                self._rename(other, self._numbered(wanted, other.id))
        is_free = not self._is_taken(wanted, device_id)
        return self._rename(device, wanted if is_free else self._numbered(wanted, device_id))

    def add(self, device: Device) -> Device:
        if len(self._by_id) >= MAX_DEVICES:
            raise Refusal("full", f"This hub already knows {MAX_DEVICES:,} devices.")
        return self._save(device)

    def update(self, device_id: str, **changes: Any) -> Device:
        changed = replace(self._by_id[device_id], **changes)
        return changed if changed == self._by_id[device_id] else self._save(changed)

    def pair(self, device_id: str) -> None:
        self.update(device_id, pairing=Pairing.PAIRED, trust=Trust.ACT)
        self.links_changed()

    def unpair(self, device_id: str, pairing: Pairing) -> None:
        self.update(device_id, pairing=pairing, relays=(), trust=Trust.INFORM)
        self.review(device_id)

    def drop_knock(self, device: Device) -> None:
        """Unanswered. Of a stranger nothing is kept."""
        if device.pulse or self.teams_with(device.id) or self.agents_on(device.id):
            self.update(device.id, pairing=Pairing.NONE)
        else:
            self._store.devices.delete(device.id)
            del self._by_id[device.id]

    def review(self, device_id: str) -> None:
        """After a link to it has ended. With the last one go its trust and its waiting mail."""
        if device_id in self._by_id and not self.is_linked(device_id):
            self.update(device_id, trust=Trust.INFORM)
            self.unlinked(device_id)
        self.links_changed()

    def tidy(self, before: float) -> None:
        for device in self.knocking():
            if device.seen_at < self._clock.now() - _KEEP_KNOCKS_SECONDS:
                self.drop_knock(device)

    def dropped(self) -> dict[str, int]:
        """How many envelopes from other devices have been dropped, by why."""
        return dict(json.loads(self._facts.get(_DROPPED) or "{}"))

    def count_dropped(self, why: str) -> None:
        counts = self.dropped()
        counts[why] = counts.get(why, 0) + 1
        self._transactions.soon(lambda: self._facts.put(_DROPPED, json.dumps(counts)))

    def needs(self, project_id: str) -> Iterator[Need]:
        for device in self.knocking():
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

    def _keep_sign(self, sign: str) -> None:
        self._facts.put(_COPY, sign)
        self.sign_of_copy = sign
        self.links_changed()

    def _rename(self, device: Device, name: str) -> Device:
        if name != device.name:
            for agent in self.agents_on(device.id):
                self._roster.update(agent, name=f"{bare(agent.name)}@{name}")
        return self.update(device.id, name=name)

    def _numbered(self, name: str, device_id: str) -> str:
        return names.numbered_name(name, lambda each: self._is_taken(each, device_id))

    def _is_taken(self, name: str, device_id: str) -> bool:
        is_own = names.name_key(name) == names.name_key(self.own_name)
        return is_own or bool(self._namesakes(name, device_id))

    def _namesakes(self, name: str, device_id: str) -> list[Device]:
        others = (each for each in self._by_id.values() if each.id != device_id)
        return [each for each in others if names.name_key(each.name) == names.name_key(name)]

    def _save(self, device: Device) -> Device:
        self._store.devices.save(device)
        self._by_id[device.id] = device
        return device
