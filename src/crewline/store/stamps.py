"""What can be searched: a key for each thing, and a stamp that changes whenever its words do."""

from crewline.store.database import Store

Key = int | str

_LAST_EVENT = "(SELECT coalesce(max(seq), 0) FROM events WHERE kind = 'task' AND subject = id)"
# A page's size follows what a row costs to read.
_PAGES = {
    "mail": ("SELECT seq, id FROM messages WHERE seq > ?", 1000),
    "task": (f"SELECT id, changed_at || ' ' || {_LAST_EVENT} FROM tasks WHERE id > ?", 500),
    "note": ("SELECT rowid, at || project_id || key FROM notes WHERE rowid > ?", 500),
    "brief": ("SELECT id, changed_at || ' ' || length(text) FROM briefs WHERE id > ?", 25),
}


class StampStore(Store):
    def after(self, kind: str, key: Key) -> dict[Key, str]:
        """The next page, in the order of the keys. The key 0 is before all others."""
        select, size = _PAGES[kind]
        return dict(self._database.read(f"{select} ORDER BY 1 LIMIT {size}", (key,)))

    def note_place(self, key: Key) -> tuple[str, str, str] | None:
        """A note's project, and the scope and key under which it is stored."""
        rows = self._database.read(
            "SELECT coalesce(json_extract(fields, '$.project_id'), project_id), project_id, key "
            "FROM notes LEFT JOIN runs ON runs.id = project_id WHERE notes.rowid = ?",
            (key,),
        )
        return rows[0] if rows else None
