"""`crewline hub`."""

import time

import typer

from crewline.bridge.connection import ANSWER_SECONDS, HubNotRunning, HubUnavailable
from crewline.bridge.home import Home
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, hub
from crewline.cli.terminal import print_json, say, say_each
from crewline.cli.worker_env import share_environment
from crewline.core.text import counted
from crewline.system import locks

commands = Group("Start, stop or inspect the hub. It starts by itself when it is needed.")


@commands.command()
def start(as_json: AsJson = False) -> None:
    """Start the hub, unless it is running. Workers get this terminal's PATH and `workers.env`."""
    with hub() as operations:
        share_environment(operations)
        _print(operations.call("hub.status", Record), as_json)


@commands.default("status")
def status(as_json: AsJson = False) -> None:
    """Say whether the hub runs and is well. Exits with 1 if not."""
    try:
        with hub(start=False) as operations:
            record = operations.call("hub.status", Record)
    except HubNotRunning:
        record = {"running": False, "pid": None, "problems": []}
    _print(record, as_json)
    raise typer.Exit(0 if record["running"] and not record["problems"] else 1)


@commands.command()
def stop() -> None:
    """Stop the hub. Nothing is lost, and an agent's next call starts it again."""
    say("The hub has stopped." if stop_hub() else "The hub is not running.")


def stop_hub() -> bool:
    """Returns once the hub has let go of its home; False if none was running."""
    home = Home()
    try:
        with hub(start=False) as operations:
            pid = operations.call("hub.stop", Record)["pid"]
    except HubNotRunning:
        return False
    deadline = time.monotonic() + ANSWER_SECONDS
    with open(home.hub_lock, "rb") as lock:
        while not locks.take(lock.fileno()):
            if locks.signer(home.hub_lock) != pid:
                break  # a busy agent has already started the next one
            if time.monotonic() > deadline:
                raise HubUnavailable(f"The hub has not stopped. End process {pid}.")
            time.sleep(0.02)
    return True


def _print(record: Record, as_json: bool) -> None:
    if as_json:
        print_json(record)
    elif not record["running"]:
        say("The hub is not running.")
    else:
        sessions = counted(record["sessions"], "session")
        say(f"The hub is running: version {record['version']}, pid {record['pid']}, {sessions}.")
        say(f"Log: {record['log']}" + (f"\nHTTP: {record['url']}" if record["url"] else ""), "dim")
        say_each(record["problems"], "red")
