"""One device's connection: its login, then its requests, one at a time.

Taking them one at a time keeps their order, and bounds what a device can make the relay hold. A
request that waits steps aside, and is tried again whenever there is news of its mailbox or log.
"""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from crewline.protocol import frames
from crewline.protocol.codec import decode, encode
from crewline.protocol.frames import Refused, Reply, Request
from crewline.protocol.keys import verify_login
from crewline.protocol.layout import VERSION, Rejected, new_id
from crewline.relay import blobs, devices, invitations, logs, mailboxes
from crewline.relay.calls import Call
from crewline.relay.limits import MIB
from crewline.relay.pace import Pace
from crewline.relay.replica import Replica
from crewline.relay.store import Unavailable

HANDLERS: dict[type, Callable[[Call, Any], Reply]] = {
    frames.GetTime: devices.get_time,
    frames.Advertise: devices.advertise,
    frames.Discover: devices.discover,
    frames.Allow: mailboxes.allow,
    frames.Send: mailboxes.send,
    frames.Whisper: mailboxes.whisper,
    frames.Knock: mailboxes.knock,
    frames.Collect: mailboxes.collect,
    frames.Create: logs.create,
    frames.Append: logs.append,
    frames.Rotate: logs.rotate,
    frames.Read: logs.read,
    frames.GetRotations: logs.get_rotations,
    frames.Leave: logs.leave,
    frames.Invite: invitations.invite,
    frames.Join: invitations.join,
    frames.PutChunk: blobs.put_chunk,
    frames.GetChunk: blobs.get_chunk,
    frames.DropBlob: blobs.drop_blob,
    frames.SetSnapshot: blobs.set_snapshot,
}
DISMISSALS = {
    "malformed": (CloseCode.INVALID_DATA, "a frame was malformed"),
    "login": (CloseCode.POLICY_VIOLATION, "the login was wrong or late"),
    "crowd": (CloseCode.TRY_AGAIN_LATER, "this device has too many connections"),
    "flood": (CloseCode.POLICY_VIOLATION, "too many requests were refused"),
    "slow": (CloseCode.POLICY_VIOLATION, "the device reads too slowly"),
    "store": (CloseCode.TRY_AGAIN_LATER, "its database is unavailable"),
    "stopping": (CloseCode.GOING_AWAY, "it is stopping"),
    "fault": (CloseCode.INTERNAL_ERROR, "it failed, and its log says why"),
}
# Hostile or not, asking for these over and over is a flood. The rest come of races and quotas.
NEEDLESS = ("invalid", "unknown", "not_allowed", "wrong_password", "locked", "expired")
REFUSAL_SLACK_SECONDS = 100
MAX_UNSENT_BYTES = MIB
CLOSE_SECONDS = 2

log = logging.getLogger(__name__)


class Connection:
    """One socket, with the device that it has logged in as, its rates and its waiting requests."""

    def __init__(self, replica: Replica, socket: ServerConnection) -> None:
        self.id = new_id()
        self.device = ""
        self._is_welcomed = False
        self._replica = replica
        self._socket = socket
        self._waits: dict[str, tuple[int, asyncio.Task[None]]] = {}  # by device or log
        self._answering = asyncio.Lock()  # so that a slow reader has one answer in memory
        self._closing: asyncio.Task[None] | None = None
        limits = replica.limits
        self._requests = Pace(limits.requests_per_second, 1)
        self._bytes = Pace(limits.bytes_per_second, 1)
        self._refusals = Pace(limits.refusals_per_second, REFUSAL_SLACK_SECONDS)

    async def serve(self) -> None:
        with self._dismissed_on_failure():
            if (n := await self._log_in()) is not None:
                await self._take_requests(n)
        if self._closing:
            await self._closing

    def push(self, frame: str) -> None:
        if not self._is_welcomed:
            return
        if self._socket.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self._replica.metrics.add("dropped_pushes_total")
        else:
            self._replica.metrics.add("sent_bytes_total", len(frame))
            broadcast([self._socket], frame)  # the library's way to send without waiting

    def dismiss(self, cause: str) -> None:
        if not self._closing:
            self._replica.metrics.add("dismissals_total", cause=cause)
            self._closing = asyncio.create_task(self._close(*DISMISSALS[cause]))

    async def _close(self, code: int, reason: str) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._socket.close(code, reason), CLOSE_SECONDS)
        self._socket.transport.abort()

    @contextlib.contextmanager
    def _dismissed_on_failure(self) -> Iterator[None]:
        """After a failure no later request may be carried out, or it would overtake this one."""
        try:
            yield
        except ConnectionClosed as closed:
            if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
                self._replica.metrics.add("dismissals_total", cause="oversized")
        except Rejected:
            self.dismiss("malformed" if self.device else "login")
        except TimeoutError:
            self.dismiss("slow" if self.device else "login")
        except Unavailable as problem:
            self._replica.note(problem)
            self.dismiss("store")
        except Exception:
            log.exception("A request failed")
            self.dismiss("fault")

    async def _log_in(self) -> int | None:
        """The number to answer under, if the device is let in."""
        replica, nonce = self._replica, secrets.token_bytes(32)
        async with asyncio.timeout(replica.limits.login_seconds):
            await self._send(frames.Challenge(VERSION, nonce), 0)
            n, login = decode(await self._socket.recv(decode=False), frames.REQUESTS)
        if not isinstance(login, frames.Login):
            raise Rejected("malformed", "The first request is a login.")
        verify_login(login.device, nonce, login.address, login.signature)
        if replica.addresses and login.address not in replica.addresses:
            reason = "It goes by another address. Ask whoever runs it for the exact one."
            await self._send(frames.No("not_allowed", reason), n)
            self.dismiss("login")
        elif len(replica.logged_in[login.device]) >= replica.limits.connections_per_device:
            self.dismiss("crowd")
        else:
            self.device = login.device
            return n
        return None

    async def _take_requests(self, login: int) -> None:
        replica, device = self._replica, self.device
        try:
            with replica.logged_in.holding(device, self.push):
                arrive = partial(
                    devices.arrive, connection=self.id, replica=replica.id, device=device
                )
                await self._send(await replica.store.run(arrive), login)
                self._is_welcomed = True
                while not self._closing:
                    await self._take(await self._socket.recv(decode=False))
        finally:
            for _, task in self._waits.values():
                task.cancel()
            try:
                await replica.store.run(partial(devices.depart, connection=self.id, device=device))
            except Unavailable:
                replica.departed.append(self.id)

    async def _take(self, data: bytes) -> None:
        metrics = self._replica.metrics
        metrics.add("received_bytes_total", len(data))
        if delay := max(self._requests.spend(1), self._bytes.spend(len(data))):
            metrics.add("throttled_seconds_total", delay)
            await asyncio.sleep(delay)
        n, request = decode(data, frames.REQUESTS)
        async with self._answering:
            if request is None or type(request) not in HANDLERS:
                await self._send(frames.No("invalid", "The relay knows no such request."), n)
            elif isinstance(request, frames.Collect | frames.Read) and request.wait:
                await self._answer_or_wait(n, request)
            else:
                await self._send(await self._carry_out(request), n)

    async def _carry_out(self, request: Request[Reply]) -> Reply:
        began, name = time.perf_counter(), type(request).__name__
        handler, replica, metrics = HANDLERS[type(request)], self._replica, self._replica.metrics
        is_full = replica.stored_bytes >= replica.limits.storage_bytes
        try:
            return await replica.store.run(
                lambda step: handler(Call(step, self.device, replica.limits, is_full), request)
            )
        except Refused as refused:
            return frames.No(refused.code, refused.reason)
        finally:
            metrics.add("requests_total", type=name)
            metrics.add("request_seconds_total", time.perf_counter() - began, type=name)

    async def _answer_or_wait(self, n: int, request: frames.Collect | frames.Read) -> None:
        topic = request.log if isinstance(request, frames.Read) else self.device
        if topic in self._waits:
            earlier, task = self._waits.pop(topic)
            task.cancel()
            await self._send(frames.No("conflict", "A later request waits."), earlier)
        with contextlib.ExitStack() as listening:
            has_news = asyncio.Event()  # before looking, so that no news is missed
            listening.enter_context(self._replica.waiting.holding(topic, has_news))
            if await self._answer_if_ready(n, request):
                return
            again = replace(request, done=()) if isinstance(request, frames.Collect) else request
            task = asyncio.create_task(self._wait(n, again, topic, has_news))
            handed_over = listening.pop_all()
            task.add_done_callback(lambda _: handed_over.close())
            self._waits[topic] = n, task

    async def _wait(
        self, n: int, request: Request[Reply], topic: str, has_news: asyncio.Event
    ) -> None:
        with self._dismissed_on_failure():
            while await has_news.wait():
                async with self._answering:
                    has_news.clear()
                    if await self._answer_if_ready(n, request):
                        del self._waits[topic]
                        return

    async def _answer_if_ready(self, n: int, request: Request[Reply]) -> bool:
        reply = await self._carry_out(request)
        if _is_empty(reply):
            return False
        await self._send(reply, n)
        return True

    async def _send(self, reply: Reply, n: int) -> None:
        data, metrics = encode(reply, n), self._replica.metrics
        metrics.add("sent_bytes_total", len(data))
        self._bytes.spend(len(data))
        async with asyncio.timeout(self._replica.limits.slow_seconds):
            await self._socket.send(data, text=True)
        if isinstance(reply, frames.No):
            metrics.add("refusals_total", code=reply.code)
            if reply.code in NEEDLESS and self._refusals.spend(1):
                self.dismiss("flood")


def _is_empty(reply: Reply) -> bool:
    if isinstance(reply, frames.Page):
        return not reply.entries and not reply.is_behind
    return isinstance(reply, frames.Parcels) and not reply.parcels
