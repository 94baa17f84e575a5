"""Context size, reset time, a failed turn and the conversation, from a thread's transcript."""

from collections.abc import Iterator
from typing import NamedTuple

from crewline.hosts.codex.conversation import read_entries
from crewline.hosts.transcripts import Row, at, whole
from crewline.hub.base.sessions import Usage

__all__ = ["read_entries", "read_failure", "read_summary", "read_tokens", "read_usage"]


class Failure(NamedTuple):
    turn_id: str
    kind: str
    message: str


def read_usage(rows: Iterator[Row]) -> Usage:
    resets_at = None
    for count in _events(rows, "token_count"):
        resets_at = resets_at or _reset_time(count)
        tokens = whole(at(count, "info", "last_token_usage", "total_tokens"))
        if tokens is not None:
            return Usage(tokens, whole(at(count, "info", "model_context_window")), resets_at)
    return Usage(resets_at=resets_at)


def read_tokens(row: Row) -> tuple[object, int] | None:
    tokens = whole(at(row, "payload", "info", "total_token_usage", "total_tokens"))
    return ("total", tokens) if tokens else None


def read_failure(rows: Iterator[Row]) -> Failure | None:
    """That of the last turn that has ended, if it had one."""
    ending = next(_events(rows, "task_complete"), None)
    if not (error := at(ending, "error")):
        return None
    parts = at(ending, "turn_id"), at(error, "codex_error_info"), at(error, "message")
    return Failure(*map(str, parts))


def read_summary(rows: Iterator[Row]) -> str | None:
    """That of a compaction which is the last thing to have happened. It is empty if encrypted."""
    for row in rows:
        if row.get("type") == "compacted":
            message = at(row, "payload", "message")
            return message if isinstance(message, str) else ""
        if row.get("type") == "response_item":
            break
    return None


def _reset_time(count: Row) -> int | None:
    """When the last of the windows that are used up opens again."""
    windows = (at(count, "rate_limits", name) for name in ("primary", "secondary"))
    full = (each for each in windows if (whole(at(each, "used_percent")) or 0) >= 100)
    return max(filter(None, (whole(at(each, "resets_at")) for each in full)), default=None)


def _events(rows: Iterator[Row], kind: str) -> Iterator[Row]:
    return (row["payload"] for row in rows if at(row, "payload", "type") == kind)
