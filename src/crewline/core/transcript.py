"""A conversation in words that belong to no one host, and the facts that code can draw from it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

_COMMANDS = _STEPS = 5
_REFERENCES = 10
_ANSWER, _COMMAND, _OUTPUT, _STEP = 4000, 300, 400, 200
_REFERENCE = re.compile(
    r"https?://[\w./-]{1,200}/(?:issues|pull|merge_requests|browse)/[\w-]{1,30}"
    r"|(?<![\w&/#.-])(?:[\w.-]{1,60}/[\w.-]{1,60})?#[1-9]\d{0,4}\b"
    r"|\b(?!(?:UTF|SHA|ISO|AES|RFC|GPT|TLS|HTTP)-)[A-Z]{2,10}-[1-9]\d{0,5}\b"
)


@dataclass(frozen=True, slots=True)
class TranscriptEntry:
    kind: Literal["prompt", "reply", "tool"]
    text: str
    """For a tool, its arguments; for the shell, the command."""
    tool: str = ""
    result: str = ""
    is_shell: bool = False
    has_failed: bool = False


@dataclass(frozen=True, slots=True)
class FailedCall:
    """A command and the end of its output. It is stored with a brief's findings."""

    command: str
    output: str


@dataclass(frozen=True, slots=True)
class Findings:
    """What code has drawn from a transcript. It is stored with a brief."""

    last_reply: str = ""
    last_steps: tuple[str, ...] = ()
    failures: tuple[FailedCall, ...] = ()
    """Recent commands whose latest run failed."""
    references: tuple[str, ...] = ()


def findings(remarks: Sequence[TranscriptEntry], also: Iterable[str]) -> Findings:
    """`also` is other text that may name an issue, such as the requests and the branch."""
    calls = [each for each in remarks if each.kind == "tool"]
    latest_runs = {each.text: each for each in calls if each.is_shell}
    failed = [each for each in calls if each.has_failed and latest_runs.get(each.text) is each]
    replies = [each.text for each in remarks if each.kind == "reply"]
    named = (found for text in also for found in _REFERENCE.findall(text))
    return Findings(
        last_reply=shortened(replies[-1], _ANSWER) if replies else "",
        last_steps=tuple(_step(each) for each in calls[-_STEPS:]),
        failures=tuple(
            FailedCall(shortened(each.text, _COMMAND), each.result.strip()[-_OUTPUT:])
            for each in failed[-_COMMANDS:]
        ),
        references=tuple(dict.fromkeys(named))[:_REFERENCES],
    )


def excerpt(remarks: Sequence[TranscriptEntry], characters: int) -> str:
    """As much of the end as fits. A long remark keeps its two ends."""
    kept: list[str] = []
    for remark in reversed(remarks):
        text = spelled_out(remark, characters // 25)
        if (characters := characters - len(text)) < 0:
            kept.append("[earlier steps are left out]")
            break
        kept.append(text)
    return "\n\n".join(reversed(kept))


def spelled_out(remark: TranscriptEntry, room: int) -> str:
    if remark.kind != "tool":
        return f"[{remark.kind}] {shortened(remark.text, room)}"
    outcome = "error" if remark.has_failed else "result"
    call = f"[{remark.tool}] {shortened(remark.text, room // 2)}"
    return f"{call}\n[{outcome}] {shortened(remark.result, room)}"


def shortened(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    return f"{text[: room // 2]} […] {text[len(text) - room // 2 :]}"


def _step(call: TranscriptEntry) -> str:
    arguments = " ".join(shortened(call.text, _STEP).split())
    return f"{call.tool} {arguments}" + (" (failed or was refused)" if call.has_failed else "")
