"""`crewline continue`, `crewline sessions` and `crewline handoff`."""

import os
import sys
import time
from collections.abc import Sequence
from typing import Annotated

import typer

from crewline.bridge.home import Home
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import call
from crewline.cli.terminal import age, dotted, exit_if_json, line, print_table, say, warn
from crewline.core.briefs import CONTINUES
from crewline.core.errors import Refusal
from crewline.core.text import duration, harmless, listed, quoted, suggestion
from crewline.core.views import BriefInfo, Departure, SessionInfo, Work
from crewline.hosts import registry
from crewline.system import processes

commands = Group()

_PATIENCE = 100
"""Seconds, for a worker to end, and for git in a large repository."""
_STILL_AT_WORK = {
    "working": "{} is still working in another terminal, and will be told to stop.",
    "waiting": "{} is in the middle of a turn in another terminal, and will be told to stop.",
    "worker": "{} is a worker at work, and will be stopped.",
    "opening": "{} has just been opened in another terminal, which will be told to stop.",
    "unseen": "{} was at work a moment ago, out of Crewline's reach. Stop it there first.",
}


@commands.command("continue")
def continue_(
    what: Annotated[
        str, typer.Argument(help="An agent, task, brief, worker or session. Else the latest here.")
    ] = "",
    host: Annotated[str | None, typer.Option("--in", help="The host to go on in.")] = None,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the brief, to paste anywhere. Nothing moves.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Take over even if it is at work.")] = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a session in this terminal, in any host, as the same agent."""
    if as_json and not only_print:
        raise Refusal("invalid", "--json goes with --print. Without that, a host is opened.")
    host = host and _known(host)
    work = _chosen(call("continue.find", list[Work], what=what, **_surroundings()), what)
    if only_print:
        brief = call("continue.begin", Departure, what=work.id, **_surroundings()).brief
        exit_if_json(as_json, brief)
        print(harmless(brief.text))
        warn(*brief.warnings)
        return
    host = host or work.next_host or _ask_for_host(work)
    program = _program(host)
    if not _has_terminal():
        raise Refusal("invalid", "A host needs a terminal. Run this in one, or add --print.")
    if (doubt := _STILL_AT_WORK.get(work.state)) and not yes:
        typer.confirm(f"{doubt.format(line(work.agent) or 'That session')} Take over?", abort=True)
    asked = {"what": work.id, "host": host, "may_interrupt": yes or bool(doubt)}
    departure = call("continue.begin", Departure, **_surroundings(), **asked)
    how = "its own session" if departure.resumed else f"brief {departure.brief.id}"
    say(f"{departure.brief.agent} goes on in {registry.HOSTS[host].title}, from {how}.")
    warn(*departure.brief.warnings)
    if limit := _limit(work, host):
        warn(f"{host} is {limit}, unless this terminal uses another account.")
    arguments = registry.HOSTS[host].opening(departure.prompt, departure.resumed)
    variables = {CONTINUES: departure.brief.id, "PWD": departure.cwd}
    processes.become([program, *arguments], departure.cwd, os.environ | variables)


@commands.command()
def sessions(
    limit: Annotated[int, typer.Option(help="How many of the latest to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List the sessions that hosts have kept of this project, also from before Crewline."""
    found = call("sessions", list[SessionInfo], **_surroundings(), limit=limit)
    exit_if_json(as_json, found)
    rows = ([s.id, s.host, age(s.updated_at), s.agent or "", s.title] for s in found)
    headings = ["Session", "Host", "Age", "Agent", "Title"]
    print_table(headings, rows, "No host has kept a session of this project.")


@commands.command()
def handoff(
    agent: Annotated[str, typer.Argument(help="Whose work to move.")],
    to: Annotated[str, typer.Option(help="An agent, role:ROLE, queue, team or fresh.")],
    title: Annotated[str, typer.Option(help="For the brief, and a task if it needs one.")] = "",
    as_json: AsJson = False,
) -> None:
    """Move an agent's work with a brief, without asking its model."""
    brief = call("handoff.move", BriefInfo, agent=agent, to=to, title=title, wait_seconds=_PATIENCE)
    exit_if_json(as_json, brief)
    say(f"Brief {brief.id}. {brief.outlook}")
    warn(*brief.warnings)


def _surroundings() -> dict[str, object]:
    """Where this terminal's hosts keep their files. The hub's own environment may differ."""
    names = ("HOME", *(name for host in registry.HOSTS.values() for name in host.locators))
    env = {name: os.environ[name] for name in names if name in os.environ}
    return {"env": env, "wait_seconds": _PATIENCE}


def _known(typed: str) -> str:
    hosts = registry.HOSTS
    by_title = {host.title.casefold().replace(" ", "-"): name for name, host in hosts.items()}
    key = typed.strip().casefold().replace(" ", "-")
    if (name := by_title.get(key, key)) in hosts:
        return name
    advice = suggestion(typed, hosts) or f" Use one of {listed(hosts)}."
    raise Refusal("unknown", f"There is no host {quoted(typed, 40)}.{advice}")


def _program(host: str) -> str:
    installer, title = registry.installers(Home())[host], registry.HOSTS[host].title
    otherwise = "or add --print and paste the brief where you like"
    if installer.program is None:
        raise Refusal("unknown", f"{title} is not on your PATH. Install `{host}`, {otherwise}.")
    if not installer.is_installed():
        news = f"Crewline is not set up in {title}."
        raise Refusal("invalid", f"{news} Run `crewline setup {host}`, {otherwise}.")
    return os.path.abspath(installer.program)


def _chosen(found: Sequence[Work], typed: str) -> Work:
    if len(found) == 1:
        return found[0]
    lines = [
        line(dotted(w.id, w.title, w.agent, w.host, w.state, f"{age(w.updated_at)} ago"))
        for w in found
    ]
    lead = f"{quoted(typed, 40)} may be several" if typed else "There are several to go on with"
    return found[_pick(lead, lines, "Name one: crewline continue ID")]


def _ask_for_host(work: Work) -> str:
    installers = registry.installers(Home())
    ready = [name for name, each in installers.items() if each.program and each.is_installed()]
    limits = work.limited_until
    hosts = sorted(ready or installers, key=lambda name: (limits.get(name, 0), name == work.host))
    why = "is at a usage limit" if work.host in installers else "is no host that can be opened"
    choices = [dotted(name, _limit(work, name)) for name in hosts]
    return hosts[_pick(f"{work.host} {why}. Go on in", choices, "Name a host with --in.")]


def _limit(work: Work, host: str) -> str:
    until = work.limited_until.get(host)
    return f"at its usage limit for {duration(until - time.time())} more" if until else ""


def _pick(lead: str, choices: Sequence[str], way_out: str) -> int:
    if not _has_terminal():
        raise Refusal("ambiguous", "\n".join([f"{lead}:", *(f"  {c}" for c in choices), way_out]))
    warn(f"{lead}:", *(f"  {number}. {each}" for number, each in enumerate(choices, 1)))
    while not 1 <= (number := typer.prompt("Which", default=1, err=True)) <= len(choices):
        warn(f"Type a number from 1 to {len(choices)}.")
    return int(number) - 1


def _has_terminal() -> bool:
    return sys.stdin.isatty()
