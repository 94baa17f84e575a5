"""Small things that the hub remembers: single facts, and results of calls."""

from crewline.store.database import Store


class FactStore(Store):
    def get(self, key: str) -> str | None:
        rows = self._database.read("SELECT value FROM facts WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def put(self, key: str, value: str) -> None:
        self._database.put("facts", key, value)

    def result(self, key: str) -> str | None:
        rows = self._database.read("SELECT value FROM results WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def keep_result(self, key: str, value: str, now: float) -> None:
        self._database.write("INSERT INTO results VALUES (?, ?, ?)", (key, value, now))

    def drop_results(self, before: float) -> None:
        self._database.write("DELETE FROM results WHERE at < ?", (before,))
