"""Jobs, and their groups."""

from pydantic import TypeAdapter

from crewline.core.jobs import Group, Job
from crewline.store.database import Database

_JOB, _GROUP = TypeAdapter(Job), TypeAdapter(Group)


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Job]:
        jobs = (
            _JOB.validate_json(each) for (each,) in self._database.read("SELECT fields FROM jobs")
        )
        return sorted(jobs, key=lambda job: job.created_at)

    def save(self, job: Job) -> None:
        self._database.write(
            "REPLACE INTO jobs VALUES (?, ?)", (job.task_id, _JOB.dump_json(job).decode())
        )

    def delete(self, task_id: str) -> None:
        self._database.write("DELETE FROM jobs WHERE task_id = ?", (task_id,))

    def groups(self) -> list[Group]:
        rows = self._database.read("SELECT fields FROM job_groups")
        return [_GROUP.validate_json(each) for (each,) in rows]

    def save_group(self, group: Group) -> None:
        fields = _GROUP.dump_json(group).decode()
        self._database.write("REPLACE INTO job_groups VALUES (?, ?)", (group.id, fields))

    def delete_group(self, group_id: str) -> None:
        self._database.write("DELETE FROM job_groups WHERE id = ?", (group_id,))
