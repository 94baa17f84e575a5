"""What is remembered of a Gemini CLI session, beside what is of any."""

from typing import cast

from crewline.hub.base.sessions import Session, SessionNotes


class Notes(SessionNotes, total=False):
    briefed: str | None
    """The host's id of the conversation that has had the briefing."""
    tokens: int
    """Its context's size when last seen, which shows a compression afterwards."""
    subagents: int
    """How many are running. No event says whose it is, but their parent waits for them."""
    first_model: str | None
    """The one to which its turn's first request has gone."""
    has_fallen_back: bool
    """A worker's request to another model was refused, which ends its turn."""
    is_interactive: bool
    compression: float
    """The share of the window at which the host compresses."""
    narrating: str | None
    """The id of the brief to which its model is adding."""
    was_cut: bool
    """A request or a tool was refused, for a handoff."""


def notes(session: Session) -> Notes:
    return cast("Notes", session.notes)
