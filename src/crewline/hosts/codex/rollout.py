"""Context size, quota, the end of a turn and the conversation, from a thread's transcript."""

from collections.abc import Iterator
from itertools import takewhile, tee
from typing import NamedTuple

from crewline.core.limits import Window
from crewline.hosts.codex import limits
from crewline.hosts.codex.conversation import read_entries
from crewline.hosts.transcripts import Row, at, whole
from crewline.hub.base.sessions import Usage

__all__ = ["read_entries", "read_summary", "read_tokens", "read_turn", "read_usage"]


class Turn(NamedTuple):
    ended: str
    """Its id, once it has ended."""
    error: object
    windows: tuple[Window, ...]
    """Those that came with its latest response."""


def read_usage(rows: Iterator[Row]) -> Usage:
    rows, again = tee(rows)
    turn = read_turn(again)
    setback = limits.setback_of(turn.error, turn.windows, "")
    resets_at = setback.resets_at if setback else limits.reset_of(turn.windows)
    for count in _events(rows, "token_count"):
        tokens = whole(at(count, "info", "last_token_usage", "total_tokens"))
        if tokens is not None:
            return Usage(tokens, whole(at(count, "info", "model_context_window")), resets_at)
    return Usage(resets_at=resets_at)


def read_tokens(row: Row) -> tuple[object, int] | None:
    tokens = whole(at(row, "payload", "info", "total_token_usage", "total_tokens"))
    return ("total", tokens) if tokens else None


def read_turn(rows: Iterator[Row]) -> Turn:
    """The latest. What an earlier one says of the quota may be days old."""
    ended, error = "", None
    for event in takewhile(lambda each: at(each, "type") != "task_started", _payloads(rows)):
        if at(event, "type") == "task_complete" and not ended:
            ended, error = str(event.get("turn_id")), event.get("error")
        elif at(event, "type") == "token_count":
            return Turn(ended, error, limits.windows_of(event.get("rate_limits")))
    return Turn(ended, error, ())


def read_summary(rows: Iterator[Row]) -> str | None:
    """That of a compaction which is the last thing to have happened. It is empty if encrypted."""
    for row in rows:
        if row.get("type") == "compacted":
            message = at(row, "payload", "message")
            return message if isinstance(message, str) else ""
        if row.get("type") == "response_item":
            break
    return None


def _payloads(rows: Iterator[Row]) -> Iterator[Row]:
    return (row["payload"] for row in rows if isinstance(row.get("payload"), dict))


def _events(rows: Iterator[Row], kind: str) -> Iterator[Row]:
    return (each for each in _payloads(rows) if each.get("type") == kind)
