"""Every operation by name, with its arguments and who may call it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from crewline.core.requests import basic, board
from crewline.core.requests.basic import Request
from crewline.hub.agents.activity import LogRequest
from crewline.hub.base.sessions import Call
from crewline.hub.board.asking import AnswerRequest
from crewline.hub.board.tasking import CardRequest, MoveRequest
from crewline.hub.leases import commits
from crewline.hub.overview import columns, controls, threads

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


@dataclass(frozen=True, slots=True)
class Operation:
    request: type[Request]
    run: Callable[[Call, Any], Awaitable[object]]
    needs_policy: str | None = None
    """It is off for an agent whose policy of this name is `off`."""
    operator_only: bool = False

    @staticmethod
    def for_operator(
        hub: "Hub",
        request: type[Request],
        step: Callable[[Call, Any], object],
        *,
        changes: bool = True,
    ) -> "Operation":
        """One step. If it `changes` something, a retried call does not run it again."""

        async def run(call: Call, arguments: Request) -> object:
            if changes:
                return await hub.once(call, object, lambda: step(call, arguments))
            return await hub.transactions.commit(lambda: step(call, arguments))

        return Operation(request, run, operator_only=True)


def operations(hub: "Hub") -> dict[str, Operation]:
    def control(
        request: type[Request], step: Callable[[Call, Any], object], *, changes: bool = False
    ) -> Operation:
        operation = Operation.for_operator(hub, request, step, changes=changes)
        return replace(operation, operator_only=changes)

    def look(request: type[Request], step: Callable[[Call, Any], object]) -> Operation:
        return Operation.for_operator(hub, request, step, changes=False)

    panel, talk = controls.Controls(hub), threads.Threads(hub)
    return {
        "status": Operation(basic.StatusRequest, hub.directory.status),
        "peers": Operation(basic.PeersRequest, hub.directory.peers),
        "send": Operation(basic.SendRequest, hub.sending.send, needs_policy="talk"),
        "inbox": Operation(basic.InboxRequest, hub.reading.inbox, needs_policy="talk"),
        "lease": Operation(basic.LeaseRequest, hub.leasing.lease),
        "wait": Operation(basic.WaitRequest, hub.waits.wait),
        "room": Operation(board.RoomRequest, hub.rooms.room, needs_policy="rooms"),
        "tasks": Operation(board.TasksRequest, hub.tasking.tasks, needs_policy="tasks"),
        "task": Operation(board.TaskRequest, hub.tasking.task, needs_policy="tasks"),
        "ask_human": Operation(board.AskHumanRequest, hub.asking.ask, needs_policy="talk"),
        "notes": Operation(board.NotesRequest, hub.notes.notes),
        "task.create": Operation(CardRequest, hub.tasking.task, needs_policy="tasks"),
        "task.move": Operation(MoveRequest, hub.tasking.move, operator_only=True),
        "room.close": control(board.RoomRequest, hub.rooms.close, changes=True),
        "answer": control(AnswerRequest, hub.asking.answer, changes=True),
        "needs": look(Request, panel.needs),
        "meters": look(Request, hub.meters.of_project),
        "columns": look(columns.ColumnsRequest, partial(columns.columns, hub)),
        "threads": look(Request, talk.latest),
        "thread": look(threads.ThreadRequest, talk.show),
        "thread.read": control(threads.ThreadRequest, talk.mark_read, changes=True),
        "log": Operation(LogRequest, hub.activity.log, operator_only=True),
        "lease.check": control(Request, lambda call, _: commits.surroundings(hub, call)),
        "agent.show": control(controls.AgentRequest, panel.show_agent),
        "agent.set": control(controls.AgentChange, panel.change_agent, changes=True),
        "policy.list": control(controls.PolicyRequest, panel.policies),
        "policy.set": control(controls.PolicyRequest, panel.change_policy, changes=True),
        "settings.list": control(Request, panel.list_settings),
        "settings.set": control(controls.SettingChange, panel.change_setting, changes=True),
        "mail.failed": control(Request, panel.failed_mail),
        "mail.retry": control(controls.Selection, panel.retry_mail, changes=True),
        "mail.discard": control(controls.Selection, panel.discard_mail, changes=True),
        "guard.list": control(controls.Selection, panel.paused_pairs),
        "guard.resume": control(controls.Selection, panel.resume_pairs, changes=True),
    }
