"""The one connection. Writes gather in a transaction, in steps that each succeed or vanish."""

import json
import re
import sqlite3
from collections.abc import Callable, Generator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from pydantic import TypeAdapter

from crewline.core.errors import Refusal
from crewline.store import copying
from crewline.store.opening import BACKUPS, SALVAGE, is_damage

Record = TypeVar("Record")
Row = tuple[Any, ...]

_codec: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class StorageFailure(Exception):
    """SQLite could not do its part. It is no `Refusal`, so no step can take it for a rule's no."""

    def __init__(self, error: sqlite3.Error) -> None:
        if is_damage(error):
            self.refusal = Refusal(
                "unconfirmed",
                f"The database is damaged ({error}). {SALVAGE} {BACKUPS}",
            )
        else:
            self.refusal = Refusal(
                "full",
                f"The hub can't write to its disk ({error}), so this was not stored. "
                "Free some space, then try again.",
            )
        super().__init__(self.refusal)


class Fence(Protocol):
    """Ends the process, before and after a commit, if the file is no longer this hub's."""

    def check(self) -> None: ...

    def renew(self) -> None: ...


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.fence: Fence | None = None
        self.step_wrote: set[str] = set()
        """The tables to which the step that runs has written."""

    @property
    def has_uncommitted(self) -> bool:
        return self._connection.in_transaction

    def read(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except (sqlite3.DatabaseError, UnicodeEncodeError) as error:
            raise _translated(error) from error

    def write(self, sql: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        try:
            if not self.step_wrote:
                if not self._connection.in_transaction:
                    self._connection.execute("BEGIN IMMEDIATE")
                self._connection.execute("SAVEPOINT step")
            self.step_wrote.add(_table(sql))
            return self._connection.execute(sql, values)
        except (sqlite3.DatabaseError, UnicodeEncodeError) as error:
            raise _translated(error) from error

    def put(self, table: str, *row: object) -> None:
        """A whole row, in place of any with its key."""
        self.write(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def keep_step(self) -> None:
        if self.step_wrote:
            self.read("RELEASE step")
            self.step_wrote = set()

    def undo_step(self) -> None:
        # After some errors SQLite has already rolled back the whole transaction.
        if self.step_wrote and self._connection.in_transaction:
            self.read("ROLLBACK TO step")
            self.read("RELEASE step")
        self.step_wrote = set()

    def commit(self) -> None:
        if self.fence:
            self.fence.check()
        try:
            self.read("COMMIT")
        except StorageFailure:
            self._connection.rollback()
            raise
        finally:
            if self.fence:
                self.fence.renew()

    def copy_in_steps(self, target: Path) -> Generator[None, None, None]:
        return copying.in_steps(self._connection, target)

    def close(self) -> None:
        self._connection.close()


class Store:
    """The queries on some tables. It keeps nothing of its own."""

    def __init__(self, database: Database) -> None:
        self._database = database


class Records(Generic[Record]):
    """A table of two columns: a key, and a dataclass as JSON."""

    def __init__(self, database: Database, table: str, kind: type[Record], key: str = "id") -> None:
        self._database, self._table, self._key = database, table, key
        self._codec: TypeAdapter[Record] = _codec(kind)

    def all(self) -> list[Record]:
        rows = self._database.read(f"SELECT fields FROM {self._table}")
        return [self._codec.validate_json(fields) for (fields,) in rows]

    def encoded(self, record: Record, *, without: str = "") -> str:
        return self._codec.dump_json(record, exclude={without} if without else None).decode()

    def save(self, record: Record) -> None:
        self._database.put(self._table, getattr(record, self._key), self.encoded(record))

    def save_encoded(self, key: str, encoded: str, **left_out: float) -> None:
        """For a large record that has just been `encoded`, without this field."""
        self._database.put(self._table, key, f"{json.dumps(left_out)[:-1]},{encoded[1:]}")

    def delete(self, key: str) -> None:
        self._database.write(f"DELETE FROM {self._table} WHERE {self._key} = ?", (key,))


@cache
def _table(sql: str) -> str:
    return str(re.findall(r"(?:INTO|UPDATE(?: OR \w+)?|FROM) (\w+)", sql)[0])


def _translated(error: sqlite3.DatabaseError | UnicodeEncodeError) -> Exception:
    """A failing disk or broken text is a refusal; any other error is a bug and stays one."""
    if isinstance(error, UnicodeEncodeError):
        return Refusal("invalid", "A value holds half of a surrogate pair. Send valid Unicode.")
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    disk = (
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_READONLY,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_BUSY,
    )
    return StorageFailure(error) if code in disk or is_damage(error) else RuntimeError(str(error))
