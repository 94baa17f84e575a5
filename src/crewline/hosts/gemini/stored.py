"""What Gemini CLI keeps of each project, under `.gemini/tmp/PROJECT`."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from crewline.hosts.adapting import conversation
from crewline.hosts.gemini import HOST
from crewline.hosts.gemini.entries import read_entries
from crewline.hosts.transcripts import Row, is_under, read_end, read_start, text_at, time_of
from crewline.hub.base.sessions import PastSession, SessionNotes

_TITLE = 200
_LOG_BYTES = 64 * 1024
_COMMAND_SECONDS = 120  # a command's body may wait for a shell, and for leave to run it


def past_sessions(env: Mapping[str, str], roots: Sequence[str]) -> Iterator[PastSession]:
    """A cleared context goes on in a new file under the same id, and the latest stands for it."""
    home = env.get("GEMINI_CLI_HOME") or env.get("HOME")
    for marker in Path(home, ".gemini/tmp").glob("*/.project_root") if home else ():
        if (cwd := _project_of(marker)) and is_under(cwd, roots):
            found = (_session(file, cwd) for file in marker.parent.glob("chats/session-*.jsonl"))
            by_age = sorted(filter(None, found), key=lambda each: each.updated_at)
            yield from {each.id: each for each in by_age}.values()


def last_command(transcript: str, session_id: str, now: str) -> str:
    """The slash command that the operator has just typed, if any. No hook is told of it.

    The host adds each input to `logs.json` first: an indented array, of which the end is enough.
    """
    with contextlib.suppress(OSError, ValueError, IndexError, RecursionError):
        log = Path(transcript).parents[1] / "logs.json"
        if not log.is_file():
            return ""
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LOG_BYTES))
            last = json.loads(b"{" + file.read().rpartition(b"\n  {")[2].rstrip(b"]\n"))
        is_recent = time_of(now) - time_of(last.get("timestamp")) < _COMMAND_SECONDS
        typed = text_at(last, "message")
        if is_recent and last.get("sessionId") == session_id and typed.startswith("/"):
            return typed
    return ""


def _project_of(marker: Path) -> str:
    try:
        return os.fsdecode(marker.read_bytes()).strip() if marker.is_file() else ""
    except OSError:
        return ""


def _session(file: Path, cwd: str) -> PastSession | None:
    rows = read_start(str(file))
    header = next(rows, {})
    if not (session_id := text_at(header, "sessionId")) or header.get("kind") == "subagent":
        return None
    opening = ""
    for entry in read_entries(rows):
        if entry.kind == "prompt":
            opening = entry.text
            break
        if entry.kind == "reply":  # the work of a session that began with a brief
            opening = opening or entry.text
    if not opening:
        return None
    try:
        updated_at = file.stat().st_mtime
    except OSError:
        return None
    title = read_end(str(file), _summary) or text_at(header, "summary") or opening
    known_as = conversation(HOST, session_id)
    notes = SessionNotes(transcript=str(file), conversation=known_as)
    return PastSession(session_id, HOST.name, title[:_TITLE], updated_at, cwd, known_as, notes)


def _summary(rows: Iterator[Row]) -> str:
    return next(filter(None, (text_at(row, "$set", "summary") for row in rows)), "")
