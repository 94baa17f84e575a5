"""Offering queued work to idle agents, and reminding holders to report.

An agent is offered one task at a time, and each task once. Work for a role goes to one member at a
time, so that one card does not cost a whole crew a turn.
"""

from collections.abc import Iterator
from itertools import islice

from crewline.core import wording
from crewline.core.agents import Agent, State
from crewline.core.board import Change
from crewline.core.mail import UNREAD
from crewline.core.tasks import Task, TaskMove, TaskState
from crewline.core.text import duration
from crewline.core.wording import frames
from crewline.hub.agents import Presence, Roster, TeamTasks
from crewline.hub.base import HubPart, Session
from crewline.hub.board.board import Board, actor
from crewline.hub.board.task_news import TaskNews
from crewline.hub.mail import Mailboxes, Waking
from crewline.store.mail import MailStore
from crewline.store.tasks import TaskStore

_LOOKED_AT = 50
"""An agent that has passed over this many tasks is offered no more of their kind."""
_OFFER_CHARACTERS = frames.PUSH_CHARACTERS - 2000
_CONTEXT_ONLY = "This comes from a device that only informs: take it only if the operator says so."
_REMINDERS_AT_ONCE = 4
_LATER_REMINDERS = 10
"""How many times longer the silence is before each reminder but the first."""


class Offers(HubPart):
    """Which task has been offered to whom."""

    _store: TaskStore
    _mail: MailStore
    _team_tasks: TeamTasks
    _roster: Roster
    _presence: Presence
    _mailboxes: Mailboxes
    _waking: Waking
    _board: Board
    _news: TaskNews

    def __post_init__(self) -> None:
        self._made: dict[str, dict[str, int]] = {}
        self._considering: dict[str, str] = {}
        """By agent, the task for which it is being woken."""
        self._reminded: dict[str, float] = {}

    def reload(self) -> None:
        self._made = self._store.offers()

    def follow(self, change: Change) -> None:
        task, before = (change.task, change.before)
        self._reminded.pop(task.id, None)
        is_unchanged = before and (before.state, before.assignee) == (task.state, task.assignee)
        if not is_unchanged and task.id in self._made:
            for agent_id, seq in self._made.pop(task.id).items():
                self._mailboxes.withdraw(seq)
                if self._considering.get(agent_id) == task.id:
                    del self._considering[agent_id]
            self._store.drop_offers(task.id)
        if change.move in (TaskMove.RELEASE, TaskMove.PARK) and change.actor_id in self._roster:
            self._record(task, change.actor_id, 0)

    def review(self, project_id: str, *, but: str = "") -> None:
        for session in self._presence.sessions():
            if session.state is State.IDLE and session.agent_id != but:
                agent = self._roster.get(session.agent_id)
                if agent.project_id == project_id and not self._waking.is_under_way(agent.id):
                    self._offer_next(agent, session)

    def review_all(self) -> None:
        """A change of policy may have brought work within an agent's reach."""
        agents = (self._roster.get(each.agent_id) for each in self._presence.sessions())
        for project_id in {each.project_id for each in agents}:
            self.review(project_id)

    def at_rest(self, agent_id: str, *, wants_more: bool) -> None:
        """Its turn or session has ended, or never began, so what it passed over goes to others."""
        task_id = self._considering.pop(agent_id, "")
        seq = self._made.get(task_id, {}).get(agent_id, 0)
        offer = self._mail.deliveries(seq) if seq else []
        if any(each.state not in UNREAD for each in offer):
            self._news.tell_passed_over(self._board.tasks[task_id], agent_id)
            self._events.task_passed_over(self._board.tasks[task_id], agent_id)
        self.review(self._roster.get(agent_id).project_id, but="" if wants_more else agent_id)

    def reminders(self, agent: Agent) -> Iterator[str]:
        now, patience = self._clock.now(), self._settings.number("task.remind_seconds", agent)
        silent = [
            task
            for task in self._board.within_reach(self._board.held_by(agent.id), agent)
            if task.state is TaskState.ACTIVE
            and now >= self._reminded.get(task.id, task.changed_at + patience)
        ]
        for task in silent[:_REMINDERS_AT_ONCE]:
            self._reminded[task.id] = now + _LATER_REMINDERS * patience
            yield (
                f"Crewline: no word on {wording.named(task, 60)} for "
                f'{duration(now - task.changed_at)}. Report with task(action="update").'
            )

    def _offer_next(self, agent: Agent, session: Session) -> None:
        task = next(self._candidates(agent), None)
        policies = (self._settings.policy(each, agent) for each in ("tasks", "talk"))
        if task is None or "off" in policies:
            return
        view = self._board.in_full(task, agent)
        sheet = wording.task_sheet(view, self._clock.now(), _OFFER_CHARACTERS)
        text = f'Work is on offer. To take it: task(action="claim", id="{task.id}").\n{sheet}'
        is_trusted = self._team_tasks.may_wake(task)
        if not is_trusted:
            text = f"{_CONTEXT_ONLY}\n{text}"
        # Work for anyone is no reason to start a turn in a session that a person may be using.
        wakes = bool(task.assignee) and is_trusted
        seq = self._mailboxes.notify(agent.id, text, wakes=wakes, task_id=task.id)
        self._record(task, agent.id, seq)
        if wakes and self._waking.can_wake(session):
            self._considering[agent.id] = task.id

    def _candidates(self, agent: Agent) -> Iterator[Task]:
        table = self._board.table
        own, *shared = [
            table.queued_for(agent.project_id, each) for each in actor(agent).answers_to if each
        ]
        shared.append(table.returned(agent.project_id))
        for queue in [own] if table.held_by(agent.id) else [own, *shared]:
            on_offer = filter(self._board.is_on_offer, self._board.within_reach(queue, agent))
            for task in islice(on_offer, _LOOKED_AT):
                is_new = agent.id not in self._made.get(task.id, ())
                if is_new and task.id not in self._considering.values():
                    yield task

    def _record(self, task: Task, agent_id: str, seq: int) -> None:
        self._store.add_offer(task.id, agent_id, seq)
        self._made.setdefault(task.id, {})[agent_id] = seq
