"""The stand-in for a host when `crewline doctor` tries a bridge. It joins no crew."""

import json

from crewline.hub.agents.adapter import Adapter, Json
from crewline.hub.base.sessions import Arrival, Call, Hello


class ProbeAdapter(Adapter):
    host = "probe"

    def arrival(self, hello: Hello) -> Arrival | None:
        return None

    async def hook(self, call: Call, event: Json) -> str:
        return json.dumps(await self.hub.check_health())
