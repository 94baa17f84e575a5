"""Commands that the operator has allowed beyond one request: for a run, or for a whole project."""

import json

from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request
from crewline.hub.agents import Roster
from crewline.hub.base import Call, Part, operator_acts, operator_looks
from crewline.store.facts import FactStore

MAX_GRANTS = 200


class RevokeRequest(Request):
    command: str


class Grants(Part):
    """Each is of one exact command line. A scope is the id of a project, run, task or worker."""

    _facts: FactStore
    _roster: Roster

    def of(self, scope: str) -> list[str]:
        return list(json.loads(self._facts.get(f"grants:{scope}") or "[]"))

    def add(self, scope: str, command: str) -> None:
        """The oldest gives way, and is then asked about again."""
        self._save(scope, list(dict.fromkeys([*self.of(scope), command]))[-MAX_GRANTS:])

    @operator_looks("grant.list")
    def _list(self, call: Call, _: Request) -> list[str]:
        return self.of(self._roster.caller(call).project_id)

    @operator_acts("grant.revoke")
    def _revoke(self, call: Call, request: RevokeRequest) -> None:
        project_id = self._roster.caller(call).project_id
        if request.command not in (granted := self.of(project_id)):
            raise Refusal("unknown", "That is not allowed here. See `crewline approve --commands`.")
        self._save(project_id, [each for each in granted if each != request.command])

    def _save(self, scope: str, commands: list[str]) -> None:
        self._facts.put(f"grants:{scope}", json.dumps(commands))
