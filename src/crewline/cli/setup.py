"""`crewline setup` and `uninstall`."""

import json
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from crewline.bridge.home import Home
from crewline.cli.hub import stop_hub
from crewline.cli.terminal import group, say
from crewline.core.errors import Refusal
from crewline.core.text import quoted, suggestion
from crewline.hosts.installers import INSTALLERS
from crewline.hosts.installing import Change, Installer, command

commands = group("")

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]


@commands.command()
def setup(
    hosts: Annotated[
        list[str] | None, typer.Argument(help="Hosts to connect; by default all that are found.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Connect your hosts to Crewline. Shows what it will change, and can be repeated."""
    home = Home()
    chosen = [_installer(name)(home) for name in dict.fromkeys(hosts or ())]
    chosen = chosen or [each for each in _all(home) if each.is_present()]
    if not chosen:
        say(f"No host was found. Name one to connect it anyway: {', '.join(INSTALLERS)}.")
    elif _carry_out(chosen, lambda installer: installer.install(), yes):
        say("Done. Restart your sessions, then check with `crewline doctor`.", "green")
    else:
        say("Everything is up to date.")
    if not hosts:
        program, *arguments = command(home, "mcp")
        snippet = {"mcpServers": {"crewline": {"command": program, "args": arguments}}}
        say(f"\nFor any other MCP client:\n{json.dumps(snippet)}")


@commands.command()
def uninstall(yes: Yes = False) -> None:
    """Take Crewline out of every host and stop the hub. Your mail and settings stay."""
    home = Home()
    if not _carry_out(_all(home), lambda installer: installer.uninstall(), yes):
        say("Crewline is not installed in any host.")
    stop_hub()
    say(f"Your mail and settings are still in {home.path}. Delete that folder to remove them.")


def _all(home: Home) -> list[Installer]:
    return [installer(home) for installer in INSTALLERS.values()]


def _installer(name: str) -> type[Installer]:
    if installer := INSTALLERS.get(name.lower().removesuffix("-code")):
        return installer
    hint = suggestion(name, INSTALLERS) or f" Setup knows {', '.join(INSTALLERS)}."
    raise Refusal("unknown", f"There is no host {quoted(name, 40)}.{hint}")


def _carry_out(
    installers: list[Installer], plan: Callable[[Installer], list[Change]], yes: bool
) -> bool:
    changes = []
    for installer in installers:
        if planned := plan(installer):
            say(installer.title, "bold")
            say("\n".join(f"  {change}" for change in planned))
            changes += planned
    if changes and not yes and not _agrees():
        raise Refusal("unconfirmed", "Nothing was changed. Answer y, or add --yes.")
    for change in changes:
        change.apply()
    return bool(changes)


def _agrees() -> bool:
    print("Go ahead? [y/N] ", end="", flush=True)
    return sys.stdin.readline(100).strip().lower() in ("y", "yes")
