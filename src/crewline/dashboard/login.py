"""Who gets in.

A browser sends a host's cookies to all of its ports, and so to any server that an agent starts.
The cookie therefore opens only the page's own files. Data and actions need the key, which the page
keeps in storage that belongs to its port, and sends in a header.
"""

import hmac
import secrets
import time

from starlette.requests import Request

_TICKET_SECONDS = 120


class Login:
    def __init__(self, key: str, port: int, hosts: set[str]) -> None:
        self.key = key
        self.cookie_name = f"crewline-{port}"
        self.cookie = hmac.new(key.encode(), b"files", "sha256").hexdigest()
        self._hosts = hosts
        self._tickets: dict[str, float] = {}

    def new_ticket(self) -> str:
        """Stands in for the key once, on a browser's command line, which any process can read."""
        now, ticket = time.monotonic(), secrets.token_urlsafe(24)
        self._tickets = {each: end for each, end in self._tickets.items() if end > now}
        self._tickets[ticket] = now + _TICKET_SECONDS
        return ticket

    def is_foreign(self, request: Request) -> bool:
        """Whether it is meant for another name, or comes from another site's page."""
        host = request.headers.get("host", "").lower()
        own = f"http://{host}"
        return host not in self._hosts or request.headers.get("origin", own) != own

    def accepts_link(self, request: Request) -> bool:
        query = request.query_params
        has_ticket = self._tickets.pop(query.get("ticket", ""), 0) > time.monotonic()
        return has_ticket or _is_same(query.get("key", ""), self.key)

    def has_key(self, request: Request) -> bool:
        return _is_same(request.headers.get("authorization", ""), f"Bearer {self.key}")

    def has_cookie(self, request: Request) -> bool:
        return _is_same(request.cookies.get(self.cookie_name, ""), self.cookie)


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
