"""The contents of a project's files that the operator has approved."""

from crewline.store.database import Store


class ApprovalStore(Store):
    def digests(self, project_id: str, path: str) -> list[str]:
        sql = "SELECT digest FROM approvals WHERE project_id = ? AND path = ?"
        return [digest for (digest,) in self._database.read(sql, (project_id, path))]

    def paths(self) -> list[str]:
        """In any project."""
        return [path for (path,) in self._database.read("SELECT DISTINCT path FROM approvals")]

    def add(self, project_id: str, path: str, digest: str) -> None:
        self._database.put("approvals", project_id, path, digest)

    def remove(self, project_id: str, path: str) -> None:
        sql = "DELETE FROM approvals WHERE project_id = ? AND path = ?"
        self._database.write(sql, (project_id, path))
