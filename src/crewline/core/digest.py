"""What a successor needs of a conversation, sorted into the sections of a brief."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from crewline.core import prompts
from crewline.core.fitting import SAID, Passage, Sections
from crewline.core.text import abridged, token
from crewline.core.transcript import OPERATORS, TranscriptEntry, last_line, shortened

_COMMAND, _CONTEXT = 200, 6000
_TOLD_AT_LENGTH, _LOOKS = 200, 30
_ONLY_LOOKS = re.compile(
    r"(?:cd \S+ && )?(?:ls|cat|head|tail|grep|rg|find|sed -n|wc|pwd|echo|tree|which|nl"
    r"|git (?:status|diff|log|show))\b"
)
_LEADS = {
    "prompt": "The agent had just said",
    "answer": "The agent had asked",
    "refusal": "The operator refused this",
}


def digest(conversation: Sequence[TranscriptEntry]) -> Sections:
    """The last reply and the failing commands are not here, but in the brief's `Findings`."""
    by_kind: defaultdict[str, list[TranscriptEntry]] = defaultdict(list)
    for entry in conversation:
        by_kind[entry.kind].append(entry)
    sections = _operators_words(conversation)
    answered = {each.text for each in sections["context"]}
    edited = _paths([each for each in by_kind["tool"] if each.is_edit])
    return {
        **sections,
        "plans": _plans(by_kind["plan"]),
        "todos": [Passage(each.text) for each in by_kind["todos"][-1:] if each.text],
        "state": [Passage(each.text, each.about) for each in _standing(by_kind["state"])],
        "running": [_with_files(each) for each in _standing(by_kind["running"])],
        "attachments": list(dict.fromkeys(map(_with_files, by_kind["attachment"]))),
        "summary": [Passage(each.text) for each in by_kind["summary"][-1:]],
        "replies": [each for each in _replies(conversation) if each.text not in answered],
        "reports": [Passage(each.text, abridged(each.about, 100)) for each in by_kind["report"]],
        "edited": edited,
        "studied": [each for each in _paths(by_kind["tool"]) if each not in edited],
        "passes": _passes(by_kind["tool"]),
    }


def _operators_words(conversation: Sequence[TranscriptEntry]) -> dict[str, list[Passage]]:
    """`context` has what is not theirs, but without which their words can't be understood."""
    sections: dict[str, list[Passage]] = {SAID: [], "context": []}
    proposal, number = "", 0
    for entry in conversation:
        if entry.kind == "reply":
            proposal = entry.text
        if entry.kind not in OPERATORS:
            continue
        number += 1
        is_minor = entry.kind == "prompt" and not prompts.has_rule(entry.text)
        label = "" if entry.text else "who gave no reason"
        sections[SAID].append(Passage(entry.text, label, number, is_minor, entry.device))
        is_answer = entry.kind == "prompt" and prompts.is_short_answer(entry.text)
        lead, text = _LEADS[entry.kind], entry.about or (proposal if is_answer else "")
        if entry.result:
            lead, text = "The command below stands for", entry.result
        if text:
            sections["context"].append(Passage(shortened(text, _CONTEXT), lead, number))
        proposal = ""
    return sections


def _plans(plans: Sequence[TranscriptEntry]) -> list[Passage]:
    """The latest that was approved, and the very latest if that is another."""
    approved = [each for each in plans if each.about == "approved"]
    latest = {each.text: each for each in [*plans[-1:], *approved[-1:]][::-1]}
    return [Passage(each.text, _standing_of(each)) for each in latest.values()]


def _standing_of(plan: TranscriptEntry) -> str:
    where = "on another device" if plan.device else ""
    standing = plan.about if plan.about in ("approved", "proposed", "rejected") else ""
    return ", in ".join(filter(None, [f"{standing} {where}".strip(), *map(token, plan.paths)]))


def _standing(entries: Sequence[TranscriptEntry]) -> list[TranscriptEntry]:
    return [each for each in {each.about: each for each in entries}.values() if each.text]


def _with_files(entry: TranscriptEntry) -> Passage:
    files = " ".join(map(token, entry.paths))
    text = entry.text if entry.text not in entry.paths else ""
    if entry.device:
        files = "it stayed on another device"
    return Passage(": ".join(filter(None, [abridged(text, _COMMAND), files])))


def _replies(conversation: Sequence[TranscriptEntry]) -> Iterator[Passage]:
    """Each once. A short word between two steps is minor, unless it sounds like a finding."""
    steps = [each for each in conversation if each.kind in ("reply", "tool", *OPERATORS)]
    replies: dict[str, Passage] = {}
    for entry, following in zip(steps, [*steps[1:], None], strict=False):
        if entry.kind == "reply":
            is_brief = len(entry.text) < _TOLD_AT_LENGTH and not prompts.findings_in(entry.text)
            is_in_passing = following is not None and following.kind == "tool"
            replies.pop(entry.text, None)
            replies[entry.text] = Passage(entry.text, is_minor=is_brief and is_in_passing)
    return iter(list(replies.values())[:-1])


def _paths(calls: Sequence[TranscriptEntry]) -> list[Passage]:
    """Each once, the latest last."""
    paths = [path for each in calls if not each.has_failed for path in each.paths]
    return [Passage(token(each)) for each in list(dict.fromkeys(paths[::-1]))[::-1]]


def _passes(calls: Sequence[TranscriptEntry]) -> list[Passage]:
    """Commands whose latest run passed. The latest that only look tell what was studied."""
    latest: dict[str, TranscriptEntry] = {}
    for call in calls:
        if call.is_shell:
            latest.pop(call.text, None)
            latest[call.text] = call
    passed = [each for each in latest.values() if not each.has_failed]
    looks = [each for each in passed if _ONLY_LOOKS.match(each.text)]
    checks = [each for each in passed if not _ONLY_LOOKS.match(each.text)]
    return [
        *(Passage(abridged(each.text, _COMMAND), is_minor=True) for each in looks[-_LOOKS:]),
        *(Passage(_with_outcome(each)) for each in checks),
    ]


def _with_outcome(call: TranscriptEntry) -> str:
    return " → ".join(filter(None, [abridged(call.text, _COMMAND), last_line(call.result)]))
