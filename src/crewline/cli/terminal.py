"""Printing, which shows others' text as text and never lets it drive the terminal.

Rich draws for a terminal. A script gets no styles and no wrapping, so Rich is not loaded for one.
"""

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from crewline.core.text import duration, harmless

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_OVERRIDES = ("FORCE_COLOR", "TTY_COMPATIBLE")
"""With one of these set, Rich may take a pipe for a terminal."""


class Styled:
    """Text in pieces, each a string or a string with its style. It must be harmless already."""

    def __init__(self, *pieces: str | tuple[str, str]) -> None:
        self.pieces = pieces
        self.plain = "".join(each if isinstance(each, str) else each[0] for each in pieces)

    def __rich__(self) -> "Text":
        from rich.text import Text

        return Text.assemble(*self.pieces)


@cache
def console() -> "Console":
    from rich.console import Console

    return Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def is_terminal() -> bool:
    may_be = (sys.stdout and sys.stdout.isatty()) or any(name in os.environ for name in _OVERRIDES)
    return may_be and console().is_terminal


def show(*pieces: str | tuple[str, str]) -> None:
    """Print the pieces of a `Styled` as one line."""
    text = Styled(*pieces)
    if is_terminal() or "\t" in text.plain or "\r" in text.plain:  # Rich lays these out
        console().print(text)
    else:
        print(text.plain, flush=True)


def say(text: str, style: str = "") -> None:
    show((harmless(text), style))


def say_each(texts: Iterable[str], style: str = "") -> None:
    for text in texts:
        say(text, style)


def warn(*problems: str) -> None:
    """On standard error, so that JSON stays whole."""
    for problem in problems:
        print(harmless(problem), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=_for_json))


def _for_json(value: object) -> object:
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


def exit_if_json(as_json: bool, value: object) -> None:
    """With `--json`, the value is all that is left to print, and the command ends here."""
    if as_json:
        print_json(value)
        sys.exit(0)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str | Styled]], empty: str
) -> None:
    head, *body = (
        [Styled(line(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in (headings, *rows)
    )
    if not body:
        say(empty)
    elif is_terminal():
        from rich.table import Table

        table = Table(box=None, header_style="bold", pad_edge=False)
        for heading in head:
            table.add_column(heading, overflow="fold")
        for row in body:
            table.add_row(*row)
        console().print(table, soft_wrap=False)
    else:  # a script wants each row whole, on one line
        _print_aligned([[cell.plain for cell in row] for row in (head, *body)])


def _print_aligned(rows: list[list[str]]) -> None:
    widths = [max(map(_width, column)) for column in zip_longest(*rows, fillvalue="")]
    padded = (
        (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False))
        for row in rows
    )
    print("\n".join(map("  ".join, padded)), flush=True)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def line(text: str) -> str:
    return " ".join(harmless(text).split())


def dotted(*details: str | None) -> str:
    return " · ".join(filter(None, details))


def age(moment: float) -> str:
    return duration(time.time() - moment)


def print_passage(heading: str, details: str, text: str, style: str = "bold") -> None:
    show((line(heading), style), (f"  {line(details)}", "dim"))
    print_quoted(text)


def print_quoted(text: str) -> None:
    # The bar keeps a text from passing for the next heading, so no line is left for the terminal
    # to wrap.
    for each in harmless(text).splitlines():
        for row in _wrapped(each) if is_terminal() else [each]:
            show(("│ ", "dim"), row)


def _wrapped(text: str) -> list[str]:
    rows = Styled(text).__rich__().wrap(console(), max(console().width - 2, 1))
    return [row.plain for row in rows]
