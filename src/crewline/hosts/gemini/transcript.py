"""Context size, from a Gemini CLI transcript."""

from collections.abc import Iterator

from crewline.hosts.transcripts import Row, at, whole
from crewline.hub.sessions import Usage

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
    for row in rows:
        if row.get("type") != "gemini":
            continue
        if "tokens" not in row:
            break  # compression wrote it, and the new size is unknown until the next reply
        if tokens := whole(at(row, "tokens", "input")):
            return Usage(tokens, _WINDOWS.get(str(row.get("model"))))
    return Usage()
