"""A scripted model on loopback, for a real host to talk to. A subclass speaks one vendor's API.

A request of the agent loop takes the first queued reply that matches it; with none it gets the text
"ok". Side requests, such as for a title or a summary, don't use up the script.
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

Json = dict[str, Any]
NARRATIVE = "## Progress\n- Some is done.\n## Next step\n- Do the rest."


@dataclass(frozen=True)
class ToolUse:
    """One tool call made by the scripted model."""

    name: str
    input: Json | Callable[[Request], Json] = field(default_factory=dict)

    def arguments(self, request: Request) -> Json:
        return self.input(request) if callable(self.input) else self.input


@dataclass
class Reply:
    """One scripted answer: a model turn, an API error (`status`) or a usage limit."""

    text: str = ""  # the assistant's text, or the error message
    tools: list[ToolUse] = field(default_factory=list)
    input_tokens: int = 100  # all of the context, a tenth of it cached
    output_tokens: int = 10
    status: int = 200
    limited_until: int | None = None  # seconds since the epoch
    error: Json | str | None = None  # with a `status`: the provider's whole body, as it is
    headers: dict[str, str] = field(default_factory=dict)  # added to the response
    times: int = 1  # how many requests get it, for a host that retries
    when: str | None = None  # text that the newest input must contain
    within: str = ""  # text that the conversation must contain, where several share a model
    gate: threading.Event | None = None  # the reply is held back until this is set

    @property
    def cached_tokens(self) -> int:
        return self.input_tokens // 10


def calls(*tools, **options):
    return Reply(tools=list(tools), **options)


@dataclass(frozen=True)
class Request:
    """A request as the host sent it. `time` is seconds since the epoch."""

    time: float
    path: str
    headers: dict[str, str]  # by lower-case name
    body: Json

    @property
    def is_agent_loop(self) -> bool:
        raise NotImplementedError

    @property
    def is_for_brief(self) -> bool:
        return "You are writing a handoff brief." in self.newest_text

    @property
    def tool_names(self) -> list[str]:
        raise NotImplementedError

    @property
    def newest_text(self) -> str:
        """What has come since the model last spoke: prompts, tool results and hooks' context."""
        raise NotImplementedError

    @property
    def text(self) -> str:
        """The whole conversation."""
        raise NotImplementedError


class Response(NamedTuple):
    status: int
    content_type: str
    payload: str
    headers: dict[str, str]

    @classmethod
    def json(cls, body: object, status: int = 200, headers: dict[str, str] | None = None) -> Self:
        return cls(status, "application/json", json.dumps(body), headers or {})

    @classmethod
    def stream(cls, events: Iterable[Json | str]) -> Self:
        """Server-sent events. One with a `type` is named by it."""

        def frame(event: Json | str) -> str:
            if isinstance(event, str):
                return f"data: {event}\n\n"
            name = f"event: {event['type']}\n" if "type" in event else ""
            return f"{name}data: {json.dumps(event)}\n\n"

        return cls(200, "text/event-stream", "".join(map(frame, events)), {})


class ScriptedModel(ThreadingHTTPServer):
    """As a context manager it serves from a background thread."""

    daemon_threads = True
    request_type: type[Request]

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests: list[Request] = []
        self.narratives: list[Reply] = []
        """Replies to requests for a brief's narrative. After them it gets `NARRATIVE`."""
        self._replies: list[Reply] = []
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.shutdown()
        self.server_close()

    def respond(self, request: Request, reply: Reply | None) -> Response:
        """Put a reply in the vendor's words. It is None if the script has none for the request."""
        raise NotImplementedError

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    @property
    def turns(self) -> list[Request]:
        return [
            request
            for request in self.requests
            if request.is_agent_loop and not request.is_for_brief
        ]

    def script(self, *replies: Reply) -> None:
        """Add replies to the end of the queue."""
        with self._changed:
            self._replies.extend(replies)

    def forget_script(self) -> None:
        with self._changed:
            self._replies.clear()

    def wait_for(self, text: str, timeout: float = 60.0, since: float = 0.0) -> Request:
        """The first request of the agent loop after `since` whose new input has `text`."""

        def find() -> Request | None:
            recent = (each for each in self.turns if each.time >= since)
            return next((each for each in recent if text in each.newest_text), None)

        with self._changed:
            request = self._changed.wait_for(find, timeout)
        if request is None:
            latest = [each.newest_text[-1500:] for each in self.turns[-3:]]
            raise TimeoutError(f"no request with {text!r} in {timeout:g} s; the latest: {latest}")
        return request

    def take_reply(self, request: Request) -> Reply | None:
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()
            if request.is_for_brief:
                return self.narratives.pop(0) if self.narratives else Reply(text=NARRATIVE)
            for index, reply in enumerate(self._replies if request.is_agent_loop else ()):
                is_due = reply.when is None or reply.when in request.newest_text
                if is_due and (not reply.within or reply.within in request.text):
                    self._replies[index : index + 1] = (
                        [replace(reply, times=reply.times - 1)] if reply.times > 1 else []
                    )
                    return reply
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedModel

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # a host drops its connection when a turn is interrupted

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or b"{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = self.server.request_type(time.time(), urlsplit(self.path).path, headers, body)
        reply = self.server.take_reply(request)
        if reply and reply.gate:
            reply.gate.wait(120)
        if reply is None or reply.error is None:
            response = self.server.respond(request, reply)
        elif isinstance(reply.error, str):
            response = Response(reply.status, "text/plain", reply.error, {})
        else:
            response = Response.json(reply.error, reply.status)
        data = response.payload.encode()
        self.send_response(response.status)
        self.send_header("content-type", response.content_type)
        self.send_header("content-length", str(len(data)))
        for name, value in (response.headers | (reply.headers if reply else {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST  # noqa: N815

    def log_message(self, *arguments: Any) -> None:
        """Stay quiet: requests are in `ScriptedModel.requests`."""
