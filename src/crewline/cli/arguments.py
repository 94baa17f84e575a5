"""Groups of commands, and the arguments that several commands take."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from crewline.core.errors import Refusal
from crewline.core.mail import MAX_TEXT_BYTES

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")]
ForceRemoval = Annotated[
    bool, typer.Option("--force", help="Delete work that exists nowhere else too.")
]
Body = Annotated[str, typer.Argument(help="The text; - or nothing reads standard input.")]
_Listing = Callable[[bool], None]


class Group(typer.Typer):
    """Some commands. Added to another group without a name, they become that group's own."""

    def __init__(self, about: str = "") -> None:
        super().__init__(help=about, no_args_is_help=True, pretty_exceptions_enable=False)

    def subgroup(self, name: str, about: str) -> "Group":
        self.add_typer(group := Group(about), name=name)
        return group

    def default(self, name: str) -> Callable[[_Listing], _Listing]:
        """Adds a subcommand that also runs when the group is given none."""

        def add(listing: _Listing) -> _Listing:
            @self.callback(invoke_without_command=True, no_args_is_help=False)
            def options(context: typer.Context, as_json: AsJson = False) -> None:
                if context.invoked_subcommand is None:
                    listing(as_json)
                elif as_json:  # it may stand before the subcommand as well as after it
                    context.default_map = {context.invoked_subcommand: {"as_json": True}}

            return self.command(name)(listing)

        return add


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
