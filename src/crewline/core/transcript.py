"""A conversation in words that belong to no one host, and the facts that code can draw from it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from crewline.core.text import abridged

_COMMANDS, _STEPS = 20, 5
_REFERENCES = 10
_ANSWER, _COMMAND, _OUTPUT, _STEP = 20_000, 300, 400, 200
_LAST_LINE = 120
_BREAK_NEAR = 200
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----")
_FIRST_WORDS = re.compile(r"\S*(?:\s+[=:]+)?(?:\s+\S+){2}\s|\S*")
_LAST_WORD = re.compile(r"(?<![!-~])[!-~]++\Z")
_REFERENCE = re.compile(
    r"https?://[\w./-]{1,200}/(?:issues|pull|merge_requests|browse)/[\w-]{1,30}"
    r"|(?<![\w&/#.-])(?<!\[Image )(?<!\[Pasted text )(?:[\w.-]{1,60}/[\w.-]{1,60})?#[1-9]\d{0,4}\b"
    r"|\b(?!(?:UTF|SHA|ISO|AES|RFC|GPT|TLS|HTTP)-)[A-Z]{2,10}-[1-9]\d{0,5}\b"
)


Kind = Literal[
    "prompt",
    "answer",
    "refusal",
    "attachment",
    "plan",
    "todos",
    "state",
    "running",
    "summary",
    "reply",
    "report",
    "tool",
    "notice",
    "rewind",
    "warning",
]
OPERATORS: frozenset[Kind] = frozenset({"prompt", "answer", "refusal"})
"""The kinds whose `text` is the operator's own words. No other field of any kind is."""


@dataclass(frozen=True, slots=True)
class TranscriptEntry:
    """One thing that happened in a conversation. It is stored, as a line of JSON.

    | Kind | `text` | Other fields |
    |---|---|---|
    | prompt | What the operator typed or pasted | `result`: the body of a slash command |
    | answer | What they chose or typed in a dialog | `about`: the question |
    | refusal | The reason that they gave, if any | `about`: what they refused |
    | attachment | Its label in the prompt | `paths`, or `image` if it is in no file |
    | plan | The plan | `paths`: its file; `about`: "approved", "proposed" or "rejected" |
    | todos | The whole to-do list, an item a line | |
    | state | What the host's compaction would keep | `about`: its name, as "mode" or "skill x" |
    | running | What runs in the background | `about`: its id; `paths`: its output |
    | summary | The host's summary of a compaction | |
    | reply | What the agent said | |
    | report | What a subagent found | `about`: its job |
    | tool | The command, or the arguments in plain words | `tool`, `result`, `paths`, the flags |
    | notice | A message in the operator's place that is not theirs | |
    | rewind | Nothing | All from `at` on has been taken back |
    | warning | What could not be read, and the way out | |

    A later `state` or `running` replaces one with the same `about`, and an empty one ends it.
    """

    kind: Kind
    text: str
    tool: str = ""
    result: str = ""
    is_shell: bool = False
    has_failed: bool = False
    was_refused: bool = False
    """The operator, a rule or a hook kept the tool from running. It has then failed too."""
    is_edit: bool = False
    """The tool changed its `paths`, and did not just read them."""
    about: str = ""
    paths: tuple[str, ...] = ()
    image: str = ""
    """A `data:` URL. It is moved to a file before the entry is kept."""
    at: float = field(default=0, compare=False)
    """In seconds since the epoch, or 0 if the host does not say."""
    device: str = ""
    """The name of the other device from which it came, whose operator is not ours."""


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


def findings(conversation: Sequence[TranscriptEntry], also: Iterable[str]) -> Findings:
    """`also` is other text that may name an issue, such as the requests and the branch."""
    calls = [each for each in conversation if each.kind == "tool"]
    latest_runs = {each.text: each for each in calls if each.is_shell and not each.was_refused}
    failed = [each for each in calls if each.has_failed and latest_runs.get(each.text) is each]
    replies = [each.text for each in conversation if each.kind == "reply"]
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


def excerpt(conversation: Sequence[TranscriptEntry], characters: int) -> str:
    """As much of the end as fits. A long entry keeps its two ends."""
    kept: list[str] = []
    for entry in reversed([each for each in conversation if each.kind != "notice"]):
        text = spelled_out(entry, characters // 25)
        if (characters := characters - len(text)) < 0:
            kept.append("[earlier steps are left out]")
            break
        kept.append(text)
    return "\n\n".join(reversed(kept))


def spelled_out(entry: TranscriptEntry, room: int) -> str:
    if entry.kind != "tool":
        origin = ", from another device" if entry.device else ""
        return f"[{entry.kind}{origin}] {shortened(entry.text, room)}"
    outcome = "error" if entry.has_failed else "result"
    call = f"[{entry.tool}] {shortened(entry.text, room // 2)}"
    return f"{call}\n[{outcome}] {shortened(entry.result, room)}"


def shortened(text: str, room: int, gap: str = " […] ") -> str:
    """Its two ends. No cut leaves part of a word, or a value without its name: either might be
    a secret that could no longer be recognised."""
    if len(text) <= room:
        return text
    head, tail = text[: room // 2], text[len(text) - room // 2 :]
    if broken := _LAST_WORD.search(head, max(0, len(head) - _BREAK_NEAR)):
        head = head[: broken.start()]
    line_end = tail.find("\n", 0, min(_BREAK_NEAR, len(tail) // 2))
    if (key := _KEY_END.search(tail)) and "-----BEGIN" not in tail[: key.start()]:
        tail = tail[key.end() :]
    elif line_end >= 0:
        tail = tail[line_end + 1 :]
    elif words := _FIRST_WORDS.match(tail, 0, min(_BREAK_NEAR, len(tail) // 2)):
        tail = tail[words.end() :]
    return head.rstrip() + gap + tail


def last_line(output: str) -> str:
    return abridged(output.rstrip().rpartition("\n")[2], _LAST_LINE)


def _step(call: TranscriptEntry) -> str:
    step = f"{call.tool} {abridged(call.text, _STEP)}".strip()
    if not call.has_failed:
        return step
    why = abridged(call.result, _LAST_LINE) if call.was_refused else last_line(call.result)
    how = "was refused" if call.was_refused else "failed"
    return f"{step} ({': '.join(filter(None, [how, why]))})"
