"""What a worker has lately said and done, and the signs in it that it goes in circles."""

import hashlib
import re
from dataclasses import dataclass, field, replace

from crewline.core.text import quoted

MAX_LINES = 60
MAX_SPEECH = 1000
REPEATS, AMONG, FAILURES = 3, 6, 5

_MAX_CALL, _MAX_OPEN = 200, 50
# To wait for the same thing again is no sign of anything.
_WAITS = re.compile(r"wait_seconds|^\S*(?:wait|inbox|TaskOutput|BashOutput)\b|\bsleep \d")


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One tool call. It is stored among a worker's recent calls."""

    text: str
    digest: str
    is_edit: bool
    is_wait: bool
    has_failed: bool = False
    ended_at: float = 0

    @classmethod
    def of(cls, what: str, *, is_edit: bool) -> "ToolCall":
        return cls(_start_of(what, _MAX_CALL), _digest(what), is_edit, bool(_WAITS.search(what)))


@dataclass(slots=True)
class RecentCalls:
    """One worker's latest lines and tool calls. It is stored with that worker."""

    lines: list[str] = field(default_factory=list)
    count: int = 0
    """Of all lines so far, of which only the latest are kept."""
    speech: str = ""
    """Words that are still arriving."""
    open: dict[str, ToolCall] = field(default_factory=dict)
    recent: list[ToolCall] = field(default_factory=list)
    progress: str = ""
    """The fingerprint of the change to its worktree that was last counted as progress."""

    def hear(self, words: str) -> None:
        self.speech = (self.speech + words)[: MAX_SPEECH + 1]

    def end_speech(self) -> None:
        if words := self.speech.strip():
            self._add(_start_of(words, MAX_SPEECH))
        self.speech = ""

    def begin(self, call_id: str, step: ToolCall) -> None:
        self.end_speech()
        self.open = dict([*self.open.items(), (call_id, step)][-_MAX_OPEN:])

    def finish(self, call_id: str, has_failed: bool, outcome: str, now: float = 0) -> None:
        if (step := self.open.pop(call_id, None)) is None:
            return
        self._add(f"{'✗' if has_failed else '→'} {step.text}")
        digest = _digest(step.digest + outcome)
        step = replace(step, digest=digest, has_failed=has_failed, ended_at=now)
        is_new = all(step.digest != each.digest for each in self.recent)
        if step.is_edit and is_new and not has_failed:
            self.recent = []  # the same test after another edit is a different test
        if not step.is_wait:
            self.recent = [*self.recent, step][-AMONG:]

    def since(self, count: int) -> list[str]:
        return self.lines[max(0, len(self.lines) - (self.count - count)) :]

    def has_only_repeated(self) -> bool:
        """Then no other call can have edited anything in between."""
        last = self.recent[-REPEATS:]
        return len(last) == REPEATS and len({each.digest for each in last}) == 1

    def sign_of_circles(self) -> str:
        recent = self.recent
        if recent and sum(each.digest == recent[-1].digest for each in recent) >= REPEATS:
            return f"it made the same call {REPEATS} times in {AMONG}, {quoted(recent[-1].text)}"
        if sum(each.has_failed for each in recent[-FAILURES:]) == FAILURES:
            return f"{FAILURES} calls in a row failed, the last {quoted(recent[-1].text)}"
        return ""

    def _add(self, line: str) -> None:
        self.lines = [*self.lines, line][-MAX_LINES:]
        self.count += 1


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _start_of(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
