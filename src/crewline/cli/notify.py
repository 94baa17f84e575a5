"""`crewline notify`."""

from pathlib import Path

from crewline.bridge.home import Home
from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, hub
from crewline.cli.terminal import print_json, say

commands = Group("Try the notifications of notify.urls.")


@commands.command("test")
def try_services(as_json: AsJson = False) -> None:
    """Send a test to each service, with this terminal's proxy and certificates, which are kept."""
    with hub() as operations:
        operations.call("worker.variables", list[str])  # refused in an agent's shell
        keep_network()
        trials = operations.call("notify.test", list[Record])
    if as_json:
        print_json(trials)
    for each in () if as_json else trials:
        outcome = "sent" if each["sent"] else f"not sent, since {each['problem']}"
        say(f"{each['service']}: {outcome}.", "green" if each["sent"] else "red")
    raise typer.Exit(0 if all(each["sent"] for each in trials) else 1)


def keep_network() -> None:
    from crewline.notify import delivery

    delivery.keep_network(Path(Home().path))
