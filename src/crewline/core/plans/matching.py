"""Which items have been imported before. Positions say nothing of that, since they shift.

A wrong match would lose a task and a missed one would double it, so the surest signs are tried
first, and each earlier import matches one item at most.
"""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from crewline.core.plans.items import MAX_ITEMS, Item

MAX_RECORDS = 5_000
UNNAMED = "-"
"""Starts the name of a plan that came from no file."""
_SPELLINGS = 5
_WORD = re.compile(r"[^\s*`\"'\u2018\u2019“”.,:;!?()]+")


@dataclass(frozen=True, slots=True)
class Record:
    """An item that became a task. It outlives the task, and is stored."""

    task_id: str
    plan: str
    """Its file, or a name that was made up for it."""
    titles: tuple[str, ...]
    """As it has been worded in the plan, the latest last."""
    section: str
    digest: str
    """Of the text that the task was given."""
    source: str = ""

    @classmethod
    def of(cls, item: Item, task_id: str, plan: str) -> "Record":
        titles = (key_of(item.title),)
        return cls(task_id, plan, titles, _section(item), digest_of(item.text), item.source)

    def seen_as(self, item: Item, plan: str) -> "Record":
        title = key_of(item.title)
        titles = (*(each for each in self.titles if each != title), title)[-_SPELLINGS:]
        plan = self.plan if plan.startswith(UNNAMED) else plan
        return replace(self, plan=plan, titles=titles, section=_section(item))


@dataclass(frozen=True, slots=True)
class Matches:
    known: dict[int, Record]
    """By their items' positions."""
    dropped: list[Record]
    """Those with open tasks that the plan no longer has."""
    plan: str
    """The name under which to record its new items."""


def key_of(title: str) -> str:
    """Without what an editor or a formatter may change: case, spacing, quotes and punctuation."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", title).casefold())) or title


def digest_of(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", text).split())
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16] if words else ""


def match(
    items: Sequence[Item], records: Sequence[Record], plan: str, open_ids: Collection[str]
) -> Matches:
    matching = _Matching(items, plan)
    matching.by(reversed(records), lambda each: [each.source] if each.source else [])
    records = [each for each in records if not each.source]
    is_same = _same_plans(list(matching.left.values()), records, plan)
    own = [each for each in records if is_same[each.plan]]
    is_unnamed = plan.startswith(UNNAMED)
    others = (each for each in reversed(records) if not is_same[each.plan])
    related = own + [each for each in others if is_unnamed or each.plan.startswith(UNNAMED)]
    matching.by(related, lambda each: [(t, each.section, each.digest) for t in each.titles])
    matching.by(related, lambda each: [(t, each.digest) for t in each.titles if each.digest])
    matching.by(related, lambda each: [(title, each.section) for title in each.titles])
    matching.by(related, lambda each: each.titles)

    still_open = [each for each in records if each.task_id in open_ids]
    matching.by(still_open, lambda each: [(t, each.digest) for t in each.titles if each.digest])
    matching.by(own[-MAX_ITEMS:], _with_a_word_left_out, _differ_by_a_slip)
    own_open = [each for each in own if each.task_id in open_ids]
    shared_by = Counter(each.digest for each in own)
    matching.by(own_open, lambda e: [e.digest] if e.digest and shared_by[e.digest] == 1 else [])
    dropped = [each for each in own_open if each.task_id not in matching.taken]
    return Matches(matching.found, dropped, own[-1].plan if own and is_unnamed else plan)


class _Matching:
    def __init__(self, items: Sequence[Item], plan: str) -> None:
        self.left = {item.position: Record.of(item, "", plan) for item in items}
        self.ticked = {item.position for item in items if item.is_done}
        self.found: dict[int, Record] = {}
        self.taken: set[str] = set()

    def by(
        self,
        records: Iterable[Record],
        keys: Callable[[Record], Iterable[Hashable]],
        fits: Callable[[Record, Record], bool] = lambda *_: True,
    ) -> None:
        """Pairs those that have a key in common, in their order."""
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for position, item in self.left.items():
            for key in keys(item):
                waiting[key].append(position)
        free = [
            (e, [*keys(e)]) for e in (records if waiting else ()) if e.task_id not in self.taken
        ]
        supply = Counter(key for _, its_keys in free for key in its_keys)
        for key, twins in waiting.items():
            if supply[key] < len(twins):  # one that was ticked from the start never had a task
                twins.sort(key=self.ticked.__contains__)
        for record, its_keys in free:
            places = (place for key in its_keys for place in waiting.get(key, ()))
            fitting = (p for p in places if p in self.left and fits(self.left[p], record))
            if place := next(fitting, None):
                del self.left[place]
                self.found[place] = record
                self.taken.add(record.task_id)


def _same_plans(items: Sequence[Record], records: Sequence[Record], plan: str) -> dict[str, bool]:
    """A plan may be renamed or piped in. One title in common, such as `Test it`, is no sign."""
    titles = {each.titles[0] for each in items}
    sizes = Counter(each.plan for each in records)
    common = Counter(each.plan for each in records if titles.intersection(each.titles))

    def has_enough_of(name: str) -> bool:
        smaller = min(sizes[name], len(items))
        return common[name] >= max(min(smaller, 2), smaller / 2, 1)

    return {name: name == plan or has_enough_of(name) for name in sizes}


def _section(item: Item) -> str:
    return digest_of(key_of(item.section.strip("# ")))


def _with_a_word_left_out(record: Record) -> list[Hashable]:
    """But for its first letter. Never a number: `table 1` is no misspelling of `table 2`."""
    words = record.titles[-1].split()
    places = (place for place, word in enumerate(words) if word.isalpha())
    return [(place, *words[:place], words[place][0], *words[place + 1 :]) for place in places]


def _differ_by_a_slip(item: Record, record: Record) -> bool:
    """In one word, by a letter that is missing or by two that have changed places."""
    pairs = zip(item.titles[-1].split(), record.titles[-1].split(), strict=True)
    return all(first == second or _is_slip(first, second) for first, second in pairs)


def _is_slip(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    if len(long) - len(short) > 1 or len(short) < 3 or len(set(short) ^ set(long)) > 1:
        return False
    places = range(len(long))
    dropped = (long[:at] + long[at + 1 :] for at in places if len(short) > 4)
    swapped = (long[:at] + long[at : at + 2][::-1] + long[at + 2 :] for at in places)
    return short in dropped or short in swapped
