"""The `task` and `ask_human` tools, with the steps that jobs and parked work add to them."""

import asyncio
import contextlib
from dataclasses import replace
from functools import partial
from typing import Protocol

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.redaction import redacted
from crewline.core.requests.board import AskHumanRequest, TaskRequest
from crewline.core.tasks import Task, TaskState
from crewline.core.text import listed, quoted, token
from crewline.core.views import Sent, TaskInfo
from crewline.git import worktrees
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.operations import Handoffs
from crewline.hub.agents import ActivityLog, Roster, operator_id
from crewline.hub.asking import Asking
from crewline.hub.base import Call, HubPart, Session, operation
from crewline.hub.board import Board, Tasking
from crewline.hub.mail import Mailboxes
from crewline.jobs.ledger import JobLedger
from crewline.store.mail import MailStore


class Results(Protocol):
    def handing_in(self, agent: Agent, task: Task) -> contextlib.AbstractAsyncContextManager[None]:
        """Around a task's completion, so that its diff is kept with its result."""


class JobTools(HubPart):
    """The one handler of each. For an agent that no job concerns, the hub does it all."""

    _mail: MailStore
    _roster: Roster
    _activity: ActivityLog
    _mailboxes: Mailboxes
    _board: Board
    _tasking: Tasking
    _asking: Asking
    _logs: ConversationLogs
    _handoffs: Handoffs
    _ledger: JobLedger
    _submissions: Results

    @operation("task", policy="tasks")
    async def task(self, call: Call, request: TaskRequest) -> TaskInfo:
        if request.action == "complete" and (held := self._own_task(call, request)):
            agent = self._roster.caller(call)
            await self._commit_for(agent, held)
            async with self._submissions.handing_in(agent, held):
                return await self._tasking.task(call, request)
        if request.action == "claim" and not request.id:
            await self._handoffs.before_any_claim(call)
        task = await self._tasking.task(call, request)
        return await self._handoffs.after_claim(call, task) if request.action == "claim" else task

    @operation("ask_human", policy="talk")
    async def ask_human(self, call: Call, request: AskHumanRequest) -> Sent:
        """Nobody is there to answer the watcher's worker: `watch.on_question` says what happens."""
        session = call.session
        job = self._ledger.playing(session.agent_id) if session else None
        task = self._board.tasks.get(job.task_id) if job and (job.is_watched or job.group) else None
        if not (session and job and task and task.holder_id == session.agent_id):
            return await self._asking.ask(call, request)
        if not job.is_watched:  # on its task, the question outlives the worker
            about = {"task_id": request.task_id or task.id}
            return await self._asking.ask(call, request.model_copy(update=about))
        if self._settings.value("watch.on_question", task.project_id) == "recommended":
            assume = partial(self._assume, session, request, task)
            return await self._transactions.once(call, Sent, assume)
        parking = request.model_copy(update={"task_id": task.id, "wait_seconds": 0})
        advice = "Nobody is there now. End your turn: the work is parked until they answer."
        return replace(await self._asking.ask(call, parking), unanswered=advice)

    def _own_task(self, call: Call, request: TaskRequest) -> Task | None:
        """If it is not the caller's, the board says why, or answers a retry."""
        with contextlib.suppress(Refusal):
            if call.session:
                task = self._tasking.meant(self._roster.caller(call), request)
                doer = task.assignee if task.state is TaskState.QUEUED else task.holder_id
                return task if doer == call.session.agent_id else None
        return None

    async def _commit_for(self, agent: Agent, task: Task) -> None:
        """Its sandbox may not let it, and whoever hears of the result will look at the branch."""
        job = self._ledger.playing(agent.id)
        if job is None or job.is_watched or not job.branch:
            return
        if (task.id, task.holder_id) == (job.task_id, agent.id):
            left_out = await asyncio.to_thread(worktrees.commit, job.cwd, task.title, agent.name)
            if names := listed(map(token, left_out), 10):
                news = f"{task.id}: not committed, and still in {token(job.cwd)}: {names}."
                await self._transactions.commit(lambda: self._ledger.tell(job, news))

    def _assume(self, session: Session, request: AskHumanRequest, task: Task) -> Sent:
        lines = [
            f"Nobody answered {quoted(redacted(each.text), 300)}, so {_assumption(each.options)}."
            for each in request.questions
        ]
        text, earlier = "\n".join(lines), self._logs.of(session).assumptions
        self._logs.change(session, assumptions=(*earlier, *lines)[-40:])
        self._activity.record(task.project_id, "task", names.SYSTEM, "assumed", task.id, text)
        operator = operator_id(task.project_id)
        seq = self._mailboxes.notify(operator, f"On {task.id}: {text}", task_id=task.id)
        advice = "Go on so, and say in your result what you assumed. This is no approval."
        sent_id = self._mail.message(seq).id if seq else task.id
        return Sent(sent_id, [], unanswered=f"{text}\n{advice}")


def _assumption(options: list[str]) -> str:
    recommended = [each for each in options if "recommended" in each.casefold()] or options
    return f"{quoted(recommended[0])} was assumed" if options else "the worker chose"
