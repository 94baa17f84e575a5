"""The other devices that this one knows, what it calls them, and what links it to them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.teams import Device, Pairing, Team, Trust

if TYPE_CHECKING:
    from crewline.teams.service import Teams

MAX_DEVICES = 5000


def stand_in_name(device_id: str) -> str:
    return f"device-{device_id[:4]}"


class Devices:
    def __init__(self, teams: "Teams") -> None:
        self._teams = teams
        self._hub = teams.hub
        self._by_id: dict[str, Device] = {}

    def reload(self) -> None:
        self._by_id = {each.id: each for each in self._hub.team_store.devices()}

    def __contains__(self, device_id: str) -> bool:
        return device_id in self._by_id

    def __getitem__(self, device_id: str) -> Device:
        return self._by_id[device_id]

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
        own = device.relays if device and device.pairing in (Pairing.ASKED, Pairing.PAIRED) else ()
        return list(dict.fromkeys([*own, *(team.relay for team in self.teams_with(device_id))]))

    def meet(self, device_id: str, name: str | None = None) -> Device:
        """Know a device, by the name that it gives itself unless that is taken."""
        device = self._by_id.get(device_id)
        if device is None:
            device = self.add(Device(device_id, stand_in_name(device_id)))
        elif name is None:
            return device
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

    def drop_knock(self, device: Device) -> None:
        """Unanswered. Of a stranger nothing is kept."""
        if device.pulse or self.teams_with(device.id) or self._teams.agents.on(device.id):
            self.update(device.id, pairing=Pairing.NONE)
        else:
            self._hub.team_store.delete_device(device.id)
            del self._by_id[device.id]

    def review(self, device_id: str) -> None:
        """After a link to it has ended. With the last one go its trust and its waiting mail."""
        if device_id in self._by_id and not self.is_linked(device_id):
            self.update(device_id, trust=Trust.INFORM)
            self._teams.outbox.abandon(device_id)
            self._teams.agents.dismiss(device_id)
        self._teams.links_changed()

    def _rename(self, device: Device, name: str) -> Device:
        if name != device.name:
            self._teams.agents.follow_name(device.id, name)
        return self.update(device.id, name=name)

    def _numbered(self, name: str, device_id: str) -> str:
        return names.numbered_name(name, lambda each: self._is_taken(each, device_id))

    def _is_taken(self, name: str, device_id: str) -> bool:
        is_own = names.name_key(name) == names.name_key(self._teams.name)
        return is_own or bool(self._namesakes(name, device_id))

    def _namesakes(self, name: str, device_id: str) -> list[Device]:
        others = (each for each in self._by_id.values() if each.id != device_id)
        return [each for each in others if names.name_key(each.name) == names.name_key(name)]

    def _save(self, device: Device) -> Device:
        self._hub.team_store.save_device(device)
        self._by_id[device.id] = device
        return device
