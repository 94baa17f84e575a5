"""The operator's hand on work in progress: look at it, stop it, or have it handed off."""

import asyncio
from typing import Annotated

from pydantic import Field

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.requests.basic import MAX_PATH, Request, SendRequest, Short
from crewline.core.tasks import TaskMove
from crewline.git import diffs
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import Call, HubPart, Session, operator_acts, operator_looks
from crewline.hub.board import Board
from crewline.hub.board.board import MAX_HISTORY_SHOWN
from crewline.hub.overview.controls import AgentRequest
from crewline.hub.sending import Sending
from crewline.jobs.ledger import JobLedger
from crewline.jobs.service import Jobs
from crewline.store.events import EventStore
from crewline.workers.service import Workers

_STOP = "Stop now. Say in one line where the work stands, end your turn, and wait for me."
_HAND_OFF = (
    'Hand your work over now: call handoff(to="{}"), and put your progress, decisions and next '
    "step in its text."
)


class HandOffRequest(AgentRequest):
    to: Short = "fresh"


class DiffRequest(Request):
    id: Short
    path: Annotated[str, Field(max_length=4 * MAX_PATH)] | None = None


class Steering(HubPart):
    """Operations on agents at work, whether or not they are workers."""

    _history: EventStore
    _roster: Roster
    _presence: Presence
    _board: Board
    _sending: Sending
    _workers: Workers
    _ledger: JobLedger
    _jobs: Jobs

    @operator_acts("agent.stop")
    def _stop(self, call: Call, request: AgentRequest) -> str:
        """A worker is ended. A session that the operator opened is theirs, and can only be told."""
        agent, session = self._online(call, request.agent)
        if worker := self._workers.of(session):
            if job := self._ledger.served_by(worker):
                self._jobs.pause(job.task_id)  # or another worker would take its place
                return f"{agent.name}'s worker is being ended, and {job.task_id} is paused."
            self._workers.stop(worker.id, "The operator stopped it.")
            return f"{agent.name}'s worker is being ended."
        return f"Told {agent.name} to stop: {self._tell(call, agent, _STOP)}."

    @operator_acts("agent.handoff")
    def _hand_off(self, call: Call, request: HandOffRequest) -> str:
        """It is asked, so that the brief has its own words."""
        agent, _ = self._online(call, request.agent)
        target = names.name_key(request.to)
        if target not in ("fresh", "queue", "team"):
            heir = self._roster.find(request.to, agent.project_id)
            if heir.id == agent.id:
                raise Refusal("invalid", f"That is {agent.name} itself. Choose fresh instead.")
            target = heir.name
        outlook = self._tell(call, agent, _HAND_OFF.format(target))
        return f"Asked {agent.name} to hand off: {outlook}."

    def _online(self, call: Call, typed: str) -> tuple[Agent, Session]:
        agent = self._roster.find(typed, self._roster.caller(call).project_id)
        if session := self._presence.session_of(agent.id):
            return agent, session
        raise Refusal("conflict", f"{agent.name} has no session on this device.")

    def _tell(self, call: Call, agent: Agent, text: str) -> str:
        request = SendRequest.read({"to": agent.id, "text": text})
        _, sent = self._sending.store(self._roster.caller(call), call.key, request)
        return sent.receipts[0].detail

    @operator_looks("task.diff")
    async def _diff(self, call: Call, request: DiffRequest) -> diffs.Diff:
        operator = await self._roster.identify(call)
        task = self._board.find(request.id, operator)
        author_id = task.holder_id or task.author_id
        worktree = task.worktree or (author_id and self._roster.get(author_id).worktree)
        if not worktree:
            raise Refusal("conflict", f"Nobody has worked on {task.id} on this device.")
        history = self._history.history(task.id, MAX_HISTORY_SHOWN)
        began = next((each.at for each in history if each.what == TaskMove.CLAIM), task.created_at)
        ignore = self._settings.items("handoff.ignore_files", operator)
        root = self._places.root(task.project_id)
        return await asyncio.to_thread(diffs.since, worktree, root, began, ignore, request.path)
