"""The Python client: a program's way into the crew, with one typed method for each tool."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal, Self, TypeVar, cast, overload

from crewline.bridge.calls import Caller
from crewline.bridge.connection import Dialer, HelloRefused
from crewline.bridge.home import Home
from crewline.core.decoding import decoded
from crewline.core.errors import Code, Refusal
from crewline.core.hosts import HostName
from crewline.core.views import (
    BriefInfo,
    Found,
    Inbox,
    Leases,
    Note,
    Peer,
    Question,
    RoomInfo,
    Sent,
    Status,
    TaskInfo,
    Waited,
)

Result = TypeVar("Result")
PathLike = str | os.PathLike[str]

_PATH_ARGUMENTS = ("files", "paths", "resources", "working_on")


class Operations:
    """Typed calls on one link to the hub. Threads take turns."""

    def __init__(self, dialer: Dialer, *, start: bool = True) -> None:
        self._dialer = dialer
        self._caller = Caller(dialer, start=start)
        self._is_closed = False
        self._turn = threading.Lock()
        try:
            self._caller.connect()
        except HelloRefused as refused:
            raise Refusal(cast("Code", refused.code), refused.reason) from None

    def call(self, operation: str, kind: type[Result], /, **arguments: Any) -> Result:
        with self._turn:
            if self._is_closed:
                raise Refusal("invalid", "This client is closed. Make a new one.")
            reply = self._caller.call(operation, arguments)
        if "error" in reply:
            raise Refusal(reply["error"]["code"], reply["error"]["reason"])
        return cast("Result", decoded(kind, reply["result"]))

    def close(self, *, saw_everything: bool = True) -> None:
        with self._turn:
            if self._is_closed:
                return
            self._is_closed = True
            was_heard = saw_everything and self._caller.say_goodbye()
            if not was_heard and self._dialer.role == "client":
                self._dialer.leave_farewell()
            self._caller.close()


class Client:
    """An agent played by a Python program. It starts the hub if none is running.

    `name` adopts an offline agent or names a new one. The project is the one around `cwd`.
    Methods take the tools' arguments and raise `Refusal` or `HubUnavailable`.

    Mail counts as read at the next call, or on closing. If a `with` block ends in an exception,
    the last page of mail is offered again to whoever next plays the agent.
    """

    def __init__(
        self, name: str | None = None, *, cwd: PathLike | None = None, home: PathLike | None = None
    ) -> None:
        folder = os.path.abspath(cwd) if cwd else None
        if folder and not os.path.isdir(folder):
            raise Refusal("invalid", f"There is no folder {folder!r}. Give the project's as cwd.")
        self._hub = Operations(Dialer(Home(home), "client", name=name, cwd=folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        self._hub.close(saw_everything=error_type is None)

    def close(self) -> None:
        """Go offline."""
        self._hub.close()

    def status(
        self,
        *,
        name: str | None = None,
        role: str | None = None,
        goal: str | None = None,
        summary: str | None = None,
        working_on: Sequence[PathLike] | PathLike | None = None,
    ) -> Status:
        """Change what is given, and read this agent, its policy and settings."""
        return self._pass_on("status", Status, locals())

    def peers(
        self,
        *,
        paths: Sequence[PathLike] | PathLike = (),
        state: str | None = None,
        scope: Literal["project", "machine", "all"] | None = None,
        device: str | None = None,
    ) -> list[Peer]:
        """The other agents; with `paths`, only those who work on or lease them.

        The scope is `project`, or with `device` all that is on that device.
        """
        return self._pass_on("peers", list[Peer], locals())

    def send(
        self,
        to: str | None = None,
        text: str = "",
        *,
        kind: Literal["message", "question", "update"] = "message",
        reply_to: str | None = None,
        topic: str | None = None,
        task_id: str | None = None,
        when: Literal["now", "idle"] = "now",
        level: Literal["info", "warn", "error"] | None = None,
        wait_seconds: float = 0,
        key: str | None = None,
    ) -> Sent:
        """Send a message. It is on disk when this returns. A reply needs no `to`."""
        return self._pass_on("send", Sent, locals())

    def inbox(
        self,
        *,
        wait_seconds: float = 0,
        peer: str | None = None,
        topic: str | None = None,
        since: str | None = None,
        limit: int | None = None,
        id: str | None = None,  # noqa: A002 - the tool's own name for it
        sent: bool = False,
    ) -> Inbox:
        """Unread mail; one message by `id`; or history with `peer`, `since` or `sent`."""
        return self._pass_on("inbox", Inbox, locals())

    def lease(
        self,
        action: Literal["acquire", "release", "list"] | None = None,
        resources: Sequence[PathLike] | PathLike = (),
        *,
        scope: Literal["worktree", "project", "team"] | None = None,
        ttl_seconds: float | None = None,
        note: str | None = None,
        wait_seconds: float = 0,
        force: bool = False,
    ) -> Leases:
        """Acquire all of `resources` or none, release them (or all), or list leases."""
        return self._pass_on("lease", Leases, locals())

    def wait(
        self,
        *,
        agent: str | None = None,
        resource: PathLike | None = None,
        task_id: str | None = None,
        wait_seconds: float | None = None,
    ) -> Waited:
        """Block until an agent is idle, a resource is free or a task has ended."""
        path = None if resource is None else os.fspath(resource)
        return self._hub.call(
            "wait", Waited, agent=agent, resource=path, task_id=task_id, wait_seconds=wait_seconds
        )

    def room(
        self,
        action: Literal["list", "create", "invite", "leave", "mode"] = "list",
        name: str | None = None,
        *,
        topic: str | None = None,
        members: Sequence[str] | str = (),
        mode: Literal["digest", "push", "mute"] | None = None,
    ) -> list[RoomInfo]:
        """The project's rooms, or the one that was changed. Post with `send("#name", …)`."""
        return self._pass_on("room", list[RoomInfo], locals())

    @overload
    def tasks(
        self, id: str | None = None, *, state: str | None = None, all: bool = False
    ) -> list[TaskInfo]: ...

    @overload
    def tasks(self, id: str | None = None, *, query: str, offset: int = 0) -> Found: ...

    def tasks(
        self,
        id: str | None = None,  # noqa: A002
        *,
        state: str | None = None,
        all: bool = False,  # noqa: A002
        query: str | None = None,
        offset: int = 0,
    ) -> list[TaskInfo] | Found:
        """The open tasks; with `all`, ended ones too; with `id`, that one and its history.

        With `query`, passages of the project's conversations, briefs and tasks. `id` then keeps
        to the conversations of one brief or task, and `offset` skips that many passages.
        """
        if query is not None:  # the hub takes "" for no query, and refuses a blank one
            return self._hub.call("tasks", Found, id=id, query=query or " ", offset=offset)
        return self._hub.call("tasks", list[TaskInfo], id=id, state=state, all=all)

    def task(
        self,
        action: Literal[
            "create", "claim", "update", "release", "complete", "fail", "cancel", "send_back"
        ],
        id: str | None = None,  # noqa: A002
        *,
        title: str | None = None,
        text: str = "",
        assignee: str | None = None,
        after: Sequence[str] | str = (),
        blocks: Sequence[str] | str = (),
        shared: bool = False,
        criteria: Sequence[str] | str | None = None,
        files: Sequence[PathLike] | PathLike | None = None,
        questions: Sequence[Question | str] | Question | str = (),
        pieces: Sequence[Mapping[str, object] | str] | str = (),
        to_stage: str = "",
    ) -> TaskInfo:
        """Create or change a task. A claim with no `id` takes the next one.

        In a pipeline, a piece is a title, or a mapping of `title`, `text`, `files` and `tier`.
        """
        return self._pass_on("task", TaskInfo, locals())

    def ask_human(
        self,
        questions: Sequence[Question | str] | Question | str,
        *,
        task_id: str | None = None,
        wait_seconds: float = 0,
    ) -> Sent:
        """Ask the operator. An answer that comes after the wait arrives as mail."""
        return self._pass_on("ask_human", Sent, locals())

    def notes(
        self,
        action: Literal["list", "read", "write", "delete"] | None = None,
        topic: str | None = None,
        *,
        text: str = "",
        files: Sequence[PathLike] | PathLike = (),
    ) -> list[Note]:
        """The project's notes, or the one that was read, written or deleted."""
        return self._pass_on("notes", list[Note], locals())

    def handoff(
        self,
        to: str = "fresh",
        *,
        title: str = "",
        text: str = "",
        resume_at: str | None = None,
        needs_person: bool = False,
        watch: bool = False,
    ) -> BriefInfo:
        """Write a brief, and move the work to `fresh`, to `queue` or to an agent."""
        return self._pass_on("handoff", BriefInfo, locals())

    def spawn(
        self,
        text: str,
        *,
        title: str = "",
        host: HostName | None = None,
        persona: str | None = None,
        branch: str | None = None,
    ) -> TaskInfo:
        """Start a worker on a new task. It needs the policy `spawn`."""
        return self._pass_on("spawn", TaskInfo, locals())

    def project_tool(self, name: str, /, **arguments: object) -> str:
        """Run one of the project's approved tools."""
        return self._hub.call("project_tool", str, name=name, arguments=arguments)

    def briefs(self, id: str | None = None, *, limit: int = 50) -> list[BriefInfo]:  # noqa: A002
        """The latest briefs; with `id`, that one and its text."""
        return self._pass_on("briefs", list[BriefInfo], locals())

    def _pass_on(self, tool: str, kind: type[Result], parameters: Mapping[str, Any]) -> Result:
        """A method's parameters, as its `locals()`, are its tool's arguments, name for name."""
        arguments = {
            name: _strings(value) if name in _PATH_ARGUMENTS and value is not None else value
            for name, value in parameters.items()
            if name != "self"
        }
        if questions := arguments.get("questions"):
            several = [questions] if isinstance(questions, Question | str) else questions
            arguments["questions"] = [asdict(q) if isinstance(q, Question) else q for q in several]
        return self._hub.call(tool, kind, **arguments)


def _strings(paths: Sequence[PathLike] | PathLike) -> list[str]:
    return [
        os.fspath(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
