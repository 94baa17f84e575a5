"""What happens at each point of a session's turn. Adapters translate their hosts' events to these.

`call` is the hook that brought the event, or None if the adapter learned of it another way.
Nothing here fails for a full disk: a hook must never stop its host.
"""

import os
from typing import TYPE_CHECKING

from crewline.core import mail
from crewline.core.agents import PERSON_HOST, SUMMARY_STALE_AFTER, Activity, Agent, State
from crewline.core.text import counted, duration, listed, quoted, storable
from crewline.core.views import Inbox
from crewline.core.wording import frames
from crewline.hub.base.sessions import Call, Session
from crewline.hub.base.signals import ANYTHING
from crewline.hub.mail.reading import MAX_PAGE_MESSAGES
from crewline.hub.mail.waking import RING
from crewline.store.database import StorageFailure

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

OURS = "[Crewline] "
"""A prompt that Crewline submits, other than a wake-up, starts so and is not the operator's."""


class Turns:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    def conversation_began(
        self, session: Session, conversation: str, *, is_fork: bool, keeps_turn: bool
    ) -> str:
        """A start, resume, clear, fork or compaction. Returns what the model must be told anew."""
        hub = self._hub
        told: list[str] = []
        was_held = self._is_held(session)

        def step() -> None:
            hub.identity.follow(session, conversation, is_fork=is_fork)
            hub.mailboxes.take_back(session.agent_id)
            told.extend(each.conversation_began(session, conversation) for each in hub.extensions)
            if not (keeps_turn or was_held):
                hub.presence.note(session, Activity.FINISHED)
                self.at_rest(session.agent_id)

        hub.transactions.soon(step)
        return "\n".join(filter(None, [self._briefing(hub.roster.get(session.agent_id)), *told]))

    def describe(self, session: Session, *, title: str, cwd: str) -> None:
        """Follow the session's title, and its move into another worktree of the project."""
        hub = self._hub
        agent = hub.roster.get(session.agent_id)

        def step() -> None:
            if title:
                hub.roster.update(agent, title=storable(title[:200]))
            for folder in hub.places.files_at(cwd) if cwd and cwd != agent.cwd else ():
                if folder.project_id == agent.project_id:
                    if folder.worktree != agent.worktree:
                        hub.roster.update(
                            agent, cwd=os.path.realpath(cwd), worktree=folder.worktree
                        )
                    break

        hub.transactions.soon(step)

    async def began(self, call: Call, session: Session, prompt: str) -> Inbox:
        """A prompt or a wake-up. Returns the mail that goes with it."""
        is_mid_turn = session.state in (State.WORKING, State.WAITING)
        self.begin(session, prompt)
        self._hub.abandon(call.link, call.number)  # if a retry, its first offer never arrived
        return await self._push(call, session, mid_turn=is_mid_turn)

    def begin(self, session: Session, prompt: str) -> None:
        """By itself, for a turn whose first request can take no mail."""
        request = "" if prompt.startswith((OURS, RING)) else prompt
        hub = self._hub
        is_mid_turn = session.state in (State.WORKING, State.WAITING)
        hub.waking.stop(session.agent_id)
        hub.presence.note(session, Activity.WORKED)

        def step() -> None:
            for extension in hub.extensions:
                extension.turn_began(session, request)
            if request:
                hub.guard.progress(session.agent_id)
            if not is_mid_turn:
                hub.digests.deliver(session.agent_id)

        hub.transactions.soon(step)

    async def mail_for_wake_up(self, session: Session) -> str:
        """For a host whose wake-up fires no hook, and so must bring the mail itself."""
        return self.framed(await self._push(None, session, mid_turn=False))

    def worked(self, call: Call | None, session: Session) -> None:
        """The model has answered a request, and so has seen what was offered before it."""
        self._hub.waking.stop(session.agent_id)
        self._hub.presence.note(session, Activity.WORKED)
        self._hub.hear(call, session.agent_id)
        self._hub.signals.fire(ANYTHING)  # its context has grown, though nothing is written

    async def tool_boundary(self, call: Call, session: Session) -> str:
        """Between two steps of a turn. Returns what the model should see before the next."""
        self.worked(call, session)
        inbox = await self._push(call, session, mid_turn=True)
        reminders = list(self._hub.offers.reminders(self._hub.roster.get(session.agent_id)))
        lines = [self.framed(inbox), *reminders, self._summary_reminder(session)]
        return "\n".join(filter(None, lines))

    def ended(self, call: Call | None, session: Session, how: Activity) -> None:
        hub = self._hub
        agent_id = session.agent_id
        hub.meters.read_soon(session)
        if how is Activity.FINISHED and self._is_held(session):
            for extension in hub.extensions:
                extension.turn_held(session)
            return
        hub.presence.note(session, how)

        def step() -> None:
            for extension in hub.extensions:
                extension.turn_ended(session, how)
            if how is Activity.FINISHED:
                hub.mailboxes.heard_from(call, agent_id)
                self.at_rest(agent_id)
            else:  # after Esc or an error the session stays quiet until there is something new
                hub.mailboxes.take_back(agent_id)
                hub.offers.at_rest(agent_id, wants_more=False)
            if how is Activity.HIT_LIMIT:
                hub.questions.give_up(agent_id, "hit a usage limit without answering")
            elif how is Activity.WAS_STOPPED:
                hub.questions.give_up(agent_id, "was stopped without answering")
            elif not hub.waking.is_under_way(agent_id):
                hub.questions.give_up(agent_id, "went idle without answering", only_seen=True)
            hub.waits.review()

        hub.transactions.soon(step)

    def at_rest(self, agent_id: str) -> None:
        """If it is idle: its mail first, then work on offer, then what its rooms have said."""
        hub = self._hub
        hub.waking.consider(agent_id)
        hub.offers.at_rest(agent_id, wants_more=True)
        hub.digests.consider(agent_id)

    def framed(self, inbox: Inbox) -> str:
        if not inbox.messages:
            return ""
        return frames.unread_page(inbox, self._hub.clock.now(), frames.PUSH_CHARACTERS)

    async def _push(self, call: Call | None, session: Session, *, mid_turn: bool) -> Inbox:
        hub = self._hub
        agent = hub.roster.get(session.agent_id)
        if not hub.mail.unread_count(agent.id) or hub.settings.policy("talk", agent) == "off":
            return Inbox([])
        if self._is_held(session):
            return Inbox([])

        def step() -> Inbox:
            unread = hub.mail.unread(agent.id, MAX_PAGE_MESSAGES)
            for_later = 0
            if mid_turn:
                due = mail.due_mid_turn([message for message, _ in unread])
                unread = [pair for pair, is_due in zip(unread, due, strict=True) if is_due]
                for_later = due.count(False)
            page = hub.mailboxes.offer(call, agent, unread, frames.PUSH_CHARACTERS)
            return Inbox(page.messages, page.remaining - for_later)

        try:
            return await hub.transactions.commit(step)
        except StorageFailure:
            return Inbox([])

    def _is_held(self, session: Session) -> bool:
        return any(each.holds_turn(session) for each in self._hub.extensions)

    def _briefing(self, agent: Agent) -> str:
        hub = self._hub
        lines = [f"Crewline: you are {agent.name}."]
        others = (each for each in hub.roster.known(agent.project_id) if each.id != agent.id)
        agents = (each for each in others if each.host != PERSON_HOST)
        if online := [each.name for each in agents if hub.presence.is_online(each.id)]:
            lines.append(f"Also online here: {listed(online)}.")
        held = [str(each.resource) for each in hub.leasing.current() if each.holder_id == agent.id]
        if held:
            lines.append(f"You hold leases on {listed(held)}.")
        for label, tasks in (
            ("You are working on", hub.board.table.held_by(agent.id)),
            ("Queued for you:", hub.board.table.queued_for(agent.project_id, agent.id)),
        ):
            if titles := listed(f"{each.id} {quoted(each.title)}" for each in tasks):
                lines.append(f"{label} {titles}.")
        if unread := hub.mail.unread_count(agent.id):
            lines.append(f"You have {counted(unread, 'unread message')}.")
        return " ".join(lines)

    def _summary_reminder(self, session: Session) -> str:
        agent = self._hub.roster.get(session.agent_id)
        age = self._hub.clock.now() - agent.summary_at
        if not agent.summary or age < SUMMARY_STALE_AFTER:
            return ""
        if session.reminded_of_summary == agent.summary_at:
            return ""
        session.reminded_of_summary = agent.summary_at
        return f"Crewline: your summary is {duration(age)} old. Refresh it with status(summary=…)."
