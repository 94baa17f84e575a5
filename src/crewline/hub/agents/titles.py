"""Following the titles that hosts give their sessions, where no event tells of them."""

import asyncio
from functools import partial

from crewline.core.agents import State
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

    def look_soon(self, session: Session, *_: object) -> None:
        self._look_after(session, _LOOKS)

    def note(self, session: Session, title: str) -> None:
        """Within a step."""
        self._roster.update(self._roster.get(session.agent_id), title=storable(title[:MAX_TITLE]))
        self._found_in[session.agent_id] = session.notes.get("transcript", "")

    def _look_after(self, session: Session, pauses: tuple[int, ...]) -> None:
        agent = self._roster.lookup(session.agent_id)
        if pauses and agent and not agent.summary:  # a summary is shown in its place
            read = partial(self._read, session, pauses[1:])
            self._clock.after(pauses[0], lambda: self._reading.start(session.anchor, read))

    async def _read(self, session: Session, pauses: tuple[int, ...]) -> None:
        if not (path := session.notes.get("transcript")):
            return
        title = await asyncio.to_thread(self._adapters[session.host].title_in, path)

        def step() -> None:
            if not self._presence.is_live(session) or session.notes.get("transcript") != path:
                return
            # After a clear, the last conversation's title no longer says what it does.
            if title or (self._found_in.get(session.agent_id) or path) != path:
                self.note(session, title)
            if not title and session.state in (State.WORKING, State.WAITING):
                self._look_after(session, pauses)

        if not self._transactions.is_stopping:
            self._transactions.soon(step)
