"""From a pipeline's name to a run with all that it needs frozen in it."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.text import listed, quoted, skeleton
from crewline.core.views import Note
from crewline.hub.base import HubPart, mint
from crewline.jobs.ledger import JobLedger
from crewline.pipelines import briefing, reading, rules
from crewline.pipelines.definition import Pipeline
from crewline.pipelines.run import Run
from crewline.project.approvals import Approvals
from crewline.project.files import Source
from crewline.project.personas import PERSONAS
from crewline.store.notes import NoteStore

_SLUG = 32


class Starting(HubPart):
    """Makes runs."""

    _note_store: NoteStore
    _approvals: Approvals
    _ledger: JobLedger

    def new_run(
        self, operator: Agent, source: Source, story: str, checks: list[str], base: str
    ) -> Run:
        """`checks` are the operator's own commands, which need no approval."""
        approvals, project_id, checkout = (self._approvals, operator.project_id, operator.worktree)
        pipeline = reading.read_pipeline(approvals.parsed(source), PERSONAS.names(checkout))
        requested = [] if source.is_built_in else asks(self._ledger, source, project_id)
        if requested and source.path not in reading.PIPELINES.paths(checkout):
            raise Refusal(
                "not_allowed",
                f"It asks for {listed(requested, 3)}, which needs your approval. "
                f"Move it to {reading.PIPELINES.folder}/ first.",
            )
        approvals.require(project_id, source, requested)
        personas = {
            stage.persona: approvals.persona(project_id, checkout, stage.persona)
            for stage in pipeline.stages
            if stage.persona
        }
        usual = str(self._settings.value("pipeline.check", operator)).strip()
        recipe = approvals.recipe(project_id, checkout)
        pipeline = with_checks(pipeline, checks, recipe.check or [usual])
        run_id, now = mint("r"), self._clock.now()
        run = Run(run_id, project_id, checkout, story, pipeline, personas, "", base, now, now)
        run.subfolder, run.is_inside, run.recipe = operator.subfolder, False, recipe
        rules.begin_trial(run)
        slug = "-".join(re.findall("[a-z0-9]+", skeleton(run.title)))[:_SLUG].rstrip("-")
        run.branch = f"crewline/{slug or 'story'}-{run_id[2:8]}"
        note = Note(briefing.STORY_NOTE, story, [], names.OPERATOR, now)
        self._note_store.save(run_id, briefing.STORY_NOTE, note)
        return run


def asks(ledger: JobLedger, source: Source, project_id: str) -> list[str]:
    """What the operator must approve: its commands, and limits above those of the settings."""
    pipeline = reading.read_pipeline(source, None)
    usual = asdict(ledger.usual_limits(project_id))
    higher = (
        f"{own:,.10g} {measure} for each task of {stage.id}, in place of {usual[measure]:,}"
        for stage in pipeline.stages
        for measure, own in asdict(stage.limits).items()
        if own and own > (usual[measure] or own)
    )
    commands = (f"running {quoted(each, reading.MAX_COMMAND)}" for each in pipeline.commands)
    return [*commands, *higher]


def with_checks(pipeline: Pipeline, given: list[str], usual: Sequence[str]) -> Pipeline:
    commands = tuple(dict.fromkeys(filter(None, map(str.strip, given or usual))))
    wanting = [stage for stage in pipeline.stages if stage.has_operators_checks]
    if given and not wanting:
        raise Refusal(
            "invalid", f"No stage of {pipeline.name} has `check: true`. Leave out --check."
        )
    idle = [each.id for each in wanting if not (each.persona or each.is_human)]
    if idle and not commands:
        raise Refusal("invalid", f"The stage {idle[0]} has no check to run. Add --check COMMAND.")
    stages = (
        replace(each, checks=commands) if each in wanting else each for each in pipeline.stages
    )
    return replace(pipeline, stages=tuple(stages))
