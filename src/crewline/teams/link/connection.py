"""The connection to one relay. It reconnects by itself, and says why while it is down.

It carries frames and knows nothing of what they mean. Requests go out in the order asked, without
waiting for each other, and the relay carries them out in that order.
"""

import asyncio
import contextlib
import itertools
import logging
import random
import ssl
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, TypeVar, cast, get_args

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidMessage, InvalidStatus

from crewline.protocol import frames
from crewline.protocol.addresses import relay_address
from crewline.protocol.codec import MAX_FRAME_BYTES, decode, encode
from crewline.protocol.frames import Refused, Reply, Request
from crewline.protocol.keys import DeviceKey, sign_login
from crewline.protocol.layout import VERSION, Rejected
from crewline.protocol.logs import blob_id
from crewline.teams.link.routes import Route
from crewline.teams.link.ssh import Blocked

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 10.0
LOGIN_SECONDS = 10.0
ANSWER_SECONDS = 60.0
PING_SECONDS = 20.0
MAX_UNANSWERED = 32

R = TypeVar("R", bound=Reply)
log = logging.getLogger(__name__)


class RelayDown(Exception):
    """No answer came. A request that `was_sent` may have been carried out all the same."""

    def __init__(self, reason: str, *, was_sent: bool) -> None:
        super().__init__(reason)
        self.was_sent = was_sent


class Dial(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """A relay doesn't get to point this device at another address."""
        return exc


class RelayConnection:
    """One WebSocket at a time, logged in with this device's key."""

    def __init__(
        self,
        url: str,
        key: DeviceKey,
        *,
        route: Route | None = None,
        on_change: Callable[[], None] = lambda: None,
        on_push: Callable[[frames.Whispered], None] = lambda push: None,
    ) -> None:
        """`on_change` is called when `problem` changes. A bad URL raises ValueError."""
        self.url = relay_address(url)
        self.route = route or Route(self.url)
        self.problem: str | None = f"The relay at {self.url} has not answered yet."
        self.key = key
        self._on_change = on_change
        self._on_push = on_push
        self._socket: ClientConnection | None = None
        self._task: asyncio.Task[None] | None = None
        self._answers: dict[int, asyncio.Future[Reply | None]] = {}
        self._numbers = itertools.count(1)
        self._room = asyncio.Semaphore(MAX_UNANSWERED)
        self._up = asyncio.Event()
        self._hurry = asyncio.Event()
        self._relay_ahead: float | None = None

    @property
    def is_up(self) -> bool:
        return self._socket is not None

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._stay_connected())

    async def close(self) -> None:
        if task := self._task:
            self._task = None
            task.cancel()
            await asyncio.wait([task])

    async def up(self, seconds: float | None = None) -> None:
        """Wait until connected. With `seconds`, dial at once, and raise RelayDown after them."""
        if seconds is not None and not self.is_up:
            self._hurry.set()
        try:
            async with asyncio.timeout(seconds):
                while not self.is_up:
                    await self._up.wait()
        except TimeoutError:
            raise RelayDown(str(self.problem), was_sent=False) from None

    async def reached(self, seconds: float) -> None:
        """`up`, after as long as its route takes to start a relay or to fail."""
        if not self.is_up:
            self._hurry.set()
            if not await self.route.may_open():
                raise RelayDown(str(self.problem), was_sent=False)
        await self.up(seconds)

    def relay_time(self) -> float | None:
        """The relay's clock as last heard, run on by this one's. None until it has been heard."""
        return None if self._relay_ahead is None else time.time() + self._relay_ahead

    async def ask(self, request: Request[R]) -> R:
        """Raises Refused, or RelayDown: at once if the connection is down, else when it breaks."""
        socket = self._socket
        if getattr(request, "wait", False):
            return await self._exchange(socket, request, None)
        async with self._room:
            return await self._exchange(socket, request, ANSWER_SECONDS)

    async def insist(self, request: Request[R]) -> R:
        """Ask until the relay answers, however often the connection breaks. Raises Refused."""
        while True:
            await self.up()
            with contextlib.suppress(RelayDown):
                return await self.ask(request)

    async def mail(self) -> AsyncIterator[tuple[frames.Parcel, ...]]:
        """Batches as they arrive. Asking for the next tells the relay to drop the last."""
        done: tuple[int, ...] = ()
        while True:
            parcels = (await self.insist(frames.Collect(done, wait=True))).parcels
            done = tuple(each.number for each in parcels)
            yield parcels

    async def put_blob(self, log_id: str, sealed: bytes) -> str:
        blob, size = blob_id(sealed), frames.CHUNK_BYTES
        starts = range(0, len(sealed), size)
        for index, start in enumerate(starts):
            chunk = sealed[start : start + size]
            await self.ask(frames.PutChunk(log_id, blob, index, len(starts), chunk))
        return blob

    async def get_blob(self, log_id: str, blob: str) -> bytes:
        """Still sealed. Opening it shows whether it is whole."""
        chunks = [await self.ask(frames.GetChunk(log_id, blob, 0))]
        for index in range(1, min(chunks[0].count, frames.MAX_CHUNKS)):
            chunks.append(await self.ask(frames.GetChunk(log_id, blob, index)))
        return b"".join(each.data for each in chunks)

    async def _exchange(
        self, socket: ClientConnection | None, request: Request[R], seconds: float | None
    ) -> R:
        # One that queued for a connection which has since ended must not overtake those it lost.
        if socket is None or socket is not self._socket:
            raise RelayDown(self.problem or f"The line to {self.url} broke.", was_sent=False)
        n = next(self._numbers)
        answer = self._answers[n] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(seconds):
                with contextlib.suppress(ConnectionClosed):  # the reader then ends every wait
                    await socket.send(encode(request, n), text=True)
                reply = await answer
        except TimeoutError:
            socket.transport.abort()
            raise RelayDown(f"The relay at {self.url} stopped answering.", was_sent=True) from None
        finally:
            del self._answers[n]
        if reply is None:
            raise RelayDown(self.problem or f"The line to {self.url} broke.", was_sent=True)
        return _expected(request, reply)

    async def _stay_connected(self) -> None:
        pause = FIRST_PAUSE
        while True:
            began = time.monotonic()
            self._hurry.clear()
            try:
                await self._converse()
            except Exception as error:  # noqa: BLE001 - whatever it is, say so and dial again
                self._set(None, f"The relay at {self.url} {_explain(error)}")
            except asyncio.CancelledError:
                self._set(None, f"The line to {self.url} is closed.")
                raise
            if time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            with contextlib.suppress(TimeoutError):
                # At random, so that a relay's devices don't all return in the same instant.
                await asyncio.wait_for(self._hurry.wait(), random.uniform(pause / 2, pause))
            pause = min(pause * 2, LONGEST_PAUSE)

    async def _converse(self) -> None:
        dial = partial(
            Dial,
            proxy=None,
            compression=None,
            open_timeout=LOGIN_SECONDS,
            ping_interval=PING_SECONDS,
            ping_timeout=PING_SECONDS,
            close_timeout=1,
            max_size=MAX_FRAME_BYTES,
            user_agent_header=None,
        )
        async with self.route.opened(dial) as socket:
            async with asyncio.timeout(LOGIN_SECONDS):
                await self._log_in(socket)
            self._set(socket, None)
            while True:
                self._receive(*decode(await socket.recv(), frames.REPLIES))

    async def _log_in(self, socket: ClientConnection) -> None:
        _, challenge = decode(await socket.recv(), frames.REPLIES)
        if not isinstance(challenge, frames.Challenge) or challenge.version != VERSION:
            raise Rejected("version", "It speaks another version. Update Crewline on both.")
        signature = sign_login(self.key, challenge.nonce, self.url)
        login = frames.Login(self.key.device, self.url, signature)
        await socket.send(encode(login), text=True)
        _, reply = decode(await socket.recv(), frames.REPLIES)
        self._relay_ahead = _expected(login, reply).now - time.time()

    def _receive(self, n: int, reply: Reply | None) -> None:
        if isinstance(reply, frames.Time | frames.Page):
            self._relay_ahead = reply.now - time.time()
        if isinstance(reply, frames.Whispered):
            _call(self._on_push, reply)
        elif reply and (answer := self._answers.get(n)) and not answer.done():
            answer.set_result(reply)

    def _set(self, socket: ClientConnection | None, problem: str | None) -> None:
        has_changed = problem != self.problem
        self._socket, self.problem = socket, problem
        if socket:
            self._up.set()
        else:
            self._up.clear()
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_result(None)
        if has_changed:
            _call(self._on_change)


def _expected(request: Request[R], reply: Reply | None) -> R:
    if isinstance(reply, frames.No):
        raise Refused(reply.code, reply.reason)
    if not isinstance(reply, get_args(cast(Any, request).__orig_bases__[0])):
        raise Refused("invalid", "The relay answered with the wrong frame. Update it.")
    return cast(R, reply)


def _call(listener: Callable[..., None], *arguments: object) -> None:
    try:
        listener(*arguments)
    except Exception:  # a listener's fault must not take the connection down
        log.exception("A listener of the line failed")


def _explain(error: Exception) -> str:
    match error:
        case Blocked():
            return f"can't be reached: {error}"
        case ssl.SSLCertVerificationError():
            advice = "For a private authority, set SSL_CERT_FILE and run this or `crewline doctor`."
            return f"has a certificate that isn't trusted here: {error.verify_message}. {advice}"
        case ssl.SSLError() | ConnectionResetError() | InvalidMessage():
            return "hung up at once. If it is running, check the address: wss:// is for TLS."
        case ConnectionRefusedError():
            return "refuses connections. Is `crewline relay` running there?"
        case TimeoutError():
            return "doesn't answer."
        case InvalidStatus():
            return f"answered with HTTP status {error.response.status_code}."
        case ConnectionClosed(rcvd=close) if close and close.reason:
            return f"closed the connection: {close.reason!a}."
        case ConnectionClosed():
            return "was cut off."
        case Refused() | Rejected():
            return f"can't be used. {error}"
    return f"can't be reached: {str(error)[:200]!a}."
