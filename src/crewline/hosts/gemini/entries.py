"""A Gemini CLI transcript, read as a conversation.

The file is a log of changes to the model's history, which is not what happened:

- A reply is written again, under the same id, as it gains tokens and its calls gain results.
- Compression writes the summary and copies of the latest messages under new ids, and then a
  `$patch` that removes the originals. Nothing marks a copy, so messages in the user's role are
  held until a reply or a `$patch` shows what they are.
- `$rewindTo` is the operator's `/rewind`, but also how the host forgets a turn after Esc, an error
  or a usage limit. Only the second is followed at once by `lastUpdated`. Those words still count.
"""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.gemini.calls import Calls
from crewline.hosts.gemini.prompts import first_text, said_in
from crewline.hosts.transcripts import Row, at, objects, text_at, text_of, time_of

_SUMMED_UP = "Got it. Thanks for the additional context!"
_BLOCKED = "Agent execution blocked: "
_ENDED = ("success", "error", "cancelled")


class _Held(NamedTuple):
    id: str
    when: float
    text: str
    is_users: bool
    entries: list[TranscriptEntry]


def is_reply(row: Row) -> bool:
    """The host writes some lines in the model's place, and those name no model."""
    return row.get("type") == "gemini" and "model" in row


def read_entries(rows: Iterable[Row]) -> Iterator[TranscriptEntry]:
    reader = _Reader()
    for row in rows:
        yield from reader.read(row)
    yield from reader.finish()


class _Reader:
    def __init__(self) -> None:
        self._calls = Calls()
        self._held: list[_Held] = []
        self._times: dict[str, float] = {}
        """When each message in the user's role was first said, by its id or that of a copy."""
        self._times_by_text: dict[int, float] = {}
        self._rewound: float | None = None
        self._is_forced = False
        self._summary = ""
        self._reply_id: str | None = None
        self._has_spoken = False
        self._unanswered: dict[str, Row] = {}
        self._answered: set[str] = set()

    def read(self, row: Row) -> Iterator[TranscriptEntry]:
        if self._rewound is not None:
            if at(row, "$set", "lastUpdated"):
                self._rewound = None
            else:
                yield from self.finish()
        kind = row.get("type")
        if is_reply(row):
            yield from self._reply(row)
        elif kind in ("user", "gemini"):
            self._hold(row)
        elif kind == "warning":
            self._is_forced |= text_at(row, "content").startswith(_BLOCKED)
        elif "$rewindTo" in row:
            yield from self._release()
            self._rewound = self._times.get(str(row["$rewindTo"]))
        elif isinstance(removed := at(row, "$patch", "removeIds"), list):
            yield from self._replaced(set(map(str, removed)))

    def finish(self) -> Iterator[TranscriptEntry]:
        yield from self._release()
        yield from self._give_up_calls()
        if self._rewound:
            yield TranscriptEntry("rewind", "", at=self._rewound)
        self._rewound = None

    def _reply(self, row: Row) -> Iterator[TranscriptEntry]:
        if (reply_id := str(row.get("id"))) != self._reply_id:
            yield from self.finish()
            self._reply_id, self._has_spoken, self._is_forced = reply_id, False, False
            self._answered.clear()
        if not self._has_spoken and (text := text_of(row.get("content"))):
            self._has_spoken = True
            yield TranscriptEntry("reply", text, at=time_of(row.get("timestamp")))
        for call in objects(row.get("toolCalls")):
            if (call_id := str(call.get("id"))) in self._answered:
                continue
            if call.get("status") in _ENDED or call.get("result"):
                self._answered.add(call_id)
                self._unanswered.pop(call_id, None)
                yield from self._calls.entries(call, time_of(call.get("timestamp")))
            else:
                self._unanswered[call_id] = call

    def _give_up_calls(self) -> Iterator[TranscriptEntry]:
        for call in self._unanswered.values():
            yield from self._calls.entries(call, time_of(call.get("timestamp")))
        self._unanswered.clear()

    def _hold(self, row: Row) -> None:
        text, is_users = first_text(row), row["type"] == "user"
        if is_users and not text:
            return  # the results of tools, which their calls have too
        when, entries = time_of(row.get("timestamp")), []
        if is_users:
            entries = list(said_in(row, when, is_forced=self._is_forced))
            self._is_forced = False
        self._held.append(_Held(str(row.get("id")), when, text, is_users, entries))

    def _release(self) -> Iterator[TranscriptEntry]:
        held, self._held = self._held, []
        for each, following in zip_longest(held, held[1:]):
            if _is_summary(each, following):  # the host ended before it wrote the `$patch`
                yield from self._summed_up(each)
            elif each.entries and each.id not in self._times:
                self._times[each.id] = self._times_by_text[hash(each.text)] = each.when
                yield from self._give_up_calls()
                yield from each.entries

    def _replaced(self, removed: set[str]) -> Iterator[TranscriptEntry]:
        """Messages that outlast earlier ones are copies, if one is in the model's role."""
        gone = [number for number, each in enumerate(self._held, 1) if each.id in removed]
        copies = self._held[max(gone, default=0) :]
        if all(each.is_users for each in copies) or not (gone or removed & self._times.keys()):
            return
        del self._held[-len(copies) :]
        yield from self._release()
        for copy, following in zip_longest(copies, copies[1:]):
            if _is_summary(copy, following):
                yield from self._summed_up(copy)
            if copy.is_users:
                self._times[copy.id] = self._times_by_text.get(hash(copy.text), copy.when)

    def _summed_up(self, message: _Held) -> Iterator[TranscriptEntry]:
        if message.text != self._summary:
            self._summary = message.text
            yield TranscriptEntry("summary", message.text, at=message.when)


def _is_summary(message: _Held, following: _Held | None) -> bool:
    """It is in the user's role, and only the host's fixed answer to it marks it."""
    is_answered = following is not None and not following.is_users and following.text == _SUMMED_UP
    return message.is_users and is_answered
