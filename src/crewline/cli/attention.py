"""`crewline needs`, `answer` and `log`."""

import json
import sys
import time
from dataclasses import asdict
from typing import Annotated

import typer

from crewline.bridge.connection import MAX_WAIT
from crewline.cli.terminal import AsJson, Record, group, hub, print_json, print_passage, say
from crewline.core import asks
from crewline.core.board_requests import MAX_TASK_TEXT
from crewline.core.errors import Refusal
from crewline.core.frames import receipt_line
from crewline.core.ids import id_prefix
from crewline.core.text import quoted
from crewline.core.views import Entry, Need, Sent

commands = group("")

_LOG_LINES, _LOG_CHARACTERS = 4, 400


@commands.command()
def needs(as_json: AsJson = False) -> None:
    """List what waits for you, each with the command that settles it."""
    with hub() as operations:
        found = operations.call("needs", list[Need])
    if as_json:
        print_json(found)
    elif not found:
        say("Nothing needs you.")
    for need in () if as_json else found:
        _print_need(need)
        say(f"  {need.command}\n", "cyan")


@commands.command()
def answer(
    question_id: Annotated[
        str | None, typer.Argument(help="A question's id, or its task's.", metavar="[ID]")
    ] = None,
    answers: Annotated[
        list[str] | None,
        typer.Argument(help="For each question a choice, such as 2 or 1,3, or text."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Answer an agent. What you leave out, it asks you for."""
    with hub() as operations:
        questions = [
            each for each in operations.call("needs", list[Need]) if each.kind == "question"
        ]
        if question_id:
            questions = _matching(questions, question_id)
        elif as_json or not sys.stdin.isatty():
            return print_json(questions) if as_json else needs()
        elif not questions:
            say("No question waits for you.")
        for need in questions:
            sent = operations.call("answer", Sent, id=need.id, answers=answers or _ask(need))
            if as_json:
                print_json(sent)
            else:
                say(f"Answered {need.id}. {', '.join(map(receipt_line, sent.receipts))}")
    return None


@commands.command()
def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on as things happen.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", help="Start this far back.")] = 50,
    full: Annotated[bool, typer.Option("--full", help="Don't shorten long texts.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="An array; with -f, an object a line.")
    ] = False,
) -> None:
    """Show what the crew has been doing: mail, tasks, leases, notes, and who came and went."""
    with hub() as operations:
        page = operations.call("log", Record, limit=limit)
        if as_json and not follow:
            print_json(page["entries"])
            return
        while True:
            for entry in (Entry(**each) for each in page["entries"]):
                if as_json:
                    print(json.dumps(asdict(entry)), flush=True)
                else:
                    _print_entry(entry, full)
            if not follow:
                return
            page = operations.call("log", Record, after=page["after"], wait_seconds=MAX_WAIT)


def _matching(questions: list[Need], typed: str) -> list[Need]:
    found = [
        need
        for need in questions
        if need.id.startswith(id_prefix("m", typed) or " ")
        or (need.task_id or "").startswith(id_prefix("t", typed) or " ")
    ]
    if len(found) != 1:
        raise Refusal(
            "ambiguous" if found else "unknown",
            f"{quoted(typed, 40)} fits {len(found) or 'no'} open questions in this project. See "
            "`crewline needs`.",
        )
    return found


def _ask(need: Need) -> list[str]:
    answers = []
    for question in need.questions:
        print_passage(f"{need.agent} asks", need.task_id or "", asks.as_text([question]))
        print(
            "Your choice, or any text: " if question.options else "Your answer: ",
            end="",
            flush=True,
        )
        answers.append(sys.stdin.readline(MAX_TASK_TEXT + 1).strip())
    return answers


def _print_need(need: Need) -> None:
    details = [need.id, need.task_id if need.task_id != need.id else None, f"from {need.agent}"]
    print_passage(
        need.kind.capitalize(), " · ".join(filter(None, details)), need.text, "bold yellow"
    )


def _print_entry(entry: Entry, full: bool) -> None:
    text = entry.text
    if not full:
        start = "\n".join(text[:_LOG_CHARACTERS].splitlines()[:_LOG_LINES])
        text = text if start == text.rstrip("\n") else f"{start} …"
    deed = f"→ {entry.subject}" if entry.kind == "mail" else f"{entry.what} {entry.subject}"
    clock = time.strftime("%H:%M:%S", time.localtime(entry.at))
    print_passage(
        f"{clock} {entry.actor} {deed}", entry.what if entry.kind == "mail" else entry.kind, text
    )
