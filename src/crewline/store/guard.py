"""The loop guard's counters."""

import json

from crewline.core.guard import GuardCounter
from crewline.store.database import Store


class GuardStore(Store):
    def get(self, ids: tuple[str, str]) -> GuardCounter:
        return self._where("first_id = ? AND second_id = ?", ids).get(ids) or GuardCounter()

    def all(self) -> dict[tuple[str, str], GuardCounter]:
        return self._where("true")

    def involving(self, agent_id: str) -> dict[tuple[str, str], GuardCounter]:
        return self._where("? IN (first_id, second_id)", (agent_id,))

    def paused(self) -> dict[tuple[str, str], str]:
        return {ids: pair.paused_for for ids, pair in self._where("paused_for != ''").items()}

    def _where(
        self, condition: str, values: tuple[str, ...] = ()
    ) -> dict[tuple[str, str], GuardCounter]:
        rows = self._database.read(f"SELECT * FROM pairs WHERE {condition}", values)
        return {
            (first, second): GuardCounter(
                turns, last, tuple(map(tuple, json.loads(counts))), paused_for
            )
            for first, second, turns, last, counts, paused_for in rows
        }

    def save(self, ids: tuple[str, str], pair: GuardCounter) -> None:
        row = *ids, pair.turns, pair.last_sender, json.dumps(pair.by_minute), pair.paused_for
        self._database.write("REPLACE INTO pairs VALUES (?, ?, ?, ?, ?, ?)", row)

    def delete(self, ids: tuple[str, str]) -> None:
        self._database.write("DELETE FROM pairs WHERE first_id = ? AND second_id = ?", ids)
