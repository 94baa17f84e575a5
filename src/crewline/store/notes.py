"""A project's notes, each under the key that all spellings of its topic share."""

import json

from crewline.core.views import Note
from crewline.store.database import Row, Store

_START = 100


class NoteStore(Store):
    def topics(self, project_id: str, *, only_own: bool = False) -> list[str]:
        """The latest first. With `only_own`, none that was written on another device."""
        own = "AND NOT instr(author, '@')" if only_own else ""
        sql = f"SELECT topic FROM notes WHERE project_id = ? {own} ORDER BY at DESC"
        return [topic for (topic,) in self._database.read(sql, (project_id,))]

    def starts(self, project_id: str) -> list[Note]:
        rows = self._database.read(
            f"SELECT topic, substr(text, 1, {_START}), files, author, at FROM notes "
            "WHERE project_id = ? ORDER BY key",
            (project_id,),
        )
        return [_note(row) for row in rows]

    def get(self, project_id: str, key: str) -> Note | None:
        rows = self._database.read(
            "SELECT topic, text, files, author, at FROM notes WHERE project_id = ? AND key = ?",
            (project_id, key),
        )
        return _note(rows[0]) if rows else None

    def save(self, project_id: str, key: str, note: Note) -> None:
        fields = note.topic, json.dumps(note.files), note.author, note.at, note.text
        self._database.put("notes", project_id, key, *fields)

    def delete(self, project_id: str, key: str) -> None:
        sql = "DELETE FROM notes WHERE project_id = ? AND key = ?"
        self._database.write(sql, (project_id, key))

    def delete_all(self, project_id: str) -> None:
        self._database.write("DELETE FROM notes WHERE project_id = ?", (project_id,))


def _note(row: Row) -> Note:
    topic, text, files, author, at = row
    return Note(topic, text, json.loads(files), author, at)
