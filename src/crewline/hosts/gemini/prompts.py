"""What the operator said, in a message that Gemini CLI has put in the user's role."""

import re
from collections.abc import Iterator

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.session import OURS, RING
from crewline.hosts.transcripts import Row, objects, text_at, text_of

_CONTINUE = "Please continue."  # the host's own words, when a reply seems unfinished
_REFERENCES = "\n--- Content from referenced files ---"
_ADDED = re.compile(f"{_REFERENCES}|\n<system_note>\nThe user has explicitly selected")
_REFERENCE = re.compile(r"\nContent from @(.+):\n")
_IMAGE = re.compile(r"@(?:\\.|\S)+\.(?:png|jpe?g|gif|webp|hei[cf])\b", re.IGNORECASE)
_SHELL = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\n"
    r"This produced the following result:\n```\n(.*)\n```",
    re.DOTALL,
)
_STEERING = "User steering update:\n<user_input>\n"
_BACKGROUND = "[Background command "
_BACKGROUND_LOG = re.compile(r"\[Background command [^\n]*?background-(\d+)\.log\]")
_LEFT_PLAN_MODE = "User has manually exited Plan Mode."
_CONTEXT = (
    "<session_context>",
    "<hook_context>",
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context",
)
_NOTICES = (OURS, RING, _LEFT_PLAN_MODE, "<state_snapshot>")


def typed_in(prompt: str) -> str:
    """Without the files that the host appends, or its frame around a hint typed during a turn."""
    if prompt.startswith(_STEERING):
        # The output of a background command comes in the same frame.
        hints = prompt.removeprefix(_STEERING).rpartition("\n</user_input>")[0]
        return hints.partition(_BACKGROUND)[0].strip()
    return _ADDED.split(prompt, maxsplit=1)[0]


def first_text(message: Row) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return text_at(content[0], "text") if content else ""
    return text_of(content)


def said_in(message: Row, when: float, *, is_forced: bool) -> Iterator[TranscriptEntry]:
    """`is_forced` says that a hook has made the turn go on, with this message."""
    first, shown = first_text(message), text_of(message.get("displayContent")).strip()
    if not first or first.startswith(_CONTEXT):
        return
    if first.startswith(_STEERING):
        yield from _steering(first, when)
    elif first.startswith(_NOTICES) or (
        "displayContent" in message and not _comes_from(shown, first, is_forced)
    ):
        yield TranscriptEntry("notice", first, at=when)
        if first.startswith(_LEFT_PLAN_MODE):
            yield TranscriptEntry("state", "", about="mode", at=when)
    elif not shown and (ran := _SHELL.fullmatch(first)):
        command, output = (re.sub(r"\\([\\`])", r"\1", each) for each in ran.groups())
        yield TranscriptEntry("prompt", f"!{command}", at=when)
        yield TranscriptEntry("tool", command, "shell", output, is_shell=True, at=when)
    else:
        yield from _prompt(objects(message.get("content")), first, shown, when)


def _comes_from(shown: str, text: str, is_forced: bool) -> bool:
    """When a turn goes on by itself, `displayContent` is still that of the input before."""
    if shown.startswith("/") and not is_forced and text != _CONTINUE:
        return True
    return shown == text.strip() or ("@" in shown and "@" in text and not is_forced)


def _steering(text: str, when: float) -> Iterator[TranscriptEntry]:
    if hints := typed_in(text):
        yield TranscriptEntry("prompt", hints, at=when)
    for pid in _BACKGROUND_LOG.findall(text):
        yield TranscriptEntry("running", "", about=pid, at=when)


def _prompt(parts: list[Row], first: str, shown: str, when: float) -> Iterator[TranscriptEntry]:
    texts = [text_at(part, "text") for part in parts]
    typed, body = shown or typed_in(first), ""
    if shown.startswith("/") and shown != first and _REFERENCES not in texts:
        body = "".join(each for each in texts if not each.startswith("<hook_context>"))
    yield TranscriptEntry("prompt", typed, result=body, at=when)
    for text in texts[1:]:
        if named := _REFERENCE.fullmatch(text):
            yield TranscriptEntry("attachment", f"@{named[1]}", paths=(named[1],), at=when)
    labels = iter(_IMAGE.findall(typed) if _REFERENCES in texts else ())
    for part in parts:
        if (kind := text_at(part, "inlineData", "mimeType")).startswith("image/"):
            url = f"data:{kind};base64,{text_at(part, 'inlineData', 'data')}"
            yield TranscriptEntry("attachment", next(labels, "an image"), image=url, at=when)
    for label in labels:  # the host has left it out, and the model may have read it by its path
        yield TranscriptEntry("attachment", label, paths=(label[1:].replace("\\", ""),), at=when)
