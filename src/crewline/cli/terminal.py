"""Printing, which shows others' text as text and never lets it drive the terminal."""

import json
import sys
import time
from collections.abc import Iterable, Sequence

import typer
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Table
from rich.text import Text

from crewline.core.text import duration, harmless

console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def say(text: str, style: str = "") -> None:
    console.print(Text(harmless(text), style))


def say_each(texts: Iterable[str], style: str = "") -> None:
    for text in texts:
        say(text, style)


def warn(*problems: str) -> None:
    """On standard error, so that JSON stays whole."""
    for problem in problems:
        print(harmless(problem), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value), indent=2))


def exit_if_json(as_json: bool, value: object) -> None:
    """With `--json`, the value is all that is left to print, and the command ends here."""
    if as_json:
        print_json(value)
        raise typer.Exit


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], empty: str) -> None:
    table = Table(box=None, header_style="bold", pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(line(cell)) for cell in row))
    if not table.rows:
        say(empty)
    elif console.is_terminal:
        console.print(table, soft_wrap=False)
    else:  # a script wants each row whole, on one line
        Console(width=100_000).print(table)


def line(text: str) -> str:
    return " ".join(harmless(text).split())


def dotted(*details: str | None) -> str:
    return " · ".join(filter(None, details))


def age(moment: float) -> str:
    return duration(time.time() - moment)


def print_passage(heading: str, details: str, text: str, style: str = "bold") -> None:
    console.print(Text.assemble((line(heading), style), (f"  {line(details)}", "dim")))
    print_quoted(text)


def print_quoted(text: str) -> None:
    # The bar keeps a text from passing for the next heading, so no line is left for the terminal
    # to wrap.
    for each in map(Text, harmless(text).splitlines()):
        rows = each.wrap(console, max(console.width - 2, 1)) if console.is_terminal else [each]
        for row in rows:
            console.print(Text.assemble(("│ ", "dim"), row))
