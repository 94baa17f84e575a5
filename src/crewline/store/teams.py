"""Devices and teams, and what waits to be sent to them."""

from collections.abc import Iterable
from typing import cast

from pydantic import TypeAdapter

from crewline.core.teams import Device, Posting, Team
from crewline.store.database import Database, Records, Store

_POSTING = TypeAdapter(Posting)


class TeamStore(Store):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.devices = Records(database, "devices", Device)
        self.teams = Records(database, "teams", Team)

    def delete_team(self, team_id: str) -> None:
        self.teams.delete(team_id)
        self.drop_postings(team_id)

    def queue(self, device_id: str, number: int, item: str) -> None:
        self._database.write("INSERT INTO outbox VALUES (?, ?, ?)", (device_id, number, item))

    def queued(self, device_id: str, after: int, through: int, limit: int) -> list[tuple[int, str]]:
        return self._database.read(
            "SELECT number, item FROM outbox WHERE device_id = ? AND number > ? AND number <= ? "
            "ORDER BY number LIMIT ?",
            (device_id, after, through, limit),
        )

    def first_queued(self, device_id: str) -> int | None:
        sql = "SELECT min(number) FROM outbox WHERE device_id = ?"
        return cast("int | None", self._database.read(sql, (device_id,))[0][0])

    def drop_queued(self, device_id: str, through: int) -> None:
        sql = "DELETE FROM outbox WHERE device_id = ? AND number <= ?"
        self._database.write(sql, (device_id, through))

    def save_posting(self, posting: Posting) -> None:
        """In place of any with its number or its key."""
        columns = posting.team_id, posting.number, posting.key, posting.is_over, posting.at
        self._database.put("postings", *columns, _POSTING.dump_json(posting).decode())

    def delete_posting(self, posting: Posting) -> None:
        sql = "DELETE FROM postings WHERE team_id = ? AND number = ?"
        self._database.write(sql, (posting.team_id, posting.number))

    def posting(self, team_id: str, number: int) -> Posting | None:
        return next(iter(self._postings(team_id, "number = ?", [number])), None)

    def posting_with_key(self, team_id: str, key: str) -> Posting | None:
        return next(iter(self._postings(team_id, "key = ?", [key])), None)

    def open_postings(self, team_id: str) -> list[Posting]:
        return self._postings(team_id, "NOT is_over ORDER BY number", [])

    def first_posting(self, team_id: str, keys: list[str]) -> Posting | None:
        """The oldest that is still open, of those with no key or with one of these."""
        marks = ", ".join("?" * len(keys))
        where = f"NOT is_over AND (key IS NULL OR key IN ({marks})) ORDER BY number LIMIT 1"
        return next(iter(self._postings(team_id, where, keys)), None)

    def latest_posting(self, team_id: str) -> int:
        sql = "SELECT coalesce(max(number), 0) FROM postings WHERE team_id = ?"
        return int(self._database.read(sql, (team_id,))[0][0])

    def drop_outcomes(self, team_id: str, before: float, applied: int) -> None:
        """One that may yet turn up in the log stays, or it would pass for a copy's."""
        self._database.write(
            "DELETE FROM postings WHERE team_id = ? AND key IS NOT NULL AND at < ? "
            "AND (is_over OR number <= ?)",
            (team_id, before, applied),
        )

    def drop_postings(self, team_id: str) -> None:
        self._database.write("DELETE FROM postings WHERE team_id = ?", (team_id,))

    def _postings(self, team_id: str, where: str, values: Iterable[object]) -> list[Posting]:
        sql = f"SELECT fields FROM postings WHERE team_id = ? AND {where}"
        rows = self._database.read(sql, [team_id, *values])
        return [_POSTING.validate_json(fields) for (fields,) in rows]
