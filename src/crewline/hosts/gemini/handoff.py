"""A handoff in place, carried by hooks alone.

A full context stops the turn at its next request. `AfterAgent` then clears the context twice:
first for one reply, in which the session's own model writes the narrative and may use no tool,
and then for the work to go on. So no second process needs the operator's login.
"""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from crewline.core.briefs import Brief, BriefState
from crewline.core.context import Gauge
from crewline.handoff.briefs import Briefs
from crewline.handoff.renewal import NARRATIVE_SECONDS, REFUSAL, Renewal
from crewline.hosts import hooks, transcripts
from crewline.hosts.gemini import process
from crewline.hosts.gemini.transcript import read_gauge, read_last_reply
from crewline.hosts.hooks import Output
from crewline.hub.base.background import KeyedTasks
from crewline.hub.base.sessions import Session
from crewline.hub.turns import OURS

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

NARRATE = f"{OURS}This work moves to a fresh session. First write its brief, and use no tool."
FIRST_STEP = "handoff 1/3: collecting the facts."
SECOND_STEP = "handoff 2/3: the model adds to the brief."
LAST_STEP = "handoff 3/3: opening a fresh session."


class Handoff:
    """Its notes are `narrating`, a brief's id, and `was_cut`: a request or a tool was refused."""

    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._renewal = hub.extension(Renewal)
        self._briefs = hub.extension(Briefs)
        self._jobs: KeyedTasks[None] = KeyedTasks(hub)

    def is_possible(self, session: Session) -> bool:
        return bool(session.notes.get("is_interactive"))

    def is_narrating(self, session: Session) -> bool:
        return bool(session.notes.get("narrating"))

    def learn_of(self, session: Session, cwd: str) -> None:
        """Once, as the host reads its settings only when it starts."""
        if "is_interactive" not in session.notes:
            self._hub.presence.remember(
                session,
                is_interactive=process.is_interactive(session.process.pid),
                compression=process.compression_share(session.notes["transcript"], cwd),
            )

    async def before_request(self, session: Session) -> Output:
        if self.is_narrating(session):
            if session.notes.get("was_cut") or not self._awaiting_narrative(session):
                return {"decision": "deny", "reason": "Crewline: the brief will have facts only."}
        elif await self._is_due(session):
            self._hub.presence.remember(session, was_cut=True)
            return {"decision": "deny", "reason": f"Crewline: {FIRST_STEP}"}
        return {}

    async def before_tool(self, session: Session) -> Output:
        if not (self.is_narrating(session) or await self._is_due(session)):
            return {}
        self._hub.presence.remember(session, was_cut=True)
        return {"decision": "deny", "reason": REFUSAL}

    async def after_turn(self, session: Session, *, has_failed: bool) -> Output:
        """Nothing, unless the turn goes on in a cleared context."""
        was_cut = bool(session.notes.get("was_cut"))
        self._hub.presence.remember(session, was_cut=False)
        if brief_id := session.notes.get("narrating"):
            reply = transcripts.read_end(session.notes["transcript"], read_last_reply) or ""
            failure = "it called a tool" if was_cut else "" if reply else "its request failed"
            line = await self.end_narrative(session, reply, failure)
            # The old context is gone, even if the hub has given this handoff up meanwhile.
            return _cleared(line or f'{OURS}Read your brief, tasks(id="{brief_id}"), and go on.')
        if not await self._is_due(session):
            return {}
        # The host itself ends a turn whose results would overflow the window.
        is_unanswered = (await _gauge(session)).unmeasured > 0
        request = await self._renewal.write(session, was_cut=was_cut or has_failed or is_unanswered)
        if request and request.prompt:
            self._hub.presence.remember(session, narrating=request.brief_id)
            return _cleared(NARRATE)
        line = await self._renewal.narrate(session, "")
        return _cleared(line) if line else {}

    async def begin_narrative(self, session: Session) -> str:
        """What the model is to write from."""
        if (brief := self._awaiting_narrative(session)) is None:
            return ""
        self._hub.clock.after(
            NARRATIVE_SECONDS, lambda: self._jobs.start(brief.id, lambda: self._give_up(brief.id))
        )
        return await self._briefs.prompt_for_narrative(brief)

    async def end_narrative(self, session: Session, reply: str, failure: str) -> str:
        line = await self._renewal.narrate(session, reply, failure)
        self._hub.presence.remember(session, narrating=None, was_cut=False)
        return line

    def notice(self, session: Session, *steps: str) -> Output:
        return hooks.notice([*steps, *self._renewal.news(session)])

    def _awaiting_narrative(self, session: Session) -> Brief | None:
        brief = self._renewal.under_way(session)
        return brief if brief and brief.step is BriefState.WRITTEN else None

    async def _give_up(self, brief_id: str) -> None:
        """No hook can end a request. The brief is ready for when it ends, and it is not retried."""
        if (brief := self._briefs.unfinished.get(brief_id)) and brief.step is BriefState.WRITTEN:
            await self._briefs.add_narrative(brief, "", f"no reply in {NARRATIVE_SECONDS} s")

    async def _is_due(self, session: Session) -> bool:
        return self.is_possible(session) and self._renewal.check(session, await _gauge(session))


async def _gauge(session: Session) -> Gauge:
    path = session.notes["transcript"]
    gauge = transcripts.read_end(path, read_gauge)
    if gauge is None:  # one huge result may fill all of the transcript's end
        rows = await asyncio.to_thread(transcripts.all_rows, path)
        gauge = read_gauge(reversed(rows)) or Gauge(None, None)
    compacts_at = gauge.window and int(gauge.window * session.notes["compression"])
    return replace(gauge, compacts_at=compacts_at)


def _cleared(line: str) -> Output:
    """The line becomes a message from the user, so it is only ever one of Crewline's own."""
    return {"decision": "deny", "reason": line, "hookSpecificOutput": {"clearContext": True}}
