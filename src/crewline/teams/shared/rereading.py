"""Reading a team's log afresh from its relay, whose keys may no longer be this device's latest."""

import contextlib
from dataclasses import dataclass

from crewline.core.errors import Refusal
from crewline.protocol import frames, logs
from crewline.protocol.keys import DeviceKey, is_device
from crewline.protocol.layout import Rejected, new_id
from crewline.protocol.logs import Keyring, Opened
from crewline.teams.devices import stand_in_name
from crewline.teams.link.connection import RelayConnection
from crewline.teams.payloads import Record, Snapshot
from crewline.teams.shared.findings import Findings


@dataclass(slots=True)
class Rereading:
    relay: RelayConnection
    key: DeviceKey
    keys: Keyring
    """It may end in keys whose rotations the log has lost."""
    found: Findings

    @property
    def ring(self) -> Keyring:
        return Keyring(self.keys.log, self.keys.keys[: self.found.epoch + 1])

    async def to_the_end(self) -> None:
        found = self.found
        while True:
            before = found.cursor
            page = await self.relay.ask(frames.Read(self.keys.log, before))
            if page.is_behind:
                await self._load(page)
            for logged in page.entries:
                if logged.seq == found.cursor + 1:
                    self._take(logged)
            if found.cursor >= page.head:
                break
            if found.cursor <= before:
                raise Rejected("stale", "Its next entry is missing.")
        if found.epoch != page.epoch:
            raise Rejected("stale", "The team's key was changed by an entry that can't be read.")

    async def shut_out(self, devices: set[str]) -> None:
        """Before anything is said under a key that they know."""
        while devices & self.found.members.keys():
            entry_id, staying = new_id(), (*{*self.found.members, self.key.device} - devices,)
            data = logs.seal_rotation(self.key, self.ring, entry_id, staying)
            await self.relay.ask(frames.Rotate(self.keys.log, entry_id, data, staying))
            await self.to_the_end()

    def _take(self, logged: frames.Logged) -> None:
        found = self.found
        found.reach(logged.seq, logs.mark(logged.data))
        with contextlib.suppress(Rejected, Refusal):
            opened = logs.open_entry(self.keys, found.epoch, logged.data, lambda *_: False)
            if opened.grants is None:
                found.play(logged.at, opened.author, Record.read(opened.payload))
                return
            self._learn(opened)
            granted = filter(is_device, opened.grants)
            found.members = {e: found.members.get(e) or stand_in_name(e) for e in granted}
            found.epoch, found.needs_new_key = found.epoch + 1, False

    def _learn(self, rotation: Opened) -> None:
        """A rotation that came before this device joined has no key for it."""
        if self.key.device in (rotation.grants or ()):
            earlier = Keyring(self.keys.log, self.keys.keys[: rotation.epoch + 1])
            ring = logs.rotated(self.key, earlier, rotation)
            if ring.keys != self.keys.keys[: len(ring.keys)]:
                self.keys = ring
        elif rotation.epoch >= self.keys.epoch:
            raise Rejected("unreadable", "The team's next key was not given to this device.")

    async def _load(self, page: frames.Page) -> None:
        epoch = 0
        while epoch < page.epoch:
            missed = await self.relay.ask(frames.GetRotations(self.keys.log, epoch))
            if not missed.entries:
                raise Rejected("stale", "The relay has lost a change of key.")
            for logged in missed.entries:
                self._learn(logs.open_entry(self.keys, epoch, logged.data, lambda *_: False))
                epoch += 1
        sealed = await self.relay.get_blob(self.keys.log, page.snapshot)
        self.found.load(page.snapshot_seq, *opened_snapshot(self.keys, page.snapshot_seq, sealed))


def opened_snapshot(ring: Keyring, seq: int, sealed: bytes) -> tuple[Snapshot, str]:
    """With its author."""
    opened = logs.open_snapshot(ring, seq, sealed)
    snapshot = Snapshot.read(opened.payload)
    is_whole = opened.epoch == snapshot.epoch and all(map(is_device, snapshot.members))
    if not is_whole or opened.author not in snapshot.members:
        raise Rejected("stale", "Its snapshot is not a member's.")
    return snapshot, opened.author
