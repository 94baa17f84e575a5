"""A worker as the successor to parked work. Nothing moves to it until its session checks in."""

import os
from functools import partial
from typing import TYPE_CHECKING

from crewline.core import wording
from crewline.core.agents import Agent, State
from crewline.core.briefs import Brief, Outcome
from crewline.core.tasks import Task, TaskState
from crewline.core.wording import frames
from crewline.core.workers import Worker, WorkerSpec
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.parking import Parking
from crewline.handoff.takeover import Takeover
from crewline.hub.base.sessions import Session
from crewline.hub.extension import Extension
from crewline.hub.turns import OURS
from crewline.workers.service import Workers

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

TOO_LATE = "Someone else took the work first."
_RESUME = "resume"
_CHECKED_IN, _STANDS_IN_FOR = "checked_in", "stands_in_for"
_SHEET_CHARACTERS, _BRIEF_CHARACTERS = 16_000, 40_000


def purpose(owner: str, task_id: str) -> str:
    """`owner` names the part of Crewline that looks after the worker."""
    return f"{_RESUME}:{owner}:{task_id}"


def task_of(worker: Worker) -> str:
    kind, _, rest = worker.order.purpose.partition(":")
    return rest.rpartition(":")[2] if kind == _RESUME else ""


class Successors(Extension):
    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._briefs = hub.extension(Briefs)
        self._workers = hub.extension(Workers)

    def order(
        self, owner: str, task: Task, brief: Brief, host: str, max_seconds: float
    ) -> WorkerSpec:
        """For a brief that has been written."""
        hub = self.hub
        prompt = OURS + self.assignment(task, brief)
        if task.is_shared:
            prompt += (
                f'\nBefore all else call task(action="claim", id="{task.id}"). It says where the '
                "work is. If it is refused, stop."
            )
        cwd = brief.worktree if os.path.isdir(brief.worktree) else hub.places.root(task.project_id)
        return WorkerSpec(task.project_id, host, cwd, prompt, purpose(owner, task.id), max_seconds)

    def assignment(self, task: Task, brief: Brief | None) -> str:
        """What a worker is told of its task."""
        hub = self.hub
        sheet = wording.task_sheet(hub.board.in_full(task), hub.clock.now(), _SHEET_CHARACTERS)
        parts = [
            f"{'Finish the parked' if brief else 'Do the'} task {task.id}. Nobody is at the "
            "keyboard. You hold the task: when it is done, call Crewline's "
            f'task(action="complete", id="{task.id}", text=…), or "fail" if it can\'t be.',
            wording.mixed_frame("task", sheet),
        ]
        if brief:
            if (
                hub.settings.policy("talk", hub.roster.get(brief.agent_id)) == "off"
            ):  # no mail says it
                parts.append(
                    f'First call task(action="claim", id="{task.id}"): it says where to work.'
                )
            view = self._briefs.view(brief, with_text=True)
            parts.append(frames.brief_frame(view, _BRIEF_CHARACTERS))
        return "\n".join(parts)

    def session_of(self, worker: Worker) -> Session | None:
        """Once it has checked in."""
        sessions = self.hub.presence.sessions()
        return next((each for each in sessions if each.notes.get(_CHECKED_IN) == worker.id), None)

    def conversation_began(self, session: Session, conversation: str) -> str:
        self._check_in(session)
        return ""

    def turn_began(self, session: Session, request: str) -> None:
        self._check_in(session)

    def agent_left(self, agent: Agent, session: Session) -> None:
        if _CHECKED_IN in session.notes:
            # In a step of its own: presence is still seeing this session out.
            give_back = partial(self._give_name_back, agent.id)
            self.hub.clock.after(0, partial(self.hub.transactions.soon, give_back))

    def _check_in(self, session: Session) -> None:
        hub = self.hub
        worker = self._workers.of(session)
        if worker is None or not task_of(worker) or _CHECKED_IN in session.notes:
            return
        brief = hub.extension(Parking).brief_of(task_of(worker))
        if brief is None or hub.board.table.tasks[task_of(worker)].state is not TaskState.QUEUED:
            self._workers.stop(worker.id, TOO_LATE)
            return
        author, former = hub.roster.get(brief.agent_id), hub.presence.session_of(brief.agent_id)
        if author.is_remote:
            hub.roster.update(hub.roster.get(session.agent_id), role=author.role)
        elif former is None or former.state is State.LIMITED:
            hub.identity.take_over(session, author)
            if former:
                hub.presence.remember(former, **{_STANDS_IN_FOR: author.id})
        else:  # its author is busy with something else, and keeps its name and mail
            own = hub.roster.get(session.agent_id)
            hub.roster.update(own, role=author.role, policy=author.policy)
        hub.presence.remember(session, **{_CHECKED_IN: worker.id})
        takeover = hub.extension(Takeover)
        takeover.follow_on(session, brief)
        takeover.claim(session, brief)

    def _give_name_back(self, agent_id: str) -> None:
        """To the session that a worker took it from, unless that has begun something else."""
        hub = self.hub
        for session in hub.presence.sessions():
            if session.notes.get(_STANDS_IN_FOR) == agent_id:
                hub.presence.remember(session, **{_STANDS_IN_FOR: None})
                is_unused = hub.extension(ConversationLogs).of(session).outcome is not Outcome.OPEN
                if is_unused and hub.presence.session_of(agent_id) is None:
                    hub.identity.take_over(session, hub.roster.get(agent_id))
