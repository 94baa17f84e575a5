"""MCP on one bridge's connection, in either protocol era.

The SDK negotiates, and validates and shapes all but plain tool calls. Its stream plumbing is
replaced: the bridge has already framed and checked each line, and it would cost more than the call.
"""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import anyio
from mcp import types
from mcp.server import NotificationOptions
from mcp.server.connection import Connection
from mcp.server.runner import ServerRunner, modern_error_data
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import MCPError, NoBackChannelError
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.transport_context import TransportContext

from crewline.hub.base import Call, Link
from crewline.mcp_server.server import Tools

Json = dict[str, Any]

_TRANSPORT = TransportContext(kind="stdio", can_send_request=False)
_ENVELOPE_KEYS = (
    types.PROTOCOL_VERSION_META_KEY,
    types.CLIENT_INFO_META_KEY,
    types.CLIENT_CAPABILITIES_META_KEY,
)


@dataclass(slots=True)
class _Channel:
    """The way back to the client, in the shape of the SDK's `DispatchContext`."""

    write: Callable[[Json], None]
    request_id: types.RequestId | None = None
    message_metadata: ServerMessageMetadata | None = None
    transport: TransportContext = _TRANSPORT
    can_send_request: bool = False

    @property
    def cancel_requested(self) -> anyio.Event:
        return anyio.Event()  # never set: a cancelled call's task is cancelled

    def push(self, method: str, params: Mapping[str, Any] | None) -> None:
        self.write({"jsonrpc": "2.0", "method": method, **({"params": params} if params else {})})

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> None:
        self.push(method, params)

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> Json:
        raise NoBackChannelError(method)

    async def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """No tool reports progress."""


class Stream:
    def __init__(self, tools: Tools, link: Link, write: Callable[[Json], None]) -> None:
        self._tools = tools
        self._link = link
        self._write = write
        self._channel = _Channel(write)
        adapter = tools.adapter_of(link)
        self._experimental = link.session and adapter.experimental_capabilities(link.session)
        options = tools.server.create_initialization_options(
            NotificationOptions(tools_changed=True), self._experimental or None
        )
        connection = Connection.for_loop(self._channel)
        self._handshake_runner = ServerRunner(tools.server, connection, None, init_options=options)
        self._modern: tuple[list[object], ServerRunner[Any]] | None = None
        stamp = {types.SERVER_INFO_META_KEY: tools.server.server_info_stamp}
        self._modern_fields = {"resultType": "complete", "_meta": stamp}
        self._following: list[asyncio.Task[None]] = []

    async def handle(self, call: Call, message: Json) -> None:
        method, params = message["method"], message.get("params")
        if "id" not in message:
            await self._handshake_runner.on_notify(self._channel, method, params)
            return
        try:
            outcome = {"result": await self._result(call, message["id"], method, params)}
        except Exception as error:  # noqa: BLE001 - the SDK logs a bug and hides its details
            details = modern_error_data(error)
            outcome = {"error": details.model_dump(by_alias=True, mode="json", exclude_none=True)}
        self._write({"jsonrpc": "2.0", "id": message["id"], **outcome})
        if method == "initialize" and "result" in outcome and not self._following:
            link, tools = self._link, self._tools
            link.push = self._channel.push
            listing = tools.follow_listing(
                link, lambda: self._channel.notify("notifications/tools/list_changed", None)
            )
            host = tools.adapter_of(link).accompany(link)
            self._following = [asyncio.create_task(each) for each in (listing, host)]

    def close(self) -> None:
        for task in self._following:
            task.cancel()

    async def _result(
        self, call: Call, request_id: types.RequestId, method: str, params: Json | None
    ) -> Json:
        runner = self._runner(method, params)
        if method == "tools/call" and params and _is_plain(params):
            # Our results have one shape and the hub checks arguments, so the SDK's four passes of
            # model validation would add only time.
            name, meta, arguments = params["name"], params.get("_meta"), params["arguments"]
            result = await self._tools.result(call, name, meta, arguments)
            return result if runner is self._handshake_runner else result | self._modern_fields
        channel = _Channel(self._write, request_id, ServerMessageMetadata(request_context=call))
        return await runner.on_request(channel, method, params)

    def _runner(self, method: str, params: Json | None) -> ServerRunner[Any]:
        meta = (params or {}).get("_meta")
        if method == "initialize" or not isinstance(meta, dict) or _ENVELOPE_KEYS[0] not in meta:
            return self._handshake_runner
        if self._experimental and method == "server/discover":
            # Pushes exist only in the handshake era, and this sends a client back to it.
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found")
        # A client repeats one envelope on every request, so it is read once.
        envelope = [meta.get(key) for key in _ENVELOPE_KEYS]
        if self._modern is None or self._modern[0] != envelope:
            route = classify_inbound_request({"method": method, "params": params})
            if isinstance(route, InboundLadderRejection):
                raise MCPError(route.code, route.message, route.data)
            connection = Connection.from_envelope(
                route.protocol_version, route.client_info, route.client_capabilities
            )
            self._modern = envelope, ServerRunner(self._tools.server, connection, None)
        return self._modern[1]


def _is_plain(params: Json) -> bool:
    is_whole = isinstance(params.get("name"), str) and isinstance(params.get("arguments"), dict)
    return is_whole and params.keys() <= {"name", "arguments", "_meta"}
