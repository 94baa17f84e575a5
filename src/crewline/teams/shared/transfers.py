"""The blobs of parked work, to and from a team's relay, however long that is out of reach."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from crewline.core.errors import Refusal
from crewline.core.teams import Team
from crewline.hub.base.parts import part
from crewline.teams.shared.log import signal

if TYPE_CHECKING:
    from crewline.hub.hub import Hub
    from crewline.teams.shared.relay_log import RelayLog

Result = TypeVar("Result")

PATIENCE_SECONDS = 40
"""How long a call waits for a parcel. The parcel itself waits for ever."""
_RETRY_SECONDS = 30


@part
class Transfers:
    """Tries again whenever the team's log stirs. Only a refusal, or leaving the team, ends it."""

    _hub: "Hub"
    _relay_log: Callable[[str], "RelayLog"]

    async def put(self, team: Team, data: bytes) -> str:
        return await self._insist(team, lambda log: log.put_blob(data))

    async def get(self, team: Team, blob: str) -> bytes:
        return await self._insist(team, lambda log: log.get_blob(blob))

    async def drop(self, team: Team, blob: str) -> None:
        with contextlib.suppress(Refusal):
            await self._insist(team, lambda log: log.drop_blob(blob))

    async def _insist(self, team: Team, ask: Callable[["RelayLog"], Awaitable[Result]]) -> Result:
        while True:
            try:
                return await ask(self._relay_log(team.id))
            except Refusal as refusal:
                if refusal.code != "unconfirmed":
                    raise
            with self._hub.signals.listen([signal(team.id)]) as changed:
                await asyncio.wait([changed], timeout=_RETRY_SECONDS)
