"""A worker's session meets its job. Nothing moves to the worker before that."""

from crewline.core.agents import Agent
from crewline.core.board import Act
from crewline.core.jobs import Dismissal, Job
from crewline.core.tasks import TaskMove, TaskState
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.handoff.takeover import Takeover
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import Part, Session
from crewline.hub.board import Board, actor
from crewline.hub.mail import Mailboxes
from crewline.jobs.hiring import instructions
from crewline.jobs.ledger import JobLedger
from crewline.jobs.oversight import Oversight
from crewline.workers.service import Workers


class CheckIn(Part):
    """Follows the sessions of jobs' workers."""

    _roster: Roster
    _presence: Presence
    _mailboxes: Mailboxes
    _board: Board
    _workers: Workers
    _logs: ConversationLogs
    _briefs: Briefs
    _renewal: Renewal
    _parking: Parking
    _takeover: Takeover
    _ledger: JobLedger
    _oversight: Oversight

    def session_began(self, session: Session) -> None:
        """The worker of an assigned job is known at once, since it plays the job's agent."""
        job = self._job_of(session)
        if job is None or job.is_watched:
            return
        self._ledger.change_attempt(job, has_checked_in=True)
        task = self._oversight.work_of(job)
        if task and task.state is TaskState.QUEUED and not self._ledger.why_paused(job):
            self._board.run(Act(actor(self._roster.get(job.agent_id)), task.id, TaskMove.CLAIM))

    def succeed(self, session: Session, *_: object) -> None:
        """A worker of the watcher's is known by its first hook, and takes the parked work over."""
        job = self._job_of(session)
        if not (job and job.is_watched and job.shift) or job.shift.has_checked_in:
            return
        brief, task = self._parking.brief_of(job.task_id), self._oversight.work_of(job)
        if brief is None or task is None:
            self._oversight.end(job, Dismissal.TOO_LATE)
        elif not (job.shift.dismissal or self._ledger.why_paused(job)):
            self._takeover.succeed(session, brief)
            self._ledger.change_attempt(job, has_checked_in=True)
            self._ledger.change(job, agent_id=session.agent_id)

    def conversation_began(self, session: Session, conversation: str) -> None:
        """A brief does not hold the persona's prompt, and leaves no room for it."""
        job = self._job_of(session)
        if job and not job.is_watched and self._renewal.under_way(session):
            news = f"Your instructions, again:\n{instructions(job)}"
            self._mailboxes.notify(session.agent_id, news, topic="instructions")

    def turn_began(self, session: Session, request: str) -> None:
        job = self._job_of(session)
        brief = job and job.shift and self._briefs.get(job.shift.brief_id)
        if brief and not self._logs.of(session).brief_id:
            self._takeover.follow_on(session, brief)

    def agent_left(self, agent: Agent, session: Session) -> None:
        """A worker that takes an offline agent's name becomes that agent, and keeps its job."""
        job, heir_id = self._job_of(session), session.agent_id
        task = job and self._board.tasks.get(job.task_id)
        if job and task and task.holder_id == heir_id != agent.id:
            self._ledger.change(job, agent_id=heir_id)
            for child in self._ledger.spawned_by(agent.id):
                self._ledger.change(child, parent_id=heir_id)

    def made_progress(self, agent_id: str) -> None:
        session = self._presence.session_of(agent_id)
        job = session and self._job_of(session)
        if job and (worker := self._workers.get(job.worker_id)):
            self._ledger.change_attempt(job, tokens_at_progress=worker.uncached_tokens)

    def _job_of(self, session: Session) -> Job | None:
        return self._ledger.served_by(self._workers.get(session.worker_id))
