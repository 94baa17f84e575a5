"""A handoff by compaction: keep a brief before it, and add Codex's own summary afterwards."""

import re
from collections.abc import Sequence

from crewline.core.narrative import USUAL
from crewline.hosts import transcripts
from crewline.hosts.codex.rollout import read_summary

_HEADING = re.compile(r"#{1,6} +(.{1,80})|\*\*([^*]{1,80})\*\*:?")
_MEANINGS = {
    "Next step": ("next", "remain"),
    "Dead ends": ("dead end",),
    "Assumptions": ("assum",),
    "Progress": ("progress",),
    "Decisions": ("decision", "constraint", "preference"),
}


def wish(asked: Sequence[str]) -> str:
    """Codex's own prompt for the summary is the operator's to set, so the briefing asks."""
    headings = " and ".join(filter(None, [", ".join(asked[:-1]), asked[-1]]))
    return f"In a summary for a compaction, use the Markdown headings {headings}."


async def narrative_in(transcript: str, asked: Sequence[str]) -> tuple[str, str] | None:
    """That of the compaction which has just ended, and why there is none if one was due."""
    await transcripts.until_written(transcript, lambda rows: read_summary(rows) is not None)
    summary = transcripts.read_end(transcript, read_summary)
    if summary == "":  # OpenAI, as the provider, encrypts every summary
        return None
    return as_narrative(summary or "", asked), "" if summary else "Codex's summary can't be read"


def as_narrative(summary: str, asked: Sequence[str] = USUAL) -> str:
    """The sections that a brief has, under its own headings, whatever the model called them."""
    kept: list[str] = []
    section = None
    for line in summary.splitlines():
        if heading := _HEADING.fullmatch(line.strip()):
            title = (heading[1] or heading[2]).casefold()
            meant = (name for name, signs in _MEANINGS.items() if any(s in title for s in signs))
            named = (name for name in asked if name.casefold() == title.strip("*_: "))
            if section := next(named, None) or next(meant, None):
                kept.append(f"## {section}")
        elif section:
            kept.append(line)
    return "\n".join(kept)
