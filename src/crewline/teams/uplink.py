"""Going on the relays. Until there is a reason to, no key is made and no cryptography loaded."""

import asyncio
from typing import TYPE_CHECKING

from crewline.core.errors import Refusal
from crewline.hub.base.parts import part
from crewline.hub.extension import Extension
from crewline.teams.devices import Devices
from crewline.teams.teams import Teams

if TYPE_CHECKING:
    from crewline.hub.hub import Hub
    from crewline.protocol.keys import DeviceKey
    from crewline.teams.link.network import Network
    from crewline.teams.traffic import Traffic


@part
class Uplink(Extension):
    """Knows whether the parts that need a key are built. The first use of one builds them all."""

    _hub: "Hub"
    _teams: Teams
    _devices: Devices
    _network: "Network"
    _traffic: "Traffic"

    def __post_init__(self) -> None:
        self.is_on = False
        self._failure = ""

    def switch_on(self) -> "DeviceKey":
        """For the wiring, as it builds those parts. Refuses if the key is lost or damaged."""
        from crewline.teams.link.key_file import device_key

        is_known = self._teams.all() or self._devices.linked()
        key = device_key(self._hub.home, known_as=self._devices.own_id if is_known else "")
        self._devices.keep_own_id(key.device)
        self.is_on, self._failure = True, ""
        self.links_changed()
        return key

    def start(self) -> None:
        if (self.is_on or self._devices.all_relays()) and not self._hub.is_stopping:
            try:
                self._traffic.refresh()
            except Refusal as refusal:
                self._failure = refusal.reason

    def links_changed(self) -> None:
        asyncio.get_running_loop().call_soon(self.start)  # by then the step is kept, or undone

    def hub_stops(self) -> None:
        if self.is_on:
            self._traffic.stop()

    async def settled(self) -> None:
        if self.is_on:
            await self._network.settled.wait()

    def problems(self) -> list[str]:
        return self._network.problems() if self.is_on else [*filter(None, [self._failure])]
