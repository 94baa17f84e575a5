"""After a salvage: what is done about rows that name a lost one, so that the rest can be used."""

import re
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path

from crewline.core.agents import Agent
from crewline.core.text import counted, listed
from crewline.store.agents import AgentStore
from crewline.store.database import Database
from crewline.store.opening import open_copy

_AGENT, _PROJECT = (re.compile(rf"\b{prefix}-[0-9a-z]{{12}}\b") for prefix in "ap")
_NAME_AGENTS = ("tasks", "rooms", "briefs", "workers", "jobs", "runs", "lease_queue")
_AGENT_COLUMNS = {
    "bindings": "agent_id",
    "sessions": "agent_id",
    "watches": "agent_id",
    "leases": "holder_id",
    "messages": "sender_id",
    "deliveries": "recipient_id",
    "pairs": "first_id || ' ' || second_id",
}
_DEPENDENTS = (
    ("deliveries", "seq", "messages", "seq"),
    ("asks", "seq", "messages", "seq"),
    ("offers", "seq", "messages", "seq"),
    ("offers", "task_id", "tasks", "id"),
    ("asks", "task_id", "tasks", "id"),
    ("jobs", "task_id", "tasks", "id"),
    ("task_briefs", "brief_id", "briefs", "id"),
    ("workers", "id", "orders", "id"),
)
"""A table and its column, which is of no use without a row of the table and column after it."""


def mend(
    fresh: sqlite3.Connection,
    harmed: Collection[str],
    donor: Callable[[], Path | None],
    latest_seq: int,
) -> list[str]:
    """Returns what was done, in words."""
    older = donor() if "agents" in harmed or "projects" in harmed else None
    done = list(_borrow(fresh, harmed, older)) if older else []
    if "agents" in harmed:
        done += _stand_ins(fresh)
    if "projects" in harmed:
        done += _projects(fresh)
    if "tasks" in harmed:
        done += _unlink_tasks(fresh)
    if "messages" in harmed:  # rooms remember their place by these numbers
        fresh.execute(
            "REPLACE INTO facts SELECT 'dropped_seq', max(?, coalesce(max(seq), 0), coalesce("
            "(SELECT CAST(value AS INTEGER) FROM facts WHERE key = 'dropped_seq'), 0)) "
            "FROM deliveries",
            (latest_seq,),
        )
    for table, column, needed, key in (each for each in _DEPENDENTS if each[2] in harmed):
        orphans = f"{column} IS NOT NULL AND {column} NOT IN (SELECT {key} FROM {needed})"
        if count := fresh.execute(f"DELETE FROM {table} WHERE {orphans}").rowcount:
            done.append(f"Dropped {counted(count, 'row')} of {table}, whose {needed} are lost.")
    return done


def _borrow(fresh: sqlite3.Connection, harmed: Collection[str], donor: Path) -> Iterator[str]:
    with closing(open_copy(donor)) as older:
        for table in (each for each in ("projects", "agents") if each in harmed):
            rows = older.execute(f"SELECT * FROM {table}")
            names = [each[0] for each in rows.description]
            marks = ", ".join("?" * len(names))
            sql = f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) VALUES ({marks})"
            if (count := fresh.executemany(sql, rows).rowcount) > 0:
                yield f"Took {counted(count, 'row')} of {table} from the latest backup."


def _stand_ins(fresh: sqlite3.Connection) -> Iterator[str]:
    """Their mail and tasks are kept, under a name by which a session can adopt them."""
    known = {each for (each,) in fresh.execute("SELECT id FROM agents")}
    (usual,) = fresh.execute("SELECT coalesce(min(id), '') FROM projects").fetchone()
    projects: dict[str, str] = {}
    sources = dict.fromkeys(_NAME_AGENTS, "*") | _AGENT_COLUMNS
    for table, columns in sources.items():
        for text in map(str, fresh.execute(f"SELECT DISTINCT {columns} FROM {table}")):
            for agent_id in set(_AGENT.findall(text)) - known:
                projects.setdefault(agent_id, next(iter(_PROJECT.findall(text)), usual))
    anchors, names = dict(fresh.execute("SELECT id, anchor FROM projects")), []
    store = AgentStore(Database(fresh))
    for agent_id, project_id in projects.items():
        names.append(name := f"lost-{agent_id[2:8]}")
        folder = anchors.get(project_id, "/")
        store.save(Agent(agent_id, project_id, name, "generic", folder, folder, 0))
    if names:
        yield f"Lost agents are now called {listed(names, 100)}. Their mail and tasks are kept."


def _projects(fresh: sqlite3.Connection) -> Iterator[str]:
    count = fresh.execute(
        "INSERT OR IGNORE INTO projects (id, anchor) SELECT project_id, worktree FROM agents "
        "WHERE device = '' ORDER BY length(worktree)"
    ).rowcount
    if count:
        yield f"Found {counted(count, 'project')} again, by the folders of their agents."


def _unlink_tasks(fresh: sqlite3.Connection) -> Iterator[str]:
    kept = "SELECT json_group_array(value) FROM json_each(fields, '$.after') WHERE value IN ids"
    changed = fresh.execute(
        "WITH ids AS (SELECT id FROM tasks) "
        f"UPDATE tasks SET fields = json_set(fields, '$.after', json(({kept}))) "
        "WHERE EXISTS (SELECT 1 FROM json_each(fields, '$.after') WHERE value NOT IN ids) "
        "RETURNING id"
    ).fetchall()
    if changed:
        names = listed((each for (each,) in changed), 100)
        yield f"These tasks came after a lost one, and no longer wait for it: {names}."
