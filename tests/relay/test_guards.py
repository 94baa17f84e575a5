"""Bad logins, bad frames, floods and slow readers, while a well-behaved device is served."""

import asyncio
import contextlib

import pytest
from websockets.asyncio.client import connect as dial
from websockets.asyncio.server import serve as listen
from websockets.exceptions import ConnectionClosed, InvalidStatus

from crewline.protocol import frames
from crewline.protocol.codec import MAX_FRAME_BYTES, decode, encode
from crewline.protocol.keys import DeviceKey, sign_login
from crewline.protocol.layout import MAX_PAYLOAD_BYTES, new_id
from tests.support.devices import problem_of


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "relay.db")


@pytest.fixture
def bare(stack):
    """A socket that the test drives frame by frame."""

    async def bare(url, key=None):
        socket = await stack.enter_async_context(
            dial(url, proxy=None, max_size=None, max_queue=1, close_timeout=0)
        )
        socket.nonce = (await reply_on(socket)).nonce
        if key:
            await socket.send(login(key, socket.nonce, url))
            assert isinstance(await reply_on(socket), frames.Time)
        return socket

    return bare


def login(key, nonce, url):
    return encode(frames.Login(key.device, url, sign_login(key, nonce, url)))


async def reply_on(socket):
    return decode(await socket.recv(), frames.REPLIES)[1]


async def last_words(socket):
    async with asyncio.timeout(30):
        try:
            while True:
                await socket.recv()
        except ConnectionClosed as closed:
            return closed.rcvd and closed.rcvd.reason


async def counted(relay, sample):
    async with asyncio.timeout(30):
        while f"crewline_relay_{sample}" not in relay.replica.metrics.render():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_a_login_needs_the_key_and_this_challenge_in_time(serve, bare):
    url, ann, eve = (await serve(login_seconds=1)).url, DeviceKey.generate(), DeviceKey.generate()
    silent, other, replayer, hasty = [await bare(url) for _ in range(4)]
    await other.send(encode(frames.Login(ann.device, url, sign_login(eve, other.nonce, url))))
    await replayer.send(login(ann, silent.nonce, url))
    await hasty.send(encode(frames.Collect()))
    for socket in (other, replayer, hasty, silent):
        assert await last_words(socket) == "the login was wrong or late"


async def test_the_line_says_why_it_is_down(serve):
    named = await serve(["wss://relay.example.com/word"])
    problem = await problem_of(named.url)
    assert "goes by another address" in problem
    assert "word" not in problem
    assert "wss:// is for TLS" in await problem_of(named.url.replace("ws:", "wss:"))

    def redirect(socket, request):
        response = socket.respond(302, "")
        response.headers["Location"] = named.url
        return response

    async with listen(None, "127.0.0.1", 0, process_request=redirect) as mock:
        url = f"ws://127.0.0.1:{mock.sockets[0].getsockname()[1]}"
        assert "HTTP status 302" in await problem_of(url)
    assert "refuses connections" in await problem_of(url)


async def test_connections_are_limited_and_web_pages_refused(serve, connect):
    url = (await serve(connections=3, connections_per_device=1)).url
    ann = await connect(url)
    with pytest.raises(InvalidStatus, match="403"):
        await dial(url, proxy=None, origin="https://example.com")
    assert "too many connections" in await problem_of(url, ann.key)
    for _ in range(2):
        await connect(url)
    assert "HTTP status 503" in await problem_of(url)
    assert await ann.ask(frames.GetTime())


async def test_a_bad_frame_ends_its_own_connection_and_an_unknown_one_is_refused(
    serve, connect, bare
):
    relay = await serve()
    ann = await connect(relay.url)
    oversized, broken, newer = [await bare(relay.url, DeviceKey.generate()) for _ in range(3)]
    with contextlib.suppress(ConnectionClosed):
        await oversized.send(bytes(MAX_FRAME_BYTES + 1))
    await last_words(oversized)
    await counted(relay, 'dismissals_total{cause="oversized"} 1')
    await broken.send(encode(frames.Knock(ann.id, bytes(frames.MAX_KNOCK_BYTES + 1))))
    assert await last_words(broken) == "a frame was malformed"
    await newer.send('{"type": "Teleport", "n": 1}')
    assert (await reply_on(newer)).code == "invalid"
    await newer.send('{"type": "GetTime", "n": 2, "zone": "UTC"}')
    assert isinstance(await reply_on(newer), frames.Time)
    assert (await ann.ask(frames.Collect())).parcels == ()


async def test_a_flood_is_held_to_its_rate_and_one_of_refusals_is_ended(serve, connect, bare):
    relay = await serve(requests_per_second=100, refusals_per_second=1)
    ann = await connect(relay.url)
    eager, stranger = [await bare(relay.url, DeviceKey.generate()) for _ in range(2)]
    for n in range(200):
        await eager.send(encode(frames.GetTime(), n))
    with contextlib.suppress(ConnectionClosed):
        for n in range(150):
            await stranger.send(encode(frames.Send(ann.id, new_id(), b"spam"), n))
    await counted(relay, 'dismissals_total{cause="flood"} 1')
    await counted(relay, "throttled_seconds_total 0.")
    assert 'refusals_total{code="not_allowed"} 10' in relay.replica.metrics.render()
    assert (await ann.ask(frames.Collect())).parcels == ()
    eager.transport.abort()


async def test_a_device_that_stops_reading_is_dropped_and_loses_no_mail(serve, connect, bare):
    relay, key = await serve(slow_seconds=1, bytes_per_second=1 << 30), DeviceKey.generate()
    ann, slow = await connect(relay.url), await bare(relay.url, key)
    await slow.send(encode(frames.Allow((ann.id,))))
    await reply_on(slow)
    await ann.ask(frames.Send(key.device, new_id(), data := bytes(MAX_PAYLOAD_BYTES)))
    slow.transport.pause_reading()
    for n in range(50):
        await slow.send(encode(frames.Collect(), n))
    async with asyncio.timeout(30):
        while "crewline_relay_dropped_pushes_total 1" not in relay.replica.metrics.render():
            await ann.ask(frames.Whisper(key.device, bytes(frames.MAX_WHISPER_BYTES)))
    await counted(relay, 'dismissals_total{cause="slow"} 1')
    slow.transport.abort()
    again = await connect(relay.url, key)
    assert [each.data for each in (await again.ask(frames.Collect())).parcels] == [data]
