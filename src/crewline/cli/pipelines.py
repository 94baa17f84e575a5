"""`crewline pipeline`. These only read files, so they need no hub and suit a CI job."""

import os
from pathlib import Path
from typing import Annotated

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group
from crewline.cli.calling import Record
from crewline.cli.terminal import exit_if_json, print_table, say
from crewline.core.errors import Refusal
from crewline.core.text import counted, harmless
from crewline.hosts.registry import WITH_AGENTS
from crewline.pipelines.definition import Pipeline, Stage
from crewline.pipelines.reading import PIPELINES, as_written, find, read_pipeline
from crewline.project.files import Source
from crewline.project.personas import PERSONAS, read_persona

commands = Group("List, check and print pipelines.")

Name = Annotated[str, typer.Argument(help="A pipeline's name, or a file.", metavar="NAME|FILE")]


@commands.default("list")
def list_all(as_json: AsJson = False) -> None:
    """List the built-in pipelines, and those in .crewline/pipelines/."""
    found = [_summary(name) for name in PIPELINES.names(_checkout())]
    exit_if_json(as_json, found)
    rows = [
        [
            each["name"],
            each["path"] or "",
            ", ".join(each["stages"]),
            each["problem"] or each["description"],
        ]
        for each in found
    ]
    print_table(["Pipeline", "File", "Stages", ""], rows, "")


@commands.command()
def check(name: Name, as_json: AsJson = False) -> None:
    """Check a pipeline and its personas, and show what it would do. It runs nothing."""
    source = find(_checkout(), os.getcwd(), name)
    pipeline = _read(source)
    exit_if_json(as_json, {"name": pipeline.name, "path": source.path, **as_written(pipeline)})
    rows = [
        [stage.id, _doer(stage), ", ".join(stage.after), _traits(stage)]
        for stage in pipeline.stages
    ]
    print_table(["Stage", "By", "After", ""], rows, "")
    say(f"{source.path} is valid: {counted(len(pipeline.stages), 'stage')}.", "green")


@commands.command()
def show(name: Name) -> None:
    """Print a pipeline's file, as a start for your own."""
    print(harmless(find(_checkout(), os.getcwd(), name).text), end="")


def _summary(name: str) -> Record:
    blank: Record = {"name": name, "path": None, "description": "", "stages": [], "problem": None}
    try:
        source = PIPELINES.find(_checkout(), name)
        pipeline = _read(source)
    except Refusal as refusal:
        return blank | {"problem": refusal.reason}
    stages = [stage.id for stage in pipeline.stages]
    return blank | {"path": source.path, "description": pipeline.description, "stages": stages}


def _read(source: Source) -> Pipeline:
    pipeline = read_pipeline(source, PERSONAS.names(_checkout()))
    for persona in {stage.persona for stage in pipeline.stages if stage.persona}:
        read_persona(PERSONAS.find(_checkout(), persona), WITH_AGENTS)
    return pipeline


def _checkout() -> str:
    here = Path.cwd()
    return str(next((each for each in (here, *here.parents) if (each / ".git").exists()), here))


def _doer(stage: Stage) -> str:
    return stage.persona or ("you" if stage.is_human else "Crewline")


def _traits(stage: Stage) -> str:
    pieces = f"each piece of {stage.pieces_from}, {stage.parallel} at a time"
    traits = [
        "splits" if stage.splits else "",
        "holds on questions" if stage.holds_on_questions else "",
        pieces if stage.parallel else "",
        "runs your check" if stage.has_operators_checks else "",
        *(f"runs `{command}`" for command in stage.checks),
        f"sends back to {' or '.join(stage.send_back)}" if stage.send_back else "",
    ]
    return "; ".join(filter(None, traits))
