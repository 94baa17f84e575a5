"""A stand-in for GitHub's API on loopback, for the real `gh` to talk to.

`gh` speaks plain HTTP to the host `github.localhost`, and this server is its proxy. Add to it with
`route`, whose function takes the request and the pattern's groups, and gives JSON or a `Response`.
"""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.model import Response

GH = shutil.which("gh")  # before a world replaces PATH
HOST = "github.localhost"
REPOSITORY = "acme/shop"
REMOTE = f"http://{HOST}/{REPOSITORY}.git"
TOKEN = "dummy-token"
NOT_FOUND = Response.json({"message": "Not Found"}, 404)


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    body: Any


def rate_limit(until):
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(until)}
    return Response.json({"message": "API rate limit exceeded for user ID 1."}, 403, headers)


class StandInForge(ThreadingHTTPServer):
    """As a context manager it serves from a background thread."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.issues = {}
        self.page_size = 100
        self._routes = []
        self.route("POST", "/graphql", self._repository)
        self.route("GET", "issues", self._list_issues)
        self.route("GET", r"issues/(\d+)", lambda _, n: self.issues.get(int(n), NOT_FOUND))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()

    @property
    def env(self):
        """What `gh` needs to find this server, logged in. Git never gets past it either."""
        proxy = f"http://127.0.0.1:{self.server_port}"
        return {"GH_HOST": HOST, "GH_TOKEN": TOKEN, "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}

    def serve(self, world):
        """Gives the world `gh`, and its project this repository as `origin`."""
        assert GH, "The tests need gh. On Debian: apt-get install gh"
        (world.bin / "gh").symlink_to(GH)
        world.env |= self.env
        world.git("remote", "add", "origin", REMOTE)

    def route(self, method, pattern, answer):
        """A pattern with no leading slash is within the repository. The newest route wins."""
        whole = pattern if pattern.startswith("/") else f"/repos/{REPOSITORY}/{pattern}"
        self._routes.insert(0, (method, re.compile(whole), answer))

    def page(self, request, entries, within=""):
        """The page that was asked for, with a link to the next."""
        number = int(request.query.get("page", 1))
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        headers = {}
        if number * size < len(entries):
            query = urlencode(request.query | {"page": number + 1})
            headers["link"] = f'<http://api.{HOST}{request.path}?{query}>; rel="next"'
        part = entries[(number - 1) * size : number * size]
        return Response.json({within: part} if within else part, 200, headers)

    def add_issue(self, number, title, body=None, labels=(), **fields):
        self.issues[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "labels": [{"name": label} for label in labels],
            "user": {"login": "reporter"},
            **fields,
        }

    def answer(self, request, authorization):
        self.requests.append(request)
        if authorization.rpartition(" ")[2] != TOKEN:
            return Response.json({"message": "Bad credentials"}, 401)
        for method, pattern, answer in self._routes:
            if method == request.method and (found := pattern.fullmatch(request.path)):
                given = answer(request, *found.groups())
                return given if isinstance(given, Response) else Response.json(given)
        return NOT_FOUND

    def _repository(self, request):
        """The one query that `gh repo view` makes."""
        name = "{owner}/{name}".format(**request.body["variables"])
        if name.lower() == REPOSITORY:
            return {"data": {"repository": {"url": REMOTE.removesuffix(".git")}}}
        message = f"Could not resolve to a Repository with the name '{name}'."
        return {"data": {"repository": None}, "errors": [{"type": "NOT_FOUND", "message": message}]}

    def _list_issues(self, request):
        labels = set(filter(None, request.query.get("labels", "").split(",")))
        found = [
            issue
            for _, issue in sorted(self.issues.items())
            if request.query.get("state", "open") in ("all", issue["state"])
            and labels <= {label["name"] for label in issue["labels"]}
        ]
        return self.page(request, found if request.query.get("direction") == "asc" else found[::-1])


class _Handler(BaseHTTPRequestHandler):
    server: StandInForge

    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self._read_body() or b"null")
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), body)
        response = self.server.answer(request, self.headers.get("authorization", ""))
        data = response.payload.encode()
        self.send_response(response.status)
        self.send_header("content-type", response.content_type)
        self.send_header("content-length", str(len(data)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET  # noqa: N815

    def _read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def log_message(self, *arguments):
        """Stay quiet: requests are in `StandInForge.requests`."""
