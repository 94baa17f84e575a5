"""`crewline dashboard`."""

import os
import webbrowser
from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, call, hub
from crewline.cli.terminal import exit_if_json, say, say_each
from crewline.cli.worker_env import share_environment
from crewline.core.errors import Refusal
from crewline.system import processes

commands = Group()


@commands.command()
def dashboard(
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
    host: Annotated[
        str, typer.Option(help="Also serve this private address, or with 0.0.0.0 all of them.")
    ] = "",
    port: Annotated[int, typer.Option(help="By default one is picked, and kept.")] = 0,
    url: Annotated[
        str, typer.Option(help="Where your TLS proxy or tunnel serves it. Kept until --stop.")
    ] = "",
    stop: Annotated[bool, typer.Option("--stop", help="Stop serving; log everyone out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Open a live page on which to see the whole crew and answer it."""
    if stop and (url or host or port):
        raise Refusal("invalid", "--stop takes no address. Stop first, then serve the new one.")
    if stop:
        was_served = call("dashboard.stop", bool)
        exit_if_json(as_json, {"url": None})
        say("The dashboard has stopped." if was_served else "No dashboard is served.")
        return
    with hub() as operations:
        links = operations.call("dashboard.open", Record, host=host, port=port, url=url)
        share_environment(operations)  # the page can start workers
    exit_if_json(as_json, links)
    say_each((links["url"], *links["other_urls"]), "bold cyan")
    proxy = links.get("proxy")
    if host or proxy:
        _print_code(links["url"])
    if proxy:
        say(f"Your proxy or tunnel must forward {proxy['from']} to {proxy['to']}.")
    if host or (proxy and proxy["from"].startswith("http:")):
        say("Plain http is not encrypted: use it only on a network that you trust.", "yellow")
    say("Whoever has the link acts as you. `crewline dashboard --stop` ends that.", "dim")
    if not no_open:
        open_in_browser(links["one_time_url"])


def open_in_browser(url: str) -> None:
    """With no screen Python would pick a text browser, which can't run the page."""
    if processes.has_desktop() or os.environ.get("BROWSER"):
        webbrowser.open(url)


def _print_code(url: str) -> None:
    import segno

    segno.make(url, error="l").terminal(compact=True, border=2)
