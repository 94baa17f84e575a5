"""Who started an agent, and what will become of the work that it parks, as `status` says."""

from crewline.core import wording
from crewline.core.agents import Agent
from crewline.core.jobs import Job
from crewline.core.text import listed
from crewline.hub.agents import Presence, Roster, TeamTasks
from crewline.hub.base import Part, Settings
from crewline.hub.board import Board
from crewline.jobs.ledger import JobLedger
from crewline.jobs.watch import WatchOperations
from crewline.workers.service import Workers


class Origins(Part):
    """Answers what the directory asks about an agent's job."""

    _settings: Settings
    _team_tasks: TeamTasks
    _roster: Roster
    _presence: Presence
    _board: Board
    _workers: Workers
    _ledger: JobLedger
    _watch: WatchOperations

    def started_by(self, agent: Agent) -> str:
        job, session = self._job_of(agent), self._presence.session_of(agent.id)
        if job is None and not (session and session.worker_id):
            return "the operator"
        if job and job.is_watched:
            return "the watcher"
        if job and job.parent_id:
            return wording.author(self._roster.address(job.parent_id, agent.project_id))
        return f"the run {job.group}" if job and job.group else "the operator, as a worker"

    def if_parked(self, agent: Agent) -> str:
        job, project_id = self._job_of(agent), agent.project_id
        if self._settings.policy("tasks", agent) == "off":
            return "it needs a person (policy tasks = off), so the watcher leaves it alone"
        if job and not job.is_watched:
            return "it stays with its job, whose next worker goes on with it"
        held = self._board.held_by(agent.id)
        outlook = "the watcher is off, so it waits for an agent to claim it"
        if self._settings.value("watch.auto_resume", project_id):
            hosts = listed(self._settings.items("watch.fallback", project_id))
            sooner = f", or sooner on {hosts}" if hosts else ""
            outlook = f"the watcher has a worker go on with it once its host is free{sooner}"
            is_foreign = bool(held) and all(map(self._board.other_devices, held))
            if is_foreign and not self._settings.value("watch.trust_peers", project_id):
                outlook = "another device had a hand in it, so a worker needs watch.trust_peers"
        is_shared = not job and self._settings.value("handoff.share", agent)
        stays = self._settings.wall_to_devices(agent) or any(it.delegated_by for it in held)
        if is_shared and not stays and self._team_tasks.has_team(project_id):
            outlook += "; it is also offered to the team"
        return outlook

    def parked_by(self, agent: Agent) -> dict[str, str]:
        return self._watch.outlooks_for(agent)

    def _job_of(self, agent: Agent) -> Job | None:
        """That of the worker that plays it or, while it is offline, the last that was its own."""
        if session := self._presence.session_of(agent.id):
            return self._ledger.served_by(self._workers.get(session.worker_id))
        own = (job for job in reversed(self._ledger.jobs.values()) if not job.is_watched)
        return next((job for job in own if job.agent_id == agent.id), None)
