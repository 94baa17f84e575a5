"""GitHub, through `gh` and the login that the person gave it. Crewline reads no token."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesHeaderParser
from typing import IO, Any, Self
from urllib.parse import urlencode, urlsplit

from crewline.core.errors import Refusal

_SECONDS = 60
_PAGE = 100
_NEEDS_LOGIN = 4
"""The exit code that `gh help exit-codes` gives for it."""
_PLAIN = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
_AS_IF_AT_A_TERMINAL = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_LOG_IN = "Run `gh auth login`, then try again."


class RateLimited(Refusal):
    """`until` is in seconds since the epoch, if GitHub said when the limit ends."""

    def __init__(self, until: float | None) -> None:
        when = "later" if until is None else time.strftime("after %H:%M", time.localtime(until))
        super().__init__("full", f"GitHub's rate limit is reached. Try again {when}.")
        self.until = until


@dataclass(frozen=True)
class Gh:
    """The program, as run in a folder. Without an environment it gets this process's."""

    folder: str
    environment: Mapping[str, str] | None = None

    def run(self, *arguments: str, given: str = "") -> str:
        """What it prints. `given` is its standard input."""
        done = self.attempt(*arguments, given=given)
        if done.returncode:
            raise _failure(done)
        return done.stdout.decode(errors="replace")

    def attempt(
        self, *arguments: str, given: str = "", output: IO[bytes] | int = subprocess.PIPE
    ) -> subprocess.CompletedProcess[bytes]:
        inherited = os.environ if self.environment is None else self.environment
        kept = {name: each for name, each in inherited.items() if name not in _AS_IF_AT_A_TERMINAL}
        try:
            return subprocess.run(
                ["gh", *arguments],
                cwd=self.folder,
                env=kept | _PLAIN,
                input=given.encode(),
                stdout=output,
                stderr=subprocess.PIPE,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            reason = f"GitHub did not answer in {_SECONDS} s. Check the network, then try again."
            raise Refusal("unconfirmed", reason) from None
        except OSError as error:
            reason = f"Can't run `gh`: {error.strerror}. Install the GitHub CLI, and log in."
            raise Refusal("invalid", reason) from None


@dataclass(frozen=True)
class Forge:
    """One repository's REST API. A path is relative to the repository, such as `issues/12`."""

    gh: Gh
    host: str
    repository: str
    """OWNER/REPO."""

    @classmethod
    def find(cls, gh: Gh, repository: str = "") -> Self:
        """The one named as [HOST/]OWNER/REPO, or else the one that `gh` picks in its folder."""
        named = ["--", repository] if repository else []
        url = urlsplit(json.loads(gh.run("repo", "view", "--json", "url", *named))["url"])
        return cls(gh, url.netloc, url.path.strip("/"))

    def get(self, path: str, **query: str | int) -> Any:
        return self._call("GET", path, query)[0]

    def send(self, method: str, path: str, body: object) -> Any:
        return self._call(method, path, {}, body)[0]

    def pages(self, path: str, within: str = "", **query: str | int) -> Iterator[Any]:
        """Each entry of a list, or of the list under the key `within`, fetched as it is needed."""
        page, has_more = 1, True
        while has_more:
            found, headers = self._call("GET", path, {**query, "per_page": _PAGE, "page": page})
            yield from found[within] if within else found
            page, has_more = page + 1, 'rel="next"' in headers.get("link", "")

    def end_of(self, path: str, size: int) -> str:
        """The last bytes of a text, such as a log, which may be too long to hold."""
        command = ("api", "--hostname", self.host, f"repos/{self.repository}/{path}")
        with tempfile.TemporaryFile() as file:
            if (done := self.gh.attempt(*command, output=file)).returncode:
                raise _failure(done)
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read().decode(errors="replace")

    def _call(
        self, method: str, path: str, query: Mapping[str, str | int], body: object = None
    ) -> tuple[Any, Message]:
        address = f"repos/{self.repository}/{path}".rstrip("/")
        address += f"?{urlencode(query)}" if query else ""
        command = ["api", "--include", "--hostname", self.host, "--method", method, address]
        if body is None:
            done = self.gh.attempt(*command)
        else:
            done = self.gh.attempt(*command, "--input", "-", given=json.dumps(body))
        first_line, _, rest = done.stdout.partition(b"\n")
        head, _, payload = rest.partition(b"\r\n\r\n")
        headers = BytesHeaderParser().parsebytes(head)
        if done.returncode:
            if first_line.split()[1:2] in ([b"404"], [b"410"]):
                reason = f"GitHub has no {path} in {self.repository}, or your login can't see it."
                raise Refusal("unknown", reason)
            raise _failure(done, _limit_ends(headers))
        try:
            return json.loads(payload or b"null"), headers
        except ValueError:
            reason = f"{self.host} did not answer as GitHub does. Check `gh auth status`."
            raise Refusal("invalid", reason) from None


def _limit_ends(headers: Message) -> float | None:
    wait, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if wait.isdecimal():
        return time.time() + int(wait)
    is_used_up = headers.get("x-ratelimit-remaining") == "0"
    return int(reset) if is_used_up and reset.isdecimal() else None


def _failure(done: subprocess.CompletedProcess[bytes], until: float | None = None) -> Refusal:
    said = " ".join(done.stderr.decode(errors="replace").split()).removeprefix("gh: ")
    if done.returncode == _NEEDS_LOGIN:
        return Refusal("not_allowed", f"`gh` is not logged in. {_LOG_IN}")
    if "HTTP 401" in said:
        return Refusal("not_allowed", f"GitHub does not accept the login of `gh`. {_LOG_IN}")
    if until is not None or "rate limit" in said.lower():
        return RateLimited(until)
    return Refusal("invalid", f"`gh` says: {said[:500]}")
