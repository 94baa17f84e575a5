"""The stand-in for a host when `crewline doctor` tries a bridge. It joins no crew."""

import json

from crewline.hosts.adapting import HostAdapter
from crewline.hub.agents.adapter import Json
from crewline.hub.base.sessions import Arrival, Call, Hello


class ProbeAdapter(HostAdapter):
    host = "probe"

    def arrival(self, hello: Hello) -> Arrival | None:
        return None

    async def hook(self, call: Call, event: Json) -> str:
        return json.dumps(await self._sessions.problems())
