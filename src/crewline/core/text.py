"""Other people's text, made safe to show, and small pieces of wording."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# Controls that drive a terminal, and invisible characters that reorder or hide text.
_HARMFUL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
    "\U000e0000-\U000e007f]|\r(?!\n)"
)
# Crewline's own tags, and those in which hosts wrap what we hand them.
_FRAME_TAG = re.compile(
    r"[<\uff1c\ufe64](?=[\s/\\\u00ad\u200b-\u200f\u2060\ufeff]{0,64}"
    r"(?:crewline|system-reminder|task-notification))",
    re.IGNORECASE,
)


def harmless(text: str) -> str:
    """Spell out control characters, as in `\\x1b`. Newlines and tabs stay."""
    return _HARMFUL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def inert(text: str) -> str:
    """Harmless, and unable to open or close a frame. All else stays byte for byte."""
    return _FRAME_TAG.sub("&lt;", harmless(text))


def one_line(text: str) -> str:
    return " ".join(inert(text).split())


def quoted(text: str, limit: int = 500) -> str:
    """One line in double quotes that the text itself can't end."""
    shown = text if len(text) <= limit else text[:limit] + "…"
    return '"' + one_line(shown.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def duration(seconds: float) -> str:
    whole = max(0, round(seconds))
    for size, unit, small, small_unit in (
        (86400, "d", 3600, "h"),
        (3600, "h", 60, "m"),
        (60, "m", 1, "s"),
    ):
        if whole >= size:
            rest = whole % size // small
            return f"{whole // size}{unit}" + (f"{rest}{small_unit}" if rest else "")
    return f"{whole}s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(items: Iterable[str], limit: int = 10) -> str:
    everything = list(items)
    rest = len(everything) - limit
    return ", ".join(everything[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, with a space before it, or nothing."""
    by_folded = {word.casefold(): word for word in known}
    nearest = get_close_matches(typed.casefold()[:64], by_folded, n=3)
    return f" Did you mean {' or '.join(by_folded[word] for word in nearest)}?" if nearest else ""
