"""What the commands share: the line to the hub, and printing that shows others' text as text."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Table
from rich.text import Text

from crewline.bridge.connection import Dialer
from crewline.bridge.home import Home
from crewline.client import Operations
from crewline.core.errors import Refusal
from crewline.core.mail import MAX_TEXT_BYTES
from crewline.core.text import harmless
from crewline.core.views import Status

Record = dict[str, Any]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_Listing = Callable[[bool], None]

console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def group(help_text: str = "") -> typer.Typer:
    return typer.Typer(help=help_text, no_args_is_help=True, pretty_exceptions_enable=False)


def default_command(commands: typer.Typer, name: str) -> Callable[[_Listing], _Listing]:
    """Adds a subcommand that also runs when its group is given none."""

    def add(listing: _Listing) -> _Listing:
        @commands.callback(invoke_without_command=True, no_args_is_help=False)
        def options(context: typer.Context, as_json: AsJson = False) -> None:
            if context.invoked_subcommand is None:
                listing(as_json)
            elif as_json:  # it may stand before the subcommand as well as after it
                context.default_map = {context.invoked_subcommand: {"as_json": True}}

        return commands.command(name)(listing)

    return add


@contextmanager
def hub(*, start: bool = True, reads_mail: bool = False) -> Iterator[Operations]:
    """With `reads_mail`, mail counts as read only if the block ends with all of it printed."""
    operations = Operations(Dialer(Home(), "operator"), start=start)
    was_printed = False
    try:
        yield operations
        sys.stdout.flush()
        was_printed = True
    finally:
        operations.close(saw_everything=reads_mail and was_printed)


def say(text: str, style: str = "") -> None:
    console.print(Text(harmless(text), style))


def warn_of_problems(operations: Operations) -> None:
    print_problems(operations.call("status", Status).problems)


def print_problems(problems: Iterable[str]) -> None:
    """On standard error, so that JSON stays whole."""
    for problem in problems:
        print(harmless(problem), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value), indent=2))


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


def text_or_input(text: str) -> str:
    """An argument, or standard input if it is `-`."""
    if text != "-":
        return text
    if sys.stdin.isatty():
        print("Type the text, then Ctrl-D.", file=sys.stderr)
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise Refusal(
            "too_large", f"Text is at most {MAX_TEXT_BYTES:,} bytes. Send the file's path."
        )
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise Refusal(
            "invalid", f"The text is not UTF-8 (byte {error.start}). Convert it."
        ) from None
