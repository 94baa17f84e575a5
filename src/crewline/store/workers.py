"""Workers. An order is written once, since its prompt is long and the rest changes often."""

import json

from pydantic import TypeAdapter

from crewline.core.workers import WorkerRecord, WorkerSpec
from crewline.store.database import Store

_ORDER, _RUN = TypeAdapter(WorkerSpec), TypeAdapter(WorkerRecord)


class WorkerStore(Store):
    def all(self) -> list[WorkerRecord]:
        """The oldest first."""
        runs = []
        for order, run in self._database.read(
            "SELECT ordered, fields FROM workers JOIN orders USING (id) ORDER BY workers.rowid"
        ):
            fields = json.loads(run)
            fields["worker"]["order"] = json.loads(order)
            runs.append(_RUN.validate_python(fields))
        return runs

    def add(self, run: WorkerRecord) -> None:
        order = json.dumps(_ORDER.dump_python(run.worker.order))
        self._database.write("INSERT INTO orders VALUES (?, ?)", (run.worker.id, order))
        self._database.write("INSERT INTO workers VALUES (?, ?)", (run.worker.id, _fields(run)))

    def save(self, run: WorkerRecord) -> None:
        sql = "UPDATE workers SET fields = ? WHERE id = ?"
        self._database.write(sql, (_fields(run), run.worker.id))

    def delete(self, worker_id: str) -> None:
        self._database.write("DELETE FROM workers WHERE id = ?", (worker_id,))
        self._database.write("DELETE FROM orders WHERE id = ?", (worker_id,))


def _fields(run: WorkerRecord) -> str:
    """Through `json`, which can write the half of a surrogate pair that a host may send."""
    return json.dumps(_RUN.dump_python(run, exclude={"worker": {"order"}}))
