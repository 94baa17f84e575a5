"""Following the titles that hosts give their sessions, where no event tells of them."""

import asyncio
from functools import partial

from crewline.core.agents import Activity
from crewline.core.text import storable
from crewline.hub.agents.adapter import Adapters
from crewline.hub.agents.presence import Presence
from crewline.hub.agents.roster import Roster
from crewline.hub.base import HubPart, KeyedTasks, Session

MAX_TITLE = 200
_LOOKS = (1, 4, 15, 60)
"""The pauses before each look. A host has a model write the title, beside its first turn."""


class Titles(HubPart):
    """Reads a session's title from its host's files, shortly after a turn begins or ends."""

    _adapters: Adapters
    _roster: Roster
    _presence: Presence

    def __post_init__(self) -> None:
        self._reading: KeyedTasks[None] = KeyedTasks(self._clock)
        self._found_in: dict[str, str] = {}
        """By agent, the transcript of the conversation that has its title."""

    def turn_began(self, session: Session, request: str) -> None:
        agent = self._roster.get(session.agent_id)
        is_settled = agent.title and self._is_of_this_conversation(session)
        self._look_after(session, _LOOKS[:1] if is_settled else _LOOKS)

    def turn_ended(self, session: Session, how: Activity) -> None:
        self._look_after(session, _LOOKS[:1])

    def note(self, session: Session, title: str) -> None:
        """Within a step."""
        self._roster.update(self._roster.get(session.agent_id), title=storable(title[:MAX_TITLE]))
        self._found_in[session.agent_id] = session.notes.get("transcript", "")

    def _is_of_this_conversation(self, session: Session) -> bool:
        """After a clear, the last conversation's title no longer says what its agent does."""
        found_in = self._found_in.get(session.agent_id)
        return not found_in or found_in == session.notes.get("transcript")

    def _look_after(self, session: Session, pauses: tuple[int, ...]) -> None:
        agent = self._roster.lookup(session.agent_id)
        if pauses and agent and not agent.summary:  # a summary is shown in its place
            self._clock.after(pauses[0], partial(self._look, session, pauses[1:]))

    def _look(self, session: Session, pauses: tuple[int, ...]) -> None:
        if self._presence.is_live(session) and not self._transactions.is_stopping:
            self._reading.start(session.anchor, partial(self._read, session))
            self._look_after(session, pauses)

    async def _read(self, session: Session) -> None:
        if not (path := session.notes.get("transcript")):
            return
        title = await asyncio.to_thread(self._adapters[session.host].title_in, path)

        def step() -> None:
            if not self._presence.is_live(session) or session.notes.get("transcript") != path:
                return
            if title or not self._is_of_this_conversation(session):
                self.note(session, title)

        if not self._transactions.is_stopping:
            self._transactions.soon(step)
