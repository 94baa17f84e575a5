"""A relay's URL, in the one spelling that devices store, compare and sign."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

SCHEMES = {"ws": "ws", "http": "ws", "wss": "wss", "https": "wss"}
PORTS = {"ws": 80, "wss": 443}
MAX_URL = 300
MAX_PATH = 4096
LOCAL = "local"
"""The relay that this device's home starts on demand, which others reach with ssh."""

# An address may come from somebody else's invitation, and ssh puts the user and the host into the
# shell commands of its configuration. So neither can start an option or mean anything to a shell.
_LOGIN = (
    r"(?:(?P<user>\w[\w.@-]{0,63})@)?"
    r"(?:(?P<name>\w[\w.+-]{0,199})|\[(?P<number>[0-9a-fA-F:][0-9a-fA-F:.]{1,44})\])"
)
_SSH_URL = rf"(?i:ssh)://{_LOGIN}(?::(?P<port>[0-9]{{1,5}}))?"
_SSH_NAMES = (
    "HOST and USER begin with a letter or digit, and may also hold dots, dashes and underscores. "
    "For anything else, give the machine an alias in ~/.ssh/config."
)


@dataclass(frozen=True, slots=True)
class SshHost:
    """Only what was typed, since ssh's configuration supplies the rest and minds the case."""

    name: str
    user: str = ""
    port: int | None = None

    @property
    def url(self) -> str:
        user, port = self.user and f"{self.user}@", f":{self.port}" if self.port else ""
        return f"ssh://{user}" + (f"[{self.name}]" if ":" in self.name else self.name) + port


def relay_address(url: str) -> str:
    """Raises ValueError, with advice."""
    if url.strip().lower() == LOCAL:
        return LOCAL
    if host := ssh_host(url):
        return host.url
    advice = (
        "A relay's address looks like wss://relay.example.com, ws://127.0.0.1:7447 or ssh://HOST."
    )
    try:
        parts = urlsplit(url.strip())
        scheme, name, port = SCHEMES[parts.scheme], parts.hostname or "", parts.port
    except (ValueError, KeyError):
        raise ValueError(advice) from None
    address = f"{scheme}://" + (f"[{name}]" if ":" in name else name)
    address += ("" if port in (None, PORTS[scheme]) else f":{port}") + parts.path.rstrip("/")
    has_extras = "@" in parts.netloc or parts.query or parts.fragment
    if not name or has_extras or not re.fullmatch(f"[!-~]{{1,{MAX_URL}}}", address):
        raise ValueError(advice)
    return address


def ssh_host(url: str) -> SshHost | None:
    """None for any other kind of address. A bad ssh address raises ValueError, with advice."""
    if not url.strip().lower().startswith("ssh:"):
        return None
    advice = f"An ssh relay's address is ssh://[USER@]HOST[:PORT], with no path. {_SSH_NAMES}"
    return _host(re.fullmatch(f"{_SSH_URL}/?", url.strip(), re.ASCII), advice)


def remote_folder(typed: str) -> tuple[SshHost, str]:
    """From either form that git takes for a repository. Raises ValueError, with advice."""
    advice = (
        "Give the clone on the other machine as [USER@]HOST:PATH, such as desk:code/shop, or as "
        f"ssh://[USER@]HOST[:PORT]/PATH. {_SSH_NAMES}"
    )
    path = rf"(?P<path>[^\0]{{1,{MAX_PATH}}})"
    is_url = re.match(r"\w+://", typed)
    pattern = rf"{_SSH_URL}(?:/(?=~)|(?=/)){path}" if is_url else f"{_LOGIN}:{path}"
    found = re.fullmatch(pattern, typed, re.ASCII)
    return _host(found, advice), found["path"] if found else ""


def _host(found: re.Match[str] | None, advice: str) -> SshHost:
    if not found:
        raise ValueError(advice)
    port = found.groupdict().get("port")
    if port and not 0 < int(port) < 65536:
        raise ValueError("A port is a number from 1 to 65535.")
    return SshHost(
        found["name"] or found["number"], found["user"] or "", int(port) if port else None
    )
