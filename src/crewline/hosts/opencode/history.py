"""A session's conversation, from opencode's own database, which outlives its process."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.session import OURS
from crewline.hosts.transcripts import at

_MAX_CHARACTERS = 16 * 1024 * 1024
_NEWEST_FIRST = """
    SELECT message.data, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created DESC, message.id DESC, part.id DESC
"""


def read_entries(database: str, session_id: str) -> list[TranscriptEntry]:
    """Up to its last 16 MiB. A build from another release channel has its own file beside it."""
    usual = Path(database)
    for file in [usual, *usual.parent.glob("opencode-*.db")] if usual.is_absolute() else ():
        with contextlib.suppress(sqlite3.Error, OSError, ValueError):
            if file.is_file() and (remarks := list(_newest_first(file, session_id))):
                return remarks[::-1]
    return []


def _newest_first(file: Path, session_id: str) -> Iterator[TranscriptEntry]:
    room = _MAX_CHARACTERS
    with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        for message, part in database.execute(_NEWEST_FIRST, (session_id,)):
            if remark := _remark(_parsed(message), _parsed(part)):
                yield remark
                if (room := room - len(remark.text) - len(remark.result)) < 0:
                    return


def _parsed(data: str) -> object:
    try:
        return json.loads(data)
    except (ValueError, TypeError, RecursionError):
        return None


def _remark(message: object, part: object) -> TranscriptEntry | None:
    if at(part, "type") == "tool":
        return _call(str(at(part, "tool")), at(part, "state"))
    text = str(at(part, "text") or "")
    is_aside = at(part, "synthetic") or at(message, "summary") is True or text.startswith(OURS)
    if at(part, "type") != "text" or not text or is_aside:
        return None
    return TranscriptEntry("reply" if at(message, "role") == "assistant" else "prompt", text)


def _call(tool: str, state: object) -> TranscriptEntry:
    has_failed = at(state, "status") == "error"
    result = str(at(state, "error" if has_failed else "output") or "")
    if tool != "bash":
        arguments = json.dumps(at(state, "input"), ensure_ascii=False)
        return TranscriptEntry("tool", arguments, tool, result, has_failed=has_failed)
    # A command that fails still completes, and one that was killed has no exit code.
    has_failed |= at(state, "status") == "completed" and at(state, "metadata", "exit") != 0
    printed = at(state, "metadata", "output")  # without the mail that is added to its result
    command = str(at(state, "input", "command") or "")
    return TranscriptEntry("tool", command, tool, str(printed or result), True, has_failed)
