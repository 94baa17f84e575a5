"""Who gets in.

A browser sends a host's cookies to all of its ports, and so to any server that an agent starts.
The cookie therefore opens only the page's own files. Data and actions need the key, which the page
keeps in storage that belongs to its port, and sends in a header.

No `X-Forwarded-` header is trusted. A proxy is known by the address that the operator gave for it.
"""

import hmac
import secrets
import time
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

_TICKET_SECONDS = 120
_COOKIE_SECONDS = 365 * 86400


class Login:
    def __init__(self, key: str, port: int, hosts: set[str], url: str = "") -> None:
        self.key = key
        self._plain_name, self._secure_name = f"crewline-{port}", f"__Host-crewline-{port}"
        self._cookie = hmac.new(key.encode(), b"files", "sha256").hexdigest()
        self._hosts, self._url = hosts, url
        self._proxied = _hosts_of(url) if url else set()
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
        if host not in self._hosts | self._proxied:
            return True
        # A proxy may put the address that it forwards to into Host, but leaves Origin as it is.
        own = [self._url] if self._url else []
        own += [f"http://{host}"] if host in self._hosts else []
        return request.headers.get("origin", own[0]) not in own

    def accepts_link(self, request: Request) -> bool:
        query = request.query_params
        has_ticket = self._tickets.pop(query.get("ticket", ""), 0) > time.monotonic()
        return has_ticket or _is_same(query.get("key", ""), self.key)

    def has_key(self, request: Request) -> bool:
        return _is_same(request.headers.get("authorization", ""), f"Bearer {self.key}")

    def has_cookie(self, request: Request) -> bool:
        given = (request.cookies.get(name, "") for name in (self._plain_name, self._secure_name))
        return any(_is_same(each, self._cookie) for each in given)

    def give_cookie(self, request: Request, response: Response) -> None:
        """`Lax`, since a notification's link is opened from another app or site."""
        host = request.headers.get("host", "").lower()
        is_proxied = host not in self._hosts or "tls" in request.query_params
        is_secure = is_proxied and self._url.startswith("https:")
        name = self._secure_name if is_secure else self._plain_name
        response.set_cookie(
            name, self._cookie, _COOKIE_SECONDS, secure=is_secure, httponly=True, samesite="lax"
        )


def _hosts_of(url: str) -> set[str]:
    """A proxy may leave the port out of Host, or spell out the usual one."""
    parts = urlsplit(url)
    name = parts.netloc.removesuffix(f":{parts.port}")
    return {name, f"{name}:{parts.port or (443 if parts.scheme == 'https' else 80)}"}


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
