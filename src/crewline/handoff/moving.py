"""`crewline handoff`: the operator moves an agent's work, and no model is asked."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.briefs import Brief, ConversationLog, Outcome, Parked
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.requests.basic import Request, Short
from crewline.core.text import listed
from crewline.core.views import BriefInfo
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.operations import ANSWER_SECONDS, Handoffs, TeamTransfers
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import Call, HubPart, operator_acts
from crewline.hub.board import Board, Tasking


class MoveRequest(Request):
    agent: Short
    to: Short
    title: Annotated[str, Field(max_length=200)] = ""
    wait_seconds: float = 0


class Moving(HubPart):
    """Takes the work from a live session, or sends on what an agent has parked."""

    _roster: Roster
    _presence: Presence
    _board: Board
    _tasking: Tasking
    _logs: ConversationLogs
    _briefs: Briefs
    _renewal: Renewal
    _parking: Parking
    _handoffs: Handoffs
    _transfers: TeamTransfers

    @operator_acts("handoff.move")
    async def move(self, call: Call, request: MoveRequest) -> BriefInfo:
        until = self._clock.awake() + ANSWER_SECONDS + call.patience(request.wait_seconds)
        brief_id = await self._transactions.once(call, str, lambda: self._begin(call, request).id)
        brief = self._briefs.get(brief_id)
        if brief and brief.is_driven:
            outlook = f"{brief.agent} goes on in a fresh session, at its next step or prompt."
            return replace(self._briefs.view(brief), outlook=outlook)
        return await self._handoffs.answer(call, brief_id, until, self._outlook)

    def _outlook(self, brief: Brief) -> str:
        first = self._board.tasks[brief.parked.task_ids[0]]
        where = "" if first.holder_id else self._tasking.outlook(first)
        return f"Parked {listed(brief.parked.task_ids)}. {where}".strip()

    def _begin(self, call: Call, request: MoveRequest) -> Brief:
        operator, target = self._roster.caller(call), names.name_key(request.to)
        agent = self._roster.find(request.agent, operator.project_id)
        session = self._presence.session_of(agent.id)
        instead = f"`crewline continue {agent.name}"
        if target in VENDORS and not self._roster.named(target, agent.project_id):
            raise Refusal("invalid", f"{target} is a host. Run {instead} --in {target}`.")
        if target == "fresh":
            if session and self._renewal.can_open_fresh(session):
                return self._renewal.ask_for(session, request.title, "")
            raise Refusal("invalid", f"{agent.name} can't open a fresh session. Run {instead}`.")
        assignee, is_for_team = self._handoffs.destination(operator, agent, request.to)
        if assignee == agent.id:
            raise Refusal("invalid", f"{agent.name} has it already. Name another, or queue.")
        has_work = session and self._parking.has_work(agent, session)
        if not has_work and (brief := self._waiting(agent)):
            if is_for_team:
                self._parking.retitle_for_team(brief)
            self._parking.reassign(brief, assignee or "")
            parked = replace(brief.parked, is_for_team=is_for_team or brief.parked.is_sent)
            brief = self._briefs.save(brief, parked=parked)
            self._transfers.send_soon(brief)
            return brief
        log = self._logs.of(session) if session else ConversationLog()
        if not has_work and (log.heir or log.outcome is Outcome.PARKED):
            raise Refusal("invalid", f"{agent.name}'s work has moved on. See `crewline tasks`.")
        if not (session and (has_work or log.requests)):
            raise Refusal("invalid", f"{agent.name} has no work in hand here. See {instead}`.")
        if session.worker_id:
            self._events.worker_relieved(session.worker_id)
        parked = Parked(is_for_team=is_for_team)
        return self._parking.take_from(agent, session, assignee, parked, title=request.title)

    def _waiting(self, agent: Agent) -> Brief | None:
        waiting = [brief for brief, _ in self._parking.waiting() if brief.agent_id == agent.id]
        return waiting[-1] if waiting else None
