"""The address at which a proxy or a tunnel serves the dashboard."""

import ipaddress
import re
from urllib.parse import urlsplit

from crewline.core.errors import Refusal

MAX_URL = 300

_USUAL_PORTS = {"https": 443, "http": 80}
_NAME = re.compile(r"(?:[a-z0-9_-]+\.)*(?!\d+\.?$)[a-z0-9_-]+\.?")
_EXAMPLE = "such as https://crew.example.com"


def read_origin(typed: str) -> str:
    """As a browser spells it in `Origin`. No refusal repeats it, since it may be a login link."""
    if not typed.strip().lower().startswith(("https://", "http://")):
        raise Refusal("invalid", f"--url must begin with https:// or http://, {_EXAMPLE}.")
    try:
        parts = urlsplit(typed.strip())
        name, is_public = _host(parts.hostname or "")
        port = parts.port
    except ValueError:
        raise Refusal("invalid", f"--url has no valid name and port, {_EXAMPLE}.") from None
    if port == 0 or "@" in parts.netloc:
        raise Refusal("invalid", f"--url takes a name and a port from 1, and no login, {_EXAMPLE}.")
    origin = f"{parts.scheme}://{name}"
    origin += "" if port in (None, _USUAL_PORTS[parts.scheme]) else f":{port}"
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise Refusal(
            "invalid",
            "--url can't have a path or a query: the dashboard needs a name or a port to itself, "
            f"or the other pages there could read its key. Serve it at the top of {origin}.",
        )
    if is_public and parts.scheme == "http":
        reason = "That address is public, and the login would travel unencrypted. Use https://."
        raise Refusal("not_allowed", reason)
    return origin


def _host(name: str) -> tuple[str, bool]:
    """Also whether it is an address on the open internet."""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        if not _NAME.fullmatch(name := name.encode("idna").decode()):
            raise
        return name, False
    if address.is_unspecified or "%" in name:
        raise ValueError("no browser can open it")
    return f"[{address}]" if address.version == 6 else str(address), address.is_global
