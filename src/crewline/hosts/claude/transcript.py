"""Context size and reset time, from a Claude Code transcript."""

from collections.abc import Iterator

from crewline.hosts.claude.entries import read_entries
from crewline.hosts.claude.words import blocks
from crewline.hosts.transcripts import Row, at, text_of, whole
from crewline.hub.base.sessions import Usage

__all__ = ["has_ended", "read_entries", "read_limit", "read_tokens", "read_usage"]

_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")
_OWN = "<synthetic>"
"""The model of an error, which has the shape of a reply."""


def read_usage(rows: Iterator[Row]) -> Usage:
    for row in rows:
        if row.get("subtype") == "compact_boundary":
            return Usage(whole(at(row, "compactMetadata", "postTokens")))
        fresh = whole(at(row, "message", "usage", "input_tokens"))
        if _is_reply(row) and at(row, "message", "model") != _OWN and fresh is not None:
            cached = sum(whole(at(row, "message", "usage", key)) or 0 for key in _CACHED)
            return Usage(fresh + cached)
    return Usage()


def read_limit(rows: Iterator[Row]) -> tuple[str, int] | None:
    """The words and the end of the latest usage limit, unless the model has spoken since."""
    for row in filter(_is_reply, rows):
        if at(row, "message", "model") != _OWN:
            break
        if resets_at := whole(at(row, "quotaLimits", "resetsAt")):
            return text_of(at(row, "message", "content")), resets_at
    return None


def read_tokens(row: Row) -> tuple[object, int] | None:
    """Each block of a reply has a row, and each row has the whole reply's usage."""
    keys = ("input_tokens", "output_tokens", *_CACHED)
    tokens = sum(whole(at(row, "message", "usage", key)) or 0 for key in keys)
    return (at(row, "message", "id"), tokens) if tokens else None


def has_ended(rows: Iterator[Row]) -> bool:
    """Whether the last thing said is the reply with which a turn ends."""
    said = (row for row in rows if row.get("type") in ("user", "assistant"))
    last = next(said, {})
    return last.get("type") == "assistant" and all(
        block.get("type") == "text" for block in blocks(at(last, "message", "content"))
    )


def _is_reply(row: Row) -> bool:
    return row.get("type") == "assistant" and not row.get("isSidechain")
