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
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call, Session
from crewline.hub.board.board import MAX_HISTORY_SHOWN
from crewline.hub.extension import Extension
from crewline.hub.overview.controls import AgentRequest
from crewline.jobs.hiring import PURPOSE
from crewline.jobs.service import Jobs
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


class Steering(Extension):
    def operations(self) -> dict[str, Operation]:
        return {
            "agent.stop": Operation.for_operator(self.hub, AgentRequest, self._stop),
            "agent.handoff": Operation.for_operator(self.hub, HandOffRequest, self._hand_off),
            "task.diff": Operation(DiffRequest, self._diff, operator_only=True),
        }

    def _stop(self, call: Call, request: AgentRequest) -> str:
        """A worker is ended. A session that the operator opened is theirs, and can only be told."""
        agent, session = self._online(call, request.agent)
        workers = self.hub.extension(Workers)
        if worker := workers.of(session):
            staffing = self.hub.extension(Jobs)
            if job := staffing.job(worker.order.purpose.removeprefix(PURPOSE)):
                staffing.pause(job.task_id)  # or another worker would take its place
                return f"{agent.name}'s worker is being ended, and {job.task_id} is paused."
            workers.stop(worker.id, "The operator stopped it.")
            return f"{agent.name}'s worker is being ended."
        return f"Told {agent.name} to stop: {self._tell(call, agent, _STOP)}."

    def _hand_off(self, call: Call, request: HandOffRequest) -> str:
        """It is asked, so that the brief has its own words."""
        agent, _ = self._online(call, request.agent)
        target = names.name_key(request.to)
        if target not in ("fresh", "queue", "team"):
            heir = self.hub.roster.find(request.to, agent.project_id)
            if heir.id == agent.id:
                raise Refusal("invalid", f"That is {agent.name} itself. Choose fresh instead.")
            target = heir.name
        outlook = self._tell(call, agent, _HAND_OFF.format(target))
        return f"Asked {agent.name} to hand off: {outlook}."

    def _online(self, call: Call, typed: str) -> tuple[Agent, Session]:
        agent = self.hub.roster.find(typed, self.hub.caller(call).project_id)
        if session := self.hub.presence.session_of(agent.id):
            return agent, session
        raise Refusal("conflict", f"{agent.name} has no session on this device.")

    def _tell(self, call: Call, agent: Agent, text: str) -> str:
        request = SendRequest.read({"to": agent.id, "text": text})
        return (
            self.hub.sending.store(self.hub.caller(call), call.key, request)[1].receipts[0].detail
        )

    async def _diff(self, call: Call, request: DiffRequest) -> diffs.Diff:
        hub = self.hub
        operator = await hub.identify(call)
        task = hub.board.find(request.id, operator)
        author_id = task.holder_id or task.author_id
        worktree = task.worktree or (author_id and hub.roster.get(author_id).worktree)
        if not worktree:
            raise Refusal("conflict", f"Nobody has worked on {task.id} on this device.")
        history = hub.events.history(task.id, MAX_HISTORY_SHOWN)
        began = next((each.at for each in history if each.what == TaskMove.CLAIM), task.created_at)
        ignore = hub.settings.items("handoff.ignore_files", operator)
        root = hub.places.root(task.project_id)
        return await asyncio.to_thread(diffs.since, worktree, root, began, ignore, request.path)
