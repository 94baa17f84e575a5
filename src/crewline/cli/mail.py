"""`crewline send`, `inbox`, `mail` and `guard`."""

import time
from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Body, Group, text_or_input
from crewline.cli.calling import Record, call, hub
from crewline.cli.terminal import (
    age,
    dotted,
    exit_if_json,
    is_terminal,
    print_json,
    print_passage,
    print_table,
    say,
    say_each,
)
from crewline.core.errors import Refusal
from crewline.core.text import counted, quoted
from crewline.core.views import Inbox, Mail, Sent
from crewline.core.wording.frames import frame, receipt_line

commands = Group()
mail_commands = commands.subgroup("mail", "Deal with mail whose recipient could not be woken.")
guard_commands = commands.subgroup("guard", "See and resume agents that the loop guard paused.")

Topic = Annotated[str | None, typer.Option(help="A topic, to thread or filter by.")]
Names = Annotated[list[str] | None, typer.Argument(help="Only these agents or '#rooms'.")]
Ids = Annotated[list[str] | None, typer.Argument(help="Message ids.")]


@commands.command()
def send(
    to: Annotated[str, typer.Argument(help="A name, role:ROLE, '#room' or all.")],
    text: Body = "-",
    kind: Annotated[str, typer.Option(help="message, question or update.")] = "message",
    reply_to: Annotated[str | None, typer.Option(help="The message that this answers.")] = None,
    topic: Topic = None,
    when: Annotated[str, typer.Option(help="now, or idle for the end of the turn.")] = "now",
    wait: Annotated[float, typer.Option(help="Seconds to wait for an answer.")] = 0,
    key: Annotated[str | None, typer.Option(help="The same key sends once.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a message. With --wait, exits with 1 if no answer comes."""
    body = text_or_input(text)
    with hub(reads_mail=bool(wait)) as operations:
        sent = operations.call(
            "send",
            Sent,
            to=to,
            text=body,
            kind=kind,
            reply_to=reply_to,
            topic=topic,
            when=when,
            wait_seconds=wait,
            key=key,
        )
        if as_json:
            print_json(sent)
        else:
            _print_sent(sent)
    raise typer.Exit(1 if sent.unanswered else 0)


@commands.command()
def inbox(
    message_id: Annotated[
        str | None, typer.Argument(help="One message and its state.", metavar="[ID]")
    ] = None,
    peer: Annotated[str | None, typer.Option(help="History with an agent or '#room'.")] = None,
    sent: Annotated[bool, typer.Option("--sent", help="What you sent, and its state.")] = False,
    since: Annotated[str | None, typer.Option(help="History since an id, age or time.")] = None,
    topic: Topic = None,
    limit: Annotated[int, typer.Option(help="At most this many, up to 200.")] = 50,
    wait: Annotated[float, typer.Option(help="Seconds to wait for mail.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Read your unread mail, or your history."""
    with hub(reads_mail=True) as operations:
        page = operations.call(
            "inbox",
            Inbox,
            id=message_id,
            peer=peer,
            sent=sent,
            since=since,
            topic=topic,
            limit=limit,
            wait_seconds=wait,
        )
        _print_mails(page.messages, as_json, "No mail.")
        if page.remaining and not as_json:
            say(f"{counted(page.remaining, 'more message')}.", "dim")


@mail_commands.default("failed")
def failed(as_json: AsJson = False) -> None:
    """List failed deliveries. They still arrive with the recipient's next turn."""
    _print_mails(call("mail.failed", list[Mail]), as_json, "No delivery has failed.")


@mail_commands.command()
def retry(ids: Ids = None) -> None:
    """Try again to wake the recipients of these messages, or of all that failed."""
    say(f"Retrying {counted(call('mail.retry', int, items=ids), 'message')}.")


@mail_commands.command()
def discard(
    ids: Ids = None,
    everything: Annotated[bool, typer.Option("--all", help="All that failed.")] = False,
) -> None:
    """Give up on failed deliveries."""
    if bool(ids) == everything:
        raise Refusal("invalid", "Name the messages to discard, or give --all.")
    say(f"Discarded {counted(call('mail.discard', int, items=ids), 'message')}.")


@guard_commands.default("list")
def paused(as_json: AsJson = False) -> None:
    """List the agents and rooms that are paused."""
    _print_pairs(call("guard.list", list[Record]), "Paused", as_json)


@guard_commands.command()
def resume(names: Names = None, as_json: AsJson = False) -> None:
    """Let paused agents and rooms talk again."""
    pairs = call("guard.resume", list[Record], items=names)
    _print_pairs(pairs, "Resumed", as_json)


def _print_sent(sent: Sent) -> None:
    say(f"{'Already sent as' if sent.already_sent else 'Sent'} {sent.id}.")
    for receipt in sent.receipts:
        say(f"  {receipt_line(receipt)}")
    if sent.answer:
        _print_mails([*sent.earlier, sent.answer], as_json=False, empty="")
    if sent.unanswered:
        say(sent.unanswered, "yellow")


def _print_mails(mails: list[Mail], as_json: bool, empty: str) -> None:
    if as_json:
        print_json(mails)
    elif not mails:
        say(empty)
    for mail in () if as_json else mails:
        if is_terminal():
            _print_for_person(mail)
        else:  # the reader may be a model, through its shell tool
            print(frame(mail, time.time()))


def _print_for_person(mail: Mail) -> None:
    ago = f"{age(mail.sent_at)} ago"
    details = dotted(mail.id, mail.kind, mail.level, mail.task_id, mail.topic, ago)
    style = {"warn": "bold yellow", "error": "bold red"}.get(mail.level or "", "bold")
    sender = f"{mail.sender} (role {quoted(mail.role)})" if mail.role else mail.sender
    print_passage(f"{sender} → {mail.to}", details, mail.text, style)
    say_each(map(receipt_line, mail.receipts), "dim")
    say("")


def _print_pairs(pairs: list[Record], heading: str, as_json: bool) -> None:
    exit_if_json(as_json, pairs)
    rows = [[" and ".join(pair["agents"]), pair["after"]] for pair in pairs]
    print_table([heading, "After"], rows, "Nobody is paused.")
