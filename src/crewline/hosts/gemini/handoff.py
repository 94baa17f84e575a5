"""A handoff in place, carried by hooks alone.

A full context stops the turn at its next request. `AfterAgent` then clears the context twice:
first for one reply, in which the session's own model writes the narrative and may use no tool,
and then for the work to go on. So no second process needs the operator's login.
"""

from dataclasses import replace

from crewline.core.context import Gauge
from crewline.hosts import hooks, transcripts
from crewline.hosts.gemini import process
from crewline.hosts.gemini.notes import Notes, notes
from crewline.hosts.gemini.transcript import read_gauge, read_last_reply
from crewline.hosts.hooks import Output
from crewline.hosts.session import OURS, REFUSAL, Sessions, for_hook
from crewline.hub.base.sessions import Session

NARRATE = f"{OURS}This work moves to a fresh session. First write its brief, and use no tool."
FIRST_STEP = "handoff 1/3: collecting the facts."
SECOND_STEP = "handoff 2/3: the model adds to the brief."
LAST_STEP = "handoff 3/3: opening a fresh session."


class Handoff:
    """The steps of a handoff. All that it knows is in the session's notes."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    def is_possible(self, session: Session) -> bool:
        return bool(notes(session).get("is_interactive"))

    def is_narrating(self, session: Session) -> bool:
        return bool(notes(session).get("narrating"))

    def learn_of(self, session: Session, cwd: str) -> None:
        """Once, as the host reads its settings only when it starts."""
        if "is_interactive" not in notes(session):
            has_screen = process.is_interactive(session.process.pid)
            share = process.compression_share(transcripts.path_of(session), cwd)
            self._sessions.remember(session, Notes(is_interactive=has_screen, compression=share))

    async def before_request(self, session: Session) -> Output:
        if self.is_narrating(session):
            if notes(session).get("was_cut") or not self._sessions.awaits_narrative(session):
                return {"decision": "deny", "reason": "Crewline: the brief will have facts only."}
        elif await self._is_due(session):
            self._sessions.remember(session, Notes(was_cut=True))
            return {"decision": "deny", "reason": f"Crewline: {FIRST_STEP}"}
        return {}

    async def before_tool(self, session: Session) -> Output:
        if not (self.is_narrating(session) or await self._is_due(session)):
            return {}
        self._sessions.remember(session, Notes(was_cut=True))
        return {"decision": "deny", "reason": REFUSAL}

    async def after_turn(self, session: Session, *, has_failed: bool) -> Output:
        """Nothing, unless the turn goes on in a cleared context."""
        was_cut = bool(notes(session).get("was_cut"))
        self._sessions.remember(session, Notes(was_cut=False))
        if brief_id := notes(session).get("narrating"):
            reply = transcripts.read_end(transcripts.path_of(session), read_last_reply) or ""
            failure = "it called a tool" if was_cut else "" if reply else "its request failed"
            line = await self.end_narrative(session, reply, failure)
            # The old context is gone, even if the hub has given this handoff up meanwhile.
            return _cleared(line or f'{OURS}Read your brief, tasks(id="{brief_id}"), and go on.')
        if not await self._is_due(session):
            return {}
        # The host itself ends a turn whose results would overflow the window.
        was_cut = (await _gauge(session)).unmeasured > 0 or was_cut or has_failed
        request = await self._sessions.write_brief(session, was_cut=was_cut)
        if request and request.prompt:
            self._sessions.remember(session, Notes(narrating=request.brief_id))
            return _cleared(NARRATE)
        line = await self._sessions.narrate(session, "")
        return _cleared(line) if line else {}

    async def end_narrative(self, session: Session, reply: str, failure: str) -> str:
        line = await self._sessions.narrate(session, reply, failure)
        self._sessions.remember(session, Notes(narrating=None, was_cut=False))
        return line

    def notice(self, session: Session, *steps: str) -> Output:
        return hooks.notice([*steps, *self._sessions.news(session)])

    async def _is_due(self, session: Session) -> bool:
        return self.is_possible(session) and self._sessions.is_handoff_due(
            session, await _gauge(session)
        )


async def _gauge(session: Session) -> Gauge:
    path = transcripts.path_of(session)
    gauge = transcripts.read_end(path, read_gauge)
    if gauge is None:  # one huge result may fill all of the transcript's end
        rows = await for_hook(transcripts.all_rows, path)
        gauge = read_gauge(reversed(rows)) or Gauge(None, None)
    compacts_at = gauge.window and int(gauge.window * notes(session)["compression"])
    return replace(gauge, compacts_at=compacts_at)


def _cleared(line: str) -> Output:
    """The line becomes a message from the user, so it is only ever one of Crewline's own."""
    return {"decision": "deny", "reason": line, "hookSpecificOutput": {"clearContext": True}}
