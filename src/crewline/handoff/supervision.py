"""Seeing a watcher's worker through: until its task has ended, or its attempt has failed."""

from dataclasses import replace
from typing import TYPE_CHECKING

from crewline.core import names
from crewline.core.briefs import BriefState
from crewline.core.redaction import redacted
from crewline.core.requests.board import AskHumanRequest
from crewline.core.tasks import ENDED, Task, TaskState
from crewline.core.text import listed, quoted
from crewline.core.views import Sent
from crewline.core.workers import COMMAND, Worker, WorkerState
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.handoff.successors import TOO_LATE, Successors, task_of
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.sessions import Call, Session
from crewline.hub.turns import OURS
from crewline.workers.service import Workers

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

CHECK_IN_SECONDS = 120
STOPPED = "The watcher was stopped."
UNFINISHED = "It stopped without completing the task."
FINISHED = "Its work has ended."
_ASKED = "It waits for the operator's answer."
LIMITED = "It hit a usage limit, and waits for the reset."
NO_FAILURE = frozenset({STOPPED, TOO_LATE, FINISHED, _ASKED, LIMITED})
"""The causes that don't use up an attempt."""


def see_to(hub: "Hub", worker: Worker) -> None:
    if cause := _cause_to_stop(hub, worker):
        hub.extension(Workers).stop(worker.id, cause)


def never_checked_in(hub: "Hub", worker: Worker) -> str:
    """For a worker with no session: the cause to stop it, once it has had its time."""
    is_late = hub.clock.now() >= worker.started_at + CHECK_IN_SECONDS
    if worker.order.host != COMMAND and (is_late or worker.turns):
        advice = f"Start {worker.order.host} there yourself to see why, or run `crewline doctor`."
        return f"It never checked in. {worker.cause or advice}"
    return ""


def has_given_up(hub: "Hub", worker: Worker, session: Session) -> bool:
    """For a worker that is idle and holds a task. Unless it waits for something, it is reminded."""
    agent_id = session.agent_id
    has_delegated = any(
        task.requester_id == agent_id != task.holder_id and task.state not in ENDED
        for task in hub.board.in_project(worker.order.project_id)
        if task.holder_id or task.assignee not in ("", agent_id) or task.state is TaskState.REVIEW
    )
    is_asking = hub.mail.unanswered_by_others(agent_id, 1)
    if has_delegated or is_asking or hub.waits.is_watching(agent_id):
        return False  # the news will wake it
    if session.notes.get("was_reminded"):
        return True
    hub.presence.remember(session, was_reminded=True)
    hub.extension(Workers).deliver(
        worker.id,
        f"{OURS}You still hold {listed(each.id for each in hub.board.table.held_by(agent_id))}. "
        'Finish the work, then call task(action="complete"), or "fail" with the reason.',
    )
    return False


async def ask_human(hub: "Hub", call: Call, request: AskHumanRequest, worker: Worker) -> Sent:
    """Nobody is there to answer: `watch.on_question` says what happens instead."""
    operator = hub.roster.operator_of(worker.order.project_id)
    task = hub.board.table.tasks.get(task_of(worker))
    if task is None or task.holder_id != hub.caller(call).id:
        return await hub.asking.ask(call, request)
    if hub.settings.value("watch.on_question", operator) == "recommended":
        return await hub.once(call, Sent, lambda: _assume(hub, call, request, task))
    parking = request.model_copy(update={"task_id": task.id, "wait_seconds": 0})
    advice = "Nobody is there now. End your turn: the work is parked until they answer."
    return replace(await hub.asking.ask(call, parking), unanswered=advice)


def _assume(hub: "Hub", call: Call, request: AskHumanRequest, task: Task) -> Sent:
    assert call.session is not None
    lines = [
        f"Nobody answered {quoted(redacted(each.text), 300)}, so "
        + (
            f"{quoted(_recommended(each.options))} was assumed."
            if each.options
            else "the worker chose."
        )
        for each in request.questions
    ]
    journals, text = hub.extension(ConversationLogs), "\n".join(lines)
    journals.change(
        call.session, assumptions=(*journals.of(call.session).assumptions, *lines)[-40:]
    )
    hub.activity.record(task.project_id, "task", names.SYSTEM, "assumed", task.id, text)
    seq = hub.mailboxes.notify(
        operator_id(task.project_id), f"On {task.id}: {text}", task_id=task.id
    )
    advice = "Go on so, and say in your result what you assumed. This is no approval."
    return Sent(hub.mail.message(seq).id if seq else task.id, [], unanswered=f"{text}\n{advice}")


def _recommended(options: list[str]) -> str:
    return next((each for each in options if "recommended" in each.casefold()), options[0])


def _cause_to_stop(hub: "Hub", worker: Worker) -> str:
    task = hub.board.table.tasks.get(task_of(worker))
    if session := hub.extension(Successors).session_of(worker):
        if worker.state is WorkerState.LIMITED:
            return after_limit(hub, worker, task_of(worker))
        is_at_rest = worker.state is WorkerState.IDLE
        is_renewing = hub.extension(Renewal).holds_turn(session)
        return _at_rest(hub, worker, session, task) if is_at_rest and not is_renewing else ""
    if task and (
        task.holder_id or (task.state is not TaskState.QUEUED and worker.order.host != COMMAND)
    ):
        return TOO_LATE
    if worker.state is WorkerState.LIMITED:
        return after_limit(hub, worker, task_of(worker))
    return never_checked_in(hub, worker)


def after_limit(hub: "Hub", worker: Worker, task_id: str) -> str:
    """The cause to stop a limited worker, or nothing as yet."""
    brief = hub.extension(Parking).brief_of(task_id)
    if brief and brief.step is BriefState.DUE:
        return ""  # which may yet find the time
    resets_at = worker.resets_at or (
        brief and brief.created_at >= worker.started_at and brief.parked.resume_at
    )
    is_known = resets_at and resets_at > worker.changed_at
    return LIMITED if is_known else "It hit a usage limit, and no reset time could be read."


def _at_rest(hub: "Hub", worker: Worker, session: Session, task: Task | None) -> str:
    held = hub.board.table.held_by(session.agent_id)
    if not held:
        if task is None or task.state in ENDED or task.state is TaskState.REVIEW:
            return FINISHED
        return TOO_LATE if task.holder_id else "It gave the work back."
    if all(each.state is TaskState.NEEDS_INPUT for each in held):
        return _ASKED
    return worker.cause or (UNFINISHED if has_given_up(hub, worker, session) else "")
