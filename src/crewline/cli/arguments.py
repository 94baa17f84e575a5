"""Groups of commands, and the arguments that several commands take."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar

from crewline.cli import light_typer as typer
from crewline.cli.light_typer import Function, for_typer
from crewline.core.errors import Refusal

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")]
ForceRemoval = Annotated[
    bool, typer.Option("--force", help="Delete work that exists nowhere else too.")
]
Body = Annotated[str, typer.Argument(help="The text; - or nothing reads standard input.")]
_Listing = Callable[[bool], None]
_Command = TypeVar("_Command", bound=Function)


class Group:
    """Some commands, added as to a `typer.Typer`, which is made only if it is needed.

    Added to another group without a name, they become that group's own.
    """

    def __init__(self, about: str = "") -> None:
        self._about = about
        self._additions: list[Callable[[typer.Typer], object]] = []
        self._has_callback = False
        self._by_name: dict[str, Function | Group] = {}
        self.listing: _Listing | None = None
        """What runs when the group is given no subcommand."""

    @property
    def plain(self) -> "Mapping[str, Function | Group]":
        """Its commands and subgroups that can be run with nothing else of Typer's."""
        return {} if self._has_callback else self._by_name

    def command(self, name: str | None = None, **details: Any) -> Callable[[_Command], _Command]:
        def add(command: _Command) -> _Command:
            if details.keys() <= {"help", "hidden"}:
                self._by_name[name or command.__name__.replace("_", "-")] = command
            self._additions.append(lambda app: app.command(name, **details)(for_typer(command)))
            return command

        return add

    def callback(self, **details: Any) -> Callable[[_Command], _Command]:
        def add(callback: _Command) -> _Command:
            self._has_callback = True
            self._additions.append(lambda app: app.callback(**details)(for_typer(callback)))
            return callback

        return add

    def add_typer(self, group: "Group", name: str | None = None) -> None:
        self._by_name |= {name: group} if name else group.plain
        named: dict[str, Any] = {"name": name} if name else {}
        self._additions.append(lambda app: app.add_typer(group.as_typer(), **named))

    def subgroup(self, name: str, about: str) -> "Group":
        self.add_typer(group := Group(about), name=name)
        return group

    def default(self, name: str) -> Callable[[_Listing], _Listing]:
        """Adds a subcommand that also runs when the group is given none."""

        def add(listing: _Listing) -> _Listing:
            self.listing = listing
            self._additions.append(partial(_run_by_default, listing))
            return self.command(name)(listing)

        return add

    def as_typer(self) -> "typer.Typer":
        app = typer.Typer(help=self._about, no_args_is_help=True, pretty_exceptions_enable=False)
        for add in self._additions:
            add(app)
        return app


def _run_by_default(listing: _Listing, app: "typer.Typer") -> None:
    def options(context: typer.Context, as_json: AsJson = False) -> None:
        if context.invoked_subcommand is None:
            listing(as_json)
        elif as_json:  # it may stand before the subcommand as well as after it
            context.default_map = {context.invoked_subcommand: {"as_json": True}}

    app.callback(invoke_without_command=True, no_args_is_help=False)(for_typer(options))


def text_or_input(text: str) -> str:
    """An argument, or standard input if it is `-`."""
    if text != "-":
        return text
    from crewline.core.mail import MAX_TEXT_BYTES  # only a text from standard input needs it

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
