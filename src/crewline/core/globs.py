"""Whether two globs can match one path.

Glob libraries match a pattern against a path. Leases must compare two patterns, before the files
exist, so this walks both at once. `*`, `?` and `[a-z]` stay within a segment, `**` spans any
number of segments, and `{a,b}` lists alternatives.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

from crewline.core.errors import Refusal
from crewline.core.text import quoted

MAX_ALTERNATIVES = 16

# A segment is a sequence of tokens: one literal character, or a wildcard of two or more.
Segment = tuple[str, ...]
Pattern = tuple[Segment, ...]
_ANY_CHARACTERS = "**"
_ANY_CHARACTER = "??"
ANY_SEGMENTS: Segment = ("/**/",)

_WILDCARD = re.compile(r"[*?]|\[[^/\]]+\]|\{[^{}]*,[^{}]*\}")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_TOKENS = re.compile(r"\*+|.", re.DOTALL)
_TOKENS_WITH_CLASSES = re.compile(r"\[[^\]]+\]|\*+|.", re.DOTALL)

Item = TypeVar("Item")


def is_glob(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def literal(path: str) -> Pattern:
    return tuple(tuple(segment) for segment in path.split("/") if segment)


@lru_cache(maxsize=4096)
def readings(glob: str) -> tuple[Pattern, ...]:
    """Every pattern that `glob` may mean.

    Brackets are read both ways, because `app/[id]/page.tsx` is a common file name.
    """
    patterns = (
        tuple(_segment(part, tokens) for part in alternative.split("/") if part)
        for alternative in alternatives(glob)
        for tokens in (_TOKENS, _TOKENS_WITH_CLASSES)
    )
    return tuple(dict.fromkeys(patterns))


def intersect(first: Pattern, second: Pattern) -> bool:
    return _can_align(first, second, ANY_SEGMENTS, _segments_meet)


def alternatives(glob: str) -> list[str]:
    done: list[str] = []
    open_ones = [glob]
    while open_ones:
        text = open_ones.pop()
        if braces := _BRACES.search(text):
            before, behind = text[: braces.start()], text[braces.end() :]
            open_ones += [before + option + behind for option in braces[1].split(",")[::-1]]
        else:
            done.append(text)
        if len(done) + len(open_ones) > MAX_ALTERNATIVES:
            raise Refusal(
                "too_large",
                f"{quoted(glob, 60)} has over {MAX_ALTERNATIVES} alternatives. Use a wider glob.",
            )
    return done


def _segment(text: str, tokens: re.Pattern[str]) -> Segment:
    if text == "**":
        return ANY_SEGMENTS
    wildcards = {"*": _ANY_CHARACTERS, "?": _ANY_CHARACTER}
    return tuple(wildcards.get(token[0], token) for token in tokens.findall(text))


def _can_align(
    first: Sequence[Item], second: Sequence[Item], star: Item, meet: Callable[[Item, Item], bool]
) -> bool:
    """Whether some text fits both, in at most one step for each pair of their items."""
    if star not in first:
        first, second = second, first
    if star not in first:
        return len(first) == len(second) and all(map(meet, first, second))
    head, *middle, tail = _runs(first, star)
    if star in second:  # each side's star can swallow the other's middle, so only the ends count
        other_head, *_, other_tail = _runs(second, star)
        return all(map(meet, head, other_head)) and all(map(meet, tail[::-1], other_tail[::-1]))
    at, end = len(head), len(second) - len(tail)
    if at > end or not (all(map(meet, head, second)) and all(map(meet, tail, second[end:]))):
        return False
    for run in middle:  # its earliest place leaves the most room for the rest
        while at <= end - len(run) and not all(map(meet, run, second[at : at + len(run)])):
            at += 1
        at += len(run)
    return at <= end


def _runs(items: Sequence[Item], star: Item) -> list[Sequence[Item]]:
    """What lies before, between and after the stars."""
    stars = [index for index, item in enumerate(items) if item == star]
    return [items[start + 1 : end] for start, end in pairwise([-1, *stars, len(items)])]


@lru_cache(maxsize=16384)
def _segments_meet(first: Segment, second: Segment) -> bool:
    return first == second or _can_align(first, second, _ANY_CHARACTERS, _tokens_meet)


def _tokens_meet(first: str, second: str) -> bool:
    if first == second or _ANY_CHARACTER in (first, second):
        return True
    if len(first) == len(second) == 1:
        return False
    # Two classes that share a character share one that is named in them, or a neighbour of one.
    near = {ord(character) + step for character in first + second for step in (-1, 0, 1)}
    candidates = (chr(code) for code in near if 0 < code <= 0x10FFFF)
    return any(_accepts(first, each) and _accepts(second, each) for each in candidates)


def _accepts(token: str, character: str) -> bool:
    if len(token) == 1:
        return token == character
    return fnmatchcase(character, "[!" + token[2:] if token.startswith("[^") else token)
