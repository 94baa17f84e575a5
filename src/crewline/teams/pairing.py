"""Linking two devices without a team: by a knock that the other accepts, or by key on both."""

import contextlib
import json
from typing import TYPE_CHECKING

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request
from crewline.core.teams import Device, Json, Pairing, Trust
from crewline.hub.base.sessions import Call
from crewline.protocol import frames
from crewline.protocol.addresses import relay_address
from crewline.protocol.keys import is_device, open_card
from crewline.protocol.layout import Rejected, new_id
from crewline.teams import operations
from crewline.teams.link.connection import Line
from crewline.teams.operations import MAX_RELAYS, described, find
from crewline.teams.payloads import Named, Word
from crewline.teams.service import LISTENING

if TYPE_CHECKING:
    from crewline.teams.network import Network

DISCOVERABLE_SECONDS = 15 * 60
MAX_KNOCKS = 10
MAX_PAIRS = 200
_MAX_PAGES = 8


class Pairs:
    def __init__(self, network: "Network") -> None:
        self._network = network
        self._teams = network.teams
        self._devices = network.teams.devices
        self._hub = network.hub
        for until in self._teams.listening().values():
            self._hub.clock.after(until - self._hub.clock.now() + 1, self._teams.links_changed)

    async def itself(self, call: Call, request: Request) -> Json:
        return described(self._teams, Device(self._teams.device, self._teams.name))

    async def discover(self, call: Call, request: operations.Reach) -> list[Json]:
        """To look is to be seen, and to be open to knocks, for a while."""
        hub, urls = self._hub, self._relays(request)
        self._network.name_device(request.device)

        def listen(url: str) -> None:
            listening = {**self._teams.listening(), url: hub.clock.now() + DISCOVERABLE_SECONDS}
            hub.facts.put(LISTENING, json.dumps(listening))
            hub.clock.after(DISCOVERABLE_SECONDS + 1, self._teams.links_changed)

        found: dict[str, Device] = {}
        for url in urls:
            async with self._network.borrowed(url) as line:
                await hub.transactions.commit(lambda: listen(line.url))
                await self._network.introduce(line)
                found |= {each.id: each for each in await self._cards(line)}
        return [described(self._teams, each) for each in found.values()]

    async def knock(self, call: Call, request: operations.Approach) -> Json:
        urls, device_id = self._relays(request), self._key(request.other)
        self._network.name_device(request.device)
        if self._devices.is_paired(device_id):
            name = self._devices[device_id].name
            raise Refusal("conflict", f"{name} is paired already. See `crewline pair list`.")
        for url in urls:
            async with self._network.borrowed(url) as line:
                knock = self._network.couriers.sealed(device_id, self._word("knock"))
                await line.ask(frames.Knock(device_id, knock))
                await self._hub.transactions.commit(
                    lambda: self._approach(device_id, request.name, [line.url], Pairing.ASKED)
                )
                await self._network.introduce(line)
        return described(self._teams, self._devices[device_id])

    async def add(self, call: Call, request: operations.Approach) -> Json:
        urls, device_id = self._relays(request), self._key(request.other)
        self._network.name_device(request.device)
        await self._hub.transactions.commit(
            lambda: self._approach(device_id, request.name, urls, Pairing.PAIRED)
        )
        return described(self._teams, self._devices[device_id])

    async def accept(self, call: Call, request: operations.Other) -> Json:
        def step() -> Json:
            device = find(request.other, self._devices.knocking(), "device that has knocked")
            self._approach(device.id, None, [], Pairing.PAIRED)
            return described(self._teams, self._devices[device.id])

        self._network.name_device(None)
        return await self._hub.transactions.commit(step)

    async def part(self, device: Device) -> bool:
        """Whether a relay has taken the news."""
        parting = self._network.couriers.sealed(device.id, self._word("parting"))
        for url in device.relays:
            with contextlib.suppress(Refusal):
                async with self._network.borrowed(url) as line:
                    await line.ask(frames.Send(device.id, new_id(), parting))
                    return True
        return False

    def link(self, device_id: str) -> None:
        self._devices.update(device_id, pairing=Pairing.PAIRED, trust=Trust.ACT)
        self._teams.links_changed()

    def heard(self, line: Line, device_id: str, word: Word) -> None:
        devices = self._devices
        if device_id in devices and word.number <= devices[device_id].word:
            raise Rejected("replayed", "It has come before.")
        if word.type == "knock":
            self._hub.transactions.soon(lambda: self._knocked(line.url, device_id, word))
        elif device_id in devices:
            self._hub.transactions.soon(lambda: self._parted(devices[device_id], word))

    def _knocked(self, url: str, device_id: str, word: Word) -> None:
        devices = self._devices
        if device_id not in devices:
            devices.add(Device(device_id, word.name))
        device = devices.update(device_id, word=word.number)
        if device.pairing is Pairing.ASKED:  # each has knocked at the other
            self.link(device_id)
        elif device.pairing is not Pairing.PAIRED:
            earlier = device.relays if device.pairing is Pairing.KNOCKING else ()
            relays, now = tuple(dict.fromkeys([*earlier, url])), self._hub.clock.now()
            devices.update(device_id, pairing=Pairing.KNOCKING, relays=relays, seen_at=now)
            for oldest in devices.knocking()[:-MAX_KNOCKS]:
                devices.drop_knock(oldest)

    def _parted(self, device: Device, word: Word) -> None:
        self._devices.update(device.id, word=word.number)
        if device.pairing in (Pairing.ASKED, Pairing.PAIRED):
            self._devices.update(device.id, pairing=Pairing.DECLINED, relays=(), trust=Trust.INFORM)
            self._devices.review(device.id)

    def _approach(self, device_id: str, name: str | None, urls: list[str], to: Pairing) -> None:
        devices = self._devices
        pairs = [each for each in devices.all() if each.pairing in (Pairing.ASKED, Pairing.PAIRED)]
        if len({device_id, *(each.id for each in pairs)}) > MAX_PAIRS:
            raise Refusal("full", f"This device has {MAX_PAIRS} pairings. Revoke one first.")
        device = devices.meet(device_id)
        devices.meet(device_id, names.checked_name(name) if name else device.name)
        relays = tuple(dict.fromkeys([*device.relays, *urls]))[-MAX_RELAYS:]
        devices.update(device_id, relays=relays)
        if to is Pairing.PAIRED or device.pairing in (Pairing.KNOCKING, Pairing.PAIRED):
            self.link(device_id)
        else:
            devices.update(device_id, pairing=to)
            self._teams.links_changed()

    async def _cards(self, line: Line) -> list[Device]:
        found, after = [], ""
        for _ in range(_MAX_PAGES):
            cards = (await line.ask(frames.Discover(after))).cards
            for card in cards:
                with contextlib.suppress(Rejected, Refusal):
                    name = Named.read(open_card(card.device, card.data)).name
                    found.append(Device(card.device, name))
            if len(cards) < frames.MAX_PAGE:
                break
            after = cards[-1].device
        return [each for each in found if each.id != self._teams.device and is_device(each.id)]

    def _relays(self, request: operations.Reach) -> list[str]:
        """Those given, or else the ones that this device is on."""
        try:
            urls = [relay_address(each) for each in request.relays] or self._network.relays()
        except ValueError as error:
            raise Refusal("invalid", str(error)) from None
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
        if key == self._teams.device:
            raise Refusal("invalid", "That is this device's own key. Give the other's.")
        return key

    def _word(self, kind: str) -> Word:
        number = self._network.pulses.next_number()
        return Word.read({"type": kind, "number": number, "name": self._teams.name})
