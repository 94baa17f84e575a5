"""What stands in for Typer, Rich and pydantic in a plain command does as they would."""

import contextlib
import importlib
import io
import json
from dataclasses import is_dataclass
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Table
from rich.text import Text

from crewline.cli import quick, terminal
from crewline.cli.main import command_tree
from crewline.core.decoding import decoded
from crewline.core.text import harmless

VALUES = ["ann", "7", "2.5", "007", "1e3", "-1", "-", "", " 7", "a=b", "two words", "é", "\udcff"]
ODD = ["--", "--help", "--nope", "-x", "-fn", "--json", "--json=1", "--js"]
TEXTS = st.lists(st.sampled_from([*"a [/]:é漢\t\n\x1b", "\r\n", "e\u0301", "👍🏽"])).map("".join)


@cache
def leaves():
    """The words and Typer's command for each line that `quick` knows."""

    def below(words, command):
        inner = getattr(command, "commands", {})
        if not inner:
            yield words, command
        for name, each in inner.items():
            yield from below((*words, name), each)

    tree = command_tree()
    names = [*quick.WHOLE_GROUPS, *(n for each in quick.AMONG_COMMANDS.values() for n in each)]
    return dict(found for name in names for found in below((name,), tree.commands[name]))


def function_of(command):
    function = command.callback
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return function


def typed(arguments):
    """A repeated parameter that was left out is empty in Typer's context, and None in its call."""
    listed = {
        k: list(v) or None if isinstance(v, tuple | list) else v for k, v in arguments.items()
    }
    return {name: (type(value), value) for name, value in listed.items()}


@settings(max_examples=600)
@given(st.data())
def test_a_line_that_is_read_without_typer_means_what_it_means_to_typer(data):
    words = data.draw(st.sampled_from(list(leaves())))
    command = leaves()[words]
    flags = [flag for each in command.params for flag in each.opts if flag.startswith("-")]
    joined = [f"{flag}={value}" for flag in flags for value in ("7", "", "-x")]
    piece = st.one_of(*(st.sampled_from(each or ["x"]) for each in (VALUES, flags, joined + ODD)))
    rest = data.draw(st.lists(piece, max_size=4))

    if plain := quick.read([*words, *rest]):
        assert plain.func is function_of(command)
        assert typed(plain.keywords) == typed(command.make_context("crewline", rest).params)


@pytest.mark.parametrize(
    "line",
    [
        "send ann hi --wait 1.5 --kind=question --json",
        "task create Fix --file a --file b --to ann",
        "log -f -n 5",
        "answer m-123 1 2",
        "runs --json",
        "hub",
    ],
)
def test_usual_lines_are_read_without_typer(line):
    assert quick.read(line.split())


@pytest.mark.parametrize("line", ["", "nedes", "task", "send", "needs extra", "log -n many"])
def test_mistakes_are_left_to_typer(line):
    assert quick.read(line.split()) is None


def test_completion_is_left_to_typer(monkeypatch):
    monkeypatch.setenv("_CREWLINE_COMPLETE", "complete_bash")

    assert quick.read(["needs"]) is None


def printed(show):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        show()
    return output.getvalue()


@given(TEXTS)
def test_a_script_gets_the_line_that_rich_would_print(text):
    expected = printed(lambda: Console(soft_wrap=True).print(Text(harmless(text), "bold")))

    assert printed(lambda: terminal.say(text, "bold")) == expected


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=2, max_size=4))
def test_a_script_gets_the_table_that_rich_would_print(rows):
    table = Table(box=None, pad_edge=False)
    headings, *body = ([Text(terminal.line(cell)) for cell in row] for row in rows)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in body:
        table.add_row(*row)
    expected = printed(lambda: Console(width=100_000).print(table))

    assert printed(lambda: terminal.print_table(rows[0], rows[1:], "")) == expected


VIEWS = [
    each
    for module in ("core.views", "pipelines.views", "report.views")
    for each in vars(importlib.import_module(f"crewline.{module}")).values()
    if is_dataclass(each) and each.__module__ == f"crewline.{module}"
]


@pytest.mark.parametrize("kind", VIEWS, ids=lambda kind: kind.__name__)
def test_a_result_is_read_and_printed_as_pydantic_would(kind):
    adapter = TypeAdapter(kind)
    schema = adapter.json_schema()

    def example(part):
        """With every field present, whole numbers for floats, and a field of a newer hub's."""
        part = schema["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
        if "anyOf" in part:
            return example(part["anyOf"][0])
        if "properties" in part:
            return {key: example(each) for key, each in part["properties"].items()} | {"new": 1}
        if part["type"] == "array":
            return [example(each) for each in part.get("prefixItems") or [part["items"]]]
        if part["type"] == "object":
            return {"key": example(part["additionalProperties"])}
        return part.get("enum", [{"string": "é", "boolean": True}.get(part["type"], 3)])[0]

    ours, theirs = decoded(kind, example(schema)), adapter.validate_python(example(schema))

    assert repr(ours) == repr(theirs)
    expected = json.dumps(to_jsonable_python(theirs), indent=2)
    assert printed(lambda: terminal.print_json(ours)) == f"{expected}\n"
