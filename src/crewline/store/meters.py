"""Agents' meters, the totals that they were last moved to, and the use by day."""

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

    def add_to_day(self, day: str, project_id: str, host: str, used: Meter) -> None:
        self._database.write(
            "INSERT INTO spending VALUES (?1, ?2, ?3, ?4, ?5, max(?6, 0)) "
            "ON CONFLICT (day, project_id, host) "
            "DO UPDATE SET tokens = tokens + excluded.tokens, dollars = dollars + excluded.dollars,"
            " unpriced_tokens = max(unpriced_tokens + ?6, 0)",
            (day, project_id, host, used.tokens, used.dollars, used.unpriced_tokens),
        )

    def days_from(self, first: str) -> list[tuple[str, str, str, Meter]]:
        sql = "SELECT * FROM spending WHERE day >= ? ORDER BY day DESC, tokens DESC"
        rows = self._database.read(sql, (first,))
        return [(day, project_id, host, Meter(*used)) for day, project_id, host, *used in rows]

    def drop_old(self, before: float, first_day: str) -> None:
        self._database.write("DELETE FROM meters WHERE changed_at < ?", (before,))
        self._database.write("DELETE FROM spending WHERE day < ?", (first_day,))
