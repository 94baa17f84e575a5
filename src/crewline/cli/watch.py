"""`crewline watch`."""

import typer

from crewline.cli.terminal import (
    AsJson,
    Record,
    group,
    hub,
    print_json,
    print_table,
    say,
    wants_json,
)
from crewline.cli.workers import share_environment

commands = group(
    "Have workers go on with parked work while you are away.", invoke_without_command=True
)


@commands.callback()
def _default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        status(context)


@commands.command()
def start(context: typer.Context, as_json: AsJson = False) -> None:
    """Turn the watcher on for this project, and give failed work its attempts anew."""
    with hub() as operations:
        share_environment(operations)
        _show(context, operations.call("watch.start", Record))


@commands.command()
def stop(context: typer.Context, as_json: AsJson = False) -> None:
    """Turn it off. Its worker is ended, and the task is queued again with a new brief."""
    with hub() as operations:
        _show(context, operations.call("watch.stop", Record))


@commands.command()
def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the parked work, and what will become of it."""
    with hub() as operations:
        _show(context, operations.call("watch.status", Record))


def _show(context: typer.Context, watch: Record) -> None:
    if wants_json(context):
        print_json(watch)
        return
    say(f"The watcher is {'on' if watch['running'] else 'off'} in this project.")
    columns = ("task", "title", "agent", "brief", "outlook")
    rows = ([each[column] for column in columns] for each in watch["work"])
    print_table([each.capitalize() for each in columns], rows, "No work is parked.")
