"""One relay process: its listener, its health and metrics, and its upkeep."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.http11 import Request, Response

from crewline.protocol.codec import MAX_FRAME_BYTES
from crewline.relay import upkeep
from crewline.relay.connection import CLOSE_SECONDS, Connection
from crewline.relay.metrics import CONTENT_TYPE
from crewline.relay.replica import Replica
from crewline.relay.sqlite import SqliteStore
from crewline.relay.store import News, Store, Unavailable

PING_SECONDS = 45  # a device pings more often than this, and so notices a break first
HEALTH_SECONDS = 3


def store_at(location: str) -> Store:
    scheme, is_url, rest = location.partition("://")
    if not is_url or scheme == "sqlite":
        return SqliteStore(Path(rest.removeprefix("/") if is_url else location).expanduser())
    if scheme not in ("postgres", "postgresql"):
        raise Unavailable("--store is a file, or postgresql://USER@HOST:5432/DATABASE.")
    try:
        from crewline.relay.postgres import PostgresStore
    except ImportError:
        raise Unavailable(
            "PostgreSQL needs the `postgres` extra. In Crewline's folder: pip install '.[postgres]'"
        ) from None
    return PostgresStore(location)


class Relay:
    """Serves one replica: it admits connections, passes the store's news on, and keeps house."""

    def __init__(self, replica: Replica) -> None:
        self.replica = replica
        self._store, self._limits = replica.store, replica.limits
        self._connections: set[Connection] = set()

    @contextlib.asynccontextmanager
    async def serving(self, host: str, port: int, tls: ssl.SSLContext | None) -> AsyncIterator[int]:
        """Gives the port. Raises Unavailable or OSError if it can't start."""
        async with self._serving(lambda: {"host": host, "port": port, "ssl": tls}) as server:
            yield next(iter(server.sockets)).getsockname()[1]

    @contextlib.asynccontextmanager
    async def serving_on(self, listen: Callable[[], socket.socket]) -> AsyncIterator[None]:
        """`listen` is called once the store is open, so nobody reaches a relay that can't start."""
        async with self._serving(lambda: {"sock": listen()}):
            yield

    @contextlib.asynccontextmanager
    async def _serving(self, place: Callable[[], dict[str, Any]]) -> AsyncIterator[Server]:
        await self._store.open(self)
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._store.close)
            await self._renew()
            stack.push_async_callback(self._retire)
            stack.callback(asyncio.create_task(self._keep_up()).cancel)
            server = serve(
                self._connected,
                **place(),
                process_request=self._answer_http,
                origins=[None],  # no web page has any business here
                compression=None,
                server_header=None,
                open_timeout=self._limits.login_seconds,
                ping_interval=PING_SECONDS,
                ping_timeout=self._limits.slow_seconds,
                close_timeout=CLOSE_SECONDS,
                max_size=MAX_FRAME_BYTES,
                max_queue=2,
                backlog=1024,
            )
            listening = await stack.enter_async_context(server)
            stack.callback(self._dismiss_all, "stopping")
            yield listening

    async def tidy(self) -> None:
        await upkeep.sweep(self._store, self._limits)
        await self._renew()

    def hear(self, news: News) -> None:
        if news.frame:
            for push in self.replica.logged_in[news.topic]:
                push(news.frame)
        else:
            for has_news in self.replica.waiting[news.topic]:
                has_news.set()

    def store_lost(self) -> None:
        self._dismiss_all("store")

    def _dismiss_all(self, cause: str) -> None:
        for connection in self._connections:
            connection.dismiss(cause)

    async def _connected(self, socket: ServerConnection) -> None:
        connection = Connection(self.replica, socket)
        self._connections.add(connection)
        try:
            await connection.serve()
        finally:
            self._connections.remove(connection)

    async def _answer_http(self, socket: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if path == "/healthz":
            try:
                await asyncio.wait_for(self._store.run(lambda step: step.now()), HEALTH_SECONDS)
            except (Unavailable, TimeoutError):
                return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "The store is unavailable.\n")
            return socket.respond(HTTPStatus.OK, "ok\n")
        if path == "/metrics":
            figures = self.replica.metrics.render(
                connections=len(self._connections),
                devices=len(self.replica.logged_in),
                stored_bytes=self.replica.stored_bytes,
            )
            response = socket.respond(HTTPStatus.OK, figures)
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = CONTENT_TYPE
            return response
        if "Upgrade" not in request.headers:
            return socket.respond(HTTPStatus.UPGRADE_REQUIRED, "This is a Crewline relay.\n")
        if len(self._connections) >= self._limits.connections:
            self.replica.metrics.add("dismissals_total", cause="full")
            return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "The relay is full.\n")
        return None

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(self._limits.upkeep_seconds)
            try:
                await self.tidy()
            except Unavailable as problem:
                self.replica.note(problem)
            else:
                self.replica.last_problem = ""

    async def _renew(self) -> None:
        replica, departed = self.replica, self.replica.departed.copy()
        await self._store.run(lambda step: upkeep.renew(step, replica.id, self._limits, departed))
        del replica.departed[: len(departed)]
        replica.stored_bytes = await self._store.run(upkeep.stored_bytes)

    async def _retire(self) -> None:
        with contextlib.suppress(Unavailable):  # it then lapses by itself
            await self._store.run(partial(upkeep.retire, replica=self.replica.id))
