"""Context size and reset time, from a Claude Code transcript."""

from collections.abc import Iterator

from crewline.hosts.claude.entries import read_entries
from crewline.hosts.claude.words import blocks
from crewline.hosts.transcripts import Row, at, whole
from crewline.hub.base.sessions import Usage

__all__ = ["LIMIT_ERRORS", "has_ended", "read_entries", "read_tokens", "read_usage"]

LIMIT_ERRORS = ("rate_limit", "billing_error")
_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")


def read_usage(rows: Iterator[Row]) -> Usage:
    resets_at = None
    for row in rows:
        if row.get("subtype") == "compact_boundary":
            return Usage(whole(at(row, "compactMetadata", "postTokens")), None, resets_at)
        if row.get("type") != "assistant" or row.get("isSidechain"):
            continue
        if at(row, "message", "model") == "<synthetic>":  # an error, in the shape of a reply
            resets_at = resets_at or whole(at(row, "quotaLimits", "resetsAt"))
        elif (fresh := whole(at(row, "message", "usage", "input_tokens"))) is not None:
            cached = sum(whole(at(row, "message", "usage", key)) or 0 for key in _CACHED)
            return Usage(fresh + cached, None, resets_at)
    return Usage(resets_at=resets_at)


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
