"""`crewline briefs`."""

from typing import Annotated

from crewline.bridge.home import Home
from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import call
from crewline.cli.terminal import age, exit_if_json, print_table, say
from crewline.core.views import BriefInfo
from crewline.core.wording import for_person
from crewline.system import private
from crewline.system.local_time import moment

commands = Group()


@commands.command()
def briefs(
    brief: Annotated[str | None, typer.Argument(help="The id of one to read.")] = None,
    limit: Annotated[int, typer.Option(help="How many of the latest to list.")] = 50,
    templates: Annotated[
        bool, typer.Option("--templates", help="Copy the templates to where you can edit them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the briefs that handoffs have written, or read one."""
    if templates:
        _copy_templates()
        return
    found = call("briefs", list[BriefInfo], id=brief, limit=limit)
    exit_if_json(as_json, found[0] if brief else found)
    if brief:
        say(found[0].text.rstrip())
    else:
        headings = ["Brief", "Agent", "Why", "Age", "Tokens", "Tasks", "After"]
        print_table(headings, map(_row, found), "No briefs yet. A handoff writes one.")


def person_mark(resume_at: float | None) -> str:
    return for_person(moment(resume_at) if resume_at else "")


def _row(brief: BriefInfo) -> list[str]:
    sizes = (f"{each:,}" for each in (brief.tokens_before, brief.tokens_after) if each)
    why = f"{brief.reason}, {person_mark(brief.resume_at)}" if brief.needs_person else brief.reason
    origin = [brief.id, brief.agent, why, age(brief.created_at)]
    return [*origin, " → ".join(sizes), " ".join(brief.tasks), brief.previous or ""]


def _copy_templates() -> None:
    from pathlib import Path

    from crewline.handoff.templating import TEMPLATES, default_template

    home = Path(Home().path)
    private.make_folder(home)
    (home / "templates").mkdir(exist_ok=True)
    for path in (home / "templates" / name for name in TEMPLATES):
        if path.exists():
            say(f"{path} is yours already. Delete it to go back to the default.")
        else:
            path.write_text(default_template(path.name), encoding="utf-8")
            say(f"Edit {path}.")
