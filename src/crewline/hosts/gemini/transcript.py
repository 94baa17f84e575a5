"""Context size, errors and the conversation, from a Gemini CLI transcript.

A message is written again, under the same id, each time that it gains tokens or a tool's result.
"""

from collections.abc import Iterator

from crewline.core.context import Gauge
from crewline.hosts.gemini.calls import output_of
from crewline.hosts.gemini.entries import is_reply, read_entries
from crewline.hosts.transcripts import Row, at, objects, text_at, text_of, time_of, whole
from crewline.hub.base.sessions import Usage

__all__ = ["read_entries", "read_gauge", "read_last_reply", "read_tokens", "read_usage"]

_WINDOWS = {
    **dict.fromkeys(
        (
            "gemini-2.5-pro",
            "gemini-2.5-flash",
            "gemini-2.5-flash-lite",
            "gemini-3-pro-preview",
            "gemini-3-flash",
            "gemini-3-flash-preview",
            "gemini-3.1-pro-preview",
            "gemini-3.1-pro-preview-customtools",
            "gemini-3.1-flash-lite",
            "gemini-3.5-flash",
            "gemini-3.5-flash-lite",
            "gemini-3.8-flash",
        ),
        1_048_576,
    ),
    **dict.fromkeys(("gemma-4-31b-it", "gemma-4-26b-a4b-it"), 256_000),
}


def read_usage(rows: Iterator[Row]) -> Usage:
    gauge = read_gauge(rows)
    return Usage(gauge.tokens, gauge.window) if gauge else Usage()


def read_gauge(rows: Iterator[Row]) -> Gauge | None:
    """None if no reply is among the rows."""
    results: dict[str, int] = {}
    for row in rows:
        if row.get("type") != "gemini":
            continue
        if "tokens" not in row:
            return Gauge(None, None)  # compression wrote it, and the new size is not yet known
        for call in objects(row.get("toolCalls")):
            results.setdefault(str(call.get("id")), len(output_of(call)))
        if tokens := whole(at(row, "tokens", "input")):
            return Gauge(tokens, _WINDOWS.get(str(row.get("model"))), None, sum(results.values()))
    return None


def read_tokens(row: Row) -> tuple[object, int] | None:
    """A reply's row is written again each time that it grows."""
    tokens = whole(at(row, "tokens", "total"))
    return (row.get("id"), tokens) if tokens else None


def read_error(rows: Iterator[Row]) -> tuple[float, str] | None:
    """When the terminal showed an error, and in what words, if no message has come since."""
    for row in rows:
        if row.get("type") == "error":
            return time_of(row.get("timestamp")), text_at(row, "content")
        if row.get("type") in ("user", "gemini"):
            break
    return None


def read_last_reply(rows: Iterator[Row]) -> str:
    return next((text_of(row.get("content")) for row in rows if is_reply(row)), "")
