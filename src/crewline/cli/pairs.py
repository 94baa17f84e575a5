"""`crewline pair`."""

import re
import sys
from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, call, call_and_warn, hub
from crewline.cli.reaching import RELAY_SECONDS, call_on_relay, hub_for_relays
from crewline.cli.teams import Other, OwnName, presence, print_devices
from crewline.cli.terminal import exit_if_json, print_table, say
from crewline.core.errors import Refusal
from crewline.core.names import name_key
from crewline.core.text import listed, quoted

commands = Group("Link two devices without a team.")

Relays = Annotated[
    list[str] | None,
    typer.Option("--relay", help="Can be repeated. By default, those in use.", metavar="URL"),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask me to compare the fingerprint.")]

_STATES = {"knocking": "knocks here", "asked": "has not answered", "declined": "has declined"}


@commands.default("show")
def show(as_json: AsJson = False) -> None:
    """Show this device's name, fingerprint and key."""
    own = call("pair.self", Record)
    exit_if_json(as_json, own)
    say(f"This device: {own['name']}\nFingerprint: {own['fingerprint']}\nKey: {own['key']}")


@commands.command()
def discover(relays: Relays = None, device: OwnName = None, as_json: AsJson = False) -> None:
    """List the devices that are looking too. For 15 minutes they can see this one, and knock."""
    found = call_on_relay("pair.discover", list[Record], relays=relays, device=device)
    exit_if_json(as_json, found)
    rows = [[each["name"], each["fingerprint"]] for each in found]
    print_table(["Device", "Fingerprint"], rows, "No other device is looking. Run this there too.")
    say("For 15 minutes, anyone on the relay can see this device's name, and knock.", "dim")


@commands.command()
def knock(
    other: Annotated[str, typer.Argument(help="Its name, fingerprint or key.", metavar="DEVICE")],
    relays: Relays = None,
    device: OwnName = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Ask another device to pair."""
    reach = {"relays": relays, "device": device, "wait_seconds": RELAY_SECONDS}
    with hub_for_relays() as operations:
        key, name = other, None
        if not re.fullmatch("[0-9a-fA-F]{64}", other.strip()):
            found = operations.call("pair.discover", list[Record], **reach)
            chosen = _compared(other, found, yes, "is looking. Run `crewline pair discover` there")
            key, name = chosen["key"], chosen["name"]
        asked = operations.call("pair.knock", Record, other=key, name=name, **reach)
        own = operations.call("pair.self", Record)
    exit_if_json(as_json, asked)
    if asked["pairing"] == "paired":
        _print_paired(asked)
    else:
        say(f"Knocked at {asked['name']} ({asked['fingerprint']}). There, run:\n")
        say(f"  crewline pair accept {own['fingerprint']}", "cyan")


@commands.command("list")
def list_pairs(as_json: AsJson = False) -> None:
    """List paired devices, and knocks both ways."""
    found = call_and_warn("pair.list", list[Record])
    exit_if_json(as_json, found)
    print_devices(
        found, lambda each: _STATES.get(each["pairing"]) or presence(each), "No device is paired."
    )


@commands.command()
def accept(device: Other, yes: Yes = False) -> None:
    """Pair with a device that has knocked. Its mail can then wake any of your agents."""
    with hub() as operations:
        found = operations.call("pair.list", list[Record])
        knocking = [each for each in found if each["pairing"] == "knocking"]
        chosen = _compared(device, knocking, yes, "has knocked. See `crewline pair list`")
        _print_paired(operations.call("pair.accept", Record, other=chosen["key"]))


@commands.command()
def reject(device: Other) -> None:
    """Turn a knock away."""
    _end(device, "Rejected")


@commands.command()
def add(
    key: Annotated[str, typer.Argument(help="As `crewline pair` shows it on that device.")],
    relays: Relays = None,
    device: OwnName = None,
) -> None:
    """Pair by key, with no knock. Do it on both devices. Again, it adds relays."""
    _print_paired(call_on_relay("pair.add", Record, other=key, relays=relays, device=device))


@commands.command()
def revoke(device: Other) -> None:
    """End a pairing. Mail that still waits for that device fails."""
    _end(device, "Revoked")


def _compared(typed: str, among: list[Record], yes: bool, absence: str) -> Record:
    """Anyone can take any name, so the operator gives the whole fingerprint, or confirms it."""
    mark = re.sub(r"[\s:-]", "", typed.lower())
    for each in among:
        if mark in (each["key"], each["fingerprint"].replace("-", "")):
            return each
    found = [
        each
        for each in among
        if name_key(each["name"]) == name_key(typed)
        or (len(mark) >= 4 and each["fingerprint"].replace("-", "").startswith(mark))
    ]
    if not found:
        others = listed(f"{each['name']} ({each['fingerprint']})" for each in among)
        hint = f" There is {others}." if others else ""
        raise Refusal("unknown", f"No device {quoted(typed, 80)} {absence}.{hint}")
    if len(found) > 1:
        choices = listed(each["fingerprint"] for each in found)
        raise Refusal("ambiguous", f"{quoted(typed, 80)} may be {choices}. Give the fingerprint.")
    question = f"Does `crewline pair` on {found[0]['name']} show {found[0]['fingerprint']}?"
    if not (yes or sys.stdin.isatty()):
        raise Refusal("invalid", f"{question} If so, give that fingerprint, or --yes.")
    if not yes:
        typer.confirm(question, abort=True)
    return found[0]


def _print_paired(device: Record) -> None:
    say(f"Paired with {device['name']} ({device['fingerprint']}).")
    say("`crewline peers --scope all` lists its agents.", "dim")
    say("`crewline team rename DEVICE NAME` gives it another name on this device.", "dim")


def _end(typed: str, deed: str) -> None:
    device = call_on_relay("pair.end", Record, other=typed)
    untold = "" if device["was_told"] else " It could not be told."
    say(f"{deed} {device['name']} ({device['fingerprint']}).{untold}")
