"""`crewline team add`: another machine of the operator's own joins this project, through ssh.

Nothing is changed before the operator agrees. Each step looks at how things stand, so running the
command again finishes one that was cut short.
"""

import os
import re
import sys
import time
from dataclasses import dataclass

from crewline.cli import light_typer as typer
from crewline.cli.calling import Record
from crewline.cli.machines import Machine, other_machine, this_machine
from crewline.cli.reaching import hub_for_relays
from crewline.cli.terminal import say_each, warn
from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.settings import DEFAULTS
from crewline.core.text import listed
from crewline.protocol.addresses import LOCAL, SshHost, remote_folder

_INVITATION = {"uses": 1, "hours": 0.25}
_MEETING_SECONDS = 30


@dataclass
class Side:
    """One of the two machines, as it was before anything was changed."""

    machine: Machine
    device: Record
    team: Record | None
    new_name: str | None = None

    @classmethod
    def of(cls, machine: Machine) -> "Side":
        try:
            team = machine.call("team.show")
        except Refusal as refusal:
            if refusal.code != "unknown":
                raise
            team = None
        return cls(machine, machine.call("pair.self"), team)


def add(
    target: str, own_name: str | None, its_name: str | None, *, yes: bool, quiet: bool
) -> Record:
    """Gives the team. With `quiet`, nothing is printed on standard output."""
    try:
        host, path = remote_folder(target)
    except ValueError as error:
        raise Refusal("invalid", str(error)) from None
    own_name, its_name = (each and names.checked_name(each) for each in (own_name, its_name))
    with hub_for_relays() as operations:
        operations.call("relays.use", object)  # refuses an agent's shell, before any login
        here = Side.of(this_machine(operations, os.getcwd()))
        with other_machine(host, path) as machine:
            there = Side.of(machine)
            here.new_name = own_name
            there.new_name = its_name or _name_after(host, here, there)
            check(host, here, there)
            plan = _plan(host, here, there)
            if quiet:
                warn(*plan)
            else:
                say_each(plan)
            if not (yes or sys.stdin.isatty()):
                raise Refusal(
                    "invalid", "Nothing was changed. Run this in a terminal, or add --yes."
                )
            if not yes:
                typer.confirm("Go ahead?", abort=True, err=quiet)
            try:
                _unite(host, here, there)
                _open_up(here, there)
            except Refusal as refusal:
                advice = "Running this command again goes on from where it stopped."
                raise Refusal(refusal.code, f"{refusal.reason}\n{advice}") from None
        return dict(here.machine.call("team.show"))


def _name_after(host: SshHost, here: Side, there: Side) -> str | None:
    """For a machine that has no name yet: what the operator calls it, unless that is a number."""
    label = host.name.partition(".")[0]
    is_nameless = there.device["name"] == DEFAULTS["device.name"]
    is_taken = names.name_key(label) == names.name_key(here.new_name or here.device["name"])
    if not is_nameless or is_taken or label.isdigit():
        return None
    try:
        return names.checked_name(label)
    except Refusal:
        return None


def check(host: SshHost, here: Side, there: Side) -> None:
    place = f"{host.name}:{there.machine.folder}"
    ours, theirs = here.machine.first_commits, there.machine.first_commits
    if here.device["key"] == there.device["key"]:
        raise Refusal(
            "conflict",
            f"{host.name} is this device, or has a copy of its home. Name another machine.",
        )
    if (ours is None) != (theirs is None):
        folder = place if theirs is None else here.machine.folder
        raise Refusal("invalid", f"{folder} is not in a git repository. Both must be clones.")
    if ours and theirs and not {*ours} & {*theirs}:
        raise Refusal(
            "invalid",
            f"{place} has no commit in common with this repository, so work could not move "
            "between them. Give the path of a clone.",
        )
    if here.team and there.team and here.team["id"] != there.team["id"]:
        raise Refusal(
            "conflict",
            f"This project is in team {here.team['name']}, and {place} is in another, "
            f"{there.team['name']}. Run `crewline team leave` in one of them.",
        )
    if here.team and not there.team and here.team["relay"] == LOCAL:
        raise Refusal(
            "conflict",
            f"The relay of team {here.team['name']} is on this machine, so {host.name} must log "
            "in here. Run `crewline team add` there, and name this machine.",
        )


def _plan(host: SshHost, here: Side, there: Side) -> list[str]:
    place, team = f"{host.name}:{there.machine.folder}", here.team or there.team
    if not team:
        opening = f"This makes a team of this project and {place}, with its relay on {host.name}."
    elif here.team and there.team:
        opening = f"This project and {place} are in team {team['name']} already."
    elif here.team:
        opening = f"This adds {place} to team {team['name']}."
    else:
        opening = f"This adds this project to team {team['name']}, which {place} is in."
    pair = here.device["key"], there.device["key"]
    others = [each["name"] for each in (team["members"] if team else ()) if each["key"] not in pair]
    readers = f"the other machine and to {listed(others)}" if others else "the other machine"
    named = f", and it will be called {there.new_name}" if there.new_name else ""
    return [
        f"{opening} Crewline's home there is {there.machine.home}{named}.",
        "On both machines it sets:",
        "  act: mail from the other machine wakes your agents, who may carry out its requests "
        "within their own permissions. That holds in every project that the two share.",
        "  handoff.share_conversation, in this project: work that is handed to the team takes its "
        f"whole conversation, with secrets redacted, to {readers}.",
    ]


def _unite(host: SshHost, here: Side, there: Side) -> None:
    for side in (here, there):
        if side.new_name:
            side.machine.call("settings.set", key="device.name", value=side.new_name)
    if here.team and there.team:
        return
    if there.team:
        joiner, invitation = here, there.machine.call("team.invite", **_INVITATION)
        relay = host.url if invitation["relay"] == LOCAL else invitation["relay"]
    else:
        if here.team:
            invitation = here.machine.call("team.invite", **_INVITATION)
        else:
            name = _team_name(here.machine.folder)
            invitation = here.machine.call("team.create", name=name, relay=host.url, **_INVITATION)
        joiner, relay = there, LOCAL if invitation["relay"] == host.url else invitation["relay"]
    code, password = invitation["code"], invitation["password"]
    joiner.machine.call("team.join", code=code, password=password, relay=relay)


def _open_up(here: Side, there: Side) -> None:
    """Trust goes to the key that ssh has vouched for, and never to a name."""
    directions = (here.machine, there.device["key"]), (there.machine, here.device["key"])
    for machine, key in directions:
        _await_member(machine, key)
    for machine, key in directions:
        machine.call("team.trust", other=key, level="act")
        machine.call("settings.set", key="handoff.share_conversation", value="true", project=True)


def _await_member(machine: Machine, key: str) -> None:
    deadline = time.monotonic() + _MEETING_SECONDS
    while True:
        team = machine.call("team.show")
        if any(each["key"] == key and each["state"] == "online" for each in team["members"]):
            return
        if time.monotonic() > deadline:
            why = " ".join(team["problems"]) or (
                "If one was removed from the team, run `crewline team leave` on that one."
            )
            raise Refusal("unconfirmed", f"The two machines have not heard each other. {why}")
        time.sleep(0.1)


def _team_name(folder: str) -> str:
    words = re.findall("[A-Za-z0-9]+", os.path.basename(folder))
    return "-".join(words)[: names.MAX_NAME].strip("-") or "team"
