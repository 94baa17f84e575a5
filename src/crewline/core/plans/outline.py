"""Which lines of a plan start an item, and which belong to one.

This is looser than CommonMark, which takes a plan that is indented as a whole for code, and text
that is indented by two spaces under `1.` for the end of the list.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from crewline.core.plans.items import refusal_at
from crewline.core.requests.board import MAX_TASK_TEXT

_TAB = 4
_NESTED = 2
"""One stray space, or a number that is aligned to the right, does not nest an item."""
_MARKER = re.compile(
    r"(?:(?P<bullet>[-*+•\u2013])(?:\s++|(?=\[)))?"
    r"(?:(?P<bold>\*\*)?(?P<number>[0-9]{1,4})[.)](?:\s++|$|(?=\[|[A-Z][a-z])))?"
    r"(?P<box>\[\s*+[xX✓✔~/-]?\s*+\](?![(\[:])|[☐☑☒])?"
)
_FENCE = re.compile(r"(?:(?:[-*+]|[0-9]+[.)])\s+)?(`{3,}+(?!.*`)|~{3,})")
_HEADING = re.compile(r"#{1,6}(?:\s|$)")
_RULE = re.compile(r"([-*_=])(?:\s*+\1){2,}")
LABEL = re.compile(
    r"(?:[-*+•]\s+)?(?P<opening>[*_`]{0,3})(?P<name>after|files?)(?P<closing>[*_`]{0,3})\s*+"
    r"[:\uff1a](?P<value>.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    margin: str
    words: str
    is_literal: bool = False
    """It is in a code block or a comment, so nothing in it is an item or a label."""
    is_inner: bool = False
    """It goes wherever the line that opened its block went."""

    @property
    def indent(self) -> int:
        return len(self.margin.expandtabs(_TAB))

    def without(self, columns: int) -> str:
        """Code keeps its own tabs."""
        if self.is_literal:
            for size in range(min(columns, len(self.margin)) + 1):
                if len(self.margin[:size].expandtabs(_TAB)) == columns:
                    return (self.margin[size:] + self.words).rstrip()
        return (" " * (self.indent - columns) + self.words).rstrip()


@dataclass(slots=True)
class Block:
    """An item's first line, and those under it."""

    head: Line
    title: str
    written_number: int | None
    box: str | None
    """What is in its box, if it has one."""
    section: str
    body: list[Line] = field(default_factory=list)
    inner_boxes: list[int] = field(default_factory=list)
    has_numbered_steps: bool = False

    def takes(self, line: Line, other: "Block | None") -> bool:
        """`other` is the item that the line would start."""
        depth = line.indent - self.head.indent
        if other:
            is_next = self.written_number and other.written_number == self.written_number + 1
            return depth >= _NESTED and not (is_next and not self.has_numbered_steps)
        if depth > 0 or LABEL.fullmatch(line.words):
            return True
        if _HEADING.match(line.words) or _RULE.fullmatch(line.words):
            return False
        last = self.body[-1] if self.body else self.head
        is_sibling = _has_bullet(line) and _has_bullet(self.head)
        return bool(last.words) and not is_sibling


def outline(text: str) -> tuple[list[Block], list[int]]:
    """The items, and the numbers of the lines that are in none. Headings are not among those."""
    blocks: list[Block] = []
    left_out: list[int] = []
    current, section = None, ""
    for line in _lines(text):
        is_passive = line.is_inner or not line.words
        new = None if is_passive or line.is_literal else _block(line, section)
        if current and (is_passive or current.takes(line, new)):
            current.body.append(line)
            if new:
                current.has_numbered_steps |= new.written_number is not None
                current.inner_boxes += [line.number] if new.box == "" else []
        elif current := new:
            blocks.append(current)
        elif _HEADING.match(line.words) and not line.is_literal:
            section = line.words
        elif line.words and not _RULE.fullmatch(line.words):
            left_out.append(line.number)
    return blocks, left_out


def _has_bullet(line: Line) -> bool:
    return bool((marker := _MARKER.match(line.words)) and marker["bullet"])


def _block(line: Line, section: str) -> Block | None:
    marker = _MARKER.match(line.words)
    if not (marker and (marker["number"] or marker["box"])):
        return None
    number = int(marker["number"]) if marker["number"] else None
    box = marker["box"] and marker["box"].strip("[]☐").strip()
    title = (marker["bold"] or "") + line.words[marker.end() :].lstrip()
    return Block(line, title, number, box, section)


def _lines(text: str) -> Iterator[Line]:
    end, opened_at = None, 0
    for number, whole in enumerate(re.split("\r\n|\r|\n", text), 1):
        whole = whole.lstrip("\ufeff").rstrip()
        if len(whole) > MAX_TASK_TEXT:
            reason = f"A line has at most {MAX_TASK_TEXT:,} characters. Shorten it."
            raise refusal_at(number, reason, "too_large")
        words = whole.lstrip()
        margin = whole[: len(whole) - len(words)]
        if end:
            yield Line(number, margin, words, is_literal=True, is_inner=True)
            end = None if end.search(words) else end
            continue
        if fence := _FENCE.match(words):
            end = re.compile(f"^{fence[1]}{fence[1][0]}*$")
        elif words.startswith("<!--") and "-->" not in words:
            end = re.compile("-->")
        opened_at = number
        yield Line(number, margin, words, is_literal=end is not None)
    if end:
        reason = "This code block or comment has no end, so it would hide the items after it."
        raise refusal_at(opened_at, f"{reason} Close it.")
