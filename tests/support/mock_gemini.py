"""The Gemini API's generateContent, scripted."""

import json
from collections.abc import Iterator
from typing import Any

from tests.support.model import Json, Reply, Request, Response, ScriptedModel

_SUMMARY = "<state_snapshot>Work so far.</state_snapshot>"
_LEAST_TOKENS = 9_000  # the host compresses only what it would make smaller
# One object that satisfies both the model router and the check of who speaks next.
_VERDICT = {
    "reasoning": "scripted",
    "next_speaker": "user",
    "model_choice": "flash",
    "complexity_reasoning": "scripted",
    "complexity_score": 1,
}


def detail(kind: str, **fields: object) -> Json:
    return {"@type": f"type.googleapis.com/google.rpc.{kind}", **fields}


def refusal(status: int, text: str, *details: Json) -> Reply:
    body = {"code": status, "message": text, "details": details}
    return Reply(status=status, error={"error": body})


DAILY_QUOTA = detail(
    "QuotaFailure", violations=[{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]
)


class GeminiRequest(Request):
    @property
    def is_agent_loop(self) -> bool:
        return self.path.endswith(":streamGenerateContent")

    @property
    def tool_names(self) -> list[str]:
        groups = self.body.get("tools", [])
        return [tool["name"] for group in groups for tool in group.get("functionDeclarations", [])]

    @property
    def newest_text(self) -> str:
        contents = self.body.get("contents", [])
        said = [i for i, content in enumerate(contents) if content["role"] == "model"]
        return "\n".join(_texts(contents[said[-1] + 1 :] if said else contents))

    @property
    def text(self) -> str:
        return "\n".join(_texts(self.body.get("contents", [])))


class MockGemini(ScriptedModel):
    request_type = GeminiRequest

    def respond(self, request: Request, reply: Reply | None) -> Response:
        if request.path.endswith(":countTokens"):
            return Response.json({"totalTokens": len(request.text) // 4})
        if not request.is_agent_loop:
            wants_json = request.body.get("generationConfig", {}).get("responseMimeType")
            text = json.dumps(_VERDICT) if wants_json else _SUMMARY
            return Response.json(_answer(Reply(text=text), request))
        reply = reply or Reply()
        if reply.limited_until:
            return _error(429, "quota exceeded", DAILY_QUOTA)
        if reply.status != 200:
            return _error(reply.status, reply.text)
        return Response.stream([_answer(reply, request)])


def _error(status: int, text: str, *details: Json) -> Response:
    return Response.json(refusal(status, text, *details).error, status)


def _texts(content: Any) -> Iterator[str]:
    """Yield the text in a turn, part or list of them, tool results included."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for item in content:
            yield from _texts(item)
    elif isinstance(content, dict):
        for key in ("parts", "text", "functionResponse", "response", "output", "error"):
            yield from _texts(content.get(key))


def _answer(reply: Reply, request: Request) -> Json:
    parts: list[Json] = [{"text": reply.text or "ok"}] if reply.text or not reply.tools else []
    for tool in reply.tools:
        parts.append({"functionCall": {"name": tool.name, "args": tool.arguments(request)}})
    tokens = max(reply.input_tokens, _LEAST_TOKENS)
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "totalTokenCount": tokens + reply.output_tokens,
        },
    }
