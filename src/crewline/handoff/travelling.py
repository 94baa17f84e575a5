"""What of a brief's conversation leaves this device, and what is made of one that comes to it.

All of this is too slow for the hub's loop.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crewline.core import conversation
from crewline.core.briefs import Brief
from crewline.core.digest import digest
from crewline.core.text import listed
from crewline.core.transcript import OPERATORS, Findings, TranscriptEntry, findings, shortened
from crewline.handoff import archive, writing

_LAST_REPLY, _FAILURES = 4000, 5
_WHY = re.compile(r"( \((?:failed|was refused)): .*")
_ONLY_HERE = ("state", "running", "notice", "rewind", "warning")


class Outgoing(NamedTuple):
    text: str
    conversation: str
    """As lines of JSON."""
    stayed: str
    """A sentence about what does not go, if anything."""


def outgoing(brief: Brief, device: str, room: int, home: Path, *, shares_all: bool) -> Outgoing:
    """Unless it `shares_all`: the first and the latest requests, and the end of the work."""
    whole, log, stayed = archive.read(home, brief.id), brief.journal, ""
    going = whole
    if not (shares_all and whole):
        going = conversation.lacking([], [log.first_request, *log.interrupted, *log.requests])
        stayed = _what_stays(whole, going, device)
        named = findings([], (each.text for each in going)).references
        brief = replace(brief, findings=replace(_end_of(brief.findings), references=named))
    brief = replace(brief, marks={}, warnings=(*brief.warnings, *filter(None, [stayed])))
    going = _from_device(going, device)
    _, text = writing.written(brief, digest(going), room, home)
    return Outgoing(text, archive.encoded(going).decode(), stayed)


def keep_incoming(
    home: Path, brief_id: str, text: str, lines: str, device: str, own_id: str
) -> None:
    """Nothing in it is our operator's, but for what our own earlier brief shows to be."""
    came, _ = conversation.bounded(archive.decoded(lines.encode().splitlines()))
    if not lines:  # release 0.1 sends the text alone
        came, _ = conversation.bounded([TranscriptEntry("summary", text)])
    whole = conversation.joined([archive.read(home, own_id), _from_device(came, device)])
    archive.write(home, brief_id, whole)


def _from_device(entries: Sequence[TranscriptEntry], device: str) -> list[TranscriptEntry]:
    """A file that it names as attached, or as the plan's, would be another file here."""
    return [
        replace(each, device=device, image="", paths=each.paths if each.kind == "tool" else ())
        for each in entries
        if each.kind not in _ONLY_HERE
    ]


def _end_of(found: Findings) -> Findings:
    return replace(
        found,
        last_reply=shortened(found.last_reply, _LAST_REPLY),
        last_steps=tuple(_WHY.sub(r"\1)", each) for each in found.last_steps),
        failures=found.failures[-_FAILURES:],
    )


def _what_stays(
    whole: Sequence[TranscriptEntry], going: Sequence[TranscriptEntry], device: str
) -> str:
    kinds = Counter(each.kind for each in whole)
    counts = {
        "the operator's other messages": sum(kinds[each] for each in OPERATORS) - len(going),
        "the agent's earlier replies": kinds["reply"] - 1,
        "plans and to-do lists": kinds["plan"] + kinds["todos"],
        "summaries and subagents' reports": kinds["summary"] + kinds["report"],
        "attachments": kinds["attachment"],
        "tools' results": kinds["tool"],
    }
    if parts := listed(f"{what} ({number:,})" for what, number in counts.items() if number > 0):
        advice = "With handoff.share_conversation on there, they go along."
        return f"These stayed on {device}: {parts}. {advice}"
    return ""
