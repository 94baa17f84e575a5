"""The state of what a team shares, as its log has it: rows of JSON, by team, kind and key."""

from crewline.store.database import Store


class SharedStore(Store):
    def rows(self, team_id: str, kind: str) -> list[tuple[str, str]]:
        """In the order in which they were first put."""
        sql = "SELECT key, value FROM shared WHERE team_id = ? AND kind = ? ORDER BY rowid"
        return [(key, value) for key, value in self._database.read(sql, (team_id, kind))]

    def put(self, team_id: str, kind: str, key: str, value: str) -> None:
        self._database.write(
            "INSERT INTO shared VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (team_id, kind, key) DO UPDATE SET value = ?4",
            (team_id, kind, key, value),
        )

    def drop(self, team_id: str, kind: str, key: str) -> None:
        sql = "DELETE FROM shared WHERE team_id = ? AND kind = ? AND key = ?"
        self._database.write(sql, (team_id, kind, key))

    def clear(self, team_id: str, kind: str) -> None:
        self._database.write("DELETE FROM shared WHERE team_id = ? AND kind = ?", (team_id, kind))
