"""A handoff by compaction: keep a brief before it, and add Codex's own summary afterwards."""

import re
from typing import TYPE_CHECKING

from crewline.core.briefs import BriefState, Reason
from crewline.handoff.briefs import Briefs
from crewline.handoff.renewal import Renewal
from crewline.hosts import transcripts
from crewline.hosts.codex.rollout import read_summary
from crewline.hub.base.sessions import Session

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

WISH = (
    "In a summary for a compaction, use the Markdown headings Progress, Decisions, Assumptions, "
    "Dead ends and Next step."
)
"""Codex's own prompt for the summary is the operator's to set, so the briefing asks."""

_HEADING = re.compile(r"#{1,6} +(.{1,80})|\*\*([^*]{1,80})\*\*:?")
_MEANINGS = {
    "Next step": ("next", "remain"),
    "Dead ends": ("dead end",),
    "Assumptions": ("assum",),
    "Progress": ("progress",),
    "Decisions": ("decision", "constraint", "preference"),
}


async def add_summary(hub: "Hub", session: Session) -> None:
    brief = hub.extension(Renewal).under_way(session)
    if brief and brief.reason is Reason.COMPACTION and brief.step is BriefState.READY:
        path = session.notes.get("transcript", "")
        await transcripts.until_written(path, lambda rows: read_summary(rows) is not None)
        summary = transcripts.read_end(path, read_summary)
        failure = "" if summary else "Codex's summary can't be read"
        await hub.extension(Briefs).add_narrative(brief, as_narrative(summary or ""), failure)


def as_narrative(summary: str) -> str:
    """The sections that a brief has, under its own headings, whatever the model called them."""
    kept: list[str] = []
    section = None
    for line in summary.splitlines():
        if heading := _HEADING.fullmatch(line.strip()):
            title = (heading[1] or heading[2]).casefold()
            meant = (name for name, signs in _MEANINGS.items() if any(s in title for s in signs))
            if section := next(meant, None):
                kept.append(f"## {section}")
        elif section:
            kept.append(line)
    return "\n".join(kept)
