"""The projects, and what moving or forgetting one means for all the other tables."""

import json
from collections.abc import Mapping
from typing import Any

from crewline.core.projects import Landmark, moved
from crewline.store.database import Database, Records, Store

_WITH_PATHS = (
    ("leases", "id", "resource"),
    ("lease_queue", "ticket", "wanted"),
    ("watches", "target", "target"),
    ("tasks", "id", "fields"),
    ("orders", "id", "ordered"),
    ("jobs", "task_id", "fields"),
    ("runs", "id", "fields"),
    ("briefs", "id", "fields"),
    ("facts", "key", "value"),
)
"""Each table with its key, and its column of JSON in which there are folders."""
_PATH_KEYS = {"cwd", "worktree", "checkout", "folder", "path"}

_PEOPLE = "(SELECT id FROM agents WHERE project_id = ?1 UNION SELECT 'human:' || ?1)"
_OURS = "json_extract(fields, '$.project_id') = ?1"
_TASKS = f"(SELECT id FROM tasks WHERE {_OURS})"
_OUR_MAIL = (
    f"sender_id IN {_PEOPLE} OR room_id IN (SELECT id FROM rooms WHERE {_OURS}) "
    f"OR seq IN (SELECT seq FROM deliveries WHERE recipient_id IN {_PEOPLE}) AND NOT EXISTS "
    f"(SELECT 1 FROM deliveries d WHERE d.seq = messages.seq AND recipient_id NOT IN {_PEOPLE})"
)
"""What it sent, and what nobody else got."""
_ROWS = (
    ("asks", "project_id = ?1"),
    *((each, f"task_id IN {_TASKS}") for each in ("offers", "submissions")),
    ("messages", _OUR_MAIL),
    ("deliveries", f"recipient_id IN {_PEOPLE} OR seq NOT IN (SELECT seq FROM messages)"),
    ("pairs", f"first_id IN {_PEOPLE} OR second_id IN {_PEOPLE}"),
    ("leases", f"holder_id IN {_PEOPLE}"),
    ("lease_queue", "instr(wanted, ?1)"),
    ("watches", f"agent_id IN {_PEOPLE} OR target IN {_PEOPLE} OR target IN {_TASKS}"),
    ("bindings", f"agent_id IN {_PEOPLE}"),
    ("tasks", _OURS),
    ("rooms", _OURS),
    ("facts", "key GLOB '*:' || ?1"),
    *((each, "project_id = ?1") for each in ("notes", "approvals", "events", "spending", "agents")),
    ("landmarks", "id = ?1"),
    ("projects", "id = ?1"),
)
"""A project's own, in an order in which each condition still finds what it names."""
_HOLDINGS = {
    "task": f"tasks WHERE {_OURS}",
    "note": "notes WHERE project_id = ?1",
    "message": f"messages WHERE {_OUR_MAIL}",
    "brief": "briefs WHERE project_id = ?1",
    "run": f"runs WHERE {_OURS}",
    "worker's log": "orders WHERE json_extract(ordered, '$.project_id') = ?1",
    "approval": "approvals WHERE project_id = ?1",
    "agent": "agents WHERE project_id = ?1",
}


class ProjectStore(Store):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.landmarks = Records(database, "landmarks", Landmark)

    def ids(self) -> dict[str, str]:
        """By anchor."""
        return dict(self._database.read("SELECT anchor, id FROM projects"))

    def add(self, project_id: str, anchor: str) -> None:
        self._database.write("INSERT INTO projects VALUES (?, ?)", (project_id, anchor))

    def holdings(self, project_id: str) -> dict[str, int]:
        """How many it has of each kind."""
        return {
            kind: self._database.read(f"SELECT count(*) FROM {rows}", (project_id,))[0][0]
            for kind, rows in _HOLDINGS.items()
        }

    def move(self, landmark: Landmark, anchor: str, moves: Mapping[str, str]) -> set[str]:
        """Respell every folder that is stored for a project. Returns the tables that changed."""
        read, write, project_id = self._database.read, self._database.write, landmark.id
        self.landmarks.save(landmark)
        write("UPDATE projects SET anchor = ? WHERE id = ?", (anchor, project_id))
        changed = {"projects", "agents"}
        sql = "SELECT id, cwd, worktree FROM agents WHERE project_id = ?"
        for agent_id, *folders in read(sql, (project_id,)):
            values = (*(moved(each, moves) for each in folders), agent_id)
            write("UPDATE agents SET cwd = ?, worktree = ? WHERE id = ?", values)
        for table, key, column in _WITH_PATHS:
            is_ours = f"instr({column}, ?) AND json_valid({column})"
            sql = f"SELECT {key}, {column} FROM {table} WHERE {is_ours}"
            for row, text in read(sql, (project_id,)):
                before = json.loads(text)
                if (after := _respelled(before, project_id, moves)) != before:
                    sql = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {key} = ?"
                    write(sql, (json.dumps(after), row))
                    changed.add(table)
        return changed

    def delete(self, project_id: str) -> set[str]:
        """All but runs, jobs, briefs and workers, which have files. Returns the changed tables."""
        return {
            table
            for table, which in _ROWS
            if self._database.write(f"DELETE FROM {table} WHERE {which}", (project_id,)).rowcount
        }


def _respelled(value: Any, project_id: str, moves: Mapping[str, str], key: str = "") -> Any:
    if isinstance(value, str):
        return moved(value, moves) if key in _PATH_KEYS else value
    if isinstance(value, list):
        return [_respelled(each, project_id, moves) for each in value]
    if not isinstance(value, dict) or value.get("project_id", project_id) != project_id:
        return value
    fields = {}
    for name, before in value.items():
        after = _respelled(before, project_id, moves, name)
        fields[name if after == before else moved(name, moves)] = after  # a folder may be a key
    return fields
