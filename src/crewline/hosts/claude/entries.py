"""The whole conversation in a Claude Code transcript, read as a stream.

The file only grows: a compaction adds its summary, and a rewind shows as a second message with the
same parent. `words` says whose a message is, and `calls` follows the tools.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.claude import words
from crewline.hosts.claude.calls import Calls, Entries, running, skill
from crewline.hosts.session import OURS, RING
from crewline.hosts.transcripts import Row, at, objects, text_at, text_of, time_of

_PLAN_MODE = "Plan mode is on: change nothing until the operator has approved a plan."
_MENTIONS = ("file", "directory", "already_read_file", "pdf_reference")
_ORIGINAL = "An image was pasted from this file"
_IMAGE_SOURCE = re.compile(r"^\[Image: source: (.+?)(?:, original \d.*)?\]$", re.MULTILINE)
_SUMMARY_OPENING = re.compile(
    r"This session is being continued.*\s*(?:<system-reminder>\n.*\n.*\n)?"
)
_SUMMARY_CLOSING = "\n\nIf you need specific details from before compaction"


def read_entries(rows: Iterable[Row]) -> Entries:
    reader = _Reader()
    for row in rows:
        if not row.get("isSidechain"):
            yield from reader.read(row)
    yield from reader.settle()


class _Reader:
    def __init__(self) -> None:
        self._calls = Calls()
        self._held: list[TranscriptEntry] = []
        """A prompt and its images. The next row may have its command's body."""
        self._is_command = False
        self._branches: dict[str, tuple[str, float]] = {}
        """The id and time of each message that began a turn, by its parent's id, oldest first."""
        self._mode: str | None = ""
        self._takes_mentions = False
        """After a compaction the host attaches files too, and those the operator did not name."""

    def read(self, row: Row) -> Iterable[TranscriptEntry]:
        match row.get("type"):
            case "assistant":
                return self._assistant(row)
            case "user":
                return self._user(row)
            case "attachment" if isinstance(row.get("attachment"), dict):
                return self._attachment(row, row["attachment"])
            case "system":
                return self._system(row)
        return ()

    def settle(self) -> Entries:
        """No more will come of the turn so far."""
        yield from self._release()
        yield from self._calls.unanswered()

    def _release(self) -> list[TranscriptEntry]:
        held, self._held = self._held, []
        if held and self._is_command and " " not in held[0].text and not held[0].result:
            held[0] = replace(held[0], kind="notice")  # as `/clear`, which the mod runs too
        return held

    def _assistant(self, row: Row) -> Entries:
        yield from self._release()
        self._takes_mentions = False
        if row.get("isApiErrorMessage") or at(row, "message", "model") == "<synthetic>":
            return
        when = time_of(row.get("timestamp"))
        for block in words.blocks(at(row, "message", "content")):
            if block.get("type") == "tool_use":
                self._calls.begin(block, when)
            elif text := text_at(block, "text"):
                yield TranscriptEntry("notice" if text.startswith(OURS) else "reply", text, at=when)

    def _user(self, row: Row) -> Entries:
        when, blocks = time_of(row.get("timestamp")), words.blocks(at(row, "message", "content"))
        if results := [each for each in blocks if each.get("type") == "tool_result"]:
            for block in results:
                yield from self._calls.end(block, row, when)
        elif row.get("isCompactSummary"):
            yield from self.settle()
            self._takes_mentions = False
            yield TranscriptEntry("summary", _summary(text_of(blocks)), at=when)
        elif row.get("isMeta") and not row.get("promptSource") and row.get("origin") is None:
            yield from self._companion(row, text_of(blocks), when)
        else:
            yield from self.settle()
            parent, name = text_at(row, "parentUuid"), text_at(row, "uuid")
            if parent in self._branches:
                if self._branches[parent][0] == name:
                    return  # the same row, written again
                yield from self._rewind(parent)
            if parent and when:
                self._branches[parent] = name, when
            if mode := text_at(row, "permissionMode"):
                yield from self._set_mode(is_planning=mode == "plan", when=when)
            yield from self._message(row, blocks, when)

    def _rewind(self, parent: str) -> Entries:
        since = self._branches[parent][1]
        while self._branches.popitem()[0] != parent:
            pass
        self._mode = None  # its last entry may be among those taken back
        yield TranscriptEntry("rewind", "", at=since)

    def _message(self, row: Row, blocks: list[Row], when: float) -> Entries:
        text = text_at(row, "pluginPrompt", "text") or text_of(blocks)
        is_operators, is_verbatim = words.is_operators(row), words.is_verbatim(row)
        command = "" if row.get("promptSource") == "typed" else words.slash_command(text)
        if is_operators and command:
            typed = command
        elif is_operators and not is_verbatim and text.startswith("<bash-input>"):
            typed = f"!{words.inside(text, 'bash-input')}"
        elif is_operators and (is_verbatim or not words.looks_made(text)):
            typed = words.as_typed(text_of([each for each in blocks if not _is_reminder(each)]))
        else:
            if text.startswith("<task-notification>"):
                yield from self._calls.notified(text, when)
            if text and not text.startswith(("<bash-stdout>", "<local-command-")):
                yield TranscriptEntry("notice", command or text, at=when)
            return
        if typed.startswith((OURS, RING)):
            yield TranscriptEntry("notice", typed, at=when)
            return
        self._is_command, self._takes_mentions = bool(command), True
        self._held = [TranscriptEntry("prompt", typed, at=when)] if typed else []
        self._held += _images(row, blocks, when)

    def _companion(self, row: Row, text: str, when: float) -> Entries:
        """What the host adds to a prompt or a call, or says by itself."""
        if row.get("sourceToolUseID") or words.looks_made(text):
            return  # a skill's body, or a reminder
        if text.startswith("[Image"):
            # The host may have shrunk an image, so the file that was pasted is worth knowing.
            for file in _IMAGE_SOURCE.findall(text):
                self._held.append(TranscriptEntry("attachment", _ORIGINAL, paths=(file,), at=when))
            return
        if self._held and self._is_command and not self._held[0].result:
            self._held[0] = replace(self._held[0], result=text.strip())
        elif text:
            yield from self._release()
            yield TranscriptEntry("notice", text, at=when)

    def _attachment(self, row: Row, attached: Row) -> Entries:
        kind = text_at(attached, "type")
        if kind.startswith("hook_"):  # most are, so they are passed over first
            return
        when = time_of(row.get("timestamp"))
        if kind == "queued_command":
            yield from self._release()
            yield from self._message(attached, words.blocks(attached.get("prompt")), when)
        elif found := list(self._state(kind, attached, when)):
            yield from self._release()
            yield from found

    def _state(self, kind: str, attached: Row, when: float) -> Entries:
        match kind:
            case "plan_mode" | "plan_mode_exit":
                self._calls.plan_file = text_at(attached, "planFilePath")
                yield from self._set_mode(is_planning=kind == "plan_mode", when=when)
            case "goal_status":
                goal = "" if attached.get("met") else text_at(attached, "condition")
                yield TranscriptEntry("state", goal, about="goal", at=when)
            case "invoked_skills":
                names = (text_at(each, "name") for each in objects(attached.get("skills")))
                yield from (skill(name, when) for name in names if name)
            case "task_status" if task := text_at(attached, "taskId"):
                is_running = attached.get("status") == "running"
                what = text_at(attached, "description") if is_running else ""
                yield running(task, what, text_at(attached, "outputFilePath"), when)
            case _ if kind in _MENTIONS and self._takes_mentions:
                if path := text_at(attached, "filename") or text_at(attached, "path"):
                    label = f"@{text_at(attached, 'displayPath') or path}"
                    yield TranscriptEntry("attachment", label, paths=(path,), at=when)

    def _set_mode(self, *, is_planning: bool, when: float) -> Entries:
        file = self._calls.plan_file
        mode = _PLAN_MODE + (f" Its file is {file}" if file else "") if is_planning else ""
        if mode != self._mode:
            self._mode = mode
            yield TranscriptEntry("state", mode, about="mode", at=when)

    def _system(self, row: Row) -> Entries:
        when = time_of(row.get("timestamp"))
        if row.get("subtype") == "scheduled_task_fire":
            yield from self._calls.fired(text_at(row, "taskId"), when)
        elif row.get("subtype") == "local_command":
            text = text_at(row, "content")
            if words.slash_command(text):
                yield from self._release()
                yield from self._message(row, words.blocks(text), when)
                yield from self._release()  # it has no body


def _is_reminder(block: Row) -> bool:
    text = text_at(block, "text").strip()
    return text.startswith("<system-reminder>") and text.endswith("</system-reminder>")


def _images(row: Row, blocks: list[Row], when: float) -> Entries:
    """Each as data, even if it was pasted from a file: a screenshot's file is often gone soon."""
    numbers = row.get("imagePasteIds")
    labels = (f"[Image #{each}]" for each in (numbers if isinstance(numbers, list) else ()))
    for block in blocks:
        if block.get("type") == "image" and (data := text_at(block, "source", "data")):
            url = f"data:{text_at(block, 'source', 'media_type')};base64,{data}"
            yield TranscriptEntry("attachment", next(labels, "[Image]"), image=url, at=when)


def _summary(text: str) -> str:
    opening = _SUMMARY_OPENING.match(text)
    return text[opening.end() if opening else 0 :].rsplit(_SUMMARY_CLOSING, 1)[0].strip()
