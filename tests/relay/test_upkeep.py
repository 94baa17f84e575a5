"""Days and months passing, on both stores."""

import pytest

from crewline.protocol import frames, logs
from crewline.protocol.frames import Read, SetSnapshot
from crewline.protocol.layout import new_id
from crewline.relay.limits import DAY
from crewline.relay.postgres import PostgresStep
from crewline.relay.sqlite import SqliteStep
from tests.support.devices import never, refused


@pytest.fixture
def shift_clock(monkeypatch):
    def shift_clock(seconds):
        for step in (SqliteStep, PostgresStep):
            monkeypatch.setattr(step, "now", lambda self, now=step.now: now(self) + seconds)

    return shift_clock


async def test_a_device_back_after_ten_days_gets_its_keys_the_snapshot_and_the_rest(
    serve, connect, shift_clock
):
    relay = await serve()
    ann, bob = await connect(relay.url), await connect(relay.url)
    old = await ann.create(bob)
    first = await bob.ask(unanswered := bob.entry(old))
    await ann.ask(rotation := ann.rotation(old, ann, bob))
    ring = logs.rotated(ann.key, old, logs.open_entry(old, 0, rotation.data, never))
    parked = await ann.put_blob(ring.log, b"parked work")
    await ann.ask(last := ann.entry(ring))
    await ann.ask(frames.Send(bob.id, new_id(), b"mail"))
    snapshots = [
        await ann.put_blob(ring.log, logs.seal_snapshot(ann.key, ring, seq, b"state"))
        for seq in (1, 2, 0)
    ]
    for seq, blob in zip((1, 2, 0), snapshots, strict=True):
        await ann.ask(SetSnapshot(ring.log, seq, blob))

    shift_clock(6 * DAY)
    await relay.tidy()
    assert len(await bob.whole_log(ring)) == 3
    assert len((await bob.ask(frames.Collect())).parcels) == 1

    shift_clock(4 * DAY)
    await relay.tidy()
    page = await bob.ask(Read(ring.log, 0, wait=True))
    assert (page.is_behind, page.entries, page.snapshot_seq) == (True, (), 2)
    [missed] = (await bob.ask(frames.GetRotations(ring.log, old.epoch))).entries
    assert logs.rotated(bob.key, old, logs.open_entry(old, 0, missed.data, never)) == ring
    snapshot = await bob.get_blob(ring.log, page.snapshot)
    assert logs.open_snapshot(ring, 2, snapshot).payload == b"state"
    assert [each.data for each in (await bob.ask(Read(ring.log, 2))).entries] == [last.data]
    assert await bob.ask(unanswered) == first
    assert await bob.get_blob(ring.log, parked) == b"parked work"
    assert (await bob.ask(frames.Collect())).parcels == ()
    for superseded in (snapshots[0], snapshots[2]):
        with refused("unknown"):
            await bob.get_blob(ring.log, superseded)
    with refused("conflict"):
        await bob.ask(frames.DropBlob(ring.log, page.snapshot))


async def test_a_clock_that_is_set_back_neither_reorders_times_nor_revives_a_late_append(
    devices, shift_clock
):
    [ann] = await devices(1)
    ring = await ann.create()
    first = await ann.ask(ann.entry(ring))
    claim = ann.entry(ring, deadline=first.at + 60)
    for seconds in (600, -1200):
        shift_clock(seconds)
        with refused("late"):
            await ann.ask(claim)
    assert (await ann.ask(ann.entry(ring))).at >= first.at + 600


async def test_a_full_relay_refuses_more_and_recovers_when_mail_is_collected(serve, connect):
    relay = await serve(storage_bytes=10_000)
    ann, bob = await connect(relay.url), await connect(relay.url)
    ring = await ann.create(bob)
    await ann.ask(frames.Send(bob.id, new_id(), bytes(10_000)))
    await relay.tidy()
    for request in (frames.Send(bob.id, new_id(), b"x"), ann.entry(ring), frames.Create(new_id())):
        with refused("full"):
            await ann.ask(request)
    [parcel] = (await bob.ask(frames.Collect())).parcels
    await bob.ask(frames.Collect((parcel.number,)))
    await relay.tidy()
    assert (await ann.ask(ann.entry(ring))).seq == 1
