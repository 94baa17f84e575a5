"""Whose words a message in the user's role holds, and those words without the host's wrappers.

Claude Code puts much in that role: reports, scheduled prompts, peers' messages and shell output.
The fields of a row say whose it is. Only a row of an older version is judged by its text.
"""

import re

from crewline.hosts.transcripts import Row, objects, text_at

HOSTS_TAG = re.compile(r"<(?!crewline-brief )(?:[a-z]+-[a-z-]+|channel)[ >]")
"""The start of a text that the host has made."""

_INTERRUPTED = "[Request interrupted by user"
_PASTE = re.compile(
    r'(?:\n\n)?<pasted_content id="(\w+)">\n(.*?)\n</pasted_content id="\1">\n{0,2}', re.DOTALL
)
_ESCAPED_PASTE_TAG = re.compile(r"<\\(/?pasted_content)")
_FROM_EDITOR = re.compile(r"<(ide_[a-z_]+)>.*</\1>\s*", re.DOTALL)
_COMMAND = re.compile(r"<command-name>(/[^<]*)</command-name>")


def blocks(content: object) -> list[Row]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)


def is_operators(row: Row) -> bool:
    """Whether nothing in a row, or in a queued command, says that another sent it."""
    return (
        not (row.get("isMeta") or row.get("scheduledTaskId"))
        and (row.get("origin") is None or text_at(row, "origin", "kind") == "human")
        and row.get("promptSource") != "system"
        and row.get("turnOrigin") in (None, "human", "sdk")
        and row.get("commandMode") in (None, "prompt")
        and row.get("rowSource") != "harness"
    )


def is_verbatim(row: Row) -> bool:
    """Whether the host says that it took the text as it was submitted, whatever its looks."""
    return bool(row.get("promptSource") or row.get("humanTurn"))


def looks_made(text: str) -> bool:
    return text.startswith(_INTERRUPTED) or bool(HOSTS_TAG.match(text))


def as_typed(text: str) -> str:
    """Without the frame of each paste, and without what an editor adds of its open file."""
    if "<" in text:
        text = _FROM_EDITOR.sub("", text) if text.startswith("<ide_") else text
        text = _PASTE.sub(lambda paste: _ESCAPED_PASTE_TAG.sub(r"<\1", f"\n{paste[2]}\n"), text)
    return text.strip()


def slash_command(text: str) -> str:
    """`/name arguments`, if the text is the host's record of that."""
    name = _COMMAND.search(text) if text.startswith("<command-") else None
    return f"{name[1]} {as_typed(inside(text, 'command-args'))}".strip() if name else ""


def inside(text: str, tag: str) -> str:
    """What lies between the first opening of a tag and its last closing."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0]
