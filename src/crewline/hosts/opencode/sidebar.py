"""The hub's side of the sidebar. It has a bridge of its own, since a screen may be on another
process than its sessions, and it joins no crew."""

from typing import Any

from crewline.core import names
from crewline.core.agents import SUMMARY_STALE_AFTER, Agent, State
from crewline.core.text import one_line
from crewline.hosts.opencode.adapter import text
from crewline.hosts.opencode.plugin import SIDEBAR_HOST
from crewline.hosts.opencode.sessions import Seats
from crewline.hub.agents.adapter import Adapter, Json
from crewline.hub.base.sessions import Call, Hello, Link
from crewline.hub.base.signals import PRESENCE, ROSTER

MAX_ROWS = 12
_SUMMARY_CHARACTERS = 70
_OFFLINE_SHOWN_SECONDS = 3600
_CREW = "notifications/crewline/crew"


class SidebarAdapter(Adapter):
    host = SIDEBAR_HOST

    def arrival(self, hello: Hello) -> None:
        """A screen is no session."""

    async def hook(self, call: Call, event: Json) -> str:
        if shown := text(event, "shown"):
            Seats(self.hub).note_shown(shown)
        else:
            Seats(self.hub).note_clear(text(event, "left"), text(event, "opened")[:200] or None)
        return "{}"

    async def accompany(self, link: Link) -> None:
        hub, shown = self.hub, None
        assert link.push is not None
        place = await hub.transactions.commit(lambda: hub.places.of(link.hello.cwd))
        while True:
            with hub.signals.listen([PRESENCE, ROSTER]) as changed:
                agents = hub.roster.all(place.project_id)
                if shown != (shown := self._crew(agents)):
                    link.push(_CREW, shown)
                now = hub.clock.now()
                fades = [when - now for each in agents if (when := self._fades_at(each)) > now]
                timer = fades and hub.clock.after(min(fades), lambda: hub.signals.fire(ROSTER))
                try:
                    await changed
                finally:
                    if timer:
                        timer.cancel()

    def _crew(self, agents: list[Agent]) -> dict[str, Any]:
        presence, now = self.hub.presence, self.hub.clock.now()
        listed = [
            each for each in agents if presence.session_of(each.id) or self._fades_at(each) > now
        ]
        listed.sort(key=lambda each: (presence.session_of(each.id) is None, each.name))
        rows = [self._row(each, now) for each in listed[:MAX_ROWS]]
        return {"rows": rows, "more": len(listed) - len(rows)}

    def _row(self, agent: Agent, now: float) -> dict[str, Any]:
        session = self.hub.presence.session_of(agent.id)
        glyph, colour = names.avatar(agent.id)
        summary = one_line(agent.summary or agent.title)
        if len(summary) > _SUMMARY_CHARACTERS:
            summary = summary[: _SUMMARY_CHARACTERS - 1] + "…"
        return {
            "glyph": glyph,
            "colour": colour,
            "name": one_line(agent.name),
            "state": session.state if session else State.OFFLINE,
            "summary": summary,
            "is_stale": session is None or 0 < self._fades_at(agent) <= now,
            "session": session and session.notes.get("id"),
        }

    def _fades_at(self, agent: Agent) -> float:
        """When its row dims or, if it is offline, goes. 0 is never."""
        if self.hub.presence.session_of(agent.id) is None:
            return agent.seen_at + _OFFLINE_SHOWN_SECONDS
        return agent.summary_at + SUMMARY_STALE_AFTER if agent.summary else 0
