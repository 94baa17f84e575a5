"""`crewline setup` and `uninstall`."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from crewline.accounts.book import AccountBook
from crewline.bridge.home import Home
from crewline.cli import cleaning, pre_commit
from crewline.cli.arguments import Group
from crewline.cli.hub import stop_hub, uninstall_service
from crewline.cli.terminal import say
from crewline.core.errors import Refusal
from crewline.core.text import quoted, suggestion
from crewline.hosts import registry
from crewline.hosts.changes import Step
from crewline.hosts.installing import Installer, command

commands = Group()

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]
Plans = dict[str, Callable[[], list[Step]]]


@dataclass
class _Outcome:
    has_changed: bool = False
    has_failed: bool = False


@commands.command()
def setup(
    hosts: Annotated[
        list[str] | None, typer.Argument(help="Hosts to connect; by default all that are found.")
    ] = None,
    yes: Yes = False,
    checks_commits: Annotated[
        bool,
        typer.Option(
            "--pre-commit",
            help="Refuse commits of others' leased files in this repository. "
            "Connects only the hosts that you name.",
        ),
    ] = False,
) -> None:
    """Connect your hosts to Crewline. Shows what it will change, and can be repeated."""
    home = Home()
    installers = registry.installers(home)
    chosen = [_named(name, installers) for name in hosts or ()]
    finds_hosts = not (hosts or checks_commits)
    if finds_hosts:
        chosen = [each for each in installers.values() if each.is_present()]
    plans: Plans = {each.host.title: each.install for each in chosen}
    if checks_commits:
        plans[pre_commit.TITLE] = lambda: pre_commit.install(home)
    outcome = _carry_out(plans, home, yes)
    for each in chosen:
        AccountBook(Path(home.path), registry.HOSTS).add(each.host.name, os.environ)
    if not plans:
        say(f"No host was found. Name one to connect it anyway: {', '.join(installers)}.")
    elif outcome.has_changed and not chosen:
        say("Commits in this repository are now checked against leases.", "green")
    elif outcome.has_changed:
        say("Restart your sessions, then check with `crewline doctor`.", "green")
    elif not outcome.has_failed:
        say("Everything is up to date.")
    if finds_hosts:
        program, *arguments = command(home, "mcp")
        snippet = {"mcpServers": {"crewline": {"command": program, "args": arguments}}}
        say(f"\nFor any other MCP client:\n{json.dumps(snippet)}")
    raise typer.Exit(outcome.has_failed)


@commands.command()
def uninstall(yes: Yes = False) -> None:
    """Take Crewline out of hosts and git hooks, and stop the hub. Your mail and settings stay."""
    home = Home()
    installers = registry.installers(home).values()
    plans: Plans = {each.host.title: each.uninstall for each in installers}
    plans[pre_commit.TITLE] = lambda: pre_commit.uninstall(home)
    plans["Start at login"] = lambda: uninstall_service(home)
    outcome = _carry_out(plans, home, yes)
    if outcome == _Outcome():
        say("Crewline is not installed in any host.")
    cleaning.name_what_remains(home)
    stop_hub()
    say(f"Your mail and settings are still in {home.path}. Delete that folder to remove them.")
    raise typer.Exit(outcome.has_failed)


def _named(name: str, installers: dict[str, Installer]) -> Installer:
    if installer := installers.get(name.lower().removesuffix("-code").removesuffix("-cli")):
        return installer
    hint = suggestion(name, installers) or f" Setup knows {', '.join(installers)}."
    raise Refusal("unknown", f"There is no host {quoted(name, 40)}.{hint}")


def _carry_out(plans: Plans, home: Home, yes: bool) -> _Outcome:
    """Show every plan, ask once, then apply them. One that fails does not hold up the others."""
    outcome = _Outcome()

    def fail(title: str, problem: Refusal | OSError) -> None:
        outcome.has_failed = True
        say(f"{title}: {problem.reason if isinstance(problem, Refusal) else problem}", "red")

    planned = {}
    for title, plan in plans.items():
        try:
            if steps := plan():
                planned[title] = steps
                say(title, "bold")
                say("\n".join(f"  {step}" for step in steps))
        except (Refusal, OSError) as problem:
            fail(title, problem)
    if planned and not yes and not _agrees():
        raise Refusal("unconfirmed", "Nothing was changed. Answer y, or add --yes.")
    _back_up(
        [path for steps in planned.values() for step in steps for path in step.to_back_up], home
    )
    for title, steps in planned.items():
        try:
            for step in steps:
                step.apply()
            outcome.has_changed = True
        except (Refusal, OSError) as problem:
            fail(title, problem)
    return outcome


def _agrees() -> bool:
    print("Go ahead? [y/N] ", end="", flush=True)
    return sys.stdin.readline(100).strip().lower() in ("y", "yes")


def _back_up(paths: Iterable[Path], home: Home) -> None:
    existing = {path.absolute() for path in paths if path.is_file()}
    if not existing:
        return
    home.create()
    backups = Path(home.path, "backups")
    backups.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("setup-%Y%m%d-%H%M%S-"), dir=backups))
    for path in existing:
        copy = folder / path.relative_to(path.anchor)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    say(f"Your files as they were are in {folder}.", "dim")
