"""`crewline search`."""

from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import call
from crewline.cli.terminal import age, dotted, exit_if_json, line, print_passage, say, warn
from crewline.core.errors import Refusal
from crewline.core.text import counted
from crewline.core.views import Found
from crewline.core.wording import hit_heading

commands = Group()


@commands.command()
def search(
    words: Annotated[list[str], typer.Argument(help="All must match. Quote a phrase.")],
    everywhere: Annotated[bool, typer.Option("--all", help="In every project.")] = False,
    limit: Annotated[int, typer.Option(help="At most this many, up to 200.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Search the conversations kept with briefs, and mail, tasks, notes and briefs."""
    # The shell has taken the quotes off a phrase.
    query = " ".join(f'"{each}"' if " " in each and '"' not in each else each for each in words)
    found = _once_indexed(query=query, all=everywhere, limit=limit)
    rest = f"{counted(found.remaining, 'more passage')}. Add a word, or raise --limit."
    if as_json and found.remaining:
        warn(rest)
    exit_if_json(as_json, found.hits)
    for hit in found.hits:
        details = dotted(f"{age(hit.at)} ago", hit.project if everywhere else None)
        print_passage(hit_heading(hit), details, hit.text)
        say(f"In full: {line(hit.command)}\n" if hit.command else "", "dim")
    if not found.hits:
        say("Nothing has all of these words." + ("" if everywhere else " --all looks everywhere."))
        say(
            "A session is searched once it has a brief: `crewline continue --print` writes one.",
            "dim",
        )
    elif found.remaining:
        say(rest, "dim")


def _once_indexed(**arguments: object) -> Found:
    """The hub waits some seconds for its index before it refuses, so this does not spin."""
    while True:
        try:
            return call("search", Found, **arguments)
        except Refusal as refusal:
            if refusal.code != "conflict":
                raise
            warn("Still building the search index…")
