"""Opening the database: nothing is written until it is known to be ours, whole and no newer."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from crewline.store.schema import APPLICATION_ID, MIGRATIONS
from crewline.system.files import replacing

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Unusable(Exception):
    """The database can't be opened. The message names the cause and the way out."""


def is_damage(error: sqlite3.Error) -> bool:
    return (getattr(error, "sqlite_errorcode", 0) & 0xFF) in _DAMAGE


def open_database(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    try:
        version = _inspect(path)
        if version > len(migrations):
            raise Unusable(
                f"{path} has format {version}, written by a newer Crewline; this one reads up to "
                f"format {len(migrations)}. Upgrade Crewline. The file is unchanged."
            )
        connection = sqlite3.connect(path, isolation_level=None, cached_statements=256)
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = FULL")
            # A short log is soon reused, and overwriting a file syncs faster than extending it.
            connection.execute("PRAGMA wal_autocheckpoint = 256")
            connection.execute("PRAGMA temp_store = MEMORY")
            _migrate(connection, path, version, migrations)
        except BaseException:
            connection.close()
            raise
    except (sqlite3.Error, OSError) as error:
        if isinstance(error, sqlite3.Error) and is_damage(error):
            raise _damaged(path, str(error)) from error
        raise Unusable(
            f"Can't open {path}: {error}. Check that its disk has room and that you may write to "
            "it. Nothing was lost."
        ) from error
    return connection


def _inspect(path: Path) -> int:
    if not path.exists() or path.stat().st_size == 0:
        log = path.with_name(path.name + "-wal")
        if log.exists() and log.stat().st_size:  # SQLite would delete it
            raise _damaged(path, f"it is empty or missing, but {log.name} is not")
        return 0
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as reader:
        (verdict,) = reader.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise _damaged(path, " ".join(verdict.split()))
        (tables,) = reader.execute("SELECT count(*) FROM sqlite_master").fetchone()
        if tables and reader.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise _damaged(path, "it belongs to another program")
        return int(reader.execute("PRAGMA user_version").fetchone()[0])


def _damaged(path: Path, how: str) -> Unusable:
    return Unusable(
        f"The database {path} is damaged ({how}). It was left as it is. Move it and its -wal file "
        "aside to start afresh, or put a backup in its place."
    )


def _migrate(
    connection: sqlite3.Connection, path: Path, version: int, migrations: Sequence[str]
) -> None:
    for current in range(version, len(migrations)):
        if current:
            _back_up(connection, path.parent / "backups" / f"{path.stem}-format-{current}.db")
        connection.executescript(
            f"BEGIN IMMEDIATE; {migrations[current]}; PRAGMA application_id = {APPLICATION_ID}; "
            f"PRAGMA user_version = {current + 1}; COMMIT;"
        )


def _back_up(connection: sqlite3.Connection, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    with replacing(target) as draft, closing(sqlite3.connect(draft)) as copy:
        connection.backup(copy)
