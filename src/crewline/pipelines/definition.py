"""A pipeline as a run keeps it: checked, with every default filled in."""

from dataclasses import dataclass, field

from crewline.core.budgets import Limits

AT_A_TIME = 3
ROUNDS = 3
CHECK_MINUTES = 30


@dataclass(frozen=True, slots=True)
class Stage:
    """With neither a persona nor `is_human`, it only runs its checks."""

    id: str
    persona: str = ""
    is_human: bool = False
    prompt: str = ""
    after: tuple[str, ...] = ()
    receives: tuple[str, ...] = ()
    splits: bool = False
    parallel: int = 0
    """How many pieces at a time. With 0 the stage is one job."""
    pieces_from: str = ""
    checks: tuple[str, ...] = ()
    has_operators_checks: bool = False
    """`check: true`. A run fills in `checks` when it starts."""
    check_minutes: float = CHECK_MINUTES
    send_back: tuple[str, ...] = ()
    max_rounds: int = ROUNDS
    tier: str = "normal"
    limits: Limits = field(default_factory=Limits)
    holds_on_questions: bool = False

    @property
    def checks_first(self) -> bool:
        """Whoever judges the work of others is shown the results."""
        return self.is_human or bool(self.persona and self.send_back)


@dataclass(frozen=True, slots=True)
class Pipeline:
    name: str
    description: str
    stages: tuple[Stage, ...]
    """Each stands below all that it comes after."""
    limits: Limits = field(default_factory=Limits)

    def stage(self, stage_id: str) -> Stage:
        return next(each for each in self.stages if each.id == stage_id)

    def before(self, stage_id: str) -> list[Stage]:
        """All that it comes after, directly or not, the latest first."""
        wanted, found = set(self.stage(stage_id).after), []
        for stage in reversed(self.stages):
            if stage.id in wanted:
                wanted.update(stage.after)
                found.append(stage)
        return found

    def following(self, stage_id: str) -> set[str]:
        reached = {stage_id}
        for stage in self.stages:
            if reached.intersection(stage.after):
                reached.add(stage.id)
        return reached - {stage_id}

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(command for stage in self.stages for command in stage.checks))
