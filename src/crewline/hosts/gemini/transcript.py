"""Context size and the conversation, from a Gemini CLI transcript.

A message is written again, under the same id, each time that it gains tokens or a tool's result.
"""

import json
import re
from collections.abc import Iterable, Iterator

from crewline.core.context import Gauge
from crewline.core.transcript import TranscriptEntry
from crewline.hosts.gemini.extension import SHELL_TOOL
from crewline.hosts.session import OURS
from crewline.hosts.transcripts import Row, at, objects, text_of, whole
from crewline.hub.base.sessions import Usage

_EXIT_CODE = re.compile(r"^(?:Exit Code: [1-9]|Signal: \w)", re.MULTILINE)
_SHELL_WRAPPING = re.compile(r"</?untrusted_context>|^Process Group PGID: \d+$", re.MULTILINE)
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
            results.setdefault(str(call.get("id")), len(_result(call)))
        if tokens := whole(at(row, "tokens", "input")):
            return Gauge(tokens, _WINDOWS.get(str(row.get("model"))), None, sum(results.values()))
    return None


def read_tokens(row: Row) -> tuple[object, int] | None:
    """A reply's row is written again each time that it grows."""
    tokens = whole(at(row, "tokens", "total"))
    return (row.get("id"), tokens) if tokens else None


def read_last_reply(rows: Iterator[Row]) -> str:
    return next((text_of(row.get("content")) for row in rows if _is_reply(row)), "")


def read_entries(rows: Iterable[Row]) -> list[TranscriptEntry]:
    messages: dict[str, list[TranscriptEntry]] = {}
    for row in rows:
        if (rewound := str(row.get("$rewindTo"))) in messages and "$rewindTo" in row:
            while messages.popitem()[0] != rewound:
                pass
        elif row.get("type") == "user" or _is_reply(row):
            messages[str(row.get("id"))] = list(_remarks(row))
    return [remark for each in messages.values() for remark in each]


def _is_reply(row: Row) -> bool:
    """The host writes some lines in the model's place, and those name no model."""
    return row.get("type") == "gemini" and "model" in row


def _remarks(message: Row) -> Iterator[TranscriptEntry]:
    text = _without_hooks(text_of(message.get("content")))
    if text and not text.startswith((OURS, "<session_context>")):
        yield TranscriptEntry("reply" if _is_reply(message) else "prompt", text)
    for call in objects(message.get("toolCalls")):
        tool, result = str(call.get("name")), _without_hooks(_result(call))
        has_failed = call.get("status") == "error"
        if tool == SHELL_TOOL:
            command, result = str(at(call, "args", "command")), _SHELL_WRAPPING.sub("", result)
            has_failed = has_failed or bool(_EXIT_CODE.search(result))
            yield TranscriptEntry("tool", command, tool, result.strip(), True, has_failed)
        else:
            arguments = json.dumps(call.get("args"), ensure_ascii=False)
            yield TranscriptEntry("tool", arguments, tool, result, has_failed=has_failed)


def _result(call: Row) -> str:
    responses = (at(part, "functionResponse", "response") for part in objects(call.get("result")))
    return "".join(text_of(at(each, "output") or at(each, "error")) for each in responses)


def _without_hooks(text: str) -> str:
    """What a hook adds comes last, and has no `<` of its own."""
    return re.sub(r"<hook_context>[^<]*</hook_context>", "", text).strip()
