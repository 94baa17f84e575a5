"""Keeping each agent's meter, across its sessions and workers."""

import asyncio

from crewline.core.meters import Meter, Total
from crewline.core.requests.basic import Request
from crewline.core.text import storable
from crewline.hub.agents.adapter import Adapters
from crewline.hub.agents.roster import Roster
from crewline.hub.base import Call, HubPart, Session, operator_looks
from crewline.store.meters import MeterStore

_TRANSCRIPT_LAG_SECONDS = 1


class Meters(HubPart):
    """The tokens and dollars that each agent has used."""

    _store: MeterStore
    _adapters: Adapters
    _roster: Roster

    def __post_init__(self) -> None:
        self._reading: dict[str, asyncio.Task[None]] = {}

    def note(self, agent_id: str, source: str, total: Total) -> None:
        """Charge an agent with what a source has counted since its last report. Needs no step."""
        store, now, key = self._store, self._clock.now(), f"source:{source}"

        def step() -> None:
            if (before := store.total(key)) != total:
                meter = store.meters([agent_id]).get(agent_id, Meter())
                store.save(agent_id, meter.after(before, total), now)
                store.save(key, total, now)

        self._transactions.soon(step)

    def read_soon(self, session: Session) -> None:
        """A turn has ended. A worker is left out, since its runner reports a price as well."""
        path, agent_id = session.notes.get("transcript"), session.agent_id
        at_the_end = session.notes.copy()

        async def read() -> None:
            is_current = session.notes.get("transcript") == path
            dollars = (session.notes if is_current else at_the_end).get("dollars") or None
            try:
                tally = self._adapters[session.host].tokens_in
                if tokens := await asyncio.to_thread(tally, str(path)):
                    self.note(agent_id, storable(str(path)), Total(tokens, dollars))
            finally:
                del self._reading[str(path)]

        def begin() -> None:
            if path not in self._reading:
                self._reading[str(path)] = asyncio.create_task(read())

        if path and "worker" not in session.notes:
            self._clock.after(_TRANSCRIPT_LAG_SECONDS, begin)

    def tidy(self, before: float) -> None:
        self._store.drop_old(before)

    @operator_looks("meters")
    def of_project(self, call: Call, request: Request) -> dict[str, Meter]:
        """By agent id."""
        crew = self._roster.all(self._roster.caller(call).project_id)
        return self._store.meters([agent.id for agent in crew])
