"""What somebody who is not let in is told: a small page, or to the page's own calls a sentence."""

import base64
import hashlib
import html
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

_PAGE = Path(__file__).with_name("refusal.html").read_text(encoding="utf-8")
_STYLE = _PAGE.partition("<style>")[2].partition("</style>")[0]
_DIGEST = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
# The dashboard's own styles are behind the login, so this page carries its own.
_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_DIGEST}'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_LOG_IN = (
    "On the machine where Crewline runs, type `crewline dashboard` in a terminal. If you gave it "
    "`--host` before, give that again.",
    "Open the link that it prints in this browser. On a phone, scan its QR code.",
)


@dataclass(frozen=True, slots=True)
class Refused:
    """It repeats nothing of the request."""

    status: int
    heading: str
    cause: str
    steps: tuple[str, ...]

    def response(self, request: Request) -> Response:
        if request.method != "GET":
            return PlainTextResponse(" ".join([f"{self.heading}.", *self.steps]), self.status)
        steps = "".join(f"<li>{_marked_up(each)}</li>" for each in self.steps)
        words = {"heading": self.heading, "cause": _marked_up(self.cause), "steps": steps}
        page = Template(_PAGE).substitute(words)
        return HTMLResponse(page, self.status, {"Content-Security-Policy": _POLICY})


def _marked_up(text: str) -> str:
    return re.sub("`(.*?)`", r"<code>\1</code>", html.escape(text))


NO_LOGIN = Refused(
    401,
    "You are not logged in",
    "Each browser logs in once for each address. A notification's link carries no login, and the "
    "browser inside an app may not share yours. If you are in one, open this page in your own.",
    _LOG_IN,
)
OLD_LINK = Refused(
    401,
    "This link does not log you in",
    "It is incomplete, it was for one use, or the dashboard has been stopped since it was made.",
    _LOG_IN,
)
FOREIGN = Refused(
    403,
    "The dashboard is not served at this address",
    "The request's Host or Origin is not the dashboard's.",
    (
        "Behind a proxy or a tunnel, run `crewline dashboard --url` with this page's address, "
        "without its path. On a private network, use `--host`.",
        "Open the link that it prints.",
    ),
)
