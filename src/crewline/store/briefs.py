"""Briefs, and the conversation logs from which they start."""

from typing import NamedTuple

from pydantic import TypeAdapter

from crewline.core.briefs import Brief, ConversationLog
from crewline.store.database import Store

_BRIEF = TypeAdapter(Brief)
_JOURNAL = TypeAdapter(ConversationLog)


class Prompt(NamedTuple):
    seq: int
    at: float
    text: str


class BriefStore(Store):
    def save(self, brief: Brief) -> None:
        fields = _BRIEF.dump_json(brief).decode()
        self._database.write(
            "INSERT INTO briefs VALUES (?1, ?2, ?3, ?4, ?5, '') "
            "ON CONFLICT (id) DO UPDATE SET is_over = ?3, changed_at = ?4, fields = ?5",
            (brief.id, brief.project_id, brief.is_over, brief.changed_at, fields),
        )
        for task_id in brief.parked.task_ids:
            self._database.write(
                "INSERT OR IGNORE INTO task_briefs VALUES (?, ?)", (task_id, brief.id)
            )

    def save_text(self, brief_id: str, text: str) -> None:
        self._database.write("UPDATE briefs SET text = ? WHERE id = ?", (text, brief_id))

    def text(self, brief_id: str) -> str:
        rows = self._database.read("SELECT text FROM briefs WHERE id = ?", (brief_id,))
        return rows[0][0] if rows else ""

    def get(self, brief_id: str) -> Brief | None:
        return next(iter(self._briefs("id = ?", brief_id)), None)

    def unfinished(self) -> list[Brief]:
        return self._briefs("NOT is_over ORDER BY rowid")

    def latest(self, project_id: str, prefix: str, limit: int) -> list[Brief]:
        """The newest first, of those that have been written."""
        where = "project_id = ? AND id >= ? AND id < ? AND text != '' ORDER BY rowid DESC LIMIT ?"
        return self._briefs(where, project_id, prefix, prefix + "~", limit)

    def in_project(self, project_id: str) -> list[Brief]:
        return self._briefs("project_id = ?", project_id)

    def of_task(self, task_id: str) -> list[Brief]:
        among = "SELECT brief_id FROM task_briefs WHERE task_id = ?"
        return self._briefs(f"id IN ({among}) ORDER BY rowid", task_id)

    def over_since(self, before: float) -> list[Brief]:
        return self._briefs("is_over AND changed_at < ?", before)

    def delete(self, brief_id: str) -> None:
        self._database.write("DELETE FROM briefs WHERE id = ?", (brief_id,))
        self._database.write("DELETE FROM task_briefs WHERE brief_id = ?", (brief_id,))

    def journal(self, conversation: str) -> ConversationLog:
        sql = "SELECT fields FROM journals WHERE conversation = ?"
        rows = self._database.read(sql, (conversation,))
        return _JOURNAL.validate_json(rows[0][0]) if rows else ConversationLog()

    def save_journal(self, conversation: str, journal: ConversationLog, now: float) -> None:
        fields = _JOURNAL.dump_json(journal).decode()
        self._database.write("REPLACE INTO journals VALUES (?, ?, ?)", (conversation, now, fields))

    def drop_journals(self, before: float) -> None:
        self._database.write("DELETE FROM journals WHERE changed_at < ?", (before,))
        self._database.write(
            "DELETE FROM prompts WHERE conversation NOT IN (SELECT conversation FROM journals)"
        )

    def add_prompt(self, conversation: str, text: str, now: float) -> None:
        sql = "INSERT INTO prompts (conversation, at, text) VALUES (?, ?, ?)"
        self._database.write(sql, (conversation, now, text))

    def prompts(self, conversation: str, after: int) -> list[Prompt]:
        sql = "SELECT seq, at, text FROM prompts WHERE conversation = ? AND seq > ? ORDER BY seq"
        return [Prompt(*row) for row in self._database.read(sql, (conversation, after))]

    def move_prompts(self, conversation: str, after: int, heir: str) -> None:
        sql = "UPDATE prompts SET conversation = ? WHERE conversation = ? AND seq > ?"
        self._database.write(sql, (heir, conversation, after))

    def has_image(self, name: str) -> bool:
        return bool(self._database.read("SELECT 1 FROM briefs WHERE instr(fields, ?)", (name,)))

    def _briefs(self, where: str, *values: object) -> list[Brief]:
        rows = self._database.read(f"SELECT fields FROM briefs WHERE {where}", values)
        return [_BRIEF.validate_json(fields) for (fields,) in rows]
