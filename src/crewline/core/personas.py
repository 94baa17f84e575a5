"""A persona: who a worker is, where it runs, and what it may do unasked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from crewline.core import accounts
from crewline.core.settings import SETTINGS, Value

TIERS = ("easy", "normal", "hard")
MODEL = re.compile(r"[A-Za-z0-9][\w.:/@+\[\]-]*")
HOST_AGENT = re.compile(r"\w[\w .:/-]*")
ANY_HOST = "any"
"""No worker is started: the task waits for an agent of the persona's role."""


@dataclass(frozen=True, slots=True)
class Engine:
    """A host with an account and a model. What is empty is left to the settings and to the host.

    It is stored with a job.
    """

    host: str = ""
    model: str = ""
    quota: int | None = None
    """Tasks in 24 hours."""
    account: str = ""
    agent: str = ""
    """One of the host's own agents, as which its session runs."""

    @classmethod
    def named(cls, checked: str) -> Self:
        """From `HOST` or `HOST:ACCOUNT`."""
        host, _, account = checked.partition(":")
        return cls(host, account=account)

    @property
    def label(self) -> str:
        return accounts.label(self.host, self.account)

    def __str__(self) -> str:
        return f"{self.label} ({self.model})" if self.model else self.label


@dataclass(frozen=True, slots=True)
class Persona:
    """A persona as its file gives it. It is stored with a job."""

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

    def is_for_sessions(self, tier: str) -> bool:
        """Whether its tasks wait for the operator's own sessions, and get no worker."""
        return self.engines(tier)[0].host == ANY_HOST

    def on(self, engines: Sequence[Engine]) -> "Persona":
        """On those hosts and accounts, if any. It keeps its models for a host that it names too."""
        own = self.engines("normal")
        if not engines or self.is_for_sessions("normal"):
            return self
        chosen = (
            replace(each, account=engine.account or each.account)
            for engine in engines
            for each in [each for each in own if each.host == engine.host] or [engine]
        )
        return replace(self, tiers={"normal": tuple(chosen)})


def widenings(persona: Persona, settings: Mapping[str, Value]) -> list[str]:
    """Where it allows more than the operator's settings do."""
    wider = [
        f"{key} = {value}, in place of {settings[key]}"
        for key, value in _wanted(persona).items()
        if _is_wider(key, value, settings[key])
    ]
    return [*wider, *(f"running `{command}` unasked" for command in persona.commands)]


def narrowed(persona: Persona, settings: Mapping[str, Value], most: Mapping[str, str]) -> Persona:
    """With no more than `most` allows. Both are by the keys of the settings."""
    wanted = _wanted(persona)
    wanted |= {
        key: cap for key, cap in most.items() if _is_wider(key, wanted.get(key, settings[key]), cap)
    }
    return replace(
        persona,
        permissions=wanted.pop("workers.permissions", ""),
        policy={key.removeprefix("policy."): value for key, value in wanted.items()},
    )


def _wanted(persona: Persona) -> dict[str, str]:
    policy = {f"policy.{name}": value for name, value in persona.policy.items()}
    return policy | ({"workers.permissions": persona.permissions} if persona.permissions else {})


def _is_wider(key: str, value: Value, than: Value) -> bool:
    choices = SETTINGS[key].choices
    return choices.index(str(value)) > choices.index(str(than))
