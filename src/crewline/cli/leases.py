"""`crewline leases`."""

import time
from typing import Annotated

import typer

from crewline.cli.terminal import AsJson, group, hub, print_json, print_table, say, wants_json
from crewline.core.text import duration
from crewline.core.views import Leases

commands = group("List leases, or take and release your own.", invoke_without_command=True)

_RESOURCES = "Files, folders, globs, or names such as port:5432."


@commands.callback()
def show(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        with hub() as operations:
            _print(operations.call("lease", Leases, action="list"), "No leases.", as_json)


@commands.command()
def acquire(
    context: typer.Context,
    resources: Annotated[list[str], typer.Argument(help=_RESOURCES)],
    scope: Annotated[str | None, typer.Option(help="worktree or project.")] = None,
    ttl: Annotated[float | None, typer.Option(help="Seconds that it lasts.")] = None,
    note: Annotated[str, typer.Option(help="Why, for whoever is refused.")] = "",
    wait: Annotated[float, typer.Option(help="Seconds to queue for it.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Take it from its holder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Keep agents out of what you are editing."""
    with hub() as operations:
        result = operations.call(
            "lease",
            Leases,
            action="acquire",
            resources=resources,
            scope=scope,
            ttl_seconds=ttl,
            note=note,
            wait_seconds=wait,
            force=force,
        )
    _print(result, "", wants_json(context))


@commands.command()
def release(
    context: typer.Context,
    resources: Annotated[list[str] | None, typer.Argument(help=_RESOURCES)] = None,
    force: Annotated[bool, typer.Option("--force", help="End another holder's lease.")] = False,
    as_json: AsJson = False,
) -> None:
    """Release these leases, or all of yours."""
    with hub() as operations:
        result = operations.call(
            "lease", Leases, action="release", resources=resources, force=force
        )
    _print(result, "Released nothing.", wants_json(context))


def _print(result: Leases, empty: str, as_json: bool) -> None:
    if as_json:
        print_json(result.leases)
        return
    rows = [
        [
            lease.resource,
            lease.holder,
            duration(lease.expires_at - time.time()),
            lease.worktree if lease.scope == "worktree" else lease.scope,
            lease.note,
        ]
        for lease in result.leases
    ]
    first = "Released" if result.action == "release" else "Resource"
    print_table([first, "Holder", "Left", "Where", "Note"], rows, empty)
    for warning in result.warnings:
        say(warning, "yellow")
