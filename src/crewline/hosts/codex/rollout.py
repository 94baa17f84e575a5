"""Context size, reset time, a failed turn and the conversation, from a thread's transcript."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.transcripts import Row, at, text_of, whole
from crewline.hub.base.sessions import Usage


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


def read_entries(rows: Iterable[Row]) -> list[TranscriptEntry]:
    """Each tool that a script calls is an item of its own. The script counts only if it fails."""
    remarks: list[TranscriptEntry] = []
    script = ""
    for payload in (row.get("payload") for row in rows):
        match at(payload, "type"):
            case "item_completed" if remark := _remark(at(payload, "item")):
                remarks.append(remark)
            case "custom_tool_call":
                script = str(at(payload, "input"))
            case "custom_tool_call_output":
                if (output := text_of(at(payload, "output"))).startswith("Script failed"):
                    remarks.append(TranscriptEntry("tool", script, "exec", output, has_failed=True))
    return remarks


def _remark(item: object) -> TranscriptEntry | None:
    has_failed = at(item, "status") in ("failed", "declined")
    match at(item, "type"):
        case "UserMessage":
            return TranscriptEntry("prompt", text_of(at(item, "content")))
        case "AgentMessage":
            return TranscriptEntry("reply", text_of(at(item, "content")))
        case "CommandExecution":
            words, output = at(item, "command"), text_of(at(item, "aggregated_output"))
            command = words[-1] if isinstance(words, list) and words else words  # after `sh -c`
            return TranscriptEntry("tool", str(command), "shell", output, True, has_failed)
        case "FileChange":
            changes = at(item, "changes")
            paths = " ".join(changes) if isinstance(changes, dict) else ""
            output = text_of(at(item, "stdout")) + text_of(at(item, "stderr"))
            return TranscriptEntry("tool", paths, "apply_patch", output, has_failed=has_failed)
        case "McpToolCall":
            arguments = json.dumps(at(item, "arguments"), ensure_ascii=False)
            tool = f"{at(item, 'server')}.{at(item, 'tool')}"
            output = text_of(at(item, "result", "content") or at(item, "error", "message"))
            return TranscriptEntry("tool", arguments, tool, output, has_failed=has_failed)
    return None


def _reset_time(count: Row) -> int | None:
    """When the last of the windows that are used up opens again."""
    windows = (at(count, "rate_limits", name) for name in ("primary", "secondary"))
    full = (each for each in windows if (whole(at(each, "used_percent")) or 0) >= 100)
    return max(filter(None, (whole(at(each, "resets_at")) for each in full)), default=None)


def _events(rows: Iterator[Row], kind: str) -> Iterator[Row]:
    return (row["payload"] for row in rows if at(row, "payload", "type") == kind)
