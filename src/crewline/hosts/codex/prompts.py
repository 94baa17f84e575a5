"""What is the operator's own in a message that Codex has sent in their name."""

from collections.abc import Iterator

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.codex.scripts import parsed
from crewline.hosts.session import OURS, RING
from crewline.hosts.transcripts import objects, text_at

_EDITORS_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST = "## My request for Codex:"
_INIT = "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\n"
_NOTE = "user_note: "


def entries_of(message: str, when: float) -> Iterator[TranscriptEntry]:
    # An editor puts its open files and its selection first, and those may hold the heading too.
    if message.lstrip().startswith(_EDITORS_CONTEXT) and _REQUEST in message:
        message = message.rpartition(_REQUEST)[2].removeprefix("\n")
    if message.startswith((OURS, RING)):
        yield TranscriptEntry("notice", message, at=when)
    elif message.startswith(_INIT):
        yield TranscriptEntry("prompt", "/init", result=message, at=when)
    elif replies := objects(parsed(inside("send_user_message_question_reply", message))):
        for reply in replies:
            yield answer(text_at(reply, "question"), text_at(reply, "answer"), when)
    elif message:
        yield TranscriptEntry("prompt", message, at=when)


def as_typed(message: str) -> str:
    """For the prompt hook. It is empty for a dialog's answers, which are no request."""
    return "".join(each.text for each in entries_of(message, 0) if each.kind != "answer")


def answer(question: str, chosen: str, when: float) -> TranscriptEntry:
    """Codex labels what the operator has typed beside their choice."""
    words = f"\n{chosen}".replace(f"\n{_NOTE}", "\n", 1)[1:]
    return TranscriptEntry("answer", words, about=question, at=when)


def inside(tag: str, message: str) -> str:
    """What a message holds that is all one such element, or else nothing."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    is_element = message.startswith(opening) and message.endswith(closing)
    return message[len(opening) : -len(closing)].strip() if is_element else ""
