"""One team's log on its relay: reading it, writing to it, its keys, snapshots and blobs."""

import asyncio
import contextlib
import re
from collections.abc import Callable

from crewline.core.errors import Refusal
from crewline.core.teams import HALT, Break, Posting, Team
from crewline.core.text import quoted
from crewline.hub.base import HubPart, mint
from crewline.protocol import frames, logs
from crewline.protocol.frames import Refused
from crewline.protocol.keys import is_device
from crewline.protocol.layout import Rejected, new_id
from crewline.protocol.logs import Keyring, Opened
from crewline.teams.devices import Devices, stand_in_name
from crewline.teams.link.network import CONNECTIONS, Network, as_refusals
from crewline.teams.payloads import Record
from crewline.teams.shared.log import CONFIRM_SECONDS, TeamLog, signal
from crewline.teams.shared.replay import Replay
from crewline.teams.shared.rereading import opened_snapshot
from crewline.teams.teams import Teams

SNAPSHOT_EVERY = 500
"""Entries. A relay drops none that no snapshot covers."""
_RETRY_SECONDS = 30
_BREAKS = {"conflict": Break.FORKED, "unknown": Break.GONE}


class _Forked(Exception):
    """The relay's log is not the one that this device has read."""


def _never(author: str, entry_id: str) -> bool:
    """A repeat is known by its number."""
    return False


class RelayLog(HubPart):
    """One is made for each use. What must outlast it is in the network's `LogStatus`."""

    _teams: Teams
    _devices: Devices
    _log: TeamLog
    _network: Network
    _replay: Replay
    _id: str

    def __post_init__(self) -> None:
        self.relay = self._network.connection(self.team.relay)
        self.status = self._network.status(self.team)

    @property
    def team(self) -> Team:
        return self._teams[self._id]

    @property
    def ring(self) -> Keyring:
        return Keyring.from_bytes(bytes.fromhex(self.team.ring))

    @property
    def may_read(self) -> bool:
        """A relay that has only shut this device out may have been given the wrong store."""
        is_final = self.team.broken in (Break.FORKED, Break.UNREAD)
        return not (is_final or self._devices.sign_of_copy)

    def check(self) -> None:
        """Refuse if the log can't be followed."""
        if fault := self._network.stoppages.of_log(self.team) or self.status.fault:
            raise Refusal("not_allowed" if self.status.is_shut_out else "unconfirmed", fault)

    async def until(self, is_so: Callable[[Team], bool]) -> None:
        while not is_so(self.team):
            self.check()
            with self._signals.listen([signal(self._id)]) as changed:
                await changed
        await self._transactions.commit(lambda: None)

    async def follow(self) -> None:
        while True:
            await self.relay.up()
            await self.catch_up(wait=self.status.is_read.is_set() and not self._is_faulty)
            self.status.is_read.set()
            self._signals.fire(signal(self._id))
            if self._is_faulty:
                with self._signals.listen([CONNECTIONS]) as changed:
                    await self._halt()
                    await asyncio.wait([changed], timeout=_RETRY_SECONDS)

    async def catch_up(self, *, wait: bool = False) -> None:
        name = self.team.name
        try:
            if not wait and self.may_read:
                await self._compare()
            while self.may_read and await self._read(wait):
                wait = False
        except _Forked:
            self._set(Break.FORKED)
        except Refused as refused:
            self._set(_BREAKS.get(refused.code, Break.BARRED))
        except (Rejected, Refusal) as why:
            self.status.fault = (
                f"The log of team {name} can't be followed. {why} If that lasts, run "
                "`crewline team leave --force` and join again."
            )
        else:
            self.status.fault = ""
            self._set(Break.NONE)

    async def write(self) -> None:
        while True:
            await self._network.ready(self.relay)
            with self._signals.listen([signal(self._id)]) as changed:
                posting = await self._transactions.commit(lambda: self._log.next_posting(self.team))
                is_member = self._devices.own_id in self.team.members
                if self._is_faulty:
                    await changed
                elif self.team.needs_new_key and is_member:
                    await self.rotate()
                elif posting:
                    await self._append(posting)
                else:
                    await changed

    async def rotate(self, without: str = "") -> None:
        """Give all other members a new key. With nobody to leave out, only if that is needed."""
        await self.catch_up()
        self.check()
        while without in self.team.members if without else self.team.needs_new_key:
            entry_id, members = new_id(), tuple(self.team.members.keys() - {without})
            data = logs.seal_rotation(self._network.key, self.ring, entry_id, members)
            await self._put(frames.Rotate(self._id, entry_id, data, members))

    async def snapshot(self) -> None:
        team, snapshot = await self._transactions.commit(
            lambda: (self.team, self._replay.dump(self.team).written())
        )
        is_due = team.cursor > self.status.snapshot_seq and not self._is_faulty
        if is_due and len(snapshot) <= logs.MAX_BLOB_BYTES:
            self.status.snapshot_seq = team.cursor
            sealed = logs.seal_snapshot(self._network.key, self.ring, team.cursor, snapshot)
            blob = await self.relay.put_blob(self._id, sealed)
            await self.relay.ask(frames.SetSnapshot(self._id, team.cursor, blob))

    async def put_blob(self, data: bytes) -> str:
        if len(data) > logs.MAX_BLOB_BYTES:
            raise Refusal("too_large", f"A relay takes {logs.MAX_BLOB_BYTES:,} bytes at once.")
        async with self._network.borrowed(self.relay.url):
            await self.catch_up()  # for the latest key
        self._check_unbroken()
        with as_refusals(self.relay.url):
            return await self.relay.put_blob(self._id, logs.seal_blob(self.ring, data))

    async def get_blob(self, blob: str) -> bytes:
        self._check_unbroken()
        with as_refusals(self.relay.url):
            await self.relay.up(CONFIRM_SECONDS)
            sealed = await self.relay.get_blob(self._id, _blob_id(blob))
            return logs.open_blob(self.ring, blob, sealed)

    async def drop_blob(self, blob: str) -> None:
        self._check_unbroken()
        with as_refusals(self.relay.url):
            await self.relay.ask(frames.DropBlob(self._id, _blob_id(blob)))

    @property
    def _is_faulty(self) -> bool:
        return bool(self.status.fault or self._network.stoppages.of_log(self.team))

    def _check_unbroken(self) -> None:
        """Parked work waits for the recovery, unless the device seems to have been removed."""
        stoppage = self._network.stoppages.of_log(self.team)
        if stoppage and self.team.broken is not Break.BARRED:
            raise Refusal("unconfirmed", stoppage)

    def _set(self, broken: Break) -> None:
        if self.may_read:
            self.status.is_shut_out = broken in (Break.GONE, Break.BARRED)
            if broken is not self.team.broken:
                self._transactions.soon(lambda: self._teams.update(self._id, broken=broken))

    async def _compare(self) -> None:
        """Read the latest known entry again: however long the log has grown, it must be there."""
        team = self.team
        if not team.cursor:
            return
        page = await self.relay.ask(frames.Read(self._id, team.cursor - 1))
        marks = [logs.mark(each.data) for each in page.entries[:1]]
        if page.head < team.cursor or (team.mark and marks and marks != [team.mark]):
            raise _Forked
        if marks and not team.mark and self.team.cursor == team.cursor:
            self._transactions.soon(lambda: self._teams.update(self._id, mark=marks[0]))

    async def _halt(self) -> None:
        """Tell the devices that never read what is lost, in the one place where they must look."""
        if self.team.broken is not Break.FORKED or self._devices.sign_of_copy:
            return
        with contextlib.suppress(Refused):
            epoch = (await self.relay.ask(frames.Read(self._id, 0))).epoch
            if (team := self.team).broken is Break.FORKED:
                ring = Keyring(self._id, self.ring.keys[: epoch + 1])
                entry_id = logs.mark(f"{HALT} {team.cursor} {team.mark}".encode())  # so, once
                record = Record(
                    id=mint("e"), number=self._log.next_number(team), kind=HALT, body={}
                )
                data = logs.seal_entry(self._network.key, ring, entry_id, record.written())
                await self.relay.ask(frames.Append(self._id, entry_id, data))

    async def _append(self, posting: Posting) -> None:
        entry_id, team = new_id(), self.team
        record = Record(id=posting.id, number=posting.number, kind=posting.kind, body=posting.body)
        if team.mark:
            record = record.model_copy(update={"follows": (team.cursor, team.mark)})
        data = logs.seal_entry(self._network.key, self.ring, entry_id, record.written())
        deadline = (self.relay.relay_time() or 0) + CONFIRM_SECONDS if posting.key else 0
        try:
            await self._put(frames.Append(self._id, entry_id, data, deadline))
        except Refused as refused:
            reason = f"The relay refuses entries of team {self.team.name}: {quoted(refused.reason)}"
            if posting.key and refused.code == "full":
                self._transactions.soon(lambda: self._log.settle(posting, Refusal("full", reason)))
                return
            self.status.write_fault = reason
            await asyncio.sleep(_RETRY_SECONDS)
            return
        self.status.write_fault = ""
        if self.team.cursor - self.status.snapshot_seq >= SNAPSHOT_EVERY:
            self._network.errand(self.snapshot)

    async def _put(self, request: frames.Append | frames.Rotate) -> None:
        """Returns once it is applied here, or has turned out to need sealing afresh."""
        epoch, cursor = self.team.epoch, self.team.cursor
        try:
            seq = (await self.relay.ask(request)).seq
        except Refused as refused:
            if refused.code == "stale":
                await self.until(lambda team: team.epoch > epoch)
            elif refused.code != "late":
                raise
        else:
            if seq <= cursor:
                self._set(Break.FORKED)
                self._signals.fire(CONNECTIONS)
            await self.until(lambda team: team.cursor >= seq)

    async def _read(self, wait: bool) -> bool:
        """Whether there is more."""
        before = self.team.cursor
        page = await self.relay.ask(frames.Read(self._id, before, wait))
        if not self.may_read:
            return False
        self.status.snapshot_seq = max(self.status.snapshot_seq, page.snapshot_seq)
        if page.head < before:
            raise _Forked
        if abs((ahead := self._network.ahead(self.relay)) - self.team.relay_ahead) > 1:
            self._transactions.soon(lambda: self._teams.update(self._id, relay_ahead=ahead))
        if page.is_behind:
            await self._load(page)
        for logged in page.entries:
            if logged.seq == self.team.cursor + 1 and self.may_read:
                self._take(logged)
        self._signals.fire(signal(self._id))
        await self._transactions.commit(lambda: None)
        if not self.may_read:
            return False
        if self.team.cursor == before < page.head:
            raise Rejected("stale", "Its next entry is missing, or could not be stored.")
        if self.team.cursor == page.head and self.team.epoch != page.epoch:
            raise Rejected("stale", "Its key was changed by an entry that is not genuine.")
        return self.team.cursor < page.head

    def _take(self, logged: frames.Logged) -> None:
        team, mark = self.team, logs.mark(logged.data)
        place = {"cursor": logged.seq, "mark": mark}
        try:
            opened = logs.open_entry(self.ring, team.epoch, logged.data, _never)
            record = Record.read(opened.payload) if opened.grants is None else None
            if record and record.number <= team.applied.get(opened.author, 0):
                raise Rejected("replayed", "It has come before.")
        except (Rejected, Refusal) as why:
            self._devices.count_dropped(why.why if isinstance(why, Rejected) else "malformed")
            self._transactions.soon(lambda: self._teams.update(self._id, **place))
            return
        if record:
            seq, before = record.follows or (0, "")
            if team.mark and seq == team.cursor and before != team.mark:
                raise _Forked
            self._replay.apply(team, logged.seq, logged.at, mark, opened.author, record)
        else:
            self._transactions.soon(lambda: self._rotated(logged, opened))

    def _rotated(self, logged: frames.Logged, rotation: Opened) -> None:
        team, ring = self.team, logs.rotated(self._network.key, self.ring, rotation)
        granted = filter(is_device, rotation.grants or ())
        members = {each: team.members.get(each) or stand_in_name(each) for each in granted}
        self._replay.set_members(team, members)
        keys, epoch = ring.to_bytes().hex(), team.epoch + 1
        place = {"cursor": logged.seq, "mark": logs.mark(logged.data)}
        self._teams.update(self._id, **place, ring=keys, epoch=epoch, needs_new_key=False)

    async def _load(self, page: frames.Page) -> None:
        """The entries that this device lacks have been dropped, so it takes the snapshot."""
        ring = self.ring
        while ring.epoch < page.epoch:
            missed = await self.relay.ask(frames.GetRotations(self._id, ring.epoch))
            if not missed.entries:
                raise Rejected("stale", "The relay has lost a change of key.")
            for logged in missed.entries:
                rotation = logs.open_entry(ring, ring.epoch, logged.data, _never)
                ring = logs.rotated(self._network.key, ring, rotation)
        sealed = await self.relay.get_blob(self._id, page.snapshot)
        snapshot, author = opened_snapshot(ring, page.snapshot_seq, sealed)
        if snapshot.epoch < self.team.epoch:
            raise Rejected("stale", "Its snapshot is under an old key.")
        if self.team.cursor < page.snapshot_seq and not snapshot.covers(self.team.applied):
            raise _Forked

        def step() -> None:
            if self.team.cursor < page.snapshot_seq:
                team = self._teams.update(self._id, ring=ring.to_bytes().hex())
                self._replay.load(team, page.snapshot_seq, snapshot, author)

        await self._transactions.commit(step)


def _blob_id(given: str) -> str:
    """It may come from another device, and a relay hangs up on a malformed one."""
    if not re.fullmatch("[0-9a-f]{64}", given):
        raise Refusal("invalid", f"{quoted(given, 40)} is not the id of a blob.")
    return given
