"""The little JSON-RPC that the bridge must know: checking a line, and answering for the hub."""

import json
import re

from crewline.bridge import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
INTERNAL_ERROR = -32603

_ID = rb'"id"\s*:\s*(-?[1-9][0-9]{0,17}|0|"[\w.:-]{0,100}")'


class BadLine(Exception):
    def __init__(self, request_id: object, code: int, message: str) -> None:
        self.answer = error(request_id, code, message)


def is_id(value: object) -> bool:
    return type(value) in (str, int)


def parse(line: bytes | wire.LongLine) -> "dict[str, Any]":
    """A request, a notification or a response; otherwise BadLine, with the error to send."""
    if isinstance(line, wire.LongLine):
        raise BadLine(
            _id_at_either_end(line),
            INVALID_REQUEST,
            f"too_large: A request is at most {wire.MAX_LINE:,} bytes. "
            "Put long text in a file and send its path.",
        )
    try:
        message = wire.decode(line)
    except ValueError as problem:
        code = INVALID_REQUEST if "not an object" in str(problem) else PARSE_ERROR
        advice = "Send one JSON-RPC object a line, in UTF-8."
        raise BadLine(None, code, f"invalid: Can't read this line: {problem}. {advice}") from None
    if "method" not in message and ("result" in message or "error" in message):
        return message
    if (
        message.get("jsonrpc") != "2.0"
        or not isinstance(message.get("method"), str)
        or not isinstance(message.get("params"), dict | None)
        or not is_id(message.get("id", 0))
    ):
        raise BadLine(
            message.get("id") if is_id(message.get("id")) else None,
            INVALID_REQUEST,
            'invalid: A request needs "jsonrpc": "2.0", a method, an object for params, and a '
            "string or whole number for id.",
        )
    return message


def error(request_id: object, code: int, message: str) -> bytes:
    body = {"code": code, "message": message}
    return wire.encode({"jsonrpc": "2.0", "id": request_id, "error": body})


def failure(request: "dict[str, Any]", reason: str) -> bytes:
    """An answer in the hub's place. A tool's failure is a result, so that the model reads it."""
    if request["method"] != "tools/call":
        return error(request["id"], INTERNAL_ERROR, reason)
    result = {
        "content": [{"type": "text", "text": reason}],
        "isError": True,
        "resultType": "complete",
    }
    return wire.encode({"jsonrpc": "2.0", "id": request["id"], "result": result})


def _id_at_either_end(line: wire.LongLine) -> object:
    before_params = line.head.partition(b'"params"')[0]
    found = re.search(_ID, before_params) or re.search(_ID + rb"[^{}]*\}\s*$", line.tail)
    return json.loads(found[1]) if found else None
