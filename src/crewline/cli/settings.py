"""`crewline settings`."""

import getpass
import sys
from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group, text_or_input
from crewline.cli.calling import Record, call_and_warn, hub
from crewline.cli.notify import keep_network
from crewline.cli.terminal import exit_if_json, print_table, say
from crewline.cli.worker_env import share_environment
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS

commands = Group("Read and change settings.")

_A_LIST = ",".join(VENDORS[:2])

Key = Annotated[str, typer.Argument(help="Such as guard.enabled.")]
Value = Annotated[
    str,
    typer.Argument(help=f"Such as false, 600, or {_A_LIST} for a list; - reads stdin."),
]
ForProject = Annotated[bool, typer.Option("--project", help="For this project only.")]


@commands.default("list")
def list_settings(as_json: AsJson = False) -> None:
    """Show every setting as it applies here, and where its value comes from."""
    records = call_and_warn("settings.list", list[Record])
    exit_if_json(as_json, records)
    rows = [[each["key"], _value(each), each["source"], each["meaning"]] for each in records]
    print_table(["Setting", "Value", "From", "Meaning"], rows, "")


@commands.command("set")
def change(key: Key, value: Value, project: ForProject = False) -> None:
    """Change a setting. Comments in the file are kept."""
    if value == "-":  # a secret then stays off the screen, the command line and the shell's history
        value = getpass.getpass("Value (not shown): ") if sys.stdin.isatty() else text_or_input("-")
        value = value.strip()
    if not value:
        raise Refusal(
            "invalid", "The value is empty. `crewline settings reset` restores a default."
        )
    _change(key, value, project)


@commands.command()
def reset(key: Key, project: ForProject = False) -> None:
    """Go back to the default or, with --project, to the global value."""
    _change(key, None, project)


def _change(key: str, value: str | None, project: bool) -> None:
    with hub() as operations:
        record = operations.call("settings.set", Record, key=key, value=value, project=project)
        if record["key"] == "workers.env":
            share_environment(operations)
    say(f"{record['key']} is {_value(record)} here ({record['source']}).")
    if record["key"] == "notify.urls" and record["value"]:
        keep_network()
        say("`crewline notify test` tries it.")


def _value(record: Record) -> str:
    value = record["value"]
    if isinstance(value, list):
        return ", ".join(value) or "empty"
    return str(value).lower() if isinstance(value, bool) else str(value)
