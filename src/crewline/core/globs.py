"""Whether two globs can match one path.

Glob libraries match a pattern against a path. Leases must compare two patterns, before the files
exist, so this walks both at once. `*`, `?` and `[a-z]` stay within a segment, `**` spans any
number of segments, and `{a,b}` lists alternatives.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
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
        for alternative in _alternatives(glob)
        for tokens in (_TOKENS, _TOKENS_WITH_CLASSES)
    )
    return tuple(dict.fromkeys(patterns))


def intersect(first: Pattern, second: Pattern) -> bool:
    return _can_align(first, second, ANY_SEGMENTS, _segments_meet)


def _alternatives(glob: str) -> list[str]:
    done: list[str] = []
    open_ones = [glob]
    while open_ones:
        text = open_ones.pop()
        if braces := _BRACES.search(text):
            before, behind = text[: braces.start()], text[braces.end() :]
            open_ones += [before + option + behind for option in braces[1].split(",")]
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
    """Search the pairs of positions that some common text can reach, each pair once."""
    goal = (len(first), len(second))
    reached = {(0, 0)}
    frontier = [(0, 0)]
    while frontier:
        i, j = frontier.pop()
        if (i, j) == goal:
            return True
        steps = []
        if star in (*first[i : i + 1], *second[j : j + 1]):
            steps = [(i + 1, j), (i, j + 1)]  # the star ends, or swallows the other side's item
        elif i < goal[0] and j < goal[1] and meet(first[i], second[j]):
            steps = [(i + 1, j + 1)]
        for step in steps:
            if step[0] <= goal[0] and step[1] <= goal[1] and step not in reached:
                reached.add(step)
                frontier.append(step)
    return False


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
