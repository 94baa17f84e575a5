"""opencode's own database, which outlives its process. It is only ever opened to read."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from crewline.core.text import counted, token
from crewline.core.transcript import TranscriptEntry
from crewline.hosts.adapting import conversation
from crewline.hosts.opencode import HOST, calls
from crewline.hosts.opencode.messages import Message, Reader
from crewline.hosts.opencode.sessions import Notes
from crewline.hosts.transcripts import Row, at, is_under, text_at, whole
from crewline.hub.base.sessions import PastSession

UNTITLED = "New session - "

_TITLE = 200
_UNKNOWN = "is in a format that this Crewline does not know. A newer one may read it"
_ERRORS = (sqlite3.Error, OSError, ValueError)
# The order is that of an index, so nothing is sorted in memory but the parts of one message.
_PARTS = """
    SELECT message.id, message.time_created, message.data, part.data
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
_SUBAGENTS_REFUSALS = """
    SELECT part.data FROM session JOIN part ON part.session_id = session.id
    WHERE session.parent_id = ? AND instr(part.data, ?) ORDER BY part.id
"""
_REVERT = "SELECT revert FROM session WHERE id = ?"
_SESSIONS = "SELECT id, directory, title, time_updated FROM session WHERE parent_id IS NULL"
_HAS_MESSAGE = "SELECT 1 FROM message WHERE session_id = ? LIMIT 1"


def read_entries(database: str, session_id: str) -> Iterator[TranscriptEntry]:
    """The whole conversation, as a stream, with a warning for what can't be read."""
    if not database:
        return
    problem = "does not have this session"
    for file in _files(Path(database)):
        try:
            with _opened(file) as connection:
                if not (session := connection.execute(_REVERT, (session_id,)).fetchone()):
                    continue
                entries = _entries(connection, session_id, _parsed(session[0]))
                if first := next(entries, None):
                    yield first
                    yield from entries
                    return
                if not connection.execute(_HAS_MESSAGE, (session_id,)).fetchone():
                    return
                problem = _UNKNOWN
        except _ERRORS as error:
            problem = f"can't be read: {error}"
            if str(error).startswith(("no such table", "no such column")):
                problem = _UNKNOWN
    yield TranscriptEntry("warning", f"opencode's database {token(database)} {problem}.")


def past_sessions(env: Mapping[str, str], roots: Sequence[str]) -> Iterator[PastSession]:
    data = env.get("XDG_DATA_HOME") or Path(env.get("HOME", ""), ".local/share")
    for file in _files(Path(data, "opencode", env.get("OPENCODE_DB") or "opencode.db")):
        with contextlib.suppress(*_ERRORS), _opened(file) as connection:
            for session_id, cwd, title, updated in connection.execute(_SESSIONS).fetchall():
                is_here = is_under(str(cwd), roots)
                if is_here and connection.execute(_HAS_MESSAGE, (session_id,)).fetchone():
                    known_as = conversation(HOST, str(session_id))
                    notes = Notes(id=str(session_id), database=str(file), conversation=known_as)
                    notes["transcript"] = f"opencode export {session_id}"
                    name = _title(connection, notes["id"], str(title or ""))
                    when = _seconds(updated)
                    yield PastSession(notes["id"], HOST.name, name, when, str(cwd), known_as, notes)


def _files(usual: Path) -> list[Path]:
    """A build from another release channel has its own file beside the usual one."""
    if not usual.is_absolute():
        return []
    with contextlib.suppress(OSError, ValueError):
        return list(dict.fromkeys([usual, *usual.parent.glob("opencode-*.db")]))
    return [usual]


def _opened(file: Path) -> contextlib.closing[sqlite3.Connection]:
    if not file.is_file():  # opening a pipe would never return
        raise ValueError("there is no such file")
    # A stream may be begun in one thread and closed in another.
    connection = sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return contextlib.closing(connection)


def _entries(
    connection: sqlite3.Connection, session_id: str, revert: Row | None
) -> Iterator[TranscriptEntry]:
    """After `/undo` the messages stay until the next prompt, and `revert` names the first."""
    rows = connection.execute(_SUBAGENTS_REFUSALS, (session_id, calls.FEEDBACK))
    refusals = [each for (data,) in rows for each in calls.refusal(_parsed(data) or {})]
    reader, undone_at, damaged = Reader(), 0.0, 0
    for message in _messages(connection, session_id):
        damaged += message.damaged
        if message.id == text_at(revert, "messageID"):
            undone_at = message.when
        while refusals and refusals[0].at < message.when:
            yield refusals.pop(0)
        yield from reader.read(message)
    yield from refusals
    yield from reader.finish()
    if undone_at:
        yield TranscriptEntry("rewind", "", at=undone_at)
    if damaged:
        lost = counted(damaged, "part")
        yield TranscriptEntry("warning", f"opencode's database is damaged: {lost} can't be read.")


def _messages(connection: sqlite3.Connection, session_id: str) -> Iterator[Message]:
    rows = connection.execute(_PARTS, (session_id,))
    for (message_id, created, data), own in groupby(rows, lambda row: row[:3]):
        info, parts = _parsed(data), [_parsed(row[3]) for row in own]
        readable = [part for part in parts if part is not None] if at(info, "role") else []
        damaged = len(parts) - len(readable)
        yield Message(str(message_id), _seconds(created), info or {}, readable, damaged)


def _title(connection: sqlite3.Connection, session_id: str, title: str) -> str:
    if not title or title.startswith(UNTITLED):
        reader = Reader()
        said = (each for one in _messages(connection, session_id) for each in reader.read(one))
        title = next((each.text for each in said if each.kind == "prompt"), title)
    return title[:_TITLE]


def _seconds(milliseconds: object) -> float:
    return (whole(milliseconds) or 0) / 1000


def _parsed(data: str) -> Row | None:
    try:
        row = json.loads(data)
    except (ValueError, TypeError, RecursionError):
        return None
    return row if isinstance(row, dict) else None
