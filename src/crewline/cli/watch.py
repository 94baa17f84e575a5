"""`crewline watch`."""

from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, call, hub
from crewline.cli.terminal import exit_if_json, print_table, say
from crewline.cli.worker_env import offer_and_share

commands = Group("Have workers go on with parked work while you are away.")


@commands.command()
def start(as_json: AsJson = False) -> None:
    """Turn the watcher on for this project, and give failed work its attempts anew."""
    with hub() as operations:
        offer_and_share(operations, as_json=as_json)
        _show(operations.call("watch.start", Record), as_json)


@commands.command()
def stop(as_json: AsJson = False) -> None:
    """Turn it off. Its worker is ended, and the task is queued again with a new brief."""
    _show(call("watch.stop", Record), as_json)


@commands.default("status")
def status(as_json: AsJson = False) -> None:
    """Show the parked work, and what will become of it."""
    _show(call("watch.status", Record), as_json)


def _show(watch: Record, as_json: bool) -> None:
    exit_if_json(as_json, watch)
    say(f"The watcher is {'on' if watch['running'] else 'off'} in this project.")
    columns = ("task", "title", "agent", "brief", "outlook")
    rows = ([each[column] for column in columns] for each in watch["work"])
    print_table([each.capitalize() for each in columns], rows, "No work is parked.")
