"""What the workers' service needs from a host: how to start it, and its protocol.

A runner only translates. It keeps what it must remember in `memory`, which is stored with the
worker, so that a new hub carries on in the middle of a turn.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from crewline.core.agents import Activity
from crewline.core.hosts import HostFacts
from crewline.core.limits import Setback, Window
from crewline.core.text import listed, quoted, token
from crewline.core.workers import PermissionRequest, WorkerRecord

Json = Mapping[str, Any]
Environment = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Say:
    """A line for the host's stdin."""

    message: Json


@dataclass(frozen=True, slots=True)
class Ready:
    """It takes prompts."""


@dataclass(frozen=True, slots=True)
class Began:
    """A turn is running, perhaps one that the host began by itself."""


@dataclass(frozen=True, slots=True)
class CalledTool:
    """For a host whose hooks don't tell."""


@dataclass(frozen=True, slots=True)
class Spoke:
    """A piece of a reply."""

    words: str


@dataclass(frozen=True, slots=True)
class Used:
    """A tool call has begun, or more is known of it. Equal calls have equal words."""

    call_id: str
    what: str
    is_edit: bool = False


@dataclass(frozen=True, slots=True)
class Returned:
    call_id: str
    has_failed: bool
    outcome: str = ""
    """From a host that tells too little of a call to know it from another."""


@dataclass(frozen=True, slots=True)
class Ended:
    how: Activity
    cause: str = ""
    setback: Setback | None = None


@dataclass(frozen=True, slots=True)
class RunsOn:
    """The model that the host has chosen, or taken from us."""

    model: str


@dataclass(frozen=True, slots=True)
class Reported:
    """Its account's quota."""

    windows: tuple[Window, ...]


@dataclass(frozen=True, slots=True)
class Spent:
    """Since the worker started."""

    input_tokens: int
    output_tokens: int
    dollars: float | None = None
    cached_tokens: int = 0


@dataclass(frozen=True, slots=True)
class TookContext:
    """The answer to one `add_context`."""

    is_taken: bool


@dataclass(frozen=True, slots=True)
class Withdrew:
    request_id: str


@dataclass(frozen=True, slots=True)
class Failed:
    """It can't work at all."""

    cause: str
    login: Setback | None = None
    """If that is the cause."""
    is_hopeless: bool = False
    """The fault is in its order."""


INTERRUPTED = Ended(Activity.WAS_STOPPED, "Its turn was interrupted.")

Deed = Spoke | Used | Returned
Course = Ready | Began | CalledTool | Ended | PermissionRequest | Withdrew | Failed
Event = Say | Course | Deed | Spent | RunsOn | Reported | TookContext
Events = Iterator[Event]


def set_back(setback: Setback) -> Ended:
    """The provider has ended the turn."""
    return Ended(setback.ending, setback=setback)


def spelled_call(tool: str, arguments: Json) -> str:
    # Short ones first, or a file's content could push its path out of sight.
    ordered = sorted(arguments.items(), key=lambda pair: (len(str(pair[1])), pair[0]))
    return f"{tool} {json.dumps(dict(ordered), ensure_ascii=False)}"


class Runner:
    host: ClassVar[HostFacts]
    has_tool_hooks: ClassVar[bool] = True
    """Without them, leases are enforced when it asks for permission."""
    tells_price: ClassVar[bool] = False
    waits_out_limits: ClassVar[bool] = False
    """At a usage limit its turn stays open, and would go on by itself after the reset."""

    def __init__(self, run: WorkerRecord, folder: Path) -> None:
        self.folder = folder
        """The worker's own, for a host that tells some things only to a file."""
        self.cwd = run.worker.order.cwd
        self.model = run.worker.order.model
        self.host_agent = run.worker.order.host_agent
        self.max_dollars = run.worker.order.max_dollars
        self.permissions = run.permissions
        self.memory = run.memory

    @staticmethod
    def plugin(environment: Environment) -> Path:
        """What `crewline setup` leaves in the host's configuration."""
        raise NotImplementedError

    def arguments(self) -> list[str]:
        raise NotImplementedError

    def opening(self, folders: list[str], environment: Environment) -> list[str]:
        """The arguments with which it may write in those folders as it may in its own."""
        return []

    def variables(self, environment: Environment) -> dict[str, str]:
        """What its environment needs in addition."""
        return {}

    def lacking_agent(self, known: Sequence[str]) -> Failed | None:
        """`known` are the host's own agents. It must not work as another than the one named."""
        if not self.host_agent or self.host_agent in known:
            return None
        return Failed(
            f"{self.host.name} has no agent {quoted(self.host_agent)} that can lead a session. "
            f"It has {listed(map(token, known), 20) or 'none'}. Change the persona's agent.",
            is_hopeless=True,
        )

    def greet(self) -> Events:
        raise NotImplementedError

    def hear(self, message: Json) -> Events:
        raise NotImplementedError

    def prompt(self, text: str) -> Events:
        """Only between turns."""
        raise NotImplementedError

    def lost_prompt(self) -> str:
        """The last, if its request has failed and the host has dropped it from the conversation."""
        return ""

    def add_context(self, text: str) -> Events:
        """For its next request, where a hook can't carry that. Only its adapter asks for this."""
        raise NotImplementedError

    def interrupt(self) -> Events:
        raise NotImplementedError

    def answer(self, request: PermissionRequest, denial: str) -> Events:
        """Grant a request, once, unless there is a `denial` for the model to read."""
        raise NotImplementedError

    def abandon(self, request: PermissionRequest, denial: str) -> Events:
        """Its turn is over, and nobody has answered."""
        return self.answer(request, denial)
