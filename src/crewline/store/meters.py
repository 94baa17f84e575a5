"""Agents' meters, and the totals that they were last moved to."""

import json

from pydantic import TypeAdapter
from pydantic_core import to_json

from crewline.core.meters import Meter, Total
from crewline.store.database import Store

_METER = TypeAdapter(Meter)


class MeterStore(Store):
    def meters(self, agent_ids: list[str]) -> dict[str, Meter]:
        sql = "SELECT key, fields FROM meters WHERE key IN (SELECT value FROM json_each(?))"
        rows = self._database.read(sql, (json.dumps(agent_ids),))
        return {key: _METER.validate_json(fields) for key, fields in rows}

    def total(self, source: str) -> Total:
        rows = self._database.read("SELECT fields FROM meters WHERE key = ?", (source,))
        return Total(**json.loads(rows[0][0])) if rows else Total()

    def save(self, key: str, value: Meter | Total, now: float) -> None:
        self._database.put("meters", key, now, to_json(value).decode())

    def drop_old(self, before: float) -> None:
        self._database.write("DELETE FROM meters WHERE changed_at < ?", (before,))
