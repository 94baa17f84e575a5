"""Taking over parked work. It always begins with a claim, so there is only ever one successor.

An agent claims its own parked work with its next turn, whoever started that: the operator, or the
host after a usage limit.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from crewline.core import leases, wording
from crewline.core.agents import Activity, Agent, State
from crewline.core.board import Act, Change, Place
from crewline.core.briefs import Brief, Outcome, Reason
from crewline.core.errors import Refusal
from crewline.core.leases import Blocked, Scope
from crewline.core.tasks import Task, TaskMove, TaskState
from crewline.core.text import listed, token
from crewline.handoff import placing
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs, conversation_of
from crewline.handoff.facts import BriefFacts
from crewline.handoff.parking import Parking
from crewline.hub.agents import Presence, Roster, TeamLeases, TeamTasks
from crewline.hub.base import HubPart, KeyedTasks, Session, mint
from crewline.hub.board import Board, actor
from crewline.hub.identity import Identity
from crewline.hub.leases import Leasing
from crewline.hub.mail import Mailboxes

_FILES_TRACED = 50
_GIVEN_AWAY = (Reason.HANDED, Reason.MOVED, Reason.RELEASED)


class _Claim(NamedTuple):
    brief_id: str
    holder_id: str


class Takeover(HubPart):
    """Gives parked work to whoever has claimed it: its files, leases and mail."""

    _team_tasks: TeamTasks
    _team_leases: TeamLeases
    _roster: Roster
    _presence: Presence
    _mailboxes: Mailboxes
    _board: Board
    _leasing: Leasing
    _identity: Identity
    _logs: ConversationLogs
    _brief_facts: BriefFacts
    _briefs: Briefs
    _parking: Parking

    def __post_init__(self) -> None:
        self._giving: KeyedTasks[int] = KeyedTasks(self._clock)

    def objection(self, session: Session) -> str:
        """Why a session must not go on with the work that it parked, or nothing."""
        journal = self._logs.of(session)
        brief = self._briefs.get(journal.brief_id) if journal.outcome is Outcome.PARKED else None
        if brief is None:
            return ""
        board = self._board
        tasks = [board.tasks[each] for each in brief.parked.task_ids if each in board.tasks]
        own = {task.id for _, task in self._own(session)}
        if any(task.id in own or task.holder_id == session.agent_id for task in tasks):
            return ""
        standings = listed(f"{each.id} is {wording.standing(board.view(each))}" for each in tasks)
        return (
            f"Crewline: this work has moved on since it was parked ({standings or 'it has ended'})."
        )

    def stop_resume(self, session: Session) -> None:
        """The host was going to resume work that is no longer its own, and has been stopped."""

        def step() -> None:
            self._tell_of_loss(session)
            self._presence.note(session, Activity.WORKED)  # which shows that its limit has passed
            self._presence.note(session, Activity.WAS_STOPPED)
            self._events.came_to_rest(session.agent_id)

        self._transactions.soon(step)

    def claim(self, session: Session, brief: Brief) -> None:
        """Claim for a session all that waits with a brief and that it may have."""
        claimant = actor(agent := self._roster.get(session.agent_id))
        for its_brief, task in list(self._parking.waiting()):
            if its_brief.id != brief.id or self._board.wall(task, agent):
                continue
            if task.holder_id == claimant.id:
                self.give(task.id)
            elif task.state is TaskState.QUEUED and task.assignee in claimant.answers_to:
                self._board.run(Act(claimant, task.id, TaskMove.CLAIM))

    def succeed(self, session: Session, brief: Brief, *, is_operators_wish: bool = False) -> None:
        """Make a new session the successor: the brief's author itself, if that is free."""
        own, author = self._roster.get(session.agent_id), self._roster.lookup(brief.agent_id)
        former = author and self._presence.session_of(author.id)
        is_left = is_operators_wish and former and self._has_stood_still(former, brief)
        if author and author.is_remote:
            self._roster.update(own, role=author.role)
        elif former is session:
            pass
        elif author and former and former.state is not State.LIMITED and not is_left:
            # It is busy with something else, and keeps its name and mail.
            self._roster.update(own, role=author.role, policy=author.policy)
            if is_operators_wish:
                self._parking.reassign(brief, own.id)
        elif author:
            self._identity.take_over(session, author)
            if former:
                self._presence.remember(former, stands_in_for=author.id)
        self.follow_on(session, brief)
        self.claim(session, brief)

    def agent_left(self, agent: Agent, session: Session) -> None:
        for each in self._presence.sessions():
            if each.notes.get("stands_in_for") == agent.id:
                # In a step of its own: presence is still seeing this session out.
                self._transactions.after(0, partial(self._give_name_back, each, agent.id))

    def give(self, task_id: str) -> None:
        """If it has been claimed on this device."""
        self._giving.start(task_id, lambda: self._place(task_id))

    async def given(self, task_id: str) -> None:
        """Wait until a claimed task's holder has the work. The caller will tell it so."""
        if seq := await self._giving.run(task_id, lambda: self._place(task_id)):
            self._transactions.soon(lambda: self._mailboxes.withdraw(seq))

    async def placed(self, task_ids: Iterable[str], seconds: float) -> None:
        """Wait at most so long until the holders of those tasks have been told where they lie."""
        if giving := [self._giving.start(each, partial(self._place, each)) for each in task_ids]:
            await asyncio.wait(giving, timeout=seconds)

    def refusal(self, session: Session) -> str:
        """Why a turn from which the operator has taken the work may change nothing more."""
        brief_id = session.notes.get("moved_with")
        news = f"The operator has moved this work to another session, with brief {brief_id}."
        return f"Crewline: {news} Do no more of it, and end your turn now." if brief_id else ""

    def start(self) -> None:
        for brief, task in self._parking.waiting():
            if task.holder_id and (
                task.holder_id != brief.agent_id or brief.reason is not Reason.EXIT
            ):
                self.give(task.id)

    def turn_began(self, session: Session, request: str) -> None:
        if request and session.notes.get("moved_with"):
            self._presence.remember(session, moved_with=None)
        self._tell_of_loss(session, is_prompted=bool(request))
        briefs = {brief.id: brief for brief, _ in self._own(session)}
        for brief in briefs.values() if not self.refusal(session) else ():
            self.claim(session, brief)
            has_it = session.worker_id or brief.id in self._logs.of(session).sources
            if brief.conversation != conversation_of(session) and not has_it:
                self._presence.remember(session, catches_up_with=brief.id)
            self.follow_on(session, brief)

    def follow_on(self, session: Session, brief: Brief) -> None:
        """Join a successor's log to the chain, so that its own brief will carry it on."""
        resumed_id = "" if session.worker_id else brief.parked.stand_in_id
        journal = self._logs.of(session)
        if journal.outcome is Outcome.PARKED:
            is_open = brief.journal.is_unanswered or journal.requests != brief.journal.requests
            outcome = Outcome.OPEN if is_open else brief.journal.outcome
            self._logs.change(session, outcome=outcome, resumed_id=resumed_id)
        elif not journal.requests:
            log = brief.journal
            taken = {"is_inherited": log.is_unanswered, "resumed_id": "", "has_failed": False}
            taken |= {"outcome": Outcome.OPEN} if log.is_unanswered else {}
            fresh = {"unattended": 0, "is_fresh": False, "fresh_tokens": None}
            self._logs.go_on_from(session, brief, **fresh, **taken)
        self._logs.follow(session, brief)

    def turn_ended(self, session: Session, how: Activity) -> None:
        """A task that only stood for an interrupted turn ends with that turn."""
        task = self._board.tasks.get(self._logs.of(session).resumed_id)
        awaits_log = task and task.is_shared and task.state is TaskState.QUEUED  # its claim does
        if task and (awaits_log or task.holder_id == session.agent_id) and how is Activity.FINISHED:
            agent = self._roster.get(session.agent_id)
            run = self._team_tasks.send if awaits_log else self._board.run
            run(Act(actor(agent), task.id, TaskMove.COMPLETE, "Its own session went on."))
            self._logs.change(session, resumed_id="")

    def task_changed(self, change: Change) -> None:
        brief = self._parking.brief_of(change.task.id) if change.move is TaskMove.CLAIM else None
        if brief and self._roster.is_remote(change.task.holder_id):
            self._leasing.run(leases.Release(tuple(each.id for each in brief.in_hand.leases)))
        elif brief:
            self.give(change.task.id)

    def _has_stood_still(self, session: Session, brief: Brief) -> bool:
        """Whether it has begun nothing else since that brief."""
        log = self._logs.of(session)
        is_its_own = conversation_of(session) == brief.conversation
        is_unused = bool(log.heir) or not log.requests
        return log.requests == brief.journal.requests if is_its_own else is_unused

    def _give_name_back(self, session: Session, agent_id: str) -> None:
        """To the session that a worker took it from, unless that has begun something else."""
        self._presence.remember(session, stands_in_for=None)
        is_unused = self._logs.of(session).outcome is not Outcome.OPEN
        if (
            is_unused
            and self._presence.is_live(session)
            and not self._presence.session_of(agent_id)
        ):
            self._identity.take_over(session, self._roster.get(agent_id))

    def _own(self, session: Session) -> list[tuple[Brief, Task]]:
        """What the agent parked through no wish of its own, and nobody else has taken."""
        agent = self._roster.get(session.agent_id)
        return [
            (brief, task)
            for brief, task in self._parking.waiting()
            if brief.agent_id == agent.id and (brief.reason not in _GIVEN_AWAY or brief.awaited_on)
            if task.holder_id == agent.id
            or (task.state is TaskState.QUEUED and task.assignee in actor(agent).answers_to)
        ]

    def _tell_of_loss(self, session: Session, *, is_prompted: bool = False) -> None:
        if not (objection := self.objection(session)):
            return
        news = f"{objection.removeprefix('Crewline: ').capitalize()} Don't do it again."
        self._mailboxes.notify(session.agent_id, news)
        journal = self._logs.of(session)
        brief = self._briefs.get(journal.brief_id)
        # A "go on" before the reset will hit the limit too, and must not be parked as new work.
        is_early = brief and (brief.parked.resume_at or 0) > self._clock.now()
        is_new = is_prompted and not is_early
        outcome = Outcome.OPEN if is_new else Outcome.ANSWERED
        self._logs.change(session, requests=journal.requests[-1:], outcome=outcome)

    async def _place(self, task_id: str) -> int:
        """Returns the place of the notice to the holder, or 0."""
        commit = self._transactions.commit
        while claim := await commit(lambda: self._claim_of(task_id)):
            brief = await self._briefs.written(claim.brief_id)
            checkout = self._roster.get(claim.holder_id).worktree
            root = self._places.root(brief.project_id)
            placement = await asyncio.to_thread(
                placing.place, brief.for_task(task_id), task_id, checkout, root
            )
            if (seq := await commit(partial(self._finish, task_id, claim, placement))) is not None:
                return seq
        return 0

    def _claim_of(self, task_id: str) -> _Claim | None:
        brief, task = self._parking.brief_of(task_id), self._board.tasks.get(task_id)
        is_here = task and task.holder_id and not self._roster.is_remote(task.holder_id)
        return _Claim(brief.id, task.holder_id) if brief and task and is_here else None

    def _finish(self, task_id: str, claim: _Claim, placement: placing.Placement) -> int | None:
        """None if the task has changed hands meanwhile."""
        if self._claim_of(task_id) != claim:
            return None
        whole, holder = self._briefs.unfinished[claim.brief_id], self._roster.get(claim.holder_id)
        brief, leased = whole.for_task(task_id), ""
        if placement.worktree and not brief.parked.is_placed:
            self._briefs.save(whole.with_placed(task_id))
            leased = self._lease_again(brief, holder, placement.worktree)
        changes = self._changes(brief, placement)
        text = " ".join(filter(None, [placement.explanation, changes, leased]))
        if placement.is_final:
            self._parking.settle(task_id)
        self._board.run(Place(task_id, placement.worktree, text))
        task, session = self._board.tasks[task_id], self._presence.session_of(holder.id)
        knows_it = session and (
            session.worker_id
            or conversation_of(session) == brief.conversation
            or session.notes.get("opens_with") == brief.id
        )
        if holder.id != brief.agent_id:
            self._pass_on_mail(task, brief.agent_id, holder)
            if session and self._logs.of(session).requests:
                self._logs.follow(session, brief)
            elif session:
                self.follow_on(session, brief)
        news = f"You hold {wording.named(task)}, which was parked. {text}"
        if not knows_it:
            news += f' Read its brief first: tasks(id="{brief.id}").'
        return self._mailboxes.notify(holder.id, news, task_id=task.id)

    def _changes(self, brief: Brief, placement: placing.Placement) -> str:
        """What has changed in the worktree since the work was parked, and by whom."""
        if not (placement.changed and brief.snapshot):
            return ""
        by_editor: defaultdict[str, list[str]] = defaultdict(list)
        for path in placement.changed[:_FILES_TRACED]:
            by_editor[self._brief_facts.editor_since(brief, path)].append(token(path))
        unknown = by_editor.pop("", [])
        authors = [f"{editor} edited {listed(paths)}." for editor, paths in by_editor.items()]
        if unknown:
            authors.append(f"A person or a command changed {listed(unknown)}.")
        changed = f"Since it was parked, {listed(map(token, placement.changed))} changed."
        return " ".join([changed, *authors, f"`git diff {brief.snapshot.commit[:12]}` shows how."])

    def _lease_again(self, brief: Brief, holder: Agent, worktree: str) -> str:
        leased, conflicts = [], []
        if holder.id != brief.agent_id:
            self._leasing.run(leases.Release(tuple(each.id for each in brief.in_hand.leases)))
        for old in brief.in_hand.leases:
            is_there = old.resource.worktree == brief.worktree
            resource = replace(old.resource, worktree=worktree) if is_there else old.resource
            lease = replace(old, id=mint("l"), holder_id=holder.id, resource=resource)
            try:
                if lease.scope is Scope.TEAM:
                    self._team_leases.send(holder, [lease])
                    conflicts.append(f"The team is asked for {resource}; a refusal comes as mail.")
                    continue
                self._leasing.run(leases.Acquire(lease.id, holder.id, (lease,)))
                leased.append(str(resource))
            except Blocked:
                held = self._leasing.in_the_way(holder.id, ((resource, lease.scope),))
                why = self._leasing.describe(held, holder) or "Others wait for it."
                conflicts.append(f"{resource} could not be leased again. {why}")
            except Refusal as refusal:
                conflicts.append(f"{resource} could not be leased again. {refusal.reason}")
        return " ".join(
            [*([f"Leased again: {listed(leased)}."] if leased else []), *conflicts[:10]]
        )

    def _pass_on_mail(self, task: Task, former_id: str, holder: Agent) -> None:
        for sender_id in self._mailboxes.forward(task.id, former_id, holder.id):
            name = self._roster.address(holder.id, self._roster.get(sender_id).project_id)
            news = f"{name} has taken over {task.id}, and has your unread mail about it."
            self._mailboxes.notify(sender_id, news, task_id=task.id)
