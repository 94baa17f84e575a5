"""The operator's hand on work in progress: stop it, or have it handed off."""

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.requests.basic import SendRequest, Short
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import Call, HubPart, Session, operator_acts
from crewline.hub.overview.controls import AgentRequest
from crewline.hub.sending import Sending
from crewline.jobs.ledger import JobLedger
from crewline.jobs.service import Jobs
from crewline.workers.service import Workers

_STOP = "Stop now. Say in one line where the work stands, end your turn, and wait for me."
_HAND_OFF = (
    'Hand your work over now: call handoff(to="{}"), and put your progress, decisions and next '
    "step in its text."
)


class HandOffRequest(AgentRequest):
    to: Short = "fresh"


class Steering(HubPart):
    """Operations on agents at work, whether or not they are workers."""

    _roster: Roster
    _presence: Presence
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
