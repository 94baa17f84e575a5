"""The URLs of notification services. Each holds a secret, so only place and scheme are shown."""

import hashlib
import re
from dataclasses import dataclass, field

from crewline.core.errors import Refusal

MAX_URLS = 10
MAX_URL = 2000

_SCHEME = r"[A-Za-z][A-Za-z0-9]{0,19}://"
_URL = re.compile(rf"{_SCHEME}.+")
# A comma inside a URL, as between two recipients, separates nothing.
_BETWEEN = re.compile(rf"""(?<![,\s])["']?[,\s]++["']?(?={_SCHEME})""")


@dataclass(frozen=True, slots=True)
class Service:
    place: int
    url: str = field(repr=False)

    @property
    def id(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    @property
    def scheme(self) -> str:
        return self.url.partition(":")[0].lower()

    @property
    def label(self) -> str:
        return f"URL {self.place} ({self.scheme})"


def services(urls: list[str]) -> list[Service]:
    return [Service(place, url) for place, url in enumerate(urls, 1)]


def masked(urls: list[str]) -> list[str]:
    return [f"{each.scheme}://…" for each in services(urls)]


def read_urls(key: str, value: object) -> list[str]:
    """A TOML array, or URLs with commas, spaces or line breaks between. No refusal repeats one."""
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise Refusal("invalid", f'{key} must be a list of URLs, such as ["ntfys://HOST/TOPIC"].')
    parts = (part for each in value for part in _BETWEEN.split(_unwrapped(each)))
    urls = list(dict.fromkeys(filter(None, parts)))
    if len(urls) > MAX_URLS or any(len(each) > MAX_URL for each in urls):
        raise Refusal("invalid", f"{key} takes {MAX_URLS} URLs of up to {MAX_URL:,} characters.")
    for place, url in enumerate(urls, 1):
        if not (_URL.fullmatch(url) and url.isprintable()):
            raise Refusal("invalid", f"{key}: item {place} is no URL, such as ntfys://HOST/TOPIC.")
        if "…" in url:
            raise Refusal("invalid", f"{key}: item {place} is a URL as it is shown. Give it whole.")
    return urls


def _unwrapped(text: str) -> str:
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1].strip()
    text = text.strip(",")
    is_quoted = text.startswith(("'", '"')) and text.endswith(text[0])
    return text[1:-1] if is_quoted else text
