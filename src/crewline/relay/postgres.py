"""The store that replicas share. Advisory locks order their steps, and NOTIFY carries the news."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from crewline.relay.store import Audience, News, Row, Step, Unavailable, migrate

T = TypeVar("T")
CHANNEL = "crewline"
CONNECTIONS = 8
PIECE = 7900  # a notification holds under 8,000 bytes
RETRY_SECONDS = 0.25
# So that a server which has vanished is noticed within half a minute. The URL may say otherwise.
DEFAULTS = {
    "application_name": "crewline relay",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
SESSION = """
SET default_transaction_isolation = 'read committed';
SET statement_timeout = '30s';
SET idle_in_transaction_session_timeout = '10s';  -- a frozen replica must not keep its lock
SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""

log = logging.getLogger(__name__)


class PostgresStep(Step):
    """A transaction on one connection of the pool."""

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        super().__init__()
        self._connection = connection

    def rows(self, sql: str, *values: object) -> list[Row]:
        cursor = self._connection.execute(sql.replace("?", "%s"), values)
        return cursor.fetchall() if cursor.rownumber is not None else []

    def lock(self, name: str) -> None:
        self.rows("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", name)

    def now(self) -> float:
        return float(self.rows("SELECT date_part('epoch', clock_timestamp())")[0][0])


class PostgresStore:
    """A pool of connections for steps, and one more that listens for every replica's news."""

    def __init__(self, url: str) -> None:
        try:
            self._options: dict[str, Any] = DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:  # its message could show the password
            raise Unavailable("--store is like postgresql://USER@HOST:5432/DATABASE.") from None
        self._threads = ThreadPoolExecutor(CONNECTIONS)
        self._idle: deque[psycopg.Connection[Row]] = deque()
        self._problem: str | None = None

    async def open(self, audience: Audience) -> None:
        await self.run(migrate)
        try:
            listener = await self._listen()
        except psycopg.Error as error:
            raise _unavailable(error) from None
        self._listening = asyncio.create_task(self._keep_listening(listener, audience))

    async def run(self, work: Callable[[Step], T]) -> T:
        if self._problem:  # without the news, whoever waited here would wait for ever
            raise Unavailable(self._problem)
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._run, work)

    async def close(self) -> None:
        self._listening.cancel()
        await asyncio.wait([self._listening])
        await asyncio.to_thread(self._threads.shutdown)
        self._close_idle()

    def _run(self, work: Callable[[Step], T]) -> T:
        try:
            with self._connection() as connection, connection.transaction():
                step = PostgresStep(connection)
                result = work(step)
                for piece in _pieces(step.news):
                    step.rows("SELECT pg_notify(?, ?)", CHANNEL, piece)
                return result
        except psycopg.Error as error:
            raise _unavailable(error) from None

    @contextlib.contextmanager
    def _connection(self) -> Iterator[psycopg.Connection[Row]]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = psycopg.connect(autocommit=True, **self._options)
            connection.execute(SESSION)
        try:
            yield connection
        finally:
            if not connection.closed:
                self._idle.append(connection)

    def _close_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()

    async def _listen(self) -> psycopg.AsyncConnection[Row]:
        listener = await psycopg.AsyncConnection.connect(autocommit=True, **self._options)
        await listener.execute(f"LISTEN {CHANNEL}")
        return listener

    async def _keep_listening(
        self, listener: psycopg.AsyncConnection[Row], audience: Audience
    ) -> None:
        while True:
            try:
                await _pass_on(listener, audience)
            except psycopg.Error as error:
                self._problem = str(_unavailable(error))
            finally:
                await listener.close()
            log.warning("%s", self._problem)
            audience.store_lost()
            while listener.closed:
                await asyncio.sleep(RETRY_SECONDS)
                with contextlib.suppress(psycopg.Error):
                    listener = await self._listen()
            self._close_idle()
            self._problem = None
            log.info("PostgreSQL is back.")


def _pieces(all_news: list[News]) -> Iterator[str]:
    """One step's notifications arrive together and in order. Each says how many are to come."""
    for news in all_news:
        whole = f"{news.topic} {news.frame}"
        starts = range(0, len(whole), PIECE)
        for index, start in enumerate(starts, 1):
            yield f"{len(starts) - index} {whole[start : start + PIECE]}"


async def _pass_on(listener: psycopg.AsyncConnection[Row], audience: Audience) -> None:
    whole = ""
    async for notification in listener.notifies():
        to_come, _, piece = notification.payload.partition(" ")
        whole += piece
        if to_come == "0":
            topic, _, frame = whole.partition(" ")
            audience.hear(News(topic, frame))
            whole = ""


def _unavailable(error: psycopg.Error) -> Unavailable:
    return Unavailable(f"PostgreSQL: {' '.join(str(error).split())}")
