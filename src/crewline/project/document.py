"""The one YAML reader. Every value knows its line, so that every refusal can name it.

Values are typed by whoever reads them, never by YAML's guess: `no` and `1.10` stay as written.
"""

import math
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from crewline.core.errors import Refusal
from crewline.core.text import listed, one_line, quoted, suggestion
from crewline.project.files import Source

MAX_VALUES = 10_000
MAX_DEPTH = 20
MEMORY_BYTES = 32 * 1024 * 1024
"""For the files that have been parsed, or refused."""

_BYTES_OF_A_VALUE = 200
_TOO_MUCH = f"A file holds at most {MAX_VALUES:,} values, {MAX_DEPTH} deep. Simplify it."

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_FLAGS = {
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
}
_QUOTE_IT = "Check the indentation, and put a text in quotes if it holds `: `."
_FIXES = {
    "'\\t'": "Indent with spaces, not tabs.",
    "cannot start any token": "Put the text in quotes.",
    "quoted scalar": "Close the quotes. Within double quotes, write \\ twice.",
    "flow": "Close the bracket, or put the text in quotes.",
    "alias": "Put a text that starts with * in quotes.",
    "special characters": "Remove the character, and save the file as UTF-8.",
}
_PASTED = {
    "```": "Remove the ``` lines around it.",
    ":\xa0": "Replace the no-break space after the colon, here or just above, with a plain one.",
}


@dataclass(frozen=True, slots=True)
class Node:
    source: Source
    line: int
    label: str
    """The key that it stands under."""
    value: "str | list[Node] | dict[str, Node] | None"

    def refusal(self, reason: str) -> Refusal:
        return self.source.refusal(self.line, reason)

    def fields(self, known: Collection[str], required: Collection[str] = ()) -> dict[str, "Node"]:
        """The keys that have a value. Letter case and dashes in a key make no difference."""
        if not isinstance(self.value, dict | None):
            raise self._must_be(f"keys with values. It takes {listed(known, 20)}")
        found: dict[str, Node] = {}
        for typed, node in (self.value or {}).items():
            key = typed.strip().lower().replace("-", "_")
            if key not in known:
                hint = suggestion(key, known) or f" It takes {listed(known, 20)}."
                raise node.refusal(f"{self.label} has no key {quoted(typed, 40)}.{hint}")
            if key in found:
                raise node.refusal(f"{key} is given twice. Remove one.")
            if node.value is not None:
                found[key] = replace(node, label=key)
        for key in required:
            if key not in found:
                raise self.refusal(f"{self.label} needs the key {key}. Add it.")
        return found

    def items(self, limit: int = 100) -> list["Node"]:
        """One value alone is a list of one."""
        items = self.value if isinstance(self.value, list) else [self]
        if len(items) > limit:
            raise self.refusal(f"{self.label} takes at most {limit:,} items. Remove some.")
        return [each for each in items if each.value is not None]

    def text(self, limit: int = 100) -> str:
        if not isinstance(self.value, str):
            raise self._must_be("a text. Put it in quotes if it holds `: ` or starts with [ or {")
        if len(self.value) > limit:
            raise self.refusal(f"{self.label} is over {limit:,} characters. Shorten it.")
        return self.value.strip()

    def choice(self, choices: Collection[str]) -> str:
        typed = self.text(1000)
        if typed.lower() not in choices:
            wrong = f"{self.label} must be one of {listed(choices, 20)}, not {quoted(typed, 40)}."
            raise self.refusal(wrong + suggestion(typed, choices))
        return typed.lower()

    def flag(self) -> bool:
        if (flag := _FLAGS.get(str(self.value).strip().lower())) is None:
            raise self._must_be("true or false")
        return flag

    def number(self, low: float, high: float) -> float:
        try:
            number = float(self.text())
        except (ValueError, Refusal):
            number = math.nan
        if not low <= number <= high:
            raise self._must_be(f"a number from {low:,} to {high:,}, with no unit or comma")
        return number

    def whole(self, low: int, high: int) -> int:
        if not (number := self.number(low, high)).is_integer():
            raise self._must_be("a whole number")
        return int(number)

    def _must_be(self, expected: str) -> Refusal:
        return self.refusal(f"{self.label} must be {expected}.")


class _Outcome(NamedTuple):
    tree: Node | None
    refusal: str
    size: int
    """About the bytes that keeping it takes."""


_outcomes: dict[Source, _Outcome] = {}
"""The latest used is last. Each look at what needs the operator reads every file."""
_keeping = threading.Lock()


def parse(source: Source) -> Node:
    """It may take a second, unless `is_parsed`."""
    outcome = _outcome_of(source)
    if outcome.tree is None:
        raise Refusal("invalid", outcome.refusal)
    return outcome.tree


def is_parsed(source: Source) -> bool:
    return source in _outcomes


def parse_ahead(source: Source) -> int:
    """In a thread, so that `parse` is quick. Returns the bytes that this keeps."""
    return _outcome_of(source).size


def _outcome_of(source: Source) -> _Outcome:
    if (outcome := _outcomes.get(source)) is None:
        converter, size = _Converter(source), 2 * len(source.data) + 1000
        try:
            tree = _parsed(source, converter)
            outcome = _Outcome(tree, "", size + converter.count * _BYTES_OF_A_VALUE)
        except Refusal as refusal:
            outcome = _Outcome(None, refusal.reason, size)
    with _keeping:
        is_new = _outcomes.pop(source, None) is None
        _outcomes[source] = outcome
        while is_new and sum(each.size for each in _outcomes.values()) > MEMORY_BYTES:
            del _outcomes[next(iter(_outcomes))]
    return outcome


def _parsed(source: Source, converter: "_Converter") -> Node:
    from ruamel.yaml import YAML  # here, since most hubs never read YAML
    from ruamel.yaml.error import YAMLError

    text = source.text
    reader = YAML(typ="safe", pure=True)
    reader.composer.warn_double_anchors = False
    _stop_at_limits(reader.composer, source)
    try:
        trees = [each for each in reader.compose_all(text) if each.tag != _NULL]
    except YAMLError as error:
        raise _syntax_refusal(source, error) from None
    except (RecursionError, AssertionError, ValueError, OverflowError):
        raise source.refusal(1, "This can't be read as YAML. Use plain keys and lists.") from None
    if len(trees) > 1:
        raise source.refusal(trees[1].start_mark.line + 1, "Remove the `---` above this line.")
    if not trees:
        return Node(source, 1, "The file", None)
    return converter.node(trees[0], "The file", 0)


def _stop_at_limits(composer: Any, source: Source) -> None:
    """The library would first read the whole file, at a cost that grows with the depth squared."""
    compose, count, depth = composer.compose_node, 0, 0

    def compose_node(parent: object, index: object) -> object:
        nonlocal count, depth
        count += 1
        if count > 2 * MAX_VALUES or depth > MAX_DEPTH:  # it counts the keys too
            raise source.refusal(composer.parser.peek_event().start_mark.line + 1, _TOO_MUCH)
        depth += 1
        node = compose(parent, index)
        depth -= 1
        return node

    composer.compose_node = compose_node


def _syntax_refusal(source: Source, error: Any) -> Refusal:
    if mark := getattr(error, "problem_mark", None):
        problem = f"{error.context}, {error.problem}" if error.context else error.problem
        # What was left open is noticed far below the line that needs the fix.
        was_left_open = error.context_mark and any(
            words in problem for words in ("quoted scalar", "flow", "simple key")
        )
        line = (error.context_mark if was_left_open else mark).line + 1
    else:
        problem = str(getattr(error, "reason", error))
        line = source.text.count("\n", 0, getattr(error, "position", 0)) + 1
    fix = next((fix for sign, fix in _FIXES.items() if sign in problem), _QUOTE_IT)
    near = source.text.split("\n")[max(0, line - 2) : line]
    fix = next((fix for sign, fix in _PASTED.items() if sign in "".join(near)), fix)
    return source.refusal(line, f"This is not valid YAML: {one_line(problem)[:200]}. {fix}")


class _Converter:
    """Counts as it goes, since a few aliases can stand for billions of values."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.count = 0

    def node(self, raw: Any, label: str, depth: int) -> Node:
        node = Node(self._source, raw.start_mark.line + 1, label, None)
        self.count += 1
        if self.count > MAX_VALUES or depth > MAX_DEPTH:
            raise node.refusal(_TOO_MUCH)
        if raw.id == "sequence":
            return replace(node, value=[self.node(each, label, depth + 1) for each in raw.value])
        if raw.id == "mapping":
            return replace(node, value=dict(self._pairs(raw, depth + 1)))
        if str(raw.tag).startswith("!"):
            raise node.refusal("Put a text that starts with ! in quotes.")
        if any(each == "\0" or "\ud800" <= each <= "\udfff" for each in raw.value):
            raise node.refusal(f"{label} holds an escape that is no character. Remove it.")
        return node if raw.tag == _NULL else replace(node, value=raw.value)

    def _pairs(self, raw: Any, depth: int) -> Iterator[tuple[str, Node]]:
        own: dict[str, Node] = {}
        for key, value in raw.value:
            line = key.start_mark.line + 1
            if key.id != "scalar":
                raise self._source.refusal(line, "Put a text that starts with { or [ in quotes.")
            node = replace(self.node(value, key.value, depth), line=line)
            if key.tag == _MERGE:
                for merged in reversed(node.items()):
                    if not isinstance(merged.value, dict):
                        raise node.refusal("<< takes the alias of some keys, such as *defaults.")
                    yield from merged.value.items()
            elif key.value in own:
                first = own[key.value].line
                raise node.refusal(f"{quoted(key.value, 40)} is also on line {first}. Remove one.")
            else:
                own[key.value] = node
        yield from own.items()
