"""A relay's URL, in the one spelling that devices store, compare and sign."""

import re
from urllib.parse import urlsplit

SCHEMES = {"ws": "ws", "http": "ws", "wss": "wss", "https": "wss"}
PORTS = {"ws": 80, "wss": 443}
MAX_URL = 300


def relay_address(url: str) -> str:
    """Raises ValueError, with advice."""
    advice = "A relay's address looks like wss://relay.example.com or ws://127.0.0.1:7447."
    try:
        parts = urlsplit(url.strip())
        scheme, host, port = SCHEMES[parts.scheme], parts.hostname or "", parts.port
    except (ValueError, KeyError):
        raise ValueError(advice) from None
    address = f"{scheme}://" + (f"[{host}]" if ":" in host else host)
    address += ("" if port in (None, PORTS[scheme]) else f":{port}") + parts.path.rstrip("/")
    has_extras = "@" in parts.netloc or parts.query or parts.fragment
    if not host or has_extras or not re.fullmatch(f"[!-~]{{1,{MAX_URL}}}", address):
        raise ValueError(advice)
    return address
