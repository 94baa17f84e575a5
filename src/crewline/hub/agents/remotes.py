"""All that the hub asks about agents on other devices. Teams give the answers.

A remote agent is a row in the roster like any other, but has no session here.
"""

from typing import Protocol

from crewline.core.agents import Agent, State
from crewline.core.mail import Message
from crewline.core.views import Peer, Receipt


class Remotes(Protocol):
    async def settled(self) -> None:
        """Returns once a hub that has just started has had time to hear who is about."""

    def doubt(self) -> str:
        """Why remote agents may be missing or out of date, if so."""

    def team_of(self, project_id: str) -> str | None:
        """Its name."""

    def is_device(self, typed: str) -> bool:
        """Whether a linked device has that name."""

    def device_id(self, typed: str) -> str:
        """As `Agent.device` has it, by a name or fingerprint. Refuses one that is not linked."""

    def agents_at(self, typed: str, project_id: str) -> list[Agent]:
        """Those of the device with that name to which a project has a way."""

    def state_of(self, agent: Agent) -> State: ...

    def view(self, agent: Agent, peer: Peer) -> Peer:
        """`peer`, with what only the agent's own device knows."""

    def may_act(self, agent: Agent) -> bool:
        """False for one that only informs: it wakes nobody and blocks no edit."""

    def check(self, sender: Agent, recipient: Agent) -> None:
        """Refuses mail that has no way to a remote agent."""

    def carry(self, message: Message, recipient: Agent) -> None:
        """Take a message to its recipient's device."""

    def receipt(self, recipient: Agent) -> Receipt:
        """What will become of a message that has just been sent to it."""
