"""Keeping each conversation's journal, as its turns begin and end."""

from dataclasses import replace
from typing import Any

from crewline.core.agents import Activity
from crewline.core.briefs import MAX_REQUEST, Brief, ConversationLog, Outcome
from crewline.core.redaction import redacted
from crewline.core.text import storable
from crewline.core.transcript import shortened
from crewline.hub.base.sessions import Session
from crewline.hub.extension import Extension

_OUTCOMES = {
    Activity.FINISHED: Outcome.ANSWERED,
    Activity.WAS_STOPPED: Outcome.STOPPED,
    Activity.HIT_LIMIT: Outcome.OPEN,
}


def conversation_of(session: Session) -> str:
    return str(session.notes.get("conversation", session.anchor))


class ConversationLogs(Extension):
    def of(self, session: Session) -> ConversationLog:
        return self.hub.briefs.journal(conversation_of(session))

    def change(self, session: Session, **changes: Any) -> None:
        self._save(session, replace(self.of(session), **changes))

    def go_on_from(self, session: Session, brief: Brief, **changes: Any) -> None:
        """Make a conversation the heir of the one that a brief tells of."""
        now = self.hub.clock.now()
        heir = replace(brief.journal, brief_id=brief.id, assumptions=(), **changes)
        ended = heir.after_turn(heir.outcome, brief.created_at)
        self._save(session, ended.after_prompt("", now))

    def conversation_began(self, session: Session, conversation: str) -> str:
        self.hub.presence.remember(session, conversation=conversation)
        return ""

    def turn_began(self, session: Session, request: str) -> None:
        kept = shortened(redacted(storable(request)), MAX_REQUEST)
        self._save(session, self.of(session).after_prompt(kept, self.hub.clock.now()))

    def turn_ended(self, session: Session, how: Activity) -> None:
        self._save(session, self.of(session).after_turn(_OUTCOMES[how], self.hub.clock.now()))

    def tidy(self, before: float) -> None:
        self.hub.briefs.drop_journals(before)

    def _save(self, session: Session, journal: ConversationLog) -> None:
        self.hub.briefs.save_journal(conversation_of(session), journal, self.hub.clock.now())
