"""`crewline usage`."""

import time
from collections.abc import Iterator
from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record, call, hub
from crewline.cli.terminal import age, exit_if_json, print_table, say
from crewline.core import accounts
from crewline.core.budgets import Spending
from crewline.core.text import counted, duration, listed

commands = Group("See what each account has left, and what has been used.")

_WEEK = 7


@commands.default("list")
def list_accounts(as_json: AsJson = False) -> None:
    """Show each account's quota as its host has reported it, and the last week's use."""
    with hub() as operations:
        found = operations.call("usage.list", list[Record])
        exit_if_json(as_json, found)
        days = operations.call("usage.spent", list[Record], days=_WEEK)
    headings = ["Account", "State", "Quota", "Used", "Resets in", "Reported"]
    rows = (row for account in found for row in _rows(account))
    print_table(headings, rows, "There is no account yet. Run `crewline setup`.")
    if any(each["limited"] for each in found):
        say("If a limit no longer holds: crewline usage clear", "cyan")
    say("")
    _print_days(days, _WEEK)


@commands.command()
def spent(
    days: Annotated[int, typer.Option(help="How many, today included.")] = _WEEK,
    as_json: AsJson = False,
) -> None:
    """Show tokens and cost by day, project and host."""
    found = call("usage.spent", list[Record], days=days)
    exit_if_json(as_json, found)
    _print_days(found, days)


@commands.command()
def clear(
    account: Annotated[str, typer.Argument(help="HOST or HOST:ACCOUNT. Else all.")] = "",
) -> None:
    """Forget a usage limit or a failed login, as after buying more. Waiting work is tried again."""
    say(call("usage.clear", str, account=account))


def _rows(account: Record) -> Iterator[list[str]]:
    lead = [accounts.label(account["host"], account["account"]), _state(account)]
    if not account["windows"]:
        yield [*lead, "unknown", "", "", ""]
    for window in account["windows"]:
        used, reported = f"{window['used_percent']:.0f}%", f"{age(account['reported_at'])} ago"
        yield [*lead, window["name"], used, _time_to(window["resets_at"]), reported]
        lead = ["", ""]


def _state(account: Record) -> str:
    if not account["limited"]:
        return "not logged in" if account["login_failed"] else "no known limit"
    models = f" on {listed(account['limited_models'])}" if account["limited_models"] else ""
    end = f" for {_time_to(account['resets_at'])}" if account["resets_at"] else ", end unknown"
    return f"limited{models}{end}"


def _time_to(moment: float | None) -> str:
    return duration(moment - time.time()) if moment else "unknown"


def _print_days(found: list[Record], days: int) -> None:
    def price(day: Record) -> str:
        return Spending(dollars=day["dollars"] or 0, unpriced_tokens=day["unpriced_tokens"]).price

    rows = ([d["day"], d["project"], d["host"], f"{d['tokens']:,}", price(d)] for d in found)
    nothing = f"No use has been reported in the last {counted(days, 'day')}."
    print_table(["Day", "Project", "Host", "Tokens", "Cost"], rows, nothing)
