"""`crewline doctor`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from crewline.accounts.book import AccountBook
from crewline.bridge.connection import HubUnavailable
from crewline.bridge.home import Home
from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, hub
from crewline.cli.installations import Installation, Installations
from crewline.cli.reaching import RELAY_SECONDS, share_terminal
from crewline.cli.teams import dropped_line
from crewline.cli.terminal import line, print_json, show
from crewline.cli.worker_env import Offer
from crewline.client import Operations
from crewline.core.errors import Refusal
from crewline.core.personas import Engine
from crewline.core.text import counted, duration, listed
from crewline.core.views import Mail
from crewline.git import version
from crewline.hosts import checking, registry, versions
from crewline.hosts.installing import Finding

commands = Group()

_NOTABLE_SKEW_SECONDS = 60


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the hub and each host, and name the fix for whatever is wrong."""
    installations = Installations(Home())
    findings = [*_hub_findings(installations.book, may_ask=not as_json), _git_finding()]
    with ThreadPoolExecutor() as pool:  # a host may take seconds to say its version
        for some in pool.map(_host_findings, [installations.all(host) for host in registry.HOSTS]):
            findings += some
    for file in installations.book.damaged():
        fix = "Delete it, and run `crewline setup` in a terminal on that account."
        findings.append(Finding("Accounts", f"{file} is damaged, so its account is unknown", fix))
    if as_json:
        print_json(findings)
    for finding in () if as_json else findings:
        mark = ("problem", "bold red") if finding.fix else ("ok     ", "green")
        fix = f"\n         {line(finding.fix)}" if finding.fix else ""
        show(mark, f"  {finding.subject}: {line(finding.detail)}{fix}")
    raise typer.Exit(1 if any(finding.fix for finding in findings) else 0)


def _host_findings(known: list[Installation]) -> list[Finding]:
    here = next(each for each in known if each.is_terminals)
    installer, program = here.installer, here.installer.program
    set_up = [each for each in known if each.is_set_up]
    if not set_up and not installer.is_present():
        return [Finding(installer.host.title, "not found")]
    version = versions.asked(program) if program else None
    is_unused = here.is_unused_among(known)
    checked = [each for each in known if each in set_up or (each is here and not is_unused)]
    findings = [checking.check_version(installer, version)]
    for each in checked:
        subject = each.title if len(checked) > 1 else installer.host.title
        findings += (replace(found, subject=subject) for found in _account_findings(each, version))
    if any(each.has_plugin for each in checked):
        findings.append(checking.check_server(installer))
    return findings


def _account_findings(installation: Installation, version: str | None) -> Iterator[Finding]:
    installer, typed = installation.installer, installation.typed
    if installation.is_gone and not installation.is_terminals:
        yield Finding(installation.title, f"its folder {installer.configuration} is gone")
        return
    for found in checking.check_plugin(installer, version, typed):
        if "`" in found.fix and not installation.is_terminals and typed not in found.fix:
            yield replace(found, fix=f"{found.fix} Begin the command with `{installation.prefix}`.")
        else:
            yield found


def _setting_findings(operations: Operations, book: AccountBook) -> Iterator[Finding]:
    for record in operations.call("settings.list", list[Record]):
        if registry.SETTINGS[record["key"]].names_hosts:
            typed = record["value"] if isinstance(record["value"], list) else [record["value"]]
            for engine in (each for each in map(Engine.named, typed) if each.account):
                try:
                    book.find(engine.host, engine.account)
                except Refusal as refusal:
                    detail = f"{record['key']} names an unknown account"
                    yield Finding("Settings", detail, refusal.reason)


def _login_findings(operations: Operations) -> Iterator[Finding]:
    try:
        accounts = operations.call("usage.list", list[Record])
    except Refusal as refusal:
        if refusal.code == "not_allowed":
            return  # an agent's shell is not shown the accounts
        raise
    for each in accounts:
        if each["login_failed"]:
            engine = Engine(each["host"], account=each["account"])
            typed = f"{engine.host}:{engine.account}"
            fix = f"Log in there. Its next reply ends this, as does `crewline usage clear {typed}`."
            yield Finding("Accounts", f"the login to {engine.label} has failed", fix)


def _variable_findings(operations: Operations, *, may_ask: bool) -> Iterator[Finding]:
    offer = Offer(operations)
    if may_ask:
        offer.ask()
    for lack in offer.lacks():
        way_out = offer.way_out(lack.names)
        if lack.stops_workers:
            yield Finding("Workers", f"they {lack}", way_out)
        else:
            yield Finding("Workers", f"they {lack}. {way_out}")


def _silence_findings(silent: dict[str, list[str]]) -> Iterator[Finding]:
    for host, agents in silent.items():
        title = registry.HOSTS[host].title
        yield Finding(
            title,
            f"no hook has come from {listed(agents)}, though tools were called, "
            "so mail is not pushed and leases are not enforced",
            f"Restart {title}. If that does not help, look for a setting that turns its hooks off, "
            "also among your organisation's.",
        )


def _hub_findings(book: AccountBook, *, may_ask: bool) -> Iterator[Finding]:
    try:
        with hub() as operations:
            share_terminal(operations)
            network = operations.call("relays.check", Record, wait_seconds=RELAY_SECONDS)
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
            if missing := operations.call("project.missing", int):
                detail = f"{missing:,} can't be found. See `crewline projects`"
                yield Finding("Projects", detail)
            yield from _silence_findings(operations.call("hooks.silent", dict[str, list[str]]))
            yield from _setting_findings(operations, book)
            yield from _login_findings(operations)
            yield from _variable_findings(operations, may_ask=may_ask)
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
