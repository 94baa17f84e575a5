"""Logs, members, invitations and blobs, on both stores."""

import asyncio
import os
from dataclasses import replace

import pytest

from crewline.protocol import frames, logs
from crewline.protocol.frames import Join, Read
from crewline.protocol.invitations import Invitation
from crewline.protocol.layout import Rejected, new_id
from tests.support.devices import known_invitation, never, new_code, refused


async def test_racing_appends_get_one_order_and_a_repeat_gets_its_first_answer(devices):
    ann, bob, cy = team = await devices(3)
    ring = await ann.create(bob, cy)
    woken = asyncio.create_task(bob.ask(Read(ring.log, 0, wait=True)))
    asked = [(each, each.entry(ring)) for _ in range(15) for each in team]
    answers = await asyncio.gather(*(device.ask(entry) for device, entry in asked * 2))

    assert (await woken).entries[0].seq == 1
    assert answers[:45] == answers[45:]
    log = await cy.whole_log(ring)
    assert [each.seq for each in log] == list(range(1, 46))
    assert [each.at for each in log] == sorted(each.at for each in log)
    assert [log[each.seq - 1].data for each in answers[:45]] == [entry.data for _, entry in asked]
    for own in (answers[n:45:3] for n in range(3)):
        assert own == sorted(own, key=lambda each: each.seq)
    with refused("conflict"):
        await cy.ask(Read(ring.log, 46))


async def test_one_member_cannot_use_up_the_id_of_another(devices):
    ann, eve = await devices(2)
    ring = await ann.create(eve)
    entry = ann.entry(ring)
    await eve.ask(replace(eve.entry(ring), id=entry.id))
    assert (await ann.ask(entry)).seq == 2


async def test_past_its_deadline_an_append_is_refused_unless_it_is_already_in(devices):
    [ann] = await devices(1)
    ring = await ann.create()
    entry = ann.entry(ring, deadline=ann.relay_time() + 60)
    first = await ann.ask(entry)
    assert await ann.ask(replace(entry, deadline=1)) == first
    with refused("late"):
        await ann.ask(ann.entry(ring, deadline=first.at - 1))
    assert len(await ann.whole_log(ring)) == 1


async def test_a_non_member_can_do_nothing_to_a_log_even_with_its_key(devices):
    ann, eve = await devices(2)
    ring = await ann.create()
    await ann.ask(ann.entry(ring))
    blob = await ann.put_blob(ring.log, b"blob")
    tries = [
        frames.Create(ring.log),
        eve.entry(ring),
        eve.rotation(ring, eve),
        Read(ring.log, 0),
        frames.GetRotations(ring.log, 0),
        frames.SetSnapshot(ring.log, 1, blob),
        frames.Invite(ring.log, 0, new_code(), eve.id, b"welcome"),
        frames.PutChunk(ring.log, blob, 0, 1, b"x"),
        frames.GetChunk(ring.log, blob, 0),
        frames.DropBlob(ring.log, blob),
    ]
    on_logs = {each for each in frames.REQUESTS.values() if "log" in each.__annotations__}
    assert {type(each) for each in tries} == on_logs - {frames.Leave}
    for request in [*tries, Read(ring.log, 1, wait=True)]:
        with refused("not_allowed"):
            await eve.ask(request)
    await eve.ask(frames.Leave(ring.log))

    page = await ann.ask(Read(ring.log, 0))
    assert (page.head, page.epoch, page.snapshot) == (1, 0, "")
    assert await ann.get_blob(ring.log, blob) == b"blob"


async def test_a_removed_member_is_told_and_shut_out_and_the_old_key_is_refused(devices):
    ann, eve, bob = await devices(3)
    ring = await ann.create(bob, eve)
    old_code = await ann.invite(ring)
    waiting = asyncio.create_task(eve.ask(Read(ring.log, 0, wait=True)))
    await eve.ask(frames.GetTime())
    rotation = ann.rotation(ring, ann, bob)
    assert await ann.ask(rotation) == await ann.ask(rotation)

    with refused("not_allowed"):
        await waiting
    with refused("not_allowed"):
        await eve.ask(frames.Send(bob.id, new_id(), b"x"))
    with refused("expired"):
        await eve.join(old_code)
    for stale in (bob.entry(ring), bob.rotation(ring, bob, eve)):
        with refused("stale"):
            await bob.ask(stale)
    with refused("stale"):
        await bob.invite(ring)

    [logged] = (await bob.ask(frames.GetRotations(ring.log, 0))).entries
    assert [logged] == await bob.whole_log(ring)
    new = logs.rotated(bob.key, ring, logs.open_entry(ring, 0, logged.data, never))
    await bob.ask(entry := bob.entry(new, b"after"))
    with pytest.raises(Rejected):
        logs.open_entry(ring, 1, entry.data, never)
    with refused("invalid"):  # readers would change keys while the relay didn't
        await bob.ask(frames.Append(ring.log, new_id(), bob.rotation(new, bob).data))


async def test_a_log_goes_with_its_last_member(devices):
    ann, bob = await devices(2)
    ring = await ann.create(bob)
    code = await ann.invite(ring)
    await ann.ask(frames.Leave(ring.log))
    with refused("not_allowed"):
        await ann.ask(Read(ring.log, 0))
    await bob.ask(frames.Leave(ring.log))
    with refused("unknown"):
        await bob.ask(Read(ring.log, 0))
    with refused("unknown"):
        await bob.join(code)


async def test_an_invitation_works_as_typed_while_its_maker_is_offline(devices):
    ann, bob, eve = await devices(3)
    ring, made = await ann.create(), known_invitation()
    welcome = made.seal_welcome(ring, b"the team's name")
    invite = frames.Invite(ring.log, 0, made.code, made.verifier, welcome, uses=1)
    assert await ann.ask(invite) == await ann.ask(invite)
    await ann.close()
    with refused("conflict"):
        await eve.ask(replace(invite, log=(await eve.create()).log))

    typed = Invitation.typed(made.code.lower(), made.password.replace("-", " "))
    join = Join(typed.code, typed.proof(bob.id))
    with refused("wrong_password"):  # overheard
        await eve.ask(join)
    for _ in range(2):
        assert typed.open_welcome((await bob.ask(join)).data) == (ring, b"the team's name")
    assert (await bob.ask(bob.entry(ring))).seq == 1
    with refused("expired"):
        await eve.join(made.code)


async def test_invitations_lock_and_expire(devices):
    ann, *guessers = await devices(5, wrong_passwords=3)
    ring = await ann.create()
    code = await ann.invite(ring)
    guesses = [each.ask(Join(code, bytes(64))) for each in guessers * 2]
    outcomes = [each.code for each in await asyncio.gather(*guesses, return_exceptions=True)]
    assert sorted(outcomes) == ["locked"] * 5 + ["wrong_password"] * 3
    with refused("locked"):
        await guessers[0].join(code)
    with refused("expired"):
        await guessers[0].join(await ann.invite(ring, seconds=0))
    with refused("not_allowed"):
        await guessers[0].ask(Read(ring.log, 0))


async def test_the_largest_blob_comes_back_whole_and_half_a_blob_is_not_served(devices):
    ann, bob = await devices(2, bytes_per_second=1 << 30)
    ring, data = await ann.create(bob), os.urandom(logs.MAX_BLOB_BYTES)
    blob = await ann.put_blob(ring.log, logs.seal_blob(ring, data))
    assert logs.open_blob(ring, blob, await bob.get_blob(ring.log, blob)) == data
    await bob.ask(frames.DropBlob(ring.log, blob))

    await ann.ask(frames.PutChunk(ring.log, blob, 1, 2, b"the end"))
    with refused("unknown"):
        await bob.ask(frames.GetChunk(ring.log, blob, 1))
    with refused("unknown"):
        await bob.ask(frames.SetSnapshot(ring.log, 0, blob))
    for index, count in ((2, 2), (0, 2), (frames.MAX_CHUNKS, frames.MAX_CHUNKS + 1)):
        with refused("invalid"):
            await ann.ask(frames.PutChunk(ring.log, blob, index, count, b"x"))


async def test_each_quota_of_a_team_refuses_but_a_member_can_still_be_removed(devices):
    quotas = {"log_bytes": 2000, "blob_bytes": 2000, "invitations": 1, "teams_per_device": 1}
    ann, eve = await devices(2, **quotas)
    ring = await ann.create(eve)
    await eve.ask(eve.entry(ring, bytes(1400)))
    blob = await eve.put_blob(ring.log, bytes(1500))
    for attempt in (
        ann.ask(ann.entry(ring)),
        ann.put_blob(ring.log, bytes(500)),
        ann.invite(ring),
        ann.create(),
    ):
        with refused("full"):
            await attempt
    await ann.ask(frames.DropBlob(ring.log, blob))
    await ann.put_blob(ring.log, bytes(500))
    assert (await ann.ask(ann.rotation(ring, ann))).seq == 2
