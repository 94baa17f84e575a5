"""What an import is made of, whether it comes from a plan or from an issue."""

import re
from dataclasses import dataclass

from crewline.core.errors import Code, Refusal
from crewline.core.requests.board import MAX_TASK_TEXT
from crewline.core.text import abridged

MAX_ITEMS = 500
MAX_PLAN_BYTES = 300_000
MAX_TITLE = 200
TOO_LARGE = f"A plan is at most {MAX_PLAN_BYTES:,} bytes. Split it."


@dataclass(frozen=True, slots=True)
class Item:
    position: int
    title: str
    text: str = ""
    after: tuple[int, ...] = ()
    files: tuple[str, ...] = ()
    is_done: bool = False
    """Its box is ticked, or its issue closed."""
    line: int = 0
    section: str = ""
    """The heading above it, which tells it from another item of the same title."""
    source: str = ""


@dataclass(frozen=True, slots=True)
class Plan:
    items: tuple[Item, ...]
    notes: tuple[str, ...] = ()
    """What was left out, or may have been meant otherwise."""


def refusal_at(line: int, reason: str, code: Code = "invalid") -> Refusal:
    return Refusal(code, f"Line {line}: {reason} Nothing was imported.")


def fitted(title: str, text: str) -> tuple[str, str]:
    """A title that is too long is kept whole at the start of the text."""
    title = " ".join(title.split())
    if len(title) <= MAX_TITLE:
        return title, text
    return abridged(title, MAX_TITLE - 1), f"{title}\n\n{text}".rstrip()


def from_issue(position: int, source: str, title: str, body: str, *, is_closed: bool) -> Plan:
    title, text = fitted(title.strip() or source, re.sub("\r\n?", "\n", body).strip())
    notes = []
    if len(text) > MAX_TASK_TEXT:
        cut = "\n[Cut short. The rest is in the issue.]"
        text = text[: MAX_TASK_TEXT - len(cut)] + cut
        notes.append(f"{source} is cut to {MAX_TASK_TEXT:,} characters. The rest is on GitHub.")
    return Plan((Item(position, title, text, is_done=is_closed, source=source),), tuple(notes))
