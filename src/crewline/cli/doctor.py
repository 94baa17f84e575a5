"""`crewline doctor`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import typer
from rich.text import Text

from crewline.bridge.connection import HubUnavailable
from crewline.bridge.home import Home
from crewline.cli.terminal import AsJson, Record, console, group, hub, line, print_json
from crewline.core.errors import Refusal
from crewline.core.text import counted
from crewline.core.views import Mail
from crewline.hosts.checking import check
from crewline.hosts.installers import INSTALLERS
from crewline.hosts.installing import Finding

commands = group("")


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the hub and each host, and name the fix for whatever is wrong."""
    installers = [installer(Home()) for installer in INSTALLERS.values()]
    findings = [*_hub_findings()]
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
            status = operations.call("hub.status", Record)
            sessions = counted(status["sessions"], "session")
            yield Finding("Hub", f"version {status['version']} in {status['home']}, {sessions}")
            for problem in status["problems"]:
                yield Finding("Hub", "it is running, but not well", problem)
            if not status["problems"]:
                yield Finding(
                    "Storage", "a test write reached the disk, and the settings are valid"
                )
            if failed := operations.call("mail.failed", list[Mail]):
                detail = f"{counted(len(failed), 'message')} could not wake a recipient"
                yield Finding("Mail", detail, "See `crewline mail failed`.")
            if paused := operations.call("guard.list", list[Record]):
                detail = f"{counted(len(paused), 'pair')} paused"
                yield Finding("Loop guard", detail, "See `crewline guard`.")
    except (HubUnavailable, Refusal) as problem:
        yield Finding("Hub", "it can't serve, so hosts work without Crewline", str(problem))
