"""Agents, the bindings that lead back to them, and their live sessions."""

import json
from dataclasses import astuple, replace
from typing import Any, NamedTuple

from crewline.core.agents import Agent
from crewline.store.database import Store


class SessionRow(NamedTuple):
    anchor: str
    agent_id: str
    host: str
    pid: int
    started: float
    state: str
    has_hooks: bool
    notes: dict[str, Any]


class AgentStore(Store):
    def all(self) -> list[Agent]:
        return [
            replace(
                Agent(*plain),
                working_on=tuple(json.loads(paths)),
                policy=json.loads(policy),
                device=device,
            )
            for *plain, paths, policy, device in self._database.read("SELECT * FROM agents")
        ]

    def save(self, agent: Agent) -> None:
        *plain, paths, policy, device = astuple(agent)
        self._database.put("agents", *plain, json.dumps(paths), json.dumps(policy), device)

    def delete(self, agent_id: str) -> None:
        self._database.write("DELETE FROM agents WHERE id = ?", (agent_id,))
        self._database.write("DELETE FROM bindings WHERE agent_id = ?", (agent_id,))

    def bound_to(self, key: str) -> str | None:
        rows = self._database.read("SELECT agent_id FROM bindings WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def bind(self, key: str, agent_id: str) -> None:
        if self.bound_to(key) != agent_id:
            self._database.put("bindings", key, agent_id)

    def unbind(self, agent_id: str, prefix: str) -> int:
        sql = "DELETE FROM bindings WHERE agent_id = ? AND key GLOB ?"
        return self._database.write(sql, (agent_id, f"{prefix}*")).rowcount

    def rebind(self, agent_id: str, heir_id: str) -> None:
        sql = "UPDATE bindings SET agent_id = ? WHERE agent_id = ?"
        self._database.write(sql, (heir_id, agent_id))

    def agents_bound_by(self, prefix: str) -> set[str]:
        sql = "SELECT agent_id FROM bindings WHERE key GLOB ?"
        return {agent_id for (agent_id,) in self._database.read(sql, (f"{prefix}*",))}

    def sessions(self) -> list[SessionRow]:
        rows = (SessionRow(*row) for row in self._database.read("SELECT * FROM sessions"))
        return [row._replace(notes=json.loads(str(row.notes))) for row in rows]

    def save_session(self, row: SessionRow) -> None:
        self._database.put("sessions", *row[:-1], json.dumps(row.notes))

    def delete_session(self, anchor: str) -> None:
        self._database.write("DELETE FROM sessions WHERE anchor = ?", (anchor,))
