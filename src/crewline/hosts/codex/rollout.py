"""Context size, reset time and the end of a failed turn, from a thread's transcript."""

from collections.abc import Iterator

from crewline.hosts.transcripts import Row, at, whole
from crewline.hub.sessions import Usage


def read_usage(rows: Iterator[Row]) -> Usage:
    resets_at = None
    for count in _events(rows, "token_count"):
        resets_at = resets_at or _reset_time(count)
        tokens = whole(at(count, "info", "last_token_usage", "total_tokens"))
        if tokens is not None:
            return Usage(tokens, whole(at(count, "info", "model_context_window")), resets_at)
    return Usage(resets_at=resets_at)


def read_failure(rows: Iterator[Row]) -> tuple[str, str] | None:
    """The id of the last turn that has ended, and Codex's word for its error, if it had one."""
    ending = next(_events(rows, "task_complete"), None)
    if not at(ending, "error"):
        return None
    return str(at(ending, "turn_id")), str(at(ending, "error", "codex_error_info"))


def _reset_time(count: Row) -> int | None:
    """When the last of the windows that are used up opens again."""
    windows = (at(count, "rate_limits", name) for name in ("primary", "secondary"))
    full = (each for each in windows if (whole(at(each, "used_percent")) or 0) >= 100)
    return max(filter(None, (whole(at(each, "resets_at")) for each in full)), default=None)


def _events(rows: Iterator[Row], kind: str) -> Iterator[Row]:
    return (row["payload"] for row in rows if at(row, "payload", "type") == kind)
