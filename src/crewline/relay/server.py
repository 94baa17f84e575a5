"""One relay process. All that it holds in memory is who is connected, and what they wait for."""

import asyncio
import contextlib
import logging
import ssl
from collections.abc import AsyncIterator, Callable, Collection
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from crewline.protocol import frames
from crewline.protocol.codec import MAX_FRAME_BYTES
from crewline.protocol.layout import new_id
from crewline.relay import devices, upkeep
from crewline.relay.calls import Call
from crewline.relay.connection import CLOSE_SECONDS, Connection
from crewline.relay.index import Index
from crewline.relay.limits import Limits
from crewline.relay.metrics import CONTENT_TYPE, Metrics
from crewline.relay.sqlite import SqliteStore
from crewline.relay.store import News, Store, Unavailable

T = TypeVar("T")
PING_SECONDS = 45  # a device pings more often than this, and so notices a break first
HEALTH_SECONDS = 3

log = logging.getLogger(__name__)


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
    def __init__(self, store: Store, limits: Limits, addresses: Collection[str] = ()) -> None:
        """With `addresses`, a login must name one of them."""
        self.limits = limits
        self.addresses = addresses
        self.metrics = Metrics()
        self.logged_in: Index[Connection] = Index()  # by device
        self.waiting: Index[asyncio.Event] = Index()  # by device or log
        self._store = store
        self._replica = new_id()
        self._connections: set[Connection] = set()
        self._departed: list[str] = []
        self._stored_bytes = 0
        self._last_problem = ""

    @contextlib.asynccontextmanager
    async def serving(self, host: str, port: int, tls: ssl.SSLContext | None) -> AsyncIterator[int]:
        """Gives the port. Raises Unavailable or OSError if it can't start."""
        await self._store.open(self)
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._store.close)
            await self._renew()
            stack.push_async_callback(self._retire)
            stack.callback(asyncio.create_task(self._keep_up()).cancel)
            server = serve(
                self._connected,
                host,
                port,
                ssl=tls,
                process_request=self._answer_http,
                origins=[None],  # no web page has any business here
                compression=None,
                server_header=None,
                open_timeout=self.limits.login_seconds,
                ping_interval=PING_SECONDS,
                ping_timeout=self.limits.slow_seconds,
                close_timeout=CLOSE_SECONDS,
                max_size=MAX_FRAME_BYTES,
                max_queue=2,
                backlog=1024,
            )
            listening = await stack.enter_async_context(server)
            stack.callback(self._dismiss_all, "stopping")
            yield next(iter(listening.sockets)).getsockname()[1]

    async def run(self, device: str, work: Callable[[Call], T]) -> T:
        is_full = self._stored_bytes >= self.limits.storage_bytes
        return await self._store.run(lambda step: work(Call(step, device, self.limits, is_full)))

    async def arrive(self, connection: Connection) -> frames.Time:
        return await self._store.run(
            lambda step: devices.arrive(step, connection.id, self._replica, connection.device)
        )

    async def depart(self, connection: Connection) -> None:
        try:
            await self._store.run(
                lambda step: devices.depart(step, connection.id, connection.device)
            )
        except Unavailable:
            self._departed.append(connection.id)

    async def tidy(self) -> None:
        await upkeep.sweep(self._store, self.limits)
        await self._renew()

    def hear(self, news: News) -> None:
        if news.frame:
            for connection in self.logged_in[news.topic]:
                connection.push(news.frame)
        else:
            for has_news in self.waiting[news.topic]:
                has_news.set()

    def store_lost(self) -> None:
        self._dismiss_all("store")

    def note(self, problem: Unavailable) -> None:
        """Once, not once for each device."""
        if str(problem) != self._last_problem:
            self._last_problem = str(problem)
            log.warning("%s", problem)

    def _dismiss_all(self, cause: str) -> None:
        for connection in self._connections:
            connection.dismiss(cause)

    async def _connected(self, socket: ServerConnection) -> None:
        connection = Connection(self, socket)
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
            figures = self.metrics.render(
                connections=len(self._connections),
                devices=len(self.logged_in),
                stored_bytes=self._stored_bytes,
            )
            response = socket.respond(HTTPStatus.OK, figures)
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = CONTENT_TYPE
            return response
        if "Upgrade" not in request.headers:
            return socket.respond(HTTPStatus.UPGRADE_REQUIRED, "This is a Crewline relay.\n")
        if len(self._connections) >= self.limits.connections:
            self.metrics.add("dismissals_total", cause="full")
            return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "The relay is full.\n")
        return None

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(self.limits.upkeep_seconds)
            try:
                await self.tidy()
            except Unavailable as problem:
                self.note(problem)
            else:
                self._last_problem = ""

    async def _renew(self) -> None:
        departed = self._departed.copy()
        await self._store.run(lambda step: upkeep.renew(step, self._replica, self.limits, departed))
        del self._departed[: len(departed)]
        self._stored_bytes = await self._store.run(upkeep.stored_bytes)

    async def _retire(self) -> None:
        with contextlib.suppress(Unavailable):  # it then lapses by itself
            await self._store.run(partial(upkeep.retire, replica=self._replica))
