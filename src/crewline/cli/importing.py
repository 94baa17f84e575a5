"""`crewline task import`."""

import json
import os
import re
import sys
from collections import Counter
from typing import Annotated, Any

from crewline.bridge.wire import MAX_LINE
from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson
from crewline.cli.calling import call
from crewline.cli.terminal import exit_if_json, print_table, say, warn
from crewline.core.errors import Refusal
from crewline.core.text import counted, listed, quoted, storable
from crewline.core.views import Import, ImportedItem

What = Annotated[
    list[str] | None,
    typer.Argument(
        help="A Markdown file; - reads standard input. With --github, numbers or labels.",
        metavar="FILE",
    ),
]
_NUMBERS = re.compile(r"(?:#?[0-9]{1,9}(?![0-9])[, ]*)+")
_REST_OF_REQUEST = 10_000


def import_tasks(
    what: What = None,
    github: Annotated[bool, typer.Option("--github", help="Take issues, through gh.")] = False,
    label: Annotated[list[str] | None, typer.Option(help="Open issues with this label.")] = None,
    repo: Annotated[str, typer.Option(help="OWNER/REPO, if not this checkout's.")] = "",
    again: Annotated[bool, typer.Option("--again", help="Repeat items that have ended.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the tasks.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make tasks of a Markdown plan or of GitHub issues. Importing again adds only what is new."""
    if github:
        given = _issues(what or [], label or [], repo)
    elif label or repo:
        raise Refusal("invalid", "--label and --repo are for issues. Add --github.")
    elif what and len(what) == 1:
        given = _plan(what[0])
    else:
        raise Refusal("invalid", "Give one file, or - for standard input, or --github.")
    done = call("task.import", Import, again=again, dry_run=dry_run, **given)
    warn(*done.notes)
    exit_if_json(as_json, done.items)
    headings = ["Issue" if github else "Item", "Task", "Title", "After", "Outcome"]
    print_table(headings, map(_row, done.items), "No open issue has all of those labels.")
    if done.items:
        _sum_up(done.items, dry_run)


def _plan(file: str) -> dict[str, Any]:
    from crewline.core.plans.items import MAX_PLAN_BYTES, TOO_LARGE

    if file == "-" and sys.stdin.isatty():
        warn("Type the plan, then Ctrl-D.")
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as stream:
            data = stream.read(MAX_PLAN_BYTES + 1)
    except OSError as error:
        raise Refusal("invalid", f"Can't read {quoted(file)}: {error.strerror}.") from None
    if len(data) > MAX_PLAN_BYTES:
        raise Refusal("too_large", TOO_LARGE)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal("invalid", f"Line {line} is not UTF-8. Save the plan as UTF-8.") from None
    is_named = file != "-" and os.path.isfile(file)
    return {"plan": text, "name": storable(os.path.realpath(file)) if is_named else ""}


def _issues(words: list[str], labels: list[str], repository: str) -> dict[str, Any]:
    from crewline.git import issues
    from crewline.git.forge import Forge, Gh

    numbers = [
        int(n) for each in words if _NUMBERS.fullmatch(each) for n in re.findall(r"\d+", each)
    ]
    named = [each for each in words if not _NUMBERS.fullmatch(each)]
    if any(re.search(r"://|/.*#\d+$", each) for each in named):
        raise Refusal("invalid", "Give an issue's number, and its repository with --repo.")
    labels = [each for each in (*named, *labels) if each.strip(", ")]
    if not (numbers or labels):
        raise Refusal("invalid", "Say which issues, as in `--github 12 15` or `--github bug`.")
    found = issues.fetch(Forge.find(Gh(os.getcwd()), repository), numbers, labels)
    if len(json.dumps(found)) > MAX_LINE - _REST_OF_REQUEST:
        reason = f"These issues have more than {MAX_LINE // 2**20} MiB of text. Take fewer at once."
        raise Refusal("too_large", reason)
    return {"issues": found}


def _row(item: ImportedItem) -> list[str]:
    outcome = {
        "new": "new",
        "skipped": "closed" if item.source else "ticked",
        "known": f"there already, {item.state or 'ended long ago'}",
    }[item.outcome]
    if changed := [each for each in item.differs if each != "done"]:
        outcome += f"; differs in {listed(changed)}"
    if "done" in item.differs:
        outcome += "; closed on GitHub" if item.source else "; ticked in the plan"
    place = item.source.removeprefix("github:") if item.source else str(item.position)
    return [place, item.id or "", item.title, listed(map(str, item.after)), outcome]


def _sum_up(items: list[ImportedItem], dry_run: bool) -> None:
    outcomes = Counter(item.outcome for item in items)
    made = f"{'Would create' if dry_run else 'Created'} {counted(outcomes['new'], 'task')}"
    say(f"{made}; {outcomes['known']} there already." if outcomes["known"] else f"{made}.")
    if any(item.differs for item in items):
        say("Tasks that differ were left as they are. Use `crewline task update` or `task cancel`.")
