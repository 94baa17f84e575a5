"""A scripted Anthropic Messages API on loopback, for the real Claude Code to talk to.

A request takes the first queued reply that matches it; with none it gets the text "ok". Replies
match only requests that offer tools (the agent loop), so side requests don't use up the script.
Every path but `/v1/messages` gets a 404, which the host tolerates.
"""

from __future__ import annotations

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

Json = dict[str, Any]

_SUMMARY = "<summary>Work so far.</summary>"
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class ToolUse:
    """One tool call made by the scripted model."""

    name: str
    input: Json | Callable[[Request], Json] = field(default_factory=dict)


@dataclass
class Reply:
    """One scripted answer: a model turn or, when ``status`` is not 200, an API error."""

    text: str = ""  # the assistant's text, or the error message
    tools: list[ToolUse] = field(default_factory=list)
    input_tokens: int = 100
    cache_read_tokens: int = 0
    cache_creation_tokens: int = 0
    output_tokens: int = 10
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    when: str | None = None  # text the newest input must contain
    gate: threading.Event | None = None  # the reply is held back until this is set

    def matches(self, request: Request) -> bool:
        return request.is_agent_loop and (self.when is None or self.when in request.newest_text)


@dataclass(frozen=True)
class Request:
    """A request as the host sent it. ``time`` is seconds since the epoch."""

    time: float
    path: str
    body: Json

    @property
    def is_agent_loop(self) -> bool:
        return self.path == "/v1/messages" and bool(self.body.get("tools"))

    @property
    def tool_names(self) -> list[str]:
        return [tool.get("name", "") for tool in self.body.get("tools", [])]

    @property
    def newest(self) -> list[Json]:
        """The messages after the last assistant message: what is new to the model."""
        messages: list[Json] = self.body.get("messages", [])
        said = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
        return messages[said[-1] + 1 :] if said else messages

    @property
    def newest_text(self) -> str:
        return "\n".join(_texts(self.newest))

    @property
    def text(self) -> str:
        return "\n".join(_texts(self.body.get("messages", [])))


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
        call_id = f"toolu_{uuid.uuid4().hex[:24]}"
        arguments = tool.input(request) if callable(tool.input) else tool.input
        content.append({"type": "tool_use", "id": call_id, "name": tool.name, "input": arguments})
    return {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model", "mock"),
        "content": content,
        "stop_reason": "tool_use" if reply.tools else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.input_tokens,
            "cache_read_input_tokens": reply.cache_read_tokens,
            "cache_creation_input_tokens": reply.cache_creation_tokens,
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


class MockAnthropic(ThreadingHTTPServer):
    """The server. As a context manager it serves from a background thread."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests: list[Request] = []
        self._replies: list[Reply] = []
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def script(self, *replies: Reply) -> None:
        """Add replies to the end of the queue."""
        with self._changed:
            self._replies.extend(replies)

    @property
    def turns(self) -> list[Request]:
        return [request for request in self.requests if request.is_agent_loop]

    def wait_for(self, text: str, timeout: float = 45.0, since: float = 0.0) -> Request:
        """Return the first agent-loop request after ``since`` whose new input has ``text``."""

        def find() -> Request | None:
            recent = (r for r in self.requests if r.time >= since and r.is_agent_loop)
            return next((r for r in recent if text in r.newest_text), None)

        with self._changed:
            request = self._changed.wait_for(find, timeout)
        if request is None:
            latest = [each.newest_text[-1500:] for each in self.turns[-3:]]
            raise TimeoutError(f"no request with {text!r} in {timeout:g} s; the latest: {latest}")
        return request

    def answer(self, request: Request) -> Reply:
        """Record a request and take its reply from the queue."""
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()
            if request.path != "/v1/messages":
                return Reply(status=404, text="not scripted")
            for index, reply in enumerate(self._replies):
                if reply.matches(request):
                    return self._replies.pop(index)
            return Reply(text=_SUMMARY if "<analysis>" in request.newest_text else "")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: MockAnthropic

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # the host drops connections when a turn is interrupted

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            body = json.loads(raw or b"{}")
        except ValueError:
            body = None
        if not isinstance(body, dict):
            self._send_error(Reply(status=400, text="the body is not a JSON object"))
            return
        request = Request(time.time(), urlsplit(self.path).path, body)
        reply = self.server.answer(request)
        if reply.gate:
            reply.gate.wait(90)
        if reply.status != 200:
            self._send_error(reply)
            return
        message = _message(reply, request)
        if body.get("stream"):
            frames = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(message))
            self._send(reply, "text/event-stream", "".join(frames))
        else:
            self._send(reply, "application/json", json.dumps(message))

    do_GET = do_HEAD = do_POST  # noqa: N815

    def _send_error(self, reply: Reply) -> None:
        kind = _ERROR_TYPES.get(reply.status, "api_error")
        error = {"type": "error", "error": {"type": kind, "message": reply.text or kind}}
        self._send(reply, "application/json", json.dumps(error))

    def _send(self, reply: Reply, content_type: str, payload: str) -> None:
        data = payload.encode()
        self.send_response(reply.status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *arguments: Any) -> None:
        """Stay quiet: requests are in ``MockAnthropic.requests``."""
