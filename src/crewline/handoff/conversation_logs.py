"""Keeping each conversation's log, as its turns begin and end."""

from dataclasses import replace
from typing import Any

from crewline.core.agents import Activity
from crewline.core.briefs import MAX_REQUEST, Brief, ConversationLog, Outcome
from crewline.core.redaction import redacted
from crewline.core.text import storable
from crewline.core.transcript import shortened
from crewline.hub.agents import Presence
from crewline.hub.base import Clock, Part, Session
from crewline.store.briefs import BriefStore

_OUTCOMES = {
    Activity.FINISHED: Outcome.ANSWERED,
    Activity.WAS_STOPPED: Outcome.STOPPED,
    Activity.HIT_LIMIT: Outcome.OPEN,
}


def conversation_of(session: Session) -> str:
    return str(session.notes.get("conversation", session.anchor))


class ConversationLogs(Part):
    """What hooks have shown of each conversation, stored as it happens."""

    _store: BriefStore
    _clock: Clock
    _presence: Presence

    def of(self, session: Session) -> ConversationLog:
        return self._store.journal(conversation_of(session))

    def change(self, session: Session, **changes: Any) -> None:
        self._save(session, replace(self.of(session), **changes))

    def go_on_from(self, session: Session, brief: Brief, **changes: Any) -> None:
        """Make a conversation the heir of the one that a brief tells of."""
        now = self._clock.now()
        heir = replace(brief.journal, brief_id=brief.id, assumptions=(), **changes)
        ended = heir.after_turn(heir.outcome, brief.created_at)
        self._save(session, ended.after_prompt("", now))

    def conversation_began(self, session: Session, conversation: str) -> None:
        self._presence.remember(session, conversation=conversation)

    def turn_began(self, session: Session, request: str) -> None:
        kept = shortened(redacted(storable(request)), MAX_REQUEST)
        self._save(session, self.of(session).after_prompt(kept, self._clock.now()))

    def turn_ended(self, session: Session, how: Activity) -> None:
        self._save(session, self.of(session).after_turn(_OUTCOMES[how], self._clock.now()))

    def tidy(self, before: float) -> None:
        self._store.drop_journals(before)

    def _save(self, session: Session, journal: ConversationLog) -> None:
        self._store.save_journal(conversation_of(session), journal, self._clock.now())
