"""Linking two devices without a team: by a knock that the other accepts, or by key on both."""

import contextlib
from functools import partial
from typing import Literal

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.teams import Device, Pairing
from crewline.hub.base import HubPart
from crewline.protocol import frames
from crewline.protocol.keys import is_device, open_card, sign_card
from crewline.protocol.layout import Rejected, new_id
from crewline.teams.devices import ADMITTED, MAX_RELAYS, Devices, find
from crewline.teams.link.connection import RelayConnection
from crewline.teams.link.heartbeat import Heartbeat
from crewline.teams.link.network import Network, checked_address
from crewline.teams.payloads import Named, Word
from crewline.teams.requests import Approach, Reach

DISCOVERABLE_SECONDS = 15 * 60
MAX_KNOCKS = 10
MAX_PAIRS = 200
_MAX_PAGES = 8


class Pairs(HubPart):
    """The knocks and partings that go out and come in. What they settle is kept in `Devices`."""

    _devices: Devices
    _network: Network
    _heartbeat: Heartbeat

    def __post_init__(self) -> None:
        for until in self._devices.listening().values():
            self._clock.after(until - self._clock.now() + 1, self._devices.links_changed)

    async def introduce(self, relay: RelayConnection) -> None:
        """Tell a relay who may write to this device, and whether it may be discovered."""
        paired = [each for each in self._devices.all() if each.pairing in ADMITTED]
        await relay.ask(frames.Allow(tuple(each.id for each in paired if relay.url in each.relays)))
        card = sign_card(self._network.key, Named(name=self._devices.own_name).written())
        await relay.ask(frames.Advertise(card if relay.url in self._devices.listening() else b""))

    async def discover(self, request: Reach) -> list[Device]:
        """To look is to be seen, and to be open to knocks, for a while."""
        urls, found = self._relays(request), dict[str, Device]()
        self._devices.take_name(request.device)
        for url in urls:
            async with self._network.borrowed(url) as relay:
                until = self._clock.now() + DISCOVERABLE_SECONDS
                await self._transactions.commit(partial(self._devices.listen, url, until))
                self._clock.after(DISCOVERABLE_SECONDS + 1, self._devices.links_changed)
                await self.introduce(relay)
                found |= {each.id: each for each in await self._cards(relay)}
        return list(found.values())

    async def knock(self, request: Approach) -> Device:
        urls, device_id = self._relays(request), self._key(request.other)
        self._devices.take_name(request.device)
        if self._devices.is_paired(device_id):
            name = self._devices[device_id].name
            raise Refusal("conflict", f"{name} is paired already. See `crewline pair list`.")
        for url in urls:
            async with self._network.borrowed(url) as relay:
                await relay.ask(frames.Knock(device_id, self._word(device_id, "knock")))
                step = partial(self._approach, device_id, request.name, [url], Pairing.ASKED)
                await self._transactions.commit(step)
                await self.introduce(relay)
        return self._devices[device_id]

    async def add(self, request: Approach) -> Device:
        urls, device_id = self._relays(request), self._key(request.other)
        self._devices.take_name(request.device)
        step = partial(self._approach, device_id, request.name, urls, Pairing.PAIRED)
        return await self._transactions.commit(step)

    async def accept(self, typed: str) -> Device:
        def step() -> Device:
            device = find(typed, self._devices.knocking(), "device that has knocked")
            return self._approach(device.id, None, [], Pairing.PAIRED)

        self._devices.take_name(None)
        return await self._transactions.commit(step)

    async def part(self, device: Device) -> bool:
        """Whether a relay has taken the news."""
        if self._devices.sign_of_copy:  # the pairing is the other copy's too
            return False
        parting = self._word(device.id, "parting")
        for url in device.relays:
            with contextlib.suppress(Refusal):
                async with self._network.borrowed(url) as relay:
                    await relay.ask(frames.Send(device.id, new_id(), parting))
                    return True
        return False

    def heard(self, relay: RelayConnection, device_id: str, word: Word) -> None:
        devices = self._devices
        if device_id in devices and word.number <= devices[device_id].word:
            raise Rejected("replayed", "It has come before.")
        if word.type == "knock":
            self._transactions.soon(lambda: self._knocked(relay.url, device_id, word))
        elif device_id in devices:
            self._transactions.soon(lambda: self._parted(devices[device_id], word))

    def _knocked(self, url: str, device_id: str, word: Word) -> None:
        devices = self._devices
        if device_id not in devices:
            devices.add(Device(device_id, word.name))
        device = devices.update(device_id, word=word.number)
        if device.pairing is Pairing.ASKED:  # each has knocked at the other
            self._devices.pair(device_id)
        elif device.pairing is not Pairing.PAIRED:
            earlier = device.relays if device.pairing is Pairing.KNOCKING else ()
            relays, now = tuple(dict.fromkeys([*earlier, url])), self._clock.now()
            devices.update(device_id, pairing=Pairing.KNOCKING, relays=relays, seen_at=now)
            for oldest in devices.knocking()[:-MAX_KNOCKS]:
                devices.drop_knock(oldest)

    def _parted(self, device: Device, word: Word) -> None:
        self._devices.update(device.id, word=word.number)
        if device.pairing in ADMITTED:
            self._devices.unpair(device.id, Pairing.DECLINED)

    def _approach(self, device_id: str, name: str | None, urls: list[str], to: Pairing) -> Device:
        devices = self._devices
        pairs = [each for each in devices.all() if each.pairing in ADMITTED]
        if len({device_id, *(each.id for each in pairs)}) > MAX_PAIRS:
            raise Refusal("full", f"This device has {MAX_PAIRS} pairings. Revoke one first.")
        device = devices.meet(device_id)
        devices.meet(device_id, names.checked_name(name) if name else device.name)
        relays = tuple(dict.fromkeys([*device.relays, *urls]))[-MAX_RELAYS:]
        devices.update(device_id, relays=relays)
        if to is Pairing.PAIRED or device.pairing in (Pairing.KNOCKING, Pairing.PAIRED):
            self._devices.pair(device_id)
        else:
            devices.update(device_id, pairing=to)
            devices.links_changed()
        return devices[device_id]

    async def _cards(self, relay: RelayConnection) -> list[Device]:
        found, after = [], ""
        for _ in range(_MAX_PAGES):
            cards = (await relay.ask(frames.Discover(after))).cards
            for card in cards:
                with contextlib.suppress(Rejected, Refusal):
                    name = Named.read(open_card(card.device, card.data)).name
                    found.append(Device(card.device, name))
            if len(cards) < frames.MAX_PAGE:
                break
            after = cards[-1].device
        return [each for each in found if each.id != self._devices.own_id and is_device(each.id)]

    def _relays(self, request: Reach) -> list[str]:
        """Those given, or else the ones that this device is on."""
        urls = [checked_address(each) for each in request.relays] or self._devices.all_relays()
        if not urls:
            raise Refusal("invalid", "Give --relay URL. `crewline relay` runs one.")
        return list(dict.fromkeys(urls))

    def _key(self, typed: str) -> str:
        key = "".join(typed.lower().split())
        if not is_device(key):
            raise Refusal(
                "invalid",
                "That is not a device's key. `crewline pair` on the other device shows it: "
                "64 hex digits.",
            )
        if key == self._devices.own_id:
            raise Refusal("invalid", "That is this device's own key. Give the other's.")
        return key

    def _word(self, device_id: str, kind: Literal["knock", "parting"]) -> bytes:
        word = Word(type=kind, number=self._heartbeat.next_number(), name=self._devices.own_name)
        return self._network.sealed(device_id, word)
