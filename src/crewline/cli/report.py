"""`crewline report`."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.attention import from_elsewhere, print_need
from crewline.cli.calling import call
from crewline.cli.terminal import dotted, exit_if_json, line, say, say_each
from crewline.core.text import counted, duration, token
from crewline.report.period import read_start
from crewline.report.views import Item, Project, Report, Work
from crewline.system.local_time import moment

commands = Group()

_INCIDENTS = {"limit": "hit a usage limit", "login": "failed to log in", "host": "changed host"}


@commands.command()
def report(
    since: Annotated[
        str | None,
        typer.Option(
            help="Such as 8h, yesterday or 18:00. Else 24h, or more to take in the latest night.",
            metavar="WHEN",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show for all projects what landed, what is held, what needs you, and what it cost."""
    # Read here, since the hub may have been started in another time zone.
    found = call("report", Report, since=None if since is None else read_start(since, time.time()))
    exit_if_json(as_json, found)
    say(f"Since {moment(found.since)}, the last {duration(found.until - found.since)}", "bold")
    say(_summary(found))
    for project in found.projects:
        _print_project(project, found.since)
    if found.incidents or found.limited:
        say("\nLimits and changes of host", "bold")
    for each in found.incidents:
        say("  " + line(f"{_time(each.at)} {each.subject} {_INCIDENTS[each.kind]}. {each.text}"))
    say_each((f"  {line(each)}" for each in found.limited), "yellow")
    if work := [each for project in found.projects for each in project.work]:
        is_older = any(each.created_at < found.since for each in work)
        say(f"\nIn all{', with what came before this period' * is_older}: {found.spent}.", "bold")
    say_each(found.warnings, "yellow")


def _summary(found: Report) -> str:
    work = [each for project in found.projects for each in project.work]
    counts = {
        "landed": sum(len(each.landed) for each in work),
        "done": sum(len(each.done) for each in work),
        "held": sum(len(each.held) for each in work),
        "canceled": sum(len(each.canceled) for each in work),
        "under way": sum(len(each.under_way) for each in work),
        "not taken": sum(len(each.not_taken) for each in work),
    }
    told = ", ".join(f"{n:,} {word}" for word, n in counts.items() if n or word == "landed")
    needs = sum(len(project.needs) for project in found.projects)
    return (f"{told}. " if work else "No night, run or job. ") + (
        f"{counted(needs, 'thing')} {'needs' if needs == 1 else 'need'} you."
        if needs
        else "Nothing needs you."
    )


def _print_project(project: Project, since: float) -> None:
    say(f"\n{token(project.folder)}", "bold underline")
    for work in project.work:
        _print_work(work, since)
    if project.needs:
        say("\nNeeds you", "bold")
    is_here = Path.cwd() == Path(project.folder)
    for need in project.needs:
        print_need(need if is_here else from_elsewhere(need, project.folder))


def _print_work(work: Work, since: float) -> None:
    branch = work.branch and f"branch {work.branch}"
    about = dotted(work.title, work.state, branch, f"began {_time(work.created_at)}")
    say(f"\n{work.kind.capitalize()} {work.id}  {line(about)}", "bold")
    for each in work.landed:
        how = dotted(each.commit[:12] if each.commit else "changed nothing", _time(each.at))
        item = Item(each.task_id, f"{each.title} ({how})", "landed", each.detail)
        _print_item(item, "green" if each.checked else "yellow")
    if work.landed_before:
        say(f"  {work.landed_before:,} more landed before this period.", "dim")
    for item in work.done:
        _print_item(replace(item, title=f"{item.title} (not checked or merged by Crewline)"), "")
    for item in work.held:
        _print_item(item, "yellow")
    for item in work.under_way:
        _print_item(item, "")
    for item in work.canceled:
        _print_item(item, "dim")
    for item in work.not_taken:
        _print_item(replace(item, state="not taken"), "dim")
    say_each((f"  {line(each)}" for each in work.warnings), "yellow")
    whole = " since it began, before this period" if work.created_at < since else ""
    say(f"  Spent{whole}: {work.spent}.", "dim")


def _print_item(item: Item, style: str) -> None:
    say(f"  {item.state:<10} {item.task_id + ' ' if item.task_id else ''}{line(item.title)}", style)
    if item.detail:
        say(f"{'':<13}│ {line(item.detail)}", "dim")


def _time(at: float) -> str:
    is_today = time.localtime(at)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if is_today else "%Y-%m-%d %H:%M", time.localtime(at))
