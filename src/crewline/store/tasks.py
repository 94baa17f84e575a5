"""Tasks, who they were offered to, and the questions that wait for the operator."""

import json
from dataclasses import asdict
from typing import NamedTuple

from pydantic import TypeAdapter

from crewline.core.tasks import Task
from crewline.core.views import Question
from crewline.store.database import Store

_TASK = TypeAdapter(Task)


class Ask(NamedTuple):
    seq: int
    project_id: str
    task_id: str | None
    questions: list[Question]


class TaskStore(Store):
    def all(self) -> list[Task]:
        rows = self._database.read("SELECT fields FROM tasks ORDER BY changed_at, rowid")
        return [_TASK.validate_json(fields) for (fields,) in rows]

    def save(self, task: Task) -> None:
        self._database.write(
            "INSERT INTO tasks VALUES (?1, ?2, ?3) "
            "ON CONFLICT (id) DO UPDATE SET changed_at = ?2, fields = ?3",
            (task.id, task.changed_at, _TASK.dump_json(task).decode()),
        )

    def delete(self, task_id: str) -> None:
        self._database.write("DELETE FROM tasks WHERE id = ?", (task_id,))
        self._database.write("DELETE FROM events WHERE kind = 'task' AND subject = ?", (task_id,))
        self._database.write("DELETE FROM submissions WHERE task_id = ?", (task_id,))

    def ids_starting_with(self, prefix: str) -> list[str]:
        sql = "SELECT id FROM tasks WHERE id >= ? AND id < ?"
        return [task_id for (task_id,) in self._database.read(sql, (prefix, prefix + "~"))]

    def offers(self) -> dict[str, dict[str, int]]:
        """By task, then by agent: the message."""
        offers: dict[str, dict[str, int]] = {}
        for task_id, agent_id, seq in self._database.read("SELECT * FROM offers"):
            offers.setdefault(task_id, {})[agent_id] = seq
        return offers

    def add_offer(self, task_id: str, agent_id: str, seq: int) -> None:
        self._database.put("offers", task_id, agent_id, seq)

    def drop_offers(self, task_id: str) -> None:
        self._database.write("DELETE FROM offers WHERE task_id = ?", (task_id,))

    def asks(self) -> list[Ask]:
        return [
            Ask(seq, project_id, task_id, [Question(**each) for each in json.loads(questions)])
            for seq, project_id, task_id, questions in self._database.read("SELECT * FROM asks")
        ]

    def add_ask(self, ask: Ask) -> None:
        questions = json.dumps([asdict(each) for each in ask.questions])
        self._database.write("INSERT INTO asks VALUES (?, ?, ?, ?)", (*ask[:-1], questions))

    def delete_ask(self, seq: int) -> None:
        self._database.write("DELETE FROM asks WHERE seq = ?", (seq,))
