"""`crewline doctor`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import typer
from rich.text import Text

from crewline.bridge.connection import HubUnavailable
from crewline.bridge.home import Home
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, hub
from crewline.cli.teams import dropped_line
from crewline.cli.terminal import console, line, print_json
from crewline.core.errors import Refusal
from crewline.core.text import counted, duration
from crewline.core.views import Mail
from crewline.git import version
from crewline.hosts import registry
from crewline.hosts.checking import check
from crewline.hosts.installing import Finding

commands = Group()

_NOTABLE_SKEW_SECONDS = 60


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the hub and each host, and name the fix for whatever is wrong."""
    installers = registry.installers(Home()).values()
    findings = [*_hub_findings(), _git_finding()]
    with ThreadPoolExecutor() as pool:  # a host may take seconds to say its version
        for some in pool.map(lambda installer: [*check(installer)], installers):
            findings += some
    if as_json:
        print_json(findings)
    for finding in () if as_json else findings:
        mark = ("problem", "bold red") if finding.fix else ("ok     ", "green")
        fix = f"\n         {line(finding.fix)}" if finding.fix else ""
        console.print(Text.assemble(mark, f"  {finding.subject}: {line(finding.detail)}{fix}"))
    raise typer.Exit(1 if any(finding.fix for finding in findings) else 0)


def _hub_findings() -> Iterator[Finding]:
    try:
        with hub() as operations:
            network = operations.call("relays.check", Record)
            status = operations.call("hub.status", Record)
            sessions = counted(status["sessions"], "session")
            yield Finding("Hub", f"version {status['version']} in {status['home']}, {sessions}")
            of_relays = [each.get("problem") for each in network["relays"]]
            problems = [each for each in status["problems"] if each not in of_relays]
            for problem in problems:
                yield Finding("Hub", "it is running, but not well", problem)
            if not problems:
                yield Finding(
                    "Storage", "a test write reached the disk, and the settings are valid"
                )
            yield from _relay_findings(network)
            if failed := operations.call("mail.failed", list[Mail]):
                detail = f"{counted(len(failed), 'message')} could not wake or reach a recipient"
                yield Finding("Mail", detail, "See `crewline mail failed`.")
            if paused := operations.call("guard.list", list[Record]):
                detail = f"{counted(len(paused), 'pair')} paused"
                yield Finding("Loop guard", detail, "See `crewline guard`.")
    except (HubUnavailable, Refusal) as problem:
        yield Finding("Hub", "it can't serve, so hosts work without Crewline", str(problem))


def _git_finding() -> Finding:
    found = version.installed()
    least, for_merges = version.spelled(version.LEAST), version.spelled(version.FOR_MERGES)
    detail = f"version {version.spelled(found)}" if found else "not found"
    if found < version.LEAST:
        fix = f"Worktrees and snapshots need git {least} or newer. Install that."
        return Finding("Git", detail, fix)
    if found < version.FOR_MERGES:
        detail += f"; `runs apply` needs {for_merges} if your branch has moved on"
    return Finding("Git", detail)


def _relay_findings(network: Record) -> Iterator[Finding]:
    for relay in network["relays"]:
        if "problem" in relay:
            yield Finding(
                "Relay", f"{relay['url']} is out of reach, so mail waits", relay["problem"]
            )
            continue
        detail = f"{relay['url']} answered in {relay['seconds'] * 1000:.1f} ms"
        if abs(ahead := relay["ahead"]) > _NOTABLE_SKEW_SECONDS:
            side = "ahead" if ahead > 0 else "behind"
            detail += f"; its clock is {duration(abs(ahead))} {side}, which does no harm"
        yield Finding("Relay", detail)
    if network["dropped"]:
        yield Finding("Envelopes", f"dropped so far: {dropped_line(network['dropped'])}")
