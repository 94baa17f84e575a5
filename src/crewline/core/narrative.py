"""The part of a brief that a model writes: reading it, checking its figures, carrying it on."""

import re
from dataclasses import asdict, dataclass, replace

MAX_REPLY = 20_000
UNVERIFIED = " (unverified)"
_MAX_ITEMS = 12
_MAX_ITEM = 600
_MAX_CARRIED = 40

_SECTIONS = {
    "progress": "progress",
    "decisions": "decisions",
    "assumptions": "assumptions",
    "dead ends": "dead_ends",
    "next step": "next_step",
    "next steps": "next_step",
}
_HEADING = re.compile(
    rf"[#*_ \d.]{{0,12}}({'|'.join(_SECTIONS)})[*_ ]{{0,4}}(?::[*_ ]{{0,4}}(.*))?", re.IGNORECASE
)
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)]) +")
_NOTHING = re.compile(r"\W*(?:none|nothing|n/?a)?\W*", re.IGNORECASE)
_FIGURE = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*")
# Digits within an id or a hash are no evidence.
_SHOWN = re.compile(rf"(?<![^\W_])((?>{_FIGURE.pattern}))[a-zA-Z]{{0,3}}+(?![^\W_])")
_STATED = re.compile(rf"(?<![\w.,/-])((?>{_FIGURE.pattern}))(?:[%\w]{{1,3}}+)?+(?![\w/])")


@dataclass(frozen=True, slots=True)
class Narrative:
    """Each item is one line. It is stored with a brief."""

    progress: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    dead_ends: tuple[str, ...] = ()
    next_step: tuple[str, ...] = ()


def parsed(reply: str) -> Narrative | None:
    """None if the reply is shapeless: it tells of neither progress nor a next step."""
    sections: dict[str, list[str]] = {}
    items: list[str] = []
    for line in map(str.strip, reply[:MAX_REPLY].splitlines()):
        if heading := _HEADING.fullmatch(line):
            items = sections.setdefault(_SECTIONS[heading[1].casefold()], [])
            line = heading[2] or ""
        bullet = _BULLET.match(line)
        item = line[bullet.end() :] if bullet else line
        if not (_NOTHING.fullmatch(item) or item.startswith("```")):
            items.append(" ".join(item.split())[:_MAX_ITEM])
    narrative = Narrative(**{name: tuple(each[:_MAX_ITEMS]) for name, each in sections.items()})
    return narrative if narrative.progress or narrative.next_step else None


def checked(narrative: Narrative, evidence: str) -> Narrative:
    """Mark each figure that the evidence does not hold."""
    known = {_plain(each) for each in _SHOWN.findall(evidence)}

    def marked(figure: re.Match[str]) -> str:
        return figure[0] if _plain(figure[1]) in known else figure[0] + UNVERIFIED

    return Narrative(
        **{
            name: tuple(_STATED.sub(marked, item) for item in items)
            for name, items in asdict(narrative).items()
        }
    )


def following(earlier: Narrative, later: Narrative) -> Narrative:
    """What was settled stays in the chain by code, whatever a model chooses to repeat."""
    return replace(
        later,
        decisions=_joined(earlier.decisions, later.decisions),
        assumptions=_joined(earlier.assumptions, later.assumptions),
        dead_ends=_joined(earlier.dead_ends, later.dead_ends),
    )


def _joined(earlier: tuple[str, ...], later: tuple[str, ...]) -> tuple[str, ...]:
    """The oldest shaped all that followed and the newest are in play, so the middle goes."""
    items = tuple(dict.fromkeys((*earlier, *later)))
    half = _MAX_CARRIED // 2
    return items if len(items) <= _MAX_CARRIED else (*items[:half], *items[-half:])


def _plain(figure: str) -> str:
    return figure.replace(",", "")
