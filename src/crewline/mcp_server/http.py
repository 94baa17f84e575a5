"""MCP over streamable HTTP. A bearer token names the agent.

It keeps no MCP session, so a client carries on after a restart of the hub without a new handshake.
"""

import asyncio
import contextlib
import json
from dataclasses import dataclass, field
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from crewline.bridge.wire import MAX_IN_FLIGHT, MAX_LINE
from crewline.core.errors import Refusal
from crewline.hub.base import Call, Clock, Part, Timer, mint
from crewline.hub.base.sessions import Arrival, Hello, Link, Process
from crewline.hub.identity import Identity, token_key
from crewline.hub.links import Links
from crewline.hub.mail import Mailboxes
from crewline.mcp_server.server import CALL_IN_SCOPE, Tools

PATH = "/mcp"
ONLINE_SECONDS = 5 * 60
"""With no connection to watch, an agent counts as online for this long after a request."""

_STATUS = {"not_allowed": 401, "unknown": 404, "conflict": 409, "too_large": 413, "full": 503}
_MAX_DRAINED = 256 * 1024 * 1024
"""A client that is still sending would see a reset in place of the refusal."""
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


@dataclass(eq=False)
class _Visitor:
    link: Link
    count: int = 0
    in_flight: dict[int, tuple[object, asyncio.Future[None]]] = field(default_factory=dict)
    """By call number: the JSON-RPC id, and a future that is set to cancel the call."""
    timer: Timer | None = None


class HttpApp(Part):
    """The ASGI application, with a link for each token that has lately been used."""

    _clock: Clock
    _mailboxes: Mailboxes
    _identity: Identity
    _links: Links
    _tools: Tools

    def __post_init__(self) -> None:
        self._visitors: dict[str, _Visitor] = {}
        self._admitting = asyncio.Lock()
        self.manager = StreamableHTTPSessionManager(
            self._tools.server,
            json_response=True,
            stateless=True,
            security_settings=TransportSecuritySettings(
                allowed_hosts=[f"{host}:*" for host in _LOOPBACK],
                allowed_origins=[f"http://{host}:*" for host in _LOOPBACK],
            ),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            if scope["path"].rstrip("/") != PATH:
                raise Refusal("unknown", f"MCP is served at {PATH}.")
            key = self._authenticate(request)
            body = await _read_body(request)
            visitor = await self._admit(key)
        except Refusal as refusal:
            status = _STATUS.get(refusal.code, 400)
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            error = {"code": -32600, "message": str(refusal)}
            answer = JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status, headers)
            await answer(scope, receive, send)
            return
        except ClientDisconnect:
            return
        try:
            await self._serve(visitor, body, scope, receive, send)
        finally:
            if visitor.timer:
                visitor.timer.cancel()
            visitor.timer = self._clock.after(ONLINE_SECONDS, lambda: self._leave_if_quiet(key))

    def drop_revoked(self) -> None:
        for key in [each for each in self._visitors if not self._identity.knows_token(each)]:
            self._leave(key)

    def _authenticate(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        key = token_key(token.strip())
        if scheme.lower() != "bearer" or not self._identity.knows_token(key):
            raise Refusal("not_allowed", "Send a bearer token from `crewline agent token NAME`.")
        return key

    async def _admit(self, key: str) -> _Visitor:
        async with self._admitting:
            if key not in self._visitors:
                hello = Hello(role="mcp", link=mint("http"), cwd="/")
                link = await self._links.attach(hello, Arrival(key, Process(0, 0)))
                link.ends_after = ONLINE_SECONDS
                self._visitors[key] = _Visitor(link)
        if len(self._visitors[key].in_flight) >= MAX_IN_FLIGHT:
            raise Refusal("full", f"At most {MAX_IN_FLIGHT} requests may be in flight.")
        return self._visitors[key]

    async def _serve(
        self, visitor: _Visitor, body: bytes, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Hand a request to the SDK. If its client gives up, mail in the answer is taken back."""
        request_id, cancels = _ids(body)
        for other_id, cancellation in visitor.in_flight.values():
            if cancels is not None and other_id == cancels and not cancellation.done():
                cancellation.set_result(None)
        visitor.count += 1
        call = Call(visitor.link, visitor.count, tuple(visitor.in_flight))
        cancelled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        visitor.in_flight[call.number] = (request_id, cancelled)
        unread: list[Message] = [{"type": "http.request", "body": body}]
        hung_up = asyncio.ensure_future(receive())
        progress = {"started": False, "finished": False}

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.shield(hung_up)

        async def relay(message: Message) -> None:
            progress["started"] = True
            if message["type"] == "http.response.body" and not message.get("more_body"):
                progress["finished"] = not hung_up.done()
            await send(message)

        serving = asyncio.create_task(
            self.manager.handle_request({**scope, CALL_IN_SCOPE: call}, replay, relay)
        )
        try:
            endings: list[asyncio.Future[Any]] = [serving, hung_up, cancelled]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if not progress["finished"]:
                serving.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await serving
            if not progress["started"]:
                await Response(status_code=202)(scope, replay, send)
        finally:
            hung_up.cancel()
            del visitor.in_flight[call.number]
            if not progress["finished"]:
                self._mailboxes.abandon(call.link, call.number)

    def _leave_if_quiet(self, key: str) -> None:
        if key in self._visitors and not self._visitors[key].in_flight:
            self._leave(key)

    def _leave(self, key: str) -> None:
        visitor = self._visitors.pop(key)
        for _, cancellation in visitor.in_flight.values():
            if not cancellation.done():
                cancellation.set_result(None)
        self._links.detach(visitor.link)


async def _read_body(request: Request) -> bytes:
    body, size = bytearray(), 0
    async for chunk in request.stream():
        size += len(chunk)
        if size <= MAX_LINE:
            body += chunk
        elif size > _MAX_DRAINED:
            break
    if size > MAX_LINE:
        raise Refusal("too_large", f"A request is at most {MAX_LINE:,} bytes.")
    return bytes(body)


def _ids(body: bytes) -> tuple[object, object]:
    """The request's own id, and the id of the request that it cancels."""
    try:
        message = json.loads(body)
        is_cancel = message.get("method") == "notifications/cancelled"
        return message.get("id"), message["params"]["requestId"] if is_cancel else None
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError):
        return None, None  # the SDK will say what is wrong with it
