"""An item's `After:` and `Files:`, and the text that is left without them."""

import re
from dataclasses import dataclass, field

from crewline.core.plans.items import MAX_ITEMS, refusal_at
from crewline.core.plans.outline import LABEL, Block, Line
from crewline.core.text import quoted

_BULLET = re.compile(r"[-*+•]\s+(?!\[[ xX]?\])")
_NOTHING = re.compile(r"(?:none|nothing|n/a|[-\u2013—])?\.?", re.IGNORECASE)
_POSITIONS = re.compile(r"([0-9]{1,9}+)(?:\s*+(?:[-\u2013]|\.\.|to)\s*+#?([0-9]{1,9}+))?(?!\.?\d)")
_FILLER = re.compile(r"\b(?:and|(?:item|task|step)s?)\b|[\s,;&+#.*_`()\[\]]", re.IGNORECASE)
_IN_TITLE = re.compile(r"(?:^|(?<=[\s(\[]))[*_`]{0,3}after[*_`]{0,3}:(.*)", re.IGNORECASE)
_WITHOUT_LABEL = re.compile(r"(?:[-*+•]\s+)?[*_]{0,3}(?:after|depends on)\b[*_:]*(.*)", re.I)
_CODE = re.compile("`([^`]+)`")
_PATH = re.compile(r"(?:\{[^{}]*\}|[^,;])+")
_REMARK = re.compile(r"\s\([^()]*\)")
_BETWEEN_PATHS = re.compile(r"\band\b|[\s,;.`\"']")


@dataclass(slots=True)
class Labelled:
    title: str
    after: dict[int, int] = field(default_factory=dict)
    """The line that names each position."""
    files: list[str] = field(default_factory=list)
    rest: list[Line] = field(default_factory=list)


def labelled(block: Block) -> Labelled:
    found = Labelled(block.title)
    if (inline := _IN_TITLE.search(block.title)) and (positions := _positions(inline[1])):
        found.title = block.title[: inline.start()].rstrip(" ([,;-\u2013—")
        found.after = dict.fromkeys(positions, block.head.number)
    listing = ""
    """A label with nothing after it has its values in the bullets below."""
    for line in block.body:
        if line.is_literal:
            listing, is_used_up = "", False
        elif label := LABEL.fullmatch(line.words):
            name, value = label["name"].lower(), _value(label)
            listing = "" if value else name
            is_used_up = _take(found, name, value, line)
        elif listing and (bullet := _BULLET.match(line.words)):
            is_used_up = _take(found, listing, line.words[bullet.end() :], line)
        else:
            listing = "" if line.words else listing
            loose = _WITHOUT_LABEL.fullmatch(line.words)
            positions = (loose and _positions(loose[1])) or []
            found.after |= dict.fromkeys(positions, line.number)
            is_used_up = bool(positions)
        if not is_used_up:
            found.rest.append(line)
    return found


def _value(label: re.Match[str]) -> str:
    """Emphasis may end after the colon or at the line's end, and a glob has stars of its own."""
    value, unclosed = label["value"], "" if label["closing"] else label["opening"][::-1]
    if value.startswith(unclosed):
        return value.removeprefix(unclosed).strip()
    return value.removesuffix(unclosed).strip()


def _take(found: Labelled, name: str, value: str, line: Line) -> bool:
    """Whether the line says nothing more, so that the text can do without it."""
    if _NOTHING.fullmatch(value):
        return True
    if name != "after":
        paths = _paths(value)
        found.files += paths
        return _BETWEEN_PATHS.sub("", value) == _BETWEEN_PATHS.sub("", " ".join(paths))
    bare = _REMARK.sub("", value)
    if not (positions := _positions(value) or _positions(bare)):
        reason = f"{quoted(value, 60)} names no item. Give positions, as in `After: 1, 2`,"
        raise refusal_at(line.number, f"{reason} or reword the line.", "unknown")
    found.after |= dict.fromkeys(positions, line.number)
    return bool(_positions(value))


def _positions(value: str) -> list[int]:
    """None at all if anything else is said."""
    if _FILLER.sub("", _POSITIONS.sub(" ", value)):
        return []
    found: dict[int, None] = {}
    for first, last in dict.fromkeys(_POSITIONS.findall(value)):
        low, high = sorted((int(first), int(last or first)))
        found |= dict.fromkeys([*range(low, min(high, MAX_ITEMS)), high])
    return list(found)


def _paths(value: str) -> list[str]:
    paths = []
    for part in _PATH.findall(_REMARK.sub("", value).removesuffix(".")):
        plain = re.split(r"(?:^|\s)and\s", part)
        paths += _CODE.findall(part) or [each.strip().strip("`\"'") for each in plain]
    return [each.strip() for each in paths if each.strip()]
