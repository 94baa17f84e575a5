"""The OpenAI Responses API, scripted. Codex's default model calls every tool from a script."""

import json
import re
import uuid
from collections.abc import Iterator
from typing import Any

from tests.support.model import Json, Reply, Request, Response, ScriptedModel

_SAID_BY_MODEL = ("custom_tool_call", "function_call")
_TEXT_KEYS = ("text", "content", "output", "encrypted_content")


class ResponsesRequest(Request):
    @property
    def metadata(self) -> Json:
        return json.loads(self.headers.get("x-codex-turn-metadata", "{}"))

    @property
    def thread_id(self) -> str:
        return self.metadata["thread_id"]

    @property
    def is_title(self) -> bool:
        return self.metadata.get("thread_source") == "thread_title"

    @property
    def is_agent_loop(self) -> bool:
        return self.metadata.get("request_kind") == "turn" and not self.is_title

    @property
    def is_for_brief(self) -> bool:
        return self.metadata.get("request_kind") == "compaction"

    @property
    def tool_names(self) -> list[str]:
        """Those that the script tool's description declares."""
        return re.findall(r"declare const tools: \{ (\w+)\(", json.dumps(self.body))

    @property
    def items(self) -> list[Json]:
        return self.body.get("input", [])

    @property
    def has_output_without_call(self) -> bool:
        called = {item["call_id"] for item in self.items if item["type"] in _SAID_BY_MODEL}
        outputs = (item for item in self.items if item["type"].endswith("_call_output"))
        return any(item.get("call_id") not in called for item in outputs)

    @property
    def has_message_before_an_output(self) -> bool:
        open_calls = set()
        for item in self.items:
            if item["type"] in _SAID_BY_MODEL:
                open_calls.add(item["call_id"])
            elif item["type"].endswith("_call_output"):
                open_calls.discard(item.get("call_id"))
            elif open_calls:
                return True
        return False

    @property
    def newest_text(self) -> str:
        said = [
            index
            for index, item in enumerate(self.items)
            if item.get("role") == "assistant" or item["type"] in _SAID_BY_MODEL
        ]
        return "\n".join(_texts(self.items[said[-1] + 1 :] if said else self.items))

    @property
    def text(self) -> str:
        return "\n".join(_texts(self.items))

    @property
    def user_text(self) -> str:
        """All that is said with the user's authority."""
        return "\n".join(_texts([item for item in self.items if item.get("role") == "user"]))


class MockResponses(ScriptedModel):
    request_type = ResponsesRequest
    rejects_with = 0
    """The status for every request in which a call and its output are not side by side."""
    tells_limits = True
    """It sends rate-limit headers."""

    def respond(self, request: ResponsesRequest, reply: Reply | None) -> Response:
        if request.path != "/v1/responses":
            return _error(404, "not scripted")
        if self.rejects_with and request.has_output_without_call:
            return _error(self.rejects_with, "No tool call found for function call output.")
        if self.rejects_with and request.has_message_before_an_output:
            return _error(self.rejects_with, "No tool output found for tool call.")
        reply = reply or Reply(text='{"title": "Scripted"}' if request.is_title else "")
        if reply.limited_until:
            error = {"type": "usage_limit_reached", "resets_at": reply.limited_until}
            window = quota_headers(100, 300, reply.limited_until)
            return Response.json({"error": error}, 429, window if self.tells_limits else {})
        if reply.status != 200:
            return _error(reply.status, reply.text)
        return Response.stream(_events(reply, request))


def quota_headers(percent, minutes, reset, rank="primary", limit="codex"):
    values = {"used-percent": percent, "window-minutes": minutes, "reset-at": reset}
    return {f"x-{limit}-{rank}-{name}": str(value) for name, value in values.items()}


def failed_stream(**error):
    """An error that comes after the status 200."""
    events = ({"type": "response.failed", "response": {"id": "resp_failed", "error": error}},)
    return Reply(error=Response.stream(events).payload)


def _error(status: int, text: str) -> Response:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return Response.json({"error": {"type": kind, "message": text or kind}}, status)


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for item in content:
            yield from _texts(item)
    elif isinstance(content, dict):
        yield from _texts(next(filter(None, map(content.get, _TEXT_KEYS)), None))


def _events(reply: Reply, request: Request) -> Iterator[Json]:
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield {"type": "response.created", "response": response}
    for item in _items(reply, request):
        yield {"type": "response.output_item.done", "item": item}
    usage = {
        "input_tokens": reply.input_tokens,
        "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        "output_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _items(reply: Reply, request: Request) -> Iterator[Json]:
    """The tools of one reply make one script, but for those that scripts can't call."""
    if request.items and request.items[-1]["type"] == "compaction_trigger":
        yield {"type": "compaction", "encrypted_content": uuid.uuid4().hex}  # as OpenAI does
        return
    if reply.text or not reply.tools:
        content = [{"type": "output_text", "text": reply.text or "ok"}]
        message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "content": content}
        yield {"type": "message", **message}
    lines = []
    for tool in reply.tools:
        arguments = json.dumps(tool.arguments(request))
        namespace, _, name = tool.name.rpartition(".")
        if namespace:
            call = {"namespace": namespace, "name": name, "arguments": arguments}
            yield {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}", **call}
        else:
            result = f"await tools.{name}({arguments})"
            lines.append(f"r = {result}; text(r?.content?.[0].text ?? r?.output ?? r);")
    if lines:
        call = {"name": "exec", "input": "\n".join(["let r;", *lines])}
        yield {"type": "custom_tool_call", "call_id": f"call_{uuid.uuid4().hex}", **call}
