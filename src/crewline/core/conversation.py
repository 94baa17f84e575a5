"""Making one conversation of a chain's: bounding it, and joining transcript, hooks and briefs."""

import heapq
import math
from bisect import bisect
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter, itemgetter

from crewline.core import prompts
from crewline.core.transcript import OPERATORS, TranscriptEntry, shortened

MAX_REQUEST = 100_000

_FIRST_KEPT = 50
_PER_ENTRY = 50
_KEY_CHARACTERS, _DISTINCT = 60, 20
_SAME_MOMENT_SECONDS = 60
_NEAR = 25
"""The messages on either side of a hook's time, among which its prompt is looked for first."""

_Numbered = tuple[int, TranscriptEntry]


@dataclass(slots=True)
class _Shelf:
    """Keeps the latest entries in full and those before them in short. The middle goes first."""

    full: int
    """The characters of each text of an entry in full, as `short` is of one in short."""
    short: int
    room: int
    """For those in full together. Those in short have half as much."""
    first: list[_Numbered] = field(default_factory=list)
    older: deque[_Numbered] = field(default_factory=deque)
    latest: deque[_Numbered] = field(default_factory=deque)
    latest_size: int = 0
    older_size: int = 0
    dropped: int = 0

    def add(self, number: int, entry: TranscriptEntry) -> None:
        entry = _cut(entry, self.full)
        self.latest.append((number, entry))
        self.latest_size += _size(entry)
        while self.latest_size > self.room:
            number, entry = self.latest.popleft()
            self.latest_size -= _size(entry)
            self._keep_short(number, _cut(entry, self.short))

    def __iter__(self) -> Iterator[_Numbered]:
        return iter([*self.first, *self.older, *self.latest])

    def _keep_short(self, number: int, entry: TranscriptEntry) -> None:
        if len(self.first) < _FIRST_KEPT:
            self.first.append((number, entry))
            return
        self.older.append((number, entry))
        self.older_size += _size(entry)
        while self.older_size > self.room // 2:
            self.older_size -= _size(self.older.popleft()[1])
            self.dropped += 1


def bounded(entries: Iterable[TranscriptEntry]) -> tuple[list[TranscriptEntry], int]:
    """At most some 4 million characters of a stream of any length, and how many entries went.

    Each sort of entry has its own room, so no amount of tool output crowds out a word of anyone's.
    """
    operators, agents = _Shelf(MAX_REQUEST, 4000, 1_000_000), _Shelf(30_000, 400, 500_000)
    hosts, tools = _Shelf(30_000, 400, 300_000), _Shelf(10_000, 200, 700_000)
    notices = _Shelf(400, 100, 50_000)
    shelves = {"reply": agents, "report": agents, "tool": tools, "notice": notices}
    shelves |= dict.fromkeys(OPERATORS, operators)
    rewinds: list[tuple[int, float]] = []
    for number, entry in enumerate(entries):
        if entry.kind == "rewind":
            rewinds.append((number, entry.at))
        else:
            shelves.get(entry.kind, hosts).add(number, entry)
    kept = heapq.merge(operators, agents, hosts, tools, notices, key=itemgetter(0))
    dropped = sum(each.dropped for each in (operators, agents, hosts, tools))
    return list(_not_rewound(kept, rewinds)), dropped


def since(
    entries: Iterable[TranscriptEntry], mark: float, taken_back: set[float]
) -> Iterator[TranscriptEntry]:
    """Those after a mark. The times of earlier ones that were rewound are added to `taken_back`."""
    before: list[float] = []
    for entry in entries:
        if entry.kind == "rewind":
            taken_back.update(at for at in before if 0 < entry.at <= at)
        elif 0 < entry.at <= mark:
            before.append(entry.at)
            continue
        yield entry


def joined(conversations: Sequence[Sequence[TranscriptEntry]]) -> list[TranscriptEntry]:
    """Those of several briefs, in the order of time. What their chains share comes once."""
    whole: list[TranscriptEntry] = []
    for conversation in conversations:
        known = {_identity(each) for each in whole}
        new = [each for each in conversation if _identity(each) not in known]
        whole = list(heapq.merge(whole, new, key=_time))
    return whole


def continued(
    earlier: Sequence[TranscriptEntry],
    read: Sequence[TranscriptEntry],
    heard: Sequence[TranscriptEntry],
) -> list[TranscriptEntry]:
    """`earlier`, what has been `read` since, and what else the hub has `heard`, in order of time.

    A transcript may be late, damaged or gone, and no word of the operator's may be lost with it.
    """
    new = heapq.merge(read, _unread(read, heard), key=attrgetter("at"))
    # The last brief may have had from a hook what the transcript shows only now.
    said = {_plain(each.text): each.at for each in earlier if each.kind in OPERATORS}

    def is_repeat(entry: TranscriptEntry) -> bool:
        at = said.pop(_plain(entry.text), None) if entry.kind in OPERATORS else None
        return at is not None and abs(entry.at - at) < _SAME_MOMENT_SECONDS

    fresh = (each for each in new if not is_repeat(each))
    # A session may have begun before the brief that it then took up.
    timed = heapq.merge(
        ((each.at, each) for each in earlier),
        ((each.at or math.inf, each) for each in fresh),
        key=itemgetter(0),
    )
    return [entry for _, entry in timed]


def lacking(conversation: Sequence[TranscriptEntry], texts: Iterable[str]) -> list[TranscriptEntry]:
    """Prompts for those of the texts that it does not hold."""
    known = [_plain(each.text) for each in conversation if each.kind in (*OPERATORS, "notice")]
    wanted = (each for each in dict.fromkeys(texts) if each)
    return [
        TranscriptEntry("prompt", text)
        for text in wanted
        if not any(_holds(each, _key(text)) for each in known)
    ]


def is_same_prompt(text: str, request: str) -> bool:
    """Whether a transcript's text is that of a request which a hook has reported."""
    return _holds(_plain(text[: 10 * _KEY_CHARACTERS]), _key(request))


def _unread(
    read: Sequence[TranscriptEntry], heard: Sequence[TranscriptEntry]
) -> Iterator[TranscriptEntry]:
    """What was heard and not read. The same words may come twice, so the nearest in time pair."""
    texts = [(each.at, _plain(each.text)) for each in read if each.kind in (*OPERATORS, "notice")]
    texts.sort(key=itemgetter(0))
    keys = [_key(each.text) for each in heard]

    def rows_near(at: float) -> range:
        middle = bisect(texts, at, key=itemgetter(0))
        return range(max(0, middle - _NEAR), min(len(texts), middle + _NEAR))

    pairs = sorted(
        (abs(texts[row][0] - heard[hook].at), hook, row)
        for hook, key in enumerate(keys)
        for row in rows_near(heard[hook].at)
        if _holds(texts[row][1], key)
    )
    paired: dict[int, int] = {}
    found: set[int] = set()
    for _, hook, row in pairs:
        if hook not in found and paired.setdefault(row, hook) == hook:
            found.add(hook)
    # A transcript's times may be far off, or missing.
    spare = Counter(
        text[:_KEY_CHARACTERS] for row, (_, text) in enumerate(texts) if row not in paired
    )
    everything = " ".join(text for _, text in texts)
    for hook, key in enumerate(keys):
        if hook in found:
            continue
        if spare[key]:
            spare[key] -= 1
            found.add(hook)
        elif len(key) >= _DISTINCT and _plain(heard[hook].text) in everything:
            found.add(hook)  # a host may join several messages into one
    return (each for hook, each in enumerate(heard) if hook not in found)


def _not_rewound(
    entries: Iterable[_Numbered], rewinds: Sequence[tuple[int, float]]
) -> Iterator[TranscriptEntry]:
    """A prompt that was taken back stays as a notice, or the hooks' copy would bring it back."""
    for number, entry in entries:
        is_rewound = any(number < after and 0 < at <= entry.at for after, at in rewinds)
        if entry.kind == "prompt" and (is_rewound or entry.text.startswith(prompts.OURS)):
            yield TranscriptEntry("notice", shortened(entry.text, 400), at=entry.at)
        elif not is_rewound:
            yield entry


def _cut(entry: TranscriptEntry, room: int) -> TranscriptEntry:
    if len(entry.text) <= room and len(entry.result) <= room and len(entry.about) <= room:
        return entry
    text, result, about = (
        shortened(each, room) for each in (entry.text, entry.result, entry.about)
    )
    return replace(entry, text=text, result=result, about=about)


def _size(entry: TranscriptEntry) -> int:
    return len(entry.text) + len(entry.result) + len(entry.about) + _PER_ENTRY


def _time(entry: TranscriptEntry) -> float:
    """What has come from another device with no time is the latest that is known."""
    return math.inf if entry.device and not entry.at else entry.at


def _identity(entry: TranscriptEntry) -> tuple[str, float, str]:
    """It outlasts a cut in the middle of the text."""
    return entry.kind, entry.at, entry.text[:_KEY_CHARACTERS]


def _plain(text: str) -> str:
    return "".join(text.split())


def _key(text: str) -> str:
    return _plain(text[: 10 * _KEY_CHARACTERS])[:_KEY_CHARACTERS]


def _holds(text: str, key: str) -> bool:
    """A short key would be found in anything, so it must be the whole text or a command's name."""
    return key in text if len(key) >= _DISTINCT or key.startswith(("/", "!")) else key == text
