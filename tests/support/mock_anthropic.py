"""The Anthropic Messages API, scripted. Other paths get a 404, which Claude Code tolerates."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from tests.support.model import Json, Reply, Request, Response, ScriptedModel

_SUMMARY = "<summary>Work so far.</summary>"
_ERROR_TYPES = {400: "invalid_request_error", 404: "not_found_error", 429: "rate_limit_error"}


class AnthropicRequest(Request):
    @property
    def is_agent_loop(self) -> bool:
        return self.path == "/v1/messages" and bool(self.body.get("tools"))

    @property
    def tool_names(self) -> list[str]:
        return [tool.get("name", "") for tool in self.body.get("tools", [])]

    @property
    def newest_text(self) -> str:
        messages = self.body.get("messages", [])
        said = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
        return "\n".join(_texts(messages[said[-1] + 1 :] if said else messages))

    @property
    def text(self) -> str:
        return "\n".join(_texts(self.body.get("messages", [])))


class MockAnthropic(ScriptedModel):
    request_type = AnthropicRequest

    def respond(self, request: Request, reply: Reply | None) -> Response:
        if request.path != "/v1/messages":
            return _error(404, "not scripted")
        reply = reply or Reply(text=_SUMMARY if "<analysis>" in request.newest_text else "")
        if reply.limited_until:
            wait = {"retry-after": str(round(reply.limited_until - request.time))}
            return _error(429, "usage limit", wait | plan_headers("rejected", reply.limited_until))
        if reply.status != 200:
            return _error(reply.status, reply.text)
        message = _message(reply, request)
        if request.body.get("stream"):
            return Response.stream(_events(message))
        return Response.json(message)


def plan_headers(
    status: str, resets_at: int, claim: str = "five_hour", windows: Json | None = None
) -> dict[str, str]:
    """What a subscriber is told. `windows` has the part that is used and the reset, as for `5h`."""
    told = {"status": status, "reset": resets_at, "representative-claim": claim}
    for name, (used, reset) in (windows or {}).items():
        told |= {f"{name}-utilization": used, f"{name}-reset": reset}
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in told.items()}


def _error(status: int, text: str, headers: dict[str, str] | None = None) -> Response:
    kind = _ERROR_TYPES.get(status, "api_error")
    error = {"type": "error", "error": {"type": kind, "message": text or kind}}
    return Response.json(error, status, headers)


def _texts(content: Any) -> Iterator[str]:
    """Yield the text in a message, block or list of them, tool results included."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for item in content:
            yield from _texts(item)
    elif isinstance(content, dict):
        yield from _texts(content.get("text") or content.get("content"))


def _message(reply: Reply, request: Request) -> Json:
    content: list[Json] = []
    if reply.text or not reply.tools:
        content.append({"type": "text", "text": reply.text or "ok"})
    for tool in reply.tools:
        call = {"id": f"toolu_{uuid.uuid4().hex[:24]}", "name": tool.name}
        content.append({"type": "tool_use", **call, "input": tool.arguments(request)})
    return {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model", "mock"),
        "content": content,
        "stop_reason": "tool_use" if reply.tools else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.input_tokens - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": 0,
            "output_tokens": reply.output_tokens,
        },
    }


def _events(message: Json) -> Iterator[Json]:
    """Split a whole message into the events of a streamed response."""
    usage = message["usage"]
    opening: Json = {"content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    yield {"type": "message_start", "message": {**message, **opening}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    closing = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": closing, "usage": usage}
    yield {"type": "message_stop"}
