"""A plan's text as items, or a refusal that names the line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from crewline.core.board import MAX_DEPENDENCIES
from crewline.core.errors import Refusal
from crewline.core.plans.items import (
    MAX_ITEMS,
    MAX_PLAN_BYTES,
    TOO_LARGE,
    Item,
    Plan,
    fitted,
    refusal_at,
)
from crewline.core.plans.labels import Labelled, labelled
from crewline.core.plans.outline import Block, outline
from crewline.core.requests.basic import MAX_PATH, MAX_PATHS
from crewline.core.requests.board import MAX_TASK_TEXT
from crewline.core.text import counted, listed, quoted

_CODE_OR_BOLD = re.compile(r"(`[^`]*`)|(?<!\S)\*\*([^*\s/][^*]*+)\*\*")
_UNDECIDED = ("~", "/", "-")


def read_plan(text: str) -> Plan:
    if len(text.encode(errors="replace")) > MAX_PLAN_BYTES:
        raise Refusal("too_large", TOO_LARGE)
    blocks, left_out = outline(text)
    if not blocks:
        reason = "The plan has no items outside code blocks. Start a line with `- [ ]` or `1.`."
        raise Refusal("invalid", reason)
    if len(blocks) > MAX_ITEMS:
        reason = f"A plan has at most {MAX_ITEMS} items. Split it."
        raise refusal_at(blocks[MAX_ITEMS].head.number, reason, "too_large")
    labels = [labelled(block) for block in blocks]
    _check_references({place: each.after for place, each in enumerate(labels, 1)})
    items = [_item(place, *each) for place, each in enumerate(zip(blocks, labels, strict=True), 1)]
    notes = [*_on_numbers(blocks, labels), *_on_inner_boxes(blocks)]
    if left_out:
        notes.append(f"{_lines(left_out)}: in no item, so in no task. Indent what a task needs.")
    return Plan(tuple(items), tuple(notes))


def in_order(items: Sequence[Item]) -> list[Item]:
    """As in the plan, but each after all that it comes after."""
    ordered: dict[int, Item] = {}
    waiting = list(reversed(items))
    while waiting:
        item = waiting[-1]
        if earlier := [items[each - 1] for each in item.after if each not in ordered]:
            waiting += reversed(earlier)
        else:
            ordered.setdefault(item.position, waiting.pop())
    return list(ordered.values())


def _item(position: int, block: Block, found: Labelled) -> Item:
    line = block.head.number
    if block.box in _UNDECIDED:
        raise refusal_at(line, f"[{block.box}] is neither open nor ticked. Write [ ] or [x].")
    indents = (each.indent for each in found.rest if each.words and not each.is_inner)
    margin = min((each for each in indents if each > block.head.indent), default=block.head.indent)
    title, text = found.title, "\n".join(each.without(margin) for each in found.rest).strip("\n")
    if not title:
        title, _, text = text.partition("\n")
    title, text = fitted(_CODE_OR_BOLD.sub(lambda each: each[1] or each[2], title), text)
    if not title:
        raise refusal_at(line, "This item is empty. Give it a title, or remove it.")
    files = tuple(dict.fromkeys(found.files))
    for what, size, limit in (
        ("characters of text", len(text), MAX_TASK_TEXT),
        ("items in After", len(found.after), MAX_DEPENDENCIES),
        ("files", len(files), MAX_PATHS),
        ("characters in a path", max(map(len, files), default=0), MAX_PATH),
    ):
        if size > limit:
            raise refusal_at(
                line, f"An item has at most {limit:,} {what}. Shorten it.", "too_large"
            )
    after = tuple(sorted(found.after))
    return Item(position, title, text, after, files, bool(block.box), line, block.section)


def _check_references(after: Mapping[int, Mapping[int, int]]) -> None:
    """By position: the positions that it comes after, each with the line that says so."""
    for lines in after.values():
        if unknown := [each for each in lines if each not in after]:
            reason = f"There is no item {unknown[-1]}. The plan has {counted(len(after), 'item')},"
            way_out = "counted from 1 at its top, with the ticked ones."
            raise refusal_at(lines[unknown[-1]], f"{reason} {way_out}", "unknown")
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        cycle = error.args[1][:0:-1]
        start = cycle.index(min(cycle))  # its link is one that points down the plan
        cycle = cycle[start:] + cycle[: start + 1]
        chain = " after ".join(map(str, cycle if len(cycle) < 20 else [*cycle[:18], "…", cycle[0]]))
        reason = f"That makes a cycle: item {chain}, by position. Leave out one of these links."
        raise refusal_at(after[cycle[0]][cycle[1]], reason) from None


def _on_numbers(blocks: Sequence[Block], labels: Sequence[Labelled]) -> Iterator[str]:
    """Where a list starts again at 1, its numbers are not its items' positions."""
    numbers = [block.written_number for block in blocks]
    if len(set(numbers) - {None}) < 2:  # every item may be numbered 1
        return
    written: dict[int | None, int] = {}
    for position, found in enumerate(labels, 1):
        for named, line in found.after.items():
            if (other := written.get(named, named)) != named:
                yield (
                    f"Line {line}: {named} is read as a position, so as "
                    f"{quoted(labels[named - 1].title, 40)}. For the item numbered {named} on "
                    f"line {blocks[other - 1].head.number}, write {other}."
                )
                break
        written[numbers[position - 1]] = position


def _on_inner_boxes(blocks: Sequence[Block]) -> Iterator[str]:
    for is_ticked, fate in ((False, "part of its text"), (True, "in no task, as that is ticked")):
        alike = (block for block in blocks if bool(block.box) == is_ticked)
        if lines := [line for block in alike for line in block.inner_boxes]:
            yield (
                f"{_lines(lines)}: a box that is indented under an item is {fate}. "
                "Outdent it for a task of its own."
            )


def _lines(numbers: Sequence[int]) -> str:
    steps = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in steps]
    spans = (f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"{'Lines' if numbers[1:] else 'Line'} {listed(spans, 20)}"
