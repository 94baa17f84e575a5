"""Context size, reset time and the conversation, from a Claude Code transcript."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.session import OURS
from crewline.hosts.transcripts import Row, at, objects, whole
from crewline.hub.base.sessions import Usage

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
        block.get("type") == "text" for block in _blocks(at(last, "message", "content"))
    )


def read_entries(rows: Iterable[Row]) -> list[TranscriptEntry]:
    remarks: list[TranscriptEntry] = []
    calls: dict[str, int] = {}
    for row in rows:
        is_aside = row.get("isSidechain") or row.get("isApiErrorMessage")
        for block in [] if is_aside else _blocks(at(row, "message", "content")):
            text = str(block.get("text", ""))
            if block.get("type") == "tool_use":
                calls[str(block.get("id"))] = len(remarks)
                remarks.append(_call(str(block.get("name")), block.get("input")))
            elif (place := calls.get(str(block.get("tool_use_id")))) is not None:
                result = "\n".join(
                    str(each.get("text", "")) for each in _blocks(block.get("content"))
                )
                has_failed = block.get("is_error") is True
                remarks[place] = replace(remarks[place], result=result, has_failed=has_failed)
            elif text and not text.startswith(OURS):
                remarks.append(
                    TranscriptEntry("reply" if row.get("type") == "assistant" else "prompt", text)
                )
    return remarks


def _call(tool: str, arguments: object) -> TranscriptEntry:
    if tool == "Bash":
        return TranscriptEntry("tool", str(at(arguments, "command")), tool, is_shell=True)
    return TranscriptEntry("tool", json.dumps(arguments, ensure_ascii=False), tool)


def _blocks(content: object) -> list[Row]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
