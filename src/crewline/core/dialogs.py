"""A permission dialog in the operator's own session, and the question that stands for it."""

from collections.abc import Mapping
from dataclasses import dataclass

from crewline.core.text import counted, harmless, one_line
from crewline.core.views import Question
from crewline.core.workers import ALLOW, DENY

SETTING = "permissions.remote"
MAX_OPEN = 16
"""For each session. Further dialogs get their questions as earlier ones close."""
MAX_SHOWN = 20_000
MAX_FIELDS = 50
DENIAL = "The operator denied this."

_MAX_NAME = 80
_YES = (ALLOW.lower(), "yes", "y")
_NO = (DENY.lower(), "no", "n")


@dataclass(frozen=True, slots=True)
class Dialog:
    key: str
    """No other dialog of its session has it, before or after."""
    tool: str
    fields: Mapping[str, str]
    """All that is to be allowed, by the host's names for its parts."""
    cut: int = 0
    """Characters that the host's plugin has left out of those."""
    by_subagent: bool = False


@dataclass(frozen=True, slots=True)
class PutDialog:
    """One that has been put to the operator. It is kept until its host has closed it."""

    id: str
    seq: int
    """With `id`, of its question."""
    anchor: str
    key: str
    is_allowed: bool | None = None
    is_with_host: bool = False
    """The host has been given the answer."""


def question(dialog: Dialog) -> Question:
    """What is cut is said first, where the dialog's own text can't hide it."""
    # Short ones first, or a file's content could push its path out of sight.
    ordered = sorted(dialog.fields.items(), key=lambda pair: (len(pair[1]), pair[0]))
    cut = dialog.cut + sum(len(name) + len(value) for name, value in ordered[MAX_FIELDS:])
    room, lines = MAX_SHOWN, []
    for name, value in ordered[:MAX_FIELDS]:
        shown = value[:room]
        room, cut = room - len(shown), cut + len(value) - len(shown) + len(name[_MAX_NAME:])
        lines.append(_field(name, shown))
    who = "A subagent" if dialog.by_subagent else "This session"
    head = [f"{who} asks for permission to use {one_line(dialog.tool[:_MAX_NAME])}."]
    if cut:
        head.append(f"Not shown here: {counted(cut, 'character')}. Its terminal has the rest.")
    head.append("Any answer but Allow denies it.")
    return Question("\n".join([" ".join(head), *lines]), [ALLOW, DENY])


def allows(answer: str) -> bool:
    return answer.strip().lower() in _YES


def is_only_a_choice(answer: str) -> bool:
    return answer.strip().lower() in _YES + _NO


def _field(name: str, value: str) -> str:
    """The lines of a value are indented, so that none can pass for another field."""
    label, lines = one_line(name[:_MAX_NAME]), harmless(value.replace("\r", "\\r")).split("\n")
    return f"{label}: {lines[0]}" if len(lines) == 1 else "\n    ".join([f"{label}:", *lines])
