"""The hub takes the guarded folders from the registry, so that none can be forgotten."""

from crewline.core.workers import PermissionRequest, Worker, WorkerRecord, WorkerSpec, WorkerState
from crewline.hosts.registry import HOSTS


async def test_no_worker_edits_any_hosts_configuration_unasked(crew):
    order = WorkerSpec("p", "gemini", str(crew.world.project), "Work.", "", 60)
    record = WorkerRecord(Worker("w", order, WorkerState.WORKING, 0, 0), "edit")
    paths = ["src", *(name for host in HOSTS.values() for name in host.guarded)]

    def unasked():
        edits = {path: PermissionRequest("1", "edit", (f"{path}/file",)) for path in paths}
        return [path for path in paths if crew.hub.permissions.covers(record, edits[path])]

    assert await crew.hub.transactions.commit(unasked) == ["src"]
