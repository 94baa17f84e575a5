"""Keeping each agent's meter, across its sessions and workers."""

import asyncio
from dataclasses import replace
from datetime import date, timedelta

from crewline.core.meters import Meter, Total
from crewline.core.requests.basic import Request
from crewline.core.text import storable
from crewline.hub.agents.adapter import Adapters
from crewline.hub.agents.roster import Roster
from crewline.hub.base import Call, HubPart, Session, operator_looks
from crewline.store.meters import MeterStore

KEEP_DAYS = 400
"""Of the use by day."""

_TRANSCRIPT_LAG_SECONDS = 1


class Meters(HubPart):
    """The tokens and dollars that each agent has used."""

    _store: MeterStore
    _adapters: Adapters
    _roster: Roster

    def __post_init__(self) -> None:
        self._reading: dict[str, asyncio.Task[None]] = {}

    def note(self, session: Session, source: str, total: Total) -> None:
        """Charge its agent with what a source has counted since its last report. Needs no step."""
        agent_id, agent = session.agent_id, self._roster.lookup(session.agent_id)
        store, now, key = self._store, self._clock.now(), f"source:{source}"

        def step() -> None:
            if (before := store.total(key)) != total:
                meter = store.meters([agent_id]).get(agent_id, Meter())
                store.save(agent_id, meter.after(before, total), now)
                store.save(key, total, now)
                used = Meter().after(before, total)
                if before.dollars is None and total.dollars and total.tokens >= before.tokens:
                    # A host may tell the price of a turn only after its tokens.
                    used = replace(used, unpriced_tokens=-before.tokens)
                if agent and (used.tokens or used.dollars):
                    store.add_to_day(self._day(), agent.project_id, session.host, used)

        self._transactions.soon(step)

    def read_soon(self, session: Session) -> None:
        """A turn has ended. A worker is left out, since its runner reports a price as well."""
        path = session.notes.get("transcript")
        at_the_end = replace(session, notes=session.notes.copy())

        async def read() -> None:
            is_current = session.notes.get("transcript") == path
            dollars = (session if is_current else at_the_end).notes.get("dollars") or None
            try:
                tally = self._adapters[session.host].tokens_in
                if tokens := await asyncio.to_thread(tally, str(path)):
                    self.note(at_the_end, storable(str(path)), Total(tokens, dollars))
            finally:
                del self._reading[str(path)]

        def begin() -> None:
            if path not in self._reading:
                self._reading[str(path)] = asyncio.create_task(read())

        if path and "worker" not in session.notes:
            self._clock.after(_TRANSCRIPT_LAG_SECONDS, begin)

    def by_day(self, days: int) -> list[tuple[str, str, str, Meter]]:
        """Day, project and host, with their use. The latest day is first."""
        return self._store.days_from(self._day(days - 1))

    def tidy(self, before: float) -> None:
        self._store.drop_old(before, self._day(KEEP_DAYS))

    @operator_looks("meters")
    def of_project(self, call: Call, request: Request) -> dict[str, Meter]:
        """By agent id."""
        crew = self._roster.all(self._roster.caller(call).project_id)
        return self._store.meters([agent.id for agent in crew])

    def _day(self, ago: int = 0) -> str:
        return (date.fromtimestamp(self._clock.now()) - timedelta(ago)).isoformat()
