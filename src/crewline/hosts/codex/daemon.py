"""A short-lived client of the daemon in which Codex runs its terminals' threads."""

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
        return at(await self.call("thread/read", threadId=thread_id), "thread")

    async def status_change(self, thread_id: str) -> None:
        while thread_id not in self._changed:
            await self._receive()

    async def _receive(self) -> Any:
        message = json.loads(await self._socket.recv())
        if at(message, "method") == "thread/status/changed":
            self._changed.add(str(at(message, "params", "threadId")))
        return message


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
