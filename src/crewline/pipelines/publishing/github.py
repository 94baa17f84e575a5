"""Asking GitHub about one pull request. It blocks, and every list and text has a limit."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError

from crewline.core.errors import Refusal
from crewline.core.text import quoted, storable
from crewline.git.forge import Forge, RateLimited
from crewline.pipelines.published import Remark, RemarkKind

Shape = TypeVar("Shape", bound=BaseModel)

MAX_ENTRIES = 1000
"""Of each list."""
MAX_TEXT, MAX_LINES = 3000, 60

_PEOPLE_AT_A_LOOK, _FAILURES_AT_A_LOOK = 20, 5
_ANNOTATIONS = 10
_LOG_BYTES = 256 * 1024
_FAILED = ("failure", "timed_out", "error")
_LOG_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[\d;]*m", re.MULTILINE)
_UP_TO_LAST_ERROR = re.compile(r".*##\[error\][^\n]*", re.DOTALL)


class Pull(BaseModel):
    number: int
    html_url: str
    state: str
    merged_at: str | None = None
    body: str | None = None


class _User(BaseModel):
    login: str


class _Comment(BaseModel):
    """A review, a comment on a line, or one in the conversation."""

    id: int
    user: _User | None = None
    body: str | None = None
    html_url: str = ""
    state: str = ""
    pull_request_review_id: int | None = None
    path: Annotated[str, Field(pattern="^[^\0]*$")] = ""
    side: str | None = None
    original_line: int | None = None
    original_commit_id: Annotated[str, Field(pattern="^[0-9a-f]*$")] = ""


class _Output(BaseModel):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class _App(BaseModel):
    slug: str = ""


class _CheckRun(BaseModel):
    id: int
    name: str
    conclusion: str | None = None
    html_url: str | None = None
    output: _Output = _Output()
    app: _App | None = None


class _Annotation(BaseModel):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class _Status(BaseModel):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class _Permission(BaseModel):
    permission: str


@dataclass(slots=True)
class Heard:
    """A remark, with the clues to whose work it is about."""

    remark: Remark
    paths: tuple[str, ...] = ()
    line: tuple[str, str, int] | None = None
    """A commit, a file and a line of it."""
    origin: str = ""
    """The id and message of the commit that wrote that line."""


@dataclass(slots=True)
class News:
    keys: list[str] = field(default_factory=list)
    """Of all that need not be read again, heard or not."""
    heard: list[Heard] = field(default_factory=list)
    is_cut: bool = False
    """A list was longer than is read."""


def read(shape: type[Shape], answer: Any) -> Shape:
    try:
        return shape.model_validate(answer)
    except ValidationError:
        reason = "GitHub's answer is not as its API describes it. Check `gh auth status`."
        raise Refusal("invalid", reason) from None


def digest(description: str | None) -> str:
    """The same however GitHub has stored the white space."""
    return hashlib.sha256(storable(" ".join((description or "").split())).encode()).hexdigest()


class Look:
    """One reading of what is new. What it leaves unread is found by the next."""

    def __init__(self, forge: Forge, seen: Collection[str], room: int) -> None:
        self._forge, self._seen, self._room = forge, set(seen), room
        self._writers: dict[str, bool | None] = {}
        self._news = News()

    def at(self, number: int, commit: str) -> News:
        self._read_failures(commit)
        self._read_comments(number)
        return self._news

    def _read_failures(self, commit: str) -> None:
        runs = self._list(_CheckRun, f"commits/{commit}/check-runs", "check_runs")
        statuses = self._list(_Status, f"commits/{commit}/status", "statuses")
        failed: list[tuple[str, _CheckRun | _Status]] = [
            *((each.name, each) for each in runs if each.conclusion in _FAILED),
            *((each.context, each) for each in statuses if each.state in _FAILED),
        ]
        for name, each in failed:
            key = f"{commit[:12]} {digest(name)[:12]}"  # not its id, which each re-run changes
            if not self._is_new(key) or len(self._news.heard) >= _FAILURES_AT_A_LOOK:
                continue
            paths: tuple[str, ...]
            if isinstance(each, _Status):
                text, paths, url = each.description or "", (), each.target_url
            else:
                text, paths, url = *self._details(each), each.html_url
            heading = f"The CI check {quoted(name, 100)} failed on {commit[:12]}{_link(url)}"
            self._add(key, Heard(Remark(RemarkKind.FAILURE, heading, text), paths))

    def _details(self, run: _CheckRun) -> tuple[str, tuple[str, ...]]:
        """What it says, and the files that it marks."""
        output, marks = run.output, []
        if output.annotations_count:
            everything = self._list(_Annotation, f"check-runs/{run.id}/annotations")
            marks = [each for each in everything if each.annotation_level == "failure"]
        lines = (f"{each.path}:{each.start_line}: {each.message}" for each in marks[:_ANNOTATIONS])
        said = "\n".join(filter(None, [output.title, *lines, output.summary, output.text]))
        if (
            run.app and run.app.slug == "github-actions"
        ):  # which says next to nothing but in its log
            said = "\n".join(said[: MAX_TEXT // 3].splitlines()[: MAX_LINES // 3])
            log = self._log(run.id).splitlines()[-MAX_LINES * 2 // 3 :]
            said += "\nThe end of its log:\n" + "\n".join(log)[-MAX_TEXT * 3 // 5 :]
        return said.strip(), tuple(each.path for each in marks)

    def _log(self, job_id: int) -> str:
        """Up to its last error: the runner's clearing up follows that."""
        try:
            log = _LOG_NOISE.sub("", self._forge.end_of(f"actions/jobs/{job_id}/logs", _LOG_BYTES))
        except RateLimited:
            raise
        except Refusal:
            return "(it could not be read)"
        return found[0] if (found := _UP_TO_LAST_ERROR.match(log)) else log

    def _read_comments(self, number: int) -> None:
        reviews = self._list(_Comment, f"pulls/{number}/reviews")
        unsent = {each.id for each in reviews if each.state == "PENDING"}
        on_lines = self._list(_Comment, f"pulls/{number}/comments")
        on_lines = [each for each in on_lines if each.pull_request_review_id not in unsent]
        for review in reviews:
            if review.state in ("CHANGES_REQUESTED", "COMMENTED"):
                paths = (each.path for each in on_lines if each.pull_request_review_id == review.id)
                self._hear(f"r{review.id}", review, RemarkKind.REVIEW, paths)
        for each in on_lines:
            self._hear(f"l{each.id}", each, RemarkKind.REVIEW, iter([each.path]))
        for each in self._list(_Comment, f"issues/{number}/comments"):
            self._hear(f"c{each.id}", each, RemarkKind.CONVERSATION, iter([]))

    def _hear(self, key: str, comment: _Comment, kind: RemarkKind, paths: Iterator[str]) -> None:
        text = (comment.body or "").strip()
        if not (self._is_new(key) and text and comment.user):
            return
        if (login := comment.user.login) not in self._writers:
            if len(self._writers) >= _PEOPLE_AT_A_LOOK:
                return
            self._writers[login] = self._may_write(login)
        if self._writers[login] is False:
            self._news.keys.append(key)
            return
        heading, line = f"{quoted(login, 60)} commented", comment.original_line
        if comment.path:
            heading += f" on {quoted(comment.path, 200)}" + (f", line {line}" if line else "")
        remark = Remark(kind, heading + _link(comment.html_url), text)
        remark.is_vouched_for = bool(self._writers[login])
        heard = Heard(remark, tuple(paths))
        if line and comment.side != "LEFT" and comment.original_commit_id:
            heard.line = comment.original_commit_id, comment.path, line
        self._add(key, heard)

    def _may_write(self, login: str) -> bool | None:
        """None if GitHub won't say, as to a login that may not write there itself."""
        try:
            answer = self._forge.get(f"collaborators/{quote(login, safe='')}/permission")
        except Refusal as refusal:
            if refusal.code == "unknown":
                return False
            if "HTTP 403" in refusal.reason:
                return None
            raise
        return read(_Permission, answer).permission in ("admin", "write")

    def _list(self, shape: type[Shape], path: str, within: str = "") -> list[Shape]:
        entries = islice(self._forge.pages(path, within), MAX_ENTRIES + 1)
        found = [read(shape, each) for each in entries]
        self._news.is_cut |= len(found) > MAX_ENTRIES
        return found[:MAX_ENTRIES]

    def _is_new(self, key: str) -> bool:
        return key not in self._seen and len(self._news.heard) < self._room

    def _add(self, key: str, heard: Heard) -> None:
        self._seen.add(key)
        self._news.keys.append(key)
        self._news.heard.append(heard)


def _link(url: str | None) -> str:
    return f" ({quoted(url, 200)})" if url else ""


def shortened(text: str) -> str:
    start = "\n".join(text[:MAX_TEXT].splitlines()[: MAX_LINES + 1])
    is_whole = len(text) <= MAX_TEXT and len(text.splitlines()) <= MAX_LINES + 1
    return start if is_whole else f"{start}\n(cut short: the rest is on GitHub)"
