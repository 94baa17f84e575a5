"""Direct mail, knocks and discovery, on both stores."""

import asyncio

from crewline.protocol import frames
from crewline.protocol.frames import Allow, Collect, Knock, Send, Whisper
from crewline.protocol.keys import DeviceKey, open_card, sign_card
from crewline.protocol.layout import MAX_PAYLOAD_BYTES, new_id
from crewline.protocol.letters import open_letter, seal_letter
from tests.support.devices import never, refused


async def waiting_for(device):
    return [each.data for each in (await device.ask(Collect())).parcels]


async def test_mail_wakes_its_recipient_comes_in_order_once_and_stays_until_done(devices):
    ann, bob = await devices(2)
    await ann.create(bob)
    mail = bob.mail()
    first = asyncio.create_task(anext(mail))
    await bob.ask(frames.GetTime())
    sends = [Send(bob.id, new_id(), b"%d" % n) for n in range(40)]
    await asyncio.gather(*map(ann.ask, sends + sends[:5]))

    got = list(await first)
    assert await waiting_for(bob) == [each.data for each in sends]
    while len(got) < len(sends):
        got += await anext(mail)
    assert [(each.sender, each.data) for each in got] == [(ann.id, each.data) for each in sends]
    assert (await bob.ask(Collect(tuple(each.number for each in got)))).parcels == ()


async def test_only_teammates_and_the_allowed_write_and_only_the_owner_reads(devices):
    ann, bob, eve = await devices(3)
    await bob.ask(Allow((ann.id,)))
    await ann.ask(Send(bob.id, new_id(), b"for bob"))
    for request in (Send(bob.id, new_id(), b"x"), Whisper(bob.id, b"x")):
        with refused("not_allowed"):
            await eve.ask(request)
    with refused("not_allowed"):  # allowing is one way
        await bob.ask(Send(ann.id, new_id(), b"x"))

    [parcel] = (await bob.ask(Collect())).parcels
    for other in (ann, eve):
        assert (await other.ask(Collect((parcel.number,)))).parcels == ()
    assert await waiting_for(bob) == [b"for bob"]

    await bob.ask(Allow((eve.id,)))
    with refused("not_allowed"):
        await ann.ask(Send(bob.id, new_id(), b"x"))


async def test_a_whisper_reaches_the_connected_and_is_not_kept(devices):
    ann, bob = await devices(2)
    await bob.ask(Allow((ann.id,)))
    data = bytes(range(256)) * 1000  # far more than one NOTIFY holds
    await ann.ask(Whisper(bob.id, data))
    assert await bob.pushes.get() == frames.Whispered(ann.id, data)
    assert await waiting_for(bob) == []


async def test_a_stranger_has_one_knock_and_a_door_takes_only_so_many(devices):
    bob, ann, eve, zed = await devices(4, knocks=2)
    for device, data in ((ann, b"first"), (eve, b"eve"), (ann, b"second")):
        await device.ask(Knock(bob.id, data))
    with refused("full"):
        await zed.ask(Knock(bob.id, b"zed"))
    with refused("unknown"):
        await zed.ask(Knock(DeviceKey.generate().device, b"zed"))
    parcels = (await bob.ask(Collect())).parcels
    assert [(each.data, each.is_knock) for each in parcels] == [(b"eve", True), (b"second", True)]


async def test_a_full_mailbox_refuses_that_sender_alone_until_it_is_collected(devices):
    bob, ann, eve = await devices(3, mailbox_bytes=3000)
    await bob.create(ann, eve)
    await eve.ask(Send(bob.id, new_id(), bytes(2000)))
    more = Send(bob.id, new_id(), bytes(1000))
    with refused("full"):
        await eve.ask(more)
    await ann.ask(more)
    await bob.ask(Collect(tuple(each.number for each in (await bob.ask(Collect())).parcels)))
    await eve.ask(more)
    assert await waiting_for(bob) == [more.data]


async def test_the_largest_letters_pass_a_page_at_a_time(devices):
    ann, bob = await devices(2)
    await bob.ask(Allow((ann.id,)))
    payloads = [bytes([n]) * MAX_PAYLOAD_BYTES for n in range(2)]
    for payload in payloads:
        await ann.ask(Send(bob.id, id_ := new_id(), seal_letter(ann.key, bob.id, id_, payload)))
    mail = bob.mail()
    for payload in payloads:
        [parcel] = await anext(mail)
        assert open_letter(bob.key, parcel.data, never).payload == payload


async def test_only_devices_that_ask_to_be_found_are(devices):
    ann, bob, eve = await devices(3)
    assert (await eve.ask(frames.Discover())).cards == ()
    card = sign_card(bob.key, b"laptop")
    await bob.ask(frames.Advertise(card))
    with refused("invalid"):
        await ann.ask(frames.Advertise(card))
    [found] = (await eve.ask(frames.Discover())).cards
    assert (found.device, open_card(found.device, found.data)) == (bob.id, b"laptop")
    assert (await eve.ask(frames.Discover(after=bob.id))).cards == ()
    await bob.ask(frames.Advertise(b""))
    assert (await eve.ask(frames.Discover())).cards == ()

    await bob.ask(frames.Advertise(card))
    await bob.close()
    async with asyncio.timeout(30):
        while (await eve.ask(frames.Discover())).cards:
            pass


async def test_a_later_wait_takes_the_place_of_an_earlier(devices):
    ann, bob = await devices(2)
    await bob.ask(Allow((ann.id,)))
    earlier, later = (asyncio.create_task(bob.ask(Collect(wait=True))) for _ in range(2))
    with refused("conflict"):
        await earlier
    await ann.ask(Send(bob.id, new_id(), b"hello"))
    assert [each.data for each in (await later).parcels] == [b"hello"]
