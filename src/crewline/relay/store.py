"""What the relay needs of a database. The same SQL runs on SQLite and on PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
Row = tuple[Any, ...]

SCHEMA_VERSION = 1
SCHEMA = """
CREATE TABLE devices (device TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL, card BYTEA);
CREATE INDEX devices_seen ON devices (seen);
CREATE INDEX devices_advertised ON devices (device) WHERE card IS NOT NULL;
CREATE TABLE replicas (replica TEXT PRIMARY KEY, expires DOUBLE PRECISION NOT NULL);
CREATE TABLE connections (id TEXT PRIMARY KEY, replica TEXT NOT NULL, device TEXT NOT NULL);
CREATE INDEX connections_device ON connections (device);
CREATE TABLE allowed (owner TEXT, device TEXT, PRIMARY KEY (owner, device));
CREATE TABLE parcels (
    recipient TEXT, number BIGINT, sender TEXT NOT NULL, id TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL, size BIGINT NOT NULL, data BYTEA NOT NULL,
    PRIMARY KEY (recipient, number), UNIQUE (recipient, id, sender)
);
CREATE TABLE backlogs (
    recipient TEXT, sender TEXT, size BIGINT NOT NULL, PRIMARY KEY (recipient, sender)
);
CREATE TABLE logs (
    log TEXT PRIMARY KEY, head BIGINT NOT NULL DEFAULT 0, at DOUBLE PRECISION NOT NULL DEFAULT 0,
    epoch BIGINT NOT NULL DEFAULT 0, dropped BIGINT NOT NULL DEFAULT 0,
    snapshot_seq BIGINT NOT NULL DEFAULT 0, snapshot TEXT NOT NULL DEFAULT '',
    size BIGINT NOT NULL DEFAULT 0
);
CREATE TABLE members (log TEXT, device TEXT, PRIMARY KEY (log, device));
CREATE INDEX members_device ON members (device, log);
CREATE TABLE entries (
    log TEXT, seq BIGINT, author TEXT NOT NULL, id TEXT NOT NULL, at DOUBLE PRECISION NOT NULL,
    size BIGINT NOT NULL, data BYTEA, PRIMARY KEY (log, seq), UNIQUE (log, author, id)
);
CREATE INDEX entries_dropped ON entries (at) WHERE data IS NULL;
CREATE TABLE rotations (
    log TEXT, epoch BIGINT, seq BIGINT NOT NULL, at DOUBLE PRECISION NOT NULL,
    data BYTEA NOT NULL, PRIMARY KEY (log, epoch)
);
CREATE TABLE invitations (
    code TEXT PRIMARY KEY, log TEXT NOT NULL, verifier TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL, uses BIGINT NOT NULL, wrong BIGINT NOT NULL DEFAULT 0,
    welcome BYTEA NOT NULL
);
CREATE INDEX invitations_log ON invitations (log);
CREATE TABLE blobs (
    log TEXT, blob TEXT, chunks BIGINT NOT NULL, missing BIGINT NOT NULL, size BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL, PRIMARY KEY (log, blob)
);
CREATE TABLE chunks (
    log TEXT, blob TEXT, place BIGINT, data BYTEA NOT NULL, PRIMARY KEY (log, blob, place)
)
"""


class Unavailable(Exception):
    """The store can't be used. A step that was under way may or may not have been kept."""


@dataclass(frozen=True)
class News:
    """What one step tells the connections of every replica, once it is kept."""

    topic: str  # a device or a log, whose ids differ in length
    frame: str  # to pass on; if empty, something was stored


class Step(ABC):
    """One transaction. An exception undoes it, and its news."""

    def __init__(self) -> None:
        self.news: list[News] = []

    @abstractmethod
    def rows(self, sql: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def lock(self, name: str) -> None:
        """Steps that lock one name happen one after the other. Lock one at most, before reading."""

    @abstractmethod
    def now(self) -> float:
        """The store's clock, so that replicas agree."""

    def announce(self, topic: str, frame: str = "") -> None:
        self.news.append(News(topic, frame))

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def number(self, sql: str, *values: object) -> int:
        found = self.row(sql, *values)
        return int(found[0] or 0) if found else 0


class Audience(Protocol):
    def hear(self, news: News) -> None: ...

    def store_lost(self) -> None:
        """News may have been missed."""


class Store(Protocol):
    async def open(self, audience: Audience) -> None: ...

    async def run(self, work: Callable[[Step], T]) -> T:
        """Returns once the step is on disk. Raises what `work` raised, or Unavailable."""

    async def close(self) -> None: ...


def migrate(step: Step) -> None:
    step.lock("schema")
    step.rows("CREATE TABLE IF NOT EXISTS relay_schema (version BIGINT NOT NULL)")
    version = step.number("SELECT version FROM relay_schema")
    if version > SCHEMA_VERSION:
        raise Unavailable("A newer Crewline made this store. Update Crewline.")
    if not version:
        for statement in SCHEMA.split(";"):
            step.rows(statement)
        step.rows("INSERT INTO relay_schema VALUES (?)", SCHEMA_VERSION)
