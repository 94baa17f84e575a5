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
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from crewline.envelopes import frames
from crewline.envelopes.codec import decode, encode
from crewline.envelopes.frames import Refused, Reply, Request
from crewline.envelopes.keys import verify_login
from crewline.envelopes.layout import VERSION, Rejected, new_id
from crewline.relay import blobs, devices, invitations, logs, mailboxes
from crewline.relay.calls import Call
from crewline.relay.limits import MIB
from crewline.relay.pace import Pace
from crewline.relay.store import News, Unavailable

if TYPE_CHECKING:
    from crewline.relay.server import Relay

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
    frames.Broadcast: logs.broadcast,
    frames.GetMembers: logs.get_members,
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


@dataclass(eq=False)
class Interest:
    """A connection's interest in its own mailbox, or in a log."""

    is_admitted: bool = False
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    waiting: int | None = None  # the request that waits for news
    waiter: asyncio.Task[None] | None = None


class Connection:
    def __init__(self, relay: "Relay", socket: ServerConnection) -> None:
        self.id = new_id()
        self.device = ""
        self._relay = relay
        self._socket = socket
        self._interests: dict[str, Interest] = {}
        self._answering = asyncio.Lock()  # so that a slow reader has one answer in memory
        self._closing: asyncio.Task[None] | None = None
        limits = relay.limits
        self._requests = Pace(limits.requests_per_second, 1)
        self._bytes = Pace(limits.bytes_per_second, 1)
        self._refusals = Pace(limits.refusals_per_second, REFUSAL_SLACK_SECONDS)

    async def serve(self) -> None:
        try:
            with self._dismissed_on_failure():
                await self._log_in()
                while not self._closing:
                    await self._take(await self._socket.recv(decode=False))
        finally:
            followed = [topic for topic, each in self._interests.items() if each.is_admitted]
            for topic, interest in list(self._interests.items()):
                self._lose_interest(topic)
                if interest.waiter:
                    interest.waiter.cancel()
            if self.device:
                await self._relay.depart(self, [each for each in followed if each != self.device])
            if self._closing:
                await self._closing

    def hear(self, news: News) -> None:
        interest = self._interests[news.topic]
        if news.kind != "push":
            interest.has_news.set()
            if news.kind == "members" and self.device not in news.text.split(","):
                interest.is_admitted = False
        elif interest.is_admitted and news.origin != self.device:
            if self._socket.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
                self._relay.metrics.add("dropped_pushes_total")
            else:
                self._relay.metrics.add("sent_bytes_total", len(news.text))
                broadcast([self._socket], news.text)

    def dismiss(self, cause: str) -> None:
        if not self._closing:
            self._relay.metrics.add("dismissals_total", cause=cause)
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
                self._relay.metrics.add("dismissals_total", cause="oversized")
        except Rejected:
            self.dismiss("malformed" if self.device else "login")
        except TimeoutError:
            self.dismiss("slow" if self.device else "login")
        except Unavailable as problem:
            self._relay.note(problem)
            self.dismiss("store")
        except Exception:
            log.exception("A request failed")
            self.dismiss("fault")

    async def _log_in(self) -> None:
        relay, nonce = self._relay, secrets.token_bytes(32)
        async with asyncio.timeout(relay.limits.login_seconds):
            await self._send(frames.Challenge(VERSION, nonce), 0)
            n, login = decode(await self._socket.recv(decode=False), frames.REQUESTS)
        if not isinstance(login, frames.Login):
            raise Rejected("malformed", "The first request is a login.")
        verify_login(login.device, nonce, login.address, login.signature)
        if relay.addresses and login.address not in relay.addresses:
            reason = "It goes by another address. Ask whoever runs it for the exact one."
            await self._send(frames.No("not_allowed", reason), n)
            self.dismiss("login")
        elif len(relay.interests.get(login.device, ())) >= relay.limits.connections_per_device:
            self.dismiss("crowd")
        else:
            self.device = login.device
            mailbox = self._interest_in(self.device)
            await self._send(await relay.arrive(self), n)
            mailbox.is_admitted = True

    async def _take(self, data: bytes) -> None:
        metrics = self._relay.metrics
        metrics.add("received_bytes_total", len(data))
        if delay := max(self._requests.spend(1), self._bytes.spend(len(data))):
            metrics.add("throttled_seconds_total", delay)
            await asyncio.sleep(delay)
        n, request = decode(data, frames.REQUESTS)
        async with self._answering:
            if request is None or type(request) not in HANDLERS:
                await self._send(frames.No("invalid", "The relay knows no such request."), n)
            elif isinstance(request, frames.Collect | frames.Read):
                await self._look(n, request)
            else:
                await self._send(await self._carry_out(request), n)

    async def _carry_out(self, request: Request[Reply]) -> Reply:
        began, name = time.perf_counter(), type(request).__name__
        handler, metrics = HANDLERS[type(request)], self._relay.metrics
        try:
            return await self._relay.run(self.device, lambda call: handler(call, request))
        except Refused as refused:
            return frames.No(refused.code, refused.reason)
        finally:
            metrics.add("requests_total", type=name)
            metrics.add("request_seconds_total", time.perf_counter() - began, type=name)

    async def _look(self, n: int, request: frames.Collect | frames.Read) -> None:
        topic = request.log if isinstance(request, frames.Read) else self.device
        interest = self._interest_in(topic)  # before looking, so that no news is missed
        if request.wait and interest.waiter and interest.waiting is not None:
            interest.waiter.cancel()
            await self._send(frames.No("conflict", "A later request waits."), interest.waiting)
            interest.waiting = None
        if not interest.is_admitted and isinstance(request, frames.Read):
            await self._follow(interest, request.log)
        if await self._try(n, request, topic):
            return
        again = replace(request, done=()) if isinstance(request, frames.Collect) else request
        interest.waiting = n
        interest.waiter = asyncio.create_task(self._wait(n, again, topic, interest))

    async def _follow(self, interest: Interest, log_id: str) -> None:
        """The read that comes next checks again, in case a removal came in between."""
        with contextlib.suppress(Refused):
            await self._relay.run(self.device, lambda call: logs.attend(call, log_id))
            interest.is_admitted = True

    async def _wait(
        self, n: int, request: frames.Collect | frames.Read, topic: str, interest: Interest
    ) -> None:
        with self._dismissed_on_failure():
            while interest.waiting is not None:
                await interest.has_news.wait()
                async with self._answering:
                    if await self._try(n, request, topic):
                        interest.waiting = None

    async def _try(self, n: int, request: frames.Collect | frames.Read, topic: str) -> bool:
        """Answers, unless the request would rather wait."""
        interest = self._interest_in(topic)
        if request.wait:
            interest.has_news.clear()
        reply = await self._carry_out(request)
        if request.wait and _is_empty(reply):
            return False
        if isinstance(reply, frames.No):
            interest.is_admitted = False
            if interest.waiting in (None, n):
                self._lose_interest(topic)
        await self._send(reply, n)
        return True

    async def _send(self, reply: Reply, n: int) -> None:
        data, metrics = encode(reply, n), self._relay.metrics
        metrics.add("sent_bytes_total", len(data))
        self._bytes.spend(len(data))
        async with asyncio.timeout(self._relay.limits.slow_seconds):
            await self._socket.send(data, text=True)
        if isinstance(reply, frames.No):
            metrics.add("refusals_total", code=reply.code)
            if reply.code in NEEDLESS and self._refusals.spend(1):
                self.dismiss("flood")

    def _interest_in(self, topic: str) -> Interest:
        if topic not in self._interests:
            self._interests[topic] = Interest()
            self._relay.interests.setdefault(topic, set()).add(self)
        return self._interests[topic]

    def _lose_interest(self, topic: str) -> None:
        del self._interests[topic]
        self._relay.interests[topic].remove(self)
        if not self._relay.interests[topic]:
            del self._relay.interests[topic]


def _is_empty(reply: Reply) -> bool:
    if isinstance(reply, frames.Page):
        return not reply.entries and not reply.is_behind
    return isinstance(reply, frames.Parcels) and not reply.parcels
