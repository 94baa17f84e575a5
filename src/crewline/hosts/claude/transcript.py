"""Context size and reset time, from a Claude Code transcript."""

from collections.abc import Iterator

from crewline.hosts.transcripts import Row, at, whole
from crewline.hub.sessions import Usage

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
