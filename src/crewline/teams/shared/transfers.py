"""What sending and fetching parked work have in common."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from crewline.core.errors import Refusal
from crewline.core.shared.tasks import Parcel
from crewline.core.teams import Team
from crewline.handoff.briefs import Briefs
from crewline.handoff.parking import Parking
from crewline.hub.base.background import KeyedTasks
from crewline.hub.base.operations import Operation
from crewline.hub.extension import Extension
from crewline.teams.shared.log import signal
from crewline.teams.shared.tasks import TaskReplica

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

Result = TypeVar("Result")

PATIENCE_SECONDS = 40
"""How long a call waits for a parcel. The parcel itself waits for ever."""
_RETRY_SECONDS = 30


class Parcels(Extension):
    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._briefs = hub.extension(Briefs)
        self._parking = hub.extension(Parking)
        self._tasks = hub.extension(TaskReplica)
        self._teams, self._ledger = self._tasks.teams, self._tasks.ledger
        self._jobs: KeyedTasks[None] = KeyedTasks(hub)

    def _around(self, name: str, wrapper: Callable[..., Awaitable[object]]) -> Operation:
        inner = self.hub.operations[name]
        return replace(inner, run=partial(wrapper, inner.run))

    def _parcel(self, team: Team, task_id: str) -> Parcel | None:
        card = self._tasks.state(team).rows.get(task_id)
        return card.parcel if card else None

    def _is_in_use(self, team: Team, parcel: Parcel) -> bool:
        return any(card.parcel == parcel for card in self._tasks.state(team).rows.values())

    async def _insist(self, team: Team, ask: Callable[[], Awaitable[Result]]) -> Result:
        """However long the relay is out of reach."""
        while True:
            try:
                return await ask()
            except Refusal as refusal:
                if refusal.code != "unconfirmed" or not self._teams.get(team.id):
                    raise
            with self.hub.signals.listen([signal(team.id)]) as changed:
                await asyncio.wait([changed], timeout=_RETRY_SECONDS)
