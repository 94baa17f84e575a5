"""`policy.reach`: the one rule for whether words or work may pass between two agents.

A wall holds both ways, so either side's reach is enough to make one. Each reach lies within the
next: an agent that keeps to its project keeps to this machine too, even if the project has a team.
"""

from collections.abc import Callable
from dataclasses import dataclass

from crewline.core.agents import Agent
from crewline.core.errors import Refusal

PROJECT, MACHINE, ALL = REACHES = ("project", "machine", "all")
_LIMITS = {PROJECT: "its own project on its own device", MACHINE: "its own device"}


@dataclass(frozen=True, slots=True)
class Wall:
    reach: str
    name: str = ""
    """Of the agent whose policy it is. With none, it is the project's."""

    @property
    def policy(self) -> str:
        return f"policy reach = {self.reach}"

    def __str__(self) -> str:
        return f"{self.name or 'This project'} keeps to {_LIMITS[self.reach]} ({self.policy})."

    def refusal(self, what: str = "") -> Refusal:
        return Refusal("not_allowed", f"{what} {self} Only its operator can change that.".strip())


def between(one: Agent, other: Agent, reach_of: Callable[[Agent], str]) -> Wall | None:
    """On their own device the operator is beyond no wall. To others they are of their project."""
    if one.device != other.device:
        needed = ALL
    elif one.project_id == other.project_id or one.is_operator or other.is_operator:
        return None
    else:
        needed = MACHINE
    for agent in (one, other):
        if REACHES.index(reach := reach_of(agent)) < REACHES.index(needed):
            return Wall(reach, "" if agent.is_operator else agent.name)
    return None


def to_devices(reach: str, name: str = "") -> Wall | None:
    """For what any other device could read, or has written."""
    return None if reach == ALL else Wall(reach, name)
