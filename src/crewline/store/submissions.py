"""The diffs that came with tasks' results. They go with their task."""

from pydantic import TypeAdapter

from crewline.core.diffs import Diff
from crewline.store.database import Store

_DIFF = TypeAdapter(Diff)


class SubmissionStore(Store):
    def times(self, task_id: str) -> list[float]:
        """When each came, in order."""
        sql = "SELECT at FROM submissions WHERE task_id = ? ORDER BY number"
        return [at for (at,) in self._database.read(sql, (task_id,))]

    def get(self, task_id: str, number: int) -> Diff:
        sql = "SELECT diff FROM submissions WHERE task_id = ? AND number = ?"
        return _DIFF.validate_json(self._database.read(sql, (task_id, number))[0][0])

    def add(self, task_id: str, at: float, diff: Diff) -> None:
        number = len(self.times(task_id)) + 1
        self._database.put("submissions", task_id, number, at, _DIFF.dump_json(diff).decode())
