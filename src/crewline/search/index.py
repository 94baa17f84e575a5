"""The FTS5 index, in a database file of its own. All of this is too slow for the hub's loop."""

import hashlib
import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crewline.search import words
from crewline.store.stamps import Key
from crewline.system import private

# Raise the 1 with any change to the tables, to `words.indexed` or to what `sources` yields.
# Python's Unicode tables decide what a letter is, so they are part of the version.
_VERSION = int("1" + unicodedata.unidata_version.replace(".", ""))
_SCHEMA = f"""
BEGIN;
CREATE TABLE sources (id INTEGER PRIMARY KEY, kind, key, stamp, UNIQUE (kind, key));
-- A text is kept once, however many briefs repeat it. Each place where it stands is a passage.
CREATE TABLE texts (id INTEGER PRIMARY KEY, digest UNIQUE, about, text);
CREATE TABLE passages (
    text_id INTEGER, source_id INTEGER, project_id, kind, id, what, speaker, author, at, recency,
    PRIMARY KEY (text_id, source_id, project_id)
) WITHOUT ROWID;
CREATE INDEX passages_by_source ON passages (source_id);
CREATE VIRTUAL TABLE words USING fts5 (about, text, content = '', tokenize = 'ascii');
CREATE TRIGGER source_gone AFTER DELETE ON sources BEGIN
    DELETE FROM passages WHERE source_id = old.id;
END;
CREATE TRIGGER passage_gone AFTER DELETE ON passages BEGIN
    DELETE FROM texts WHERE id = old.text_id
    AND NOT EXISTS (SELECT 1 FROM passages WHERE text_id = old.text_id);
END;
PRAGMA user_version = {_VERSION};
COMMIT;
"""
# Temporary, since a stored trigger may not call a Python function on every build of SQLite.
_SESSION = """
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
CREATE TEMP TRIGGER text_gone AFTER DELETE ON texts BEGIN
    INSERT INTO words (words, rowid, about, text)
    VALUES ('delete', old.id, words_of(old.about), words_of(old.text));
END;
"""
# SQLite takes a group's other columns from the row that has its max().
_SEARCH = """
SELECT text_id, project_id, kind, id, what, speaker, author, at, max(recency), count(*) OVER ()
FROM (SELECT rowid, rank FROM words WHERE words MATCH ?1 LIMIT -1) AS found
CROSS JOIN passages ON text_id = found.rowid
WHERE kind IN (SELECT value FROM json_each(?2)) AND (?3 IS NULL OR project_id = ?3)
AND (?4 = 'null' OR id IN (SELECT value FROM json_each(?4)))
AND id NOT IN (SELECT value FROM json_each(?5))
GROUP BY text_id ORDER BY rank, at DESC, text_id DESC LIMIT ?6 OFFSET ?7
"""


class Passage(NamedTuple):
    """One speaker's words. As in a `Hit`, but mail has only its sender's id, in `author`."""

    project_id: str
    kind: str
    id: str
    what: str
    speaker: str
    author: str
    at: float
    recency: float
    """Of the places where a text stands, the one with the greatest is shown."""
    about: str
    text: str


class Scope(NamedTuple):
    """Where to search. None stands for any."""

    kinds: tuple[str, ...]
    project_id: str | None
    ids: list[str] | None = None
    but: tuple[str, ...] = ()


class Index:
    """For one thread. It raises `sqlite3.Error` if its file is damaged or of another version."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def open(self) -> None:
        private.make_file(self.path)
        is_new = self.path.stat().st_size == 0
        self._connection = connection = sqlite3.connect(self.path)
        connection.create_function("words_of", 1, words.indexed)
        if is_new:
            connection.executescript(_SCHEMA)
        if connection.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
            raise sqlite3.DatabaseError("it is of another version")
        connection.executescript(_SESSION)

    def close(self) -> None:
        with suppress(AttributeError):  # it was never opened
            self._connection.close()

    def discard(self) -> None:
        self.close()
        for suffix in ("-journal", ""):
            with suppress(OSError):
                Path(f"{self.path}{suffix}").unlink()

    def last_key(self, kind: str) -> Key:
        sql = "SELECT max(key) FROM sources WHERE kind = ?"
        return self._connection.execute(sql, (kind,)).fetchone()[0] or 0

    def prune(self, kind: str, after: Key, page: Mapping[Key, str]) -> list[Key]:
        """Drop what a page of stamps shows to be gone or changed. Returns the keys to add.

        An empty page says that nothing comes after `after`.
        """
        rows = self._connection.execute(
            "SELECT key, stamp FROM sources WHERE kind = ? AND key > ? AND key <= ?",
            (kind, after, max(page, default="~")),
        )
        known = dict(rows)
        stale = [(kind, key) for key, stamp in known.items() if page.get(key) != stamp]
        with self._connection:
            self._connection.executemany("DELETE FROM sources WHERE kind = ? AND key = ?", stale)
        return [key for key, stamp in page.items() if known.get(key) != stamp]

    def add(self, kind: str, batch: Iterable[tuple[Key, str, Iterable[Passage]]]) -> None:
        with self._connection as connection:
            for key, stamp, passages in batch:
                sql = "INSERT INTO sources VALUES (NULL, ?, ?, ?)"
                source_id = connection.execute(sql, (kind, key, stamp)).lastrowid or 0
                for each in passages:
                    row = (self._text_id(each, source_id), source_id, *each[:-2])
                    connection.execute(f"REPLACE INTO passages VALUES (?{', ?' * 9})", row)

    def compact(self) -> None:
        """Until its segments are merged, FTS5 keeps the words of what was deleted."""
        with self._connection:
            self._connection.execute("INSERT INTO words (words) VALUES ('optimize')")

    def search(
        self, wanted: list[words.Phrase], scope: Scope, joint: str, limit: int, offset: int
    ) -> tuple[list[Passage], int]:
        """A page of the best matches, and how many come after it. `joint` is AND or OR."""
        match = f" {joint} ".join(f'"{" ".join(phrase)}"' for phrase in wanted)
        where = (
            json.dumps(scope.kinds),
            scope.project_id,
            *map(json.dumps, (scope.ids, scope.but)),
        )
        rows = self._connection.execute(_SEARCH, (match, *where, limit, offset)).fetchall()
        page = []
        for text_id, *fields, _ in rows:
            sql = "SELECT about, text FROM texts WHERE id = ?"
            page.append(Passage(*fields, *self._connection.execute(sql, (text_id,)).fetchone()))
        return page, rows[0][-1] - offset - len(rows) if rows else 0

    def _text_id(self, passage: Passage, source_id: int) -> int:
        """Only conversations share texts. Other digests ascend, and so are cheap to insert."""
        home = passage.project_id if passage.kind == "conversation" else f"{source_id:09x}"
        same = (passage.what, passage.speaker, passage.author, passage.about, passage.text)
        digest = home.encode() + hashlib.sha256(json.dumps(same).encode()).digest()[:12]
        execute = self._connection.execute
        if known := execute("SELECT id FROM texts WHERE digest = ?", (digest,)).fetchone():
            return int(known[0])
        row = (digest, passage.about, passage.text)
        text_id = execute("INSERT INTO texts VALUES (NULL, ?, ?, ?)", row).lastrowid or 0
        indexed = (text_id, words.indexed(passage.about), words.indexed(passage.text))
        execute("INSERT INTO words (rowid, about, text) VALUES (?, ?, ?)", indexed)
        return text_id
