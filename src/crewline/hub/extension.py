"""A part that is built on the hub, as handoffs and workers are.

The hub tells each extension what happens, within the step in which it does, and knows no more of
it. What an extension stores there is so committed together with its cause.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from crewline.core.agents import Activity, Agent
from crewline.core.board import Change
from crewline.core.mail import Message
from crewline.core.requests.board import TaskRequest
from crewline.core.tasks import Task
from crewline.core.views import Need
from crewline.hub.base.sessions import Hello, Session

if TYPE_CHECKING:
    from crewline.hub.base.operations import Operation
    from crewline.hub.hub import Hub


class Extension:
    def __init__(self, hub: "Hub") -> None:
        self.hub = hub

    def operations(self) -> dict[str, "Operation"]:
        return {}

    def reload(self) -> None:
        """Read again what is cached: at the start, and after a step has been rolled back."""

    def start(self) -> None:
        """Take up what the last hub left unfinished."""

    def hub_stops(self) -> None:
        """Nothing may be written after this."""

    def tidy(self, before: float) -> None:
        """Forget what has been over since then."""

    def needs(self, project_id: str) -> Iterable[Need]:
        return ()

    def problems(self) -> Iterable[str]:
        """Each names its fix."""
        return ()

    def notices(self, agent: Agent) -> Iterable[str]:
        """What an agent should know, or pass on to the operator, when it reads its status."""
        return ()

    def can_wake(self, session: Session) -> bool:
        """Whether it starts this session's turns, in place of the host's adapter."""
        return False

    def wake(self, session: Session) -> None: ...

    def answered(self, question: Message, text: str) -> None:
        """The operator has answered."""

    def agent_for(self, hello: Hello) -> Agent | None:
        """The agent that it has started this connection's process to play."""
        return None

    def session_began(self, session: Session) -> None: ...

    def conversation_began(self, session: Session, conversation: str) -> str:
        """Returns what the model must be told. It may be asked again for the same one."""
        return ""

    def turn_began(self, session: Session, request: str) -> None:
        """`request` is the operator's prompt, and empty for a turn that began another way."""

    def turn_ended(self, session: Session, how: Activity) -> None: ...

    def holds_turn(self, session: Session) -> bool:
        """Whether its turn goes on in another conversation, so neither ends nor gets mail."""
        return False

    def turn_held(self, session: Session) -> None:
        """The host has ended a turn that is held."""

    def agent_left(self, agent: Agent, session: Session) -> None:
        """Its session has ended, or now plays another agent."""

    def task_requested(self, agent: Agent, task: Task, request: TaskRequest) -> str | None:
        """Before a task is completed or sent back. None leaves the request wholly to the board.

        With an empty text the board goes on too; any other says what was done in its place.
        """
        return None

    def starts_workers_for(self, task_id: str) -> bool:
        """Such a task is never shared, or a teammate could start programs here."""
        return False

    def note_scope(self, task_id: str) -> str:
        """The id under which this task's holder keeps its notes, if not the project's."""
        return ""

    def task_changed(self, change: Change) -> None: ...

    def settings_changed(self) -> None:
        """This one may come outside a step."""

    def made_progress(self, agent_id: str) -> None:
        """A prompt from the operator, a file edit or a change to a task."""
