"""What has happened, other than mail."""

from dataclasses import replace

from crewline.core.names import OUTSIDER
from crewline.core.tasks import REWORDED
from crewline.core.views import Entry
from crewline.store.database import Store

_REST = "at, kind, actor, what, subject"
_OF_TASK = f"SELECT seq, {_REST}, text FROM events WHERE kind = 'task' AND subject = ?"


class EventStore(Store):
    def add(self, project_id: str, entry: Entry) -> None:
        self._database.write(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (project_id, entry.at, entry.kind, entry.actor, entry.what, entry.subject, entry.text),
        )

    def history(self, task_id: str, limit: int) -> list[Entry]:
        """A task's first entry, with its description as it now reads, and its latest."""
        first = self._database.read(f"{_OF_TASK} ORDER BY seq LIMIT 1", (task_id,))
        latest = self._database.read(f"{_OF_TASK} ORDER BY seq DESC LIMIT ?", (task_id, limit))
        entries = [Entry(*row[1:]) for row in sorted({*first, *latest})]
        if reworded := self.last(task_id, REWORDED):
            # A stranger's text is still a stranger's after the operator has touched it.
            author = OUTSIDER if entries[0].actor == OUTSIDER else reworded.actor
            entries[0] = replace(entries[0], actor=author, text=reworded.text)
        return [each for each in entries if each.what != REWORDED]

    def since(self, task_id: str, seq: int, limit: int) -> list[Entry]:
        """A task's latest entries after that place."""
        sql = f"{_OF_TASK} AND seq > ? ORDER BY seq DESC LIMIT ?"
        return [Entry(*row[1:]) for row in self._database.read(sql, (task_id, seq, limit))][::-1]

    def first(self, task_id: str, what: str) -> Entry | None:
        rows = self._database.read(f"{_OF_TASK} AND what = ? ORDER BY seq LIMIT 1", (task_id, what))
        return Entry(*rows[0][1:]) if rows else None

    def last(self, task_id: str, what: str) -> Entry | None:
        sql = f"{_OF_TASK} AND what = ? ORDER BY seq DESC LIMIT 1"
        rows = self._database.read(sql, (task_id, what))
        return Entry(*rows[0][1:]) if rows else None

    def latest_seq(self) -> int:
        return int(self._database.read("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def latest_starts(self, project_id: str, limit: int, characters: int) -> list[Entry]:
        rows = self._database.read(
            f"SELECT {_REST}, substr(text, 1, ?) FROM events "
            "WHERE project_id = ? ORDER BY seq DESC LIMIT ?",
            (characters, project_id, limit),
        )
        return [Entry(*row) for row in reversed(rows)]

    def starts_after(self, seq: int, limit: int, characters: int) -> list[tuple[int, str, Entry]]:
        """The next events with their places and projects, and only the start of each text."""
        rows = self._database.read(
            f"SELECT seq, project_id, {_REST}, substr(text, 1, ?) FROM events "
            "WHERE seq > ? ORDER BY seq LIMIT ?",
            (characters, seq, limit),
        )
        return [(place, project_id, Entry(*rest)) for place, project_id, *rest in rows]

    def back_from(
        self, seq: int, span: int, since: float, whats: list[str]
    ) -> tuple[list[tuple[str, Entry]], int | None]:
        """Of the `span` places up to `seq`, the latest first. Also the next place, if any."""
        rows = self._database.read(
            f"SELECT project_id, {_REST}, text FROM events WHERE seq <= ? AND seq > ? AND at >= ? "
            f"AND what IN ({', '.join('?' * len(whats))}) ORDER BY seq DESC",
            (seq, seq - span, since, *whats),
        )
        sql = "SELECT seq, at FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 1"
        earlier = [place for place, at in self._database.read(sql, (seq - span,)) if at >= since]
        entries = [(project_id, Entry(*rest)) for project_id, *rest in rows]
        return entries, earlier[0] if earlier else None

    def drop_old(self, before: float) -> None:
        """A task's history goes only with the task."""
        self._database.write("DELETE FROM events WHERE at < ? AND kind != 'task'", (before,))
