"""`crewline team recover`."""

from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson
from crewline.cli.calling import Record
from crewline.cli.reaching import call_on_relay
from crewline.cli.terminal import print_json, say
from crewline.core.text import counted

NewName = Annotated[
    str | None,
    typer.Option(
        "--device", help="Make this copy a device of its own, with a new key.", metavar="NAME"
    ),
]
_NOUNS = {"task": "task", "note": "note", "lease": "team lease", "room": "post"}


def recover(device: NewName = None, as_json: AsJson = False) -> None:
    """Go on after this home was copied or restored, or a relay was restored or wiped."""
    outcome = call_on_relay("team.recover", Record, device=device)
    if as_json:
        print_json(outcome)
    else:
        _print_device(outcome)
        for team in outcome["teams"]:
            _print_team(team)
    raise typer.Exit(any(team["problem"] for team in outcome["teams"]))


def _print_device(outcome: Record) -> None:
    name = outcome["name"]
    if outcome["device"] == "resumed":
        say(f"This home goes on as {name}, and asks for unread mail again.")
        say("A copy of it that returns will stop, until it is recovered in its turn.", "dim")
    elif outcome["device"] == "new":
        say(f"This home is now the device {name}, with a key of its own.")
        say(f"It only informs teammates until they run `crewline team trust {name} act`.", "dim")
    elif not outcome["teams"]:
        say("No copy and no fork has been noticed. If one is later, `crewline needs` says so.")
    for other in outcome["knocked"]:
        say(f"To pair again, run `crewline pair accept {name}` on {other}.", "yellow")
    for other in outcome["unpaired"]:
        say(f"{other} could not be reached, and is no longer paired.", "yellow")


def _print_team(team: Record) -> None:
    if team["problem"]:
        say(f"Team {team['name']} is not recovered. {team['problem']}", "red")
        return
    again = ", ".join(counted(n, _NOUNS[kind]) for kind, n in team["again"].items())
    say(f"Team {team['name']} goes on." + (f" Sent to its log again: {again}." if again else ""))
    if again:
        say("If the log has refused one of those, its author has mail.", "dim")
    if team["removed"]:
        say(f"Removed again: {', '.join(team['removed'])}.")
    if absent := [each for each in team["absent"] if each not in team["outdated"]]:
        say(f"Run `crewline team recover` on {', '.join(absent)} too.", "yellow")
    for name in team["outdated"]:
        say(
            f"{name} may run a Crewline that can't notice a fork. If so, and it has been online "
            "since the relay's backup was made, it must leave the team and join again.",
            "yellow",
        )
