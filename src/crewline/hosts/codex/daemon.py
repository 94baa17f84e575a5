"""A passing client of the daemon in which Codex runs its terminals' threads."""

import contextlib
import json
import os
from collections.abc import AsyncIterator
from typing import Any

from websockets.asyncio import client
from websockets.exceptions import WebSocketException

from crewline import __version__
from crewline.hosts.transcripts import at
from crewline.system.loop import connected_socket

_SOCKET = "app-server-control/app-server-control.sock"
_MAX_MESSAGE = 16 * 1024 * 1024


class DaemonFailure(Exception):
    """The daemon can't be reached, or refuses."""


class Daemon:
    def __init__(self, socket: client.ClientConnection) -> None:
        self._socket = socket
        self._calls = 0
        self._changed: set[str] = set()
        """The threads whose status has changed since it was last read."""
        self.statuses: dict[str, Any] = {}
        self.requests: dict[object, Any] = {}
        """The daemon's own that are still open, by id. Only a thread that is followed sends any."""
        self.changes = 0
        """A count of those to `statuses` and `requests`."""

    async def call(self, method: str, **params: object) -> Any:
        self._calls += 1
        await self._socket.send(json.dumps({"id": self._calls, "method": method, "params": params}))
        while True:
            message = await self._receive()
            if at(message, "id") == self._calls and "method" not in message:
                if "error" in message:
                    raise DaemonFailure(f"{method}: {at(message, 'error', 'message')}")
                return message.get("result")

    async def thread(self, thread_id: str) -> Any:
        self._changed.discard(thread_id)
        found = at(await self.call("thread/read", threadId=thread_id), "thread")
        self.statuses.setdefault(thread_id, at(found, "status"))
        return found

    async def respond(self, request_id: object, result: object) -> None:
        await self._socket.send(json.dumps({"id": request_id, "result": result}))

    async def unsubscribe(self, thread_id: str) -> None:
        await self.call("thread/unsubscribe", threadId=thread_id)
        self._drop_requests(thread_id)

    async def change(self) -> None:
        before = self.changes
        while self.changes == before:
            await self._receive()

    async def status_change(self, thread_id: str) -> None:
        while thread_id not in self._changed:
            await self._receive()

    async def _receive(self) -> Any:
        message = json.loads(await self._socket.recv())
        match message:
            case {"method": "thread/status/changed", "params": {"threadId": str(thread_id)}}:
                self._changed.add(thread_id)
                self.statuses[thread_id] = at(message, "params", "status")
                if not awaits_approval(self.statuses[thread_id]):
                    self._drop_requests(thread_id)
            case {"method": "serverRequest/resolved", "params": {"requestId": request_id}}:
                self.requests.pop(request_id, None)
            case {"method": str(), "id": request_id, "params": {"threadId": str()}}:
                self.requests[request_id] = message
            case _:
                return message
        self.changes += 1
        return message

    def _drop_requests(self, thread_id: str) -> None:
        self.requests = {
            key: each
            for key, each in self.requests.items()
            if each["params"]["threadId"] != thread_id
        }


def awaits_approval(status: object) -> bool:
    return "waitingOnApproval" in (at(status, "activeFlags") or ())


def aside(text: str) -> list[object]:
    """For `thread/inject_items`: the item that a hook's context becomes."""
    content = [{"type": "input_text", "text": text}]
    return [{"type": "message", "role": "developer", "content": content}]


@contextlib.asynccontextmanager
async def connect(codex_home: str) -> AsyncIterator[Daemon]:
    """It is not kept open: a client that follows a thread keeps it alive without its terminal."""
    try:
        line = connected_socket(os.path.join(codex_home, _SOCKET))
        async with client.connect(
            "ws://localhost/", sock=line, compression=None, max_size=_MAX_MESSAGE, close_timeout=1
        ) as socket:
            daemon = Daemon(socket)
            await daemon.call("initialize", clientInfo={"name": "crewline", "version": __version__})
            await socket.send(json.dumps({"method": "initialized"}))
            yield daemon
    except (OSError, ValueError, WebSocketException) as error:
        raise DaemonFailure(repr(error)) from error
