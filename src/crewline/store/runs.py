"""Runs of pipelines, each as one JSON object that its owner reads and writes."""

from crewline.store.database import Database


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[str]:
        return [fields for (fields,) in self._database.read("SELECT fields FROM runs")]

    def save(self, run_id: str, fields: str) -> None:
        self._database.write("REPLACE INTO runs VALUES (?, ?)", (run_id, fields))

    def delete(self, run_id: str) -> None:
        """With its notes."""
        self._database.write("DELETE FROM runs WHERE id = ?", (run_id,))
        self._database.write("DELETE FROM notes WHERE project_id = ?", (run_id,))
