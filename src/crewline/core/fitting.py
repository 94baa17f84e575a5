"""Fitting a brief's passages into so many bytes, and counting what does not fit.

The operator's words are served first. All other sections share what is left by their weights, and
one that needs less than its share leaves the rest to the others. Within a section the longest
passages are shortened first, and only then are whole ones dropped.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from crewline.core import prompts
from crewline.core.text import counted
from crewline.core.transcript import shortened

BYTES_PER_TOKEN = 3
"""On the safe side for prose, and about right for code, paths and other scripts than Latin."""
SAID = "said"

_PASTE_BYTES = 3000
"""People type less than this, so a longer message is taken to hold a paste."""
_LEAST_BYTES = 400
_CUT_NOTE_BYTES = 50


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    label: str = ""
    """Crewline's words about it."""
    number: int = 0
    """Of the operator's message that it is, or that it belongs to."""
    is_minor: bool = False
    """It is dropped before others."""
    device: str = ""
    """Another one, whose operator said it."""


Sections = Mapping[str, Sequence[Passage]]
_Gist = Callable[[str], list[str]]
"""The sentences of a text that are most worth keeping, the best first."""


class Loss(NamedTuple):
    shortened: int
    dropped: int


def fitted(
    sections: Sections, weights: Mapping[str, int], room: int
) -> tuple[dict[str, list[Passage]], dict[str, Loss]]:
    """`weights` has every section but `SAID`. The losses are of those that have any."""
    needs = {name: sum(map(_cost, passages)) for name, passages in sections.items()}
    others = {name: need for name, need in needs.items() if name != SAID}
    reserved = needs.get(SAID, 0)
    if reserved > room:  # pastes must be cut in any case, so they may as well make some room
        typed = sum(min(_cost(each), _PASTE_BYTES) for each in sections[SAID])
        reserved = min(room, max(typed, room // 2, room - sum(others.values())))
    level = _level([(need, weights[name]) for name, need in others.items()], room - reserved)
    shares = {SAID: reserved} | {name: level * weights[name] for name in others}
    kept, losses = {}, {}
    for name, passages in sections.items():
        gist = prompts.rules_in if name == SAID else prompts.findings_in
        kept[name], loss = _within(passages, int(shares[name]), gist)
        if any(loss):
            losses[name] = loss
    return kept, losses


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def _cost(passage: Passage) -> int:
    """With the marks that set off it and each of its lines."""
    return size_of(passage.text) + size_of(passage.label) + 2 * passage.text.count("\n") + 8


def _level(needs: Sequence[tuple[int, int]], room: float) -> float:
    """The most per unit of weight that each (need, weight) may have, if all are to fit."""
    weight_left = sum(weight for _, weight in needs)
    for need, weight in sorted(needs, key=lambda each: each[0] / each[1]):
        if need * weight_left > room * weight:
            return max(room, 0) / weight_left
        room, weight_left = room - need, weight_left - weight
    return max((need for need, _ in needs), default=0)


def _within(passages: Sequence[Passage], room: int, gist: _Gist) -> tuple[list[Passage], Loss]:
    costs = dict(enumerate(map(_cost, passages)))
    least = sum(min(cost, _LEAST_BYTES) for cost in costs.values())
    # The first set the course and the latest are in play, so the second oldest goes first.
    ends = (0, len(passages) - 1)
    for place in sorted(costs, key=lambda n: (not passages[n].is_minor, n in ends, n)):
        if least <= room:
            break
        least -= min(costs.pop(place), _LEAST_BYTES)
    most = int(_level([(cost, 1) for cost in costs.values()], room))
    kept = [
        passages[place] if cost <= most else _clipped(passages[place], most, gist)
        for place, cost in costs.items()
    ]
    return kept, Loss(sum(cost > most for cost in costs.values()), len(passages) - len(kept))


def _clipped(passage: Passage, room: int, gist: _Gist) -> Passage:
    """Its two ends, where people type around a paste, and the gist of what lies between."""
    text, characters = passage.text, len(passage.text) * room // _cost(passage)
    sentences = list(dict.fromkeys(gist(text)))
    while True:
        characters = max(0, characters - _CUT_NOTE_BYTES)
        clipped = replace(passage, text=_ends_and_gist(text, characters, sentences))
        if _cost(clipped) <= room or not characters:
            return clipped
        characters = characters * 9 // 10


def _ends_and_gist(text: str, characters: int, sentences: Sequence[str]) -> str:
    between, room = [], characters * 2 // 3
    for sentence in sentences:
        if len(sentence) < room:
            between.append(sentence)
            room -= len(sentence) + 5
    ends = shortened(text, characters // 3 + room, gap="\0").split("\0")
    head, tail = ends[0], ends[-1]
    between = sorted((s for s in between if s not in head and s not in tail), key=text.index)
    left_out = counted(len(text) - sum(map(len, [head, tail, *between])), "character")
    return " […] ".join([f"{head} [… {left_out} left out]", *between, tail])
