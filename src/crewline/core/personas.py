"""A persona: who a worker is, where it runs, and what it may do unasked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crewline.core.settings import SETTINGS, Value

TIERS = ("easy", "normal", "hard")
ANY_HOST = "any"
"""No worker is started: the task waits for an agent of the persona's role."""


@dataclass(frozen=True, slots=True)
class Engine:
    """A host with a model. What is empty is left to the settings and to the host."""

    host: str = ""
    model: str = ""
    quota: int | None = None
    """Tasks in 24 hours."""

    def __str__(self) -> str:
        return f"{self.host} ({self.model})" if self.model else self.host


@dataclass(frozen=True, slots=True)
class Persona:
    name: str = ""
    prompt: str = ""
    role: str = ""
    engine: Engine = field(default_factory=Engine)
    permissions: str = ""
    """In place of the setting `workers.permissions`."""
    commands: tuple[str, ...] = ()
    """The starts of shell commands that it may run unasked."""
    policy: dict[str, str] = field(default_factory=dict)
    tiers: dict[str, tuple[Engine, ...]] = field(default_factory=dict)

    def engines(self, tier: str) -> tuple[Engine, ...]:
        """In order of preference."""
        return self.tiers.get(tier) or self.tiers.get("normal") or (self.engine,)


def widenings(persona: Persona, settings: Mapping[str, Value]) -> list[str]:
    """Where it allows more than the operator's settings do."""
    wanted = {f"policy.{name}": value for name, value in persona.policy.items()}
    if persona.permissions:
        wanted["workers.permissions"] = persona.permissions
    wider = [
        f"{key} = {value}, in place of {settings[key]}"
        for key, value in wanted.items()
        if SETTINGS[key].choices.index(value) > SETTINGS[key].choices.index(str(settings[key]))
    ]
    return [*wider, *(f"running `{command}` unasked" for command in persona.commands)]
