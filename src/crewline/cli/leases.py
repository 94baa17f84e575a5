"""`crewline leases`."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from crewline.bridge.connection import Dialer, HubUnavailable
from crewline.bridge.home import Home
from crewline.cli.pre_commit import REFUSED
from crewline.cli.terminal import AsJson, default_command, group, hub, print_json, print_table, say
from crewline.client import Operations
from crewline.core.commits import Surroundings, objection
from crewline.core.errors import Refusal
from crewline.core.text import duration, harmless
from crewline.core.views import Leases
from crewline.git.repository import Repository

commands = group("List leases, or take and release your own.")

_RESOURCES = "Files, folders, globs, or names such as port:5432."


@default_command(commands, "list")
def list_leases(as_json: AsJson = False) -> None:
    """List the leases, and who holds each."""
    with hub() as operations:
        _print(operations.call("lease", Leases, action="list"), "No leases.", as_json)


@commands.command()
def acquire(
    resources: Annotated[list[str], typer.Argument(help=_RESOURCES)],
    scope: Annotated[str | None, typer.Option(help="worktree, project or team.")] = None,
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
    _print(result, "", as_json)


@commands.command()
def release(
    resources: Annotated[list[str] | None, typer.Argument(help=_RESOURCES)] = None,
    force: Annotated[bool, typer.Option("--force", help="End another holder's lease.")] = False,
    as_json: AsJson = False,
) -> None:
    """Release these leases, or all of yours."""
    with hub() as operations:
        result = operations.call(
            "lease", Leases, action="release", resources=resources, force=force
        )
    _print(result, "Released nothing.", as_json)


@commands.command()
def check(
    home: Annotated[str | None, typer.Option(help="In place of CREWLINE_HOME.")] = None,
) -> None:
    """Exit with 3 if others hold leases on staged files. The pre-commit hook runs this."""
    repository = Repository(Path.cwd())
    try:
        dialer = Dialer(Home(home), "operator", cwd=str(repository.top))
        operations = Operations(dialer, start=False)
        try:
            around = operations.call("lease.check", Surroundings)
        finally:
            operations.close(saw_everything=False)
    except (HubUnavailable, Refusal) as problem:
        print(harmless(f"Crewline: leases were not checked. {problem}"), file=sys.stderr)
        return
    if around.checkouts and (reason := objection(around, repository.staged())):
        print(harmless(reason), file=sys.stderr)
        raise typer.Exit(REFUSED)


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
