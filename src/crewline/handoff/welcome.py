"""The session that `crewline continue` has opened arrives, and becomes the work's agent.

It is known by a variable in its environment or, where a host passes none on, by its first prompt.
Either names a brief, which must be awaited on that host, and is so only once.
"""

import re

from crewline.core.briefs import CONTINUES, Brief
from crewline.core.fitting import size_of
from crewline.core.prompts import OURS
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import conversation_of
from crewline.handoff.parking import Parking
from crewline.handoff.takeover import Takeover
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import HubPart, Session
from crewline.hub.board import Board

OPENING = f"{OURS}The operator continues this work here, and brief "
_NAMED = re.compile(re.escape(OPENING) + r"(b-[0-9a-z]{12})\b")
_LATEST_BRIEFS = 50
_ROOM_IN_A_PROMPT, _LEAST_ROOM = 9_000, 3_000
"""In bytes. No host takes less from a prompt's hook."""
_PLACING_SECONDS = 5
_TOO_LATE = "Crewline: this work has gone on in another session meanwhile. Say so, and do no more."


class Welcome(HubPart):
    """Follows the start of each session, in case it is one that is awaited."""

    _roster: Roster
    _presence: Presence
    _board: Board
    _briefs: Briefs
    _parking: Parking
    _takeover: Takeover

    def expect(self, brief: Brief, host: str, former: Session | None) -> None:
        """In place of any session that was opened for the same agent, and has not yet arrived."""
        for each in self._briefs.latest(brief.project_id, _LATEST_BRIEFS):
            if each.agent_id == brief.agent_id and each.awaited_on:
                self._briefs.save(each, awaited_on="")
        self._briefs.save(brief, awaited_on=host)
        self._parking.reserve(brief.agent_id)
        if former:
            self._presence.remember(former, leaves_with=brief.id)

    def turn_began(self, session: Session, request: str) -> None:
        """The operator has gone on in the old terminal after all, so its brief is out of date."""
        if request and (brief := self._briefs.get(session.notes.get("leaves_with") or "")):
            self._presence.remember(session, leaves_with=None)
            if brief.awaited_on:
                self._briefs.save(brief, awaited_on="")
                self._parking.unreserve(brief.agent_id)

    def conversation_began(self, session: Session, conversation: str) -> None:
        self._arrive(session, session.notes.get("opened_for", ""))
        for link in session.links:
            self._arrive(session, link.hello.env.get(CONTINUES, ""))

    async def opening(self, session: Session) -> str:
        """What it must be told with its first request."""
        brief = self._briefs.get(session.notes.get("opens_with") or "")
        if brief is None or brief.conversation == conversation_of(session):
            return ""
        return await self._briefs.framed_for(brief, session)

    async def prompted(self, session: Session, prompt: str) -> str:
        """The opening, if this prompt is what shows that the session is awaited."""
        was_told = bool(session.notes.get("opens_with"))
        if named := _NAMED.match(prompt):
            self._transactions.soon(lambda: self._arrive(session, named[1]))
            if session.notes.get("came_for") != named[1]:
                self._presence.remember(session, moved_with=named[1])
                return _TOO_LATE
        if (brief := self._briefs.get(session.notes.get("opens_with") or "")) is None:
            return ""
        name = f"Crewline: you are now {self._roster.get(session.agent_id).name}."
        told = "" if was_told else f"{name}\n{await self.opening(session)}".strip()
        # So that the mail which says where the work lies goes with this prompt.
        await self._takeover.placed(brief.parked.task_ids, _PLACING_SECONDS)
        self._presence.remember(session, opens_with=None)
        return told

    async def catching_up(self, session: Session, beside: str) -> str:
        """What has been said elsewhere must come with the very prompt that takes the work back."""
        if (brief := self._briefs.get(session.notes.get("catches_up_with") or "")) is None:
            return ""
        self._presence.remember(session, catches_up_with=None)
        news = f'Crewline: this work has gone on elsewhere. In full: tasks(id="{brief.id}").'
        room = _ROOM_IN_A_PROMPT - size_of(beside)
        framed = await self._briefs.framed_for(brief, session, room) if room >= _LEAST_ROOM else ""
        return f"{news}\n{framed}".strip()

    def _arrive(self, session: Session, brief_id: str) -> None:
        brief = self._briefs.get(brief_id) if brief_id else None
        project_id = self._roster.get(session.agent_id).project_id
        if brief is None or (brief.awaited_on, brief.project_id) != (session.host, project_id):
            return
        brief = self._briefs.save(brief, awaited_on="")
        self._parking.unreserve(brief.agent_id)
        if not self._is_taken(brief, session):
            self._takeover.succeed(session, brief, is_operators_wish=True)
            self._presence.remember(session, opens_with=brief.id, came_for=brief.id)

    def _is_taken(self, brief: Brief, session: Session) -> bool:
        """A claim of its author's does not count, if it has only outlasted a quiet exit."""
        return any(
            task.holder_id != brief.agent_id or task.id not in brief.parked.waiting_ids
            for task in filter(None, map(self._board.tasks.get, brief.parked.task_ids))
            if task.holder_id != session.agent_id and self._presence.is_online(task.holder_id)
        )
