"""The OpenAI-compatible chat completions API, scripted."""

import json
import uuid
from collections.abc import Iterator

from tests.support.model import Json, Reply, Request, Response, ScriptedModel

SIDE_REPLY = "Work so far"
"""The answer to a request for a title or a summary."""


class ChatRequest(Request):
    @property
    def is_agent_loop(self) -> bool:
        return bool(self.body.get("tools"))

    @property
    def tool_names(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def newest_text(self) -> str:
        messages = self.body["messages"]
        said = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
        return _text(messages[said[-1] + 1 :] if said else messages)

    @property
    def text(self) -> str:
        return _text(self.body["messages"])


class MockChat(ScriptedModel):
    request_type = ChatRequest

    def respond(self, request: Request, reply: Reply | None) -> Response:
        reply = reply or Reply(text="" if request.is_agent_loop else SIDE_REPLY)
        if reply.limited_until:
            wait = {"retry-after": str(round(reply.limited_until - request.time))}
            return Response.json({"error": {"message": "Usage limit reached"}}, 429, wait)
        if reply.status != 200:
            return Response.json({"error": {"message": reply.text}}, reply.status)
        return Response.stream([*_chunks(reply, request), "[DONE]"])


def _text(messages: list[Json]) -> str:
    contents = (each.get("content") or "" for each in messages if each["role"] != "system")
    return "\n".join(
        each if isinstance(each, str) else "\n".join(part.get("text", "") for part in each)
        for each in contents
    )


def _chunks(reply: Reply, request: Request) -> Iterator[Json]:
    base = {"id": "mock", "object": "chat.completion.chunk", "model": request.body["model"]}
    delta: Json = {"role": "assistant", "content": reply.text or ("" if reply.tools else "ok")}
    for index, tool in enumerate(reply.tools):
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments(request))}
        call = {"index": index, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function"}
        delta.setdefault("tool_calls", []).append({**call, "function": function})
    finish = "tool_calls" if reply.tools else "stop"
    usage = {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }
    yield {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**base, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
    yield {**base, "choices": [], "usage": usage}
