"""The teams that this device is in."""

from dataclasses import replace
from typing import Any

from crewline.core.errors import Refusal
from crewline.core.jumps import Jump
from crewline.core.teams import Team
from crewline.hub.base import Part
from crewline.store.teams import TeamStore


class Teams(Part):
    """Each team as its log has left it here. A project has at most one."""

    _store: TeamStore

    def __post_init__(self) -> None:
        self._by_id: dict[str, Team] = {}

    def reload(self) -> None:
        self._by_id = {each.id: each for each in self._store.teams.all()}

    def clock_jumped(self, jump: Jump) -> None:
        """A team's leases end by the relay's clock, which has not been put back with ours."""
        for team in self.all() if jump.seconds < 0 else ():
            self.update(team.id, relay_ahead=team.relay_ahead - jump.seconds)

    def __getitem__(self, team_id: str) -> Team:
        if team := self.get(team_id):
            return team
        raise Refusal("unknown", "This device has left the team.")

    def all(self) -> list[Team]:
        return list(self._by_id.values())

    def get(self, team_id: str) -> Team | None:
        return self._by_id.get(team_id)

    def of(self, project_id: str) -> Team | None:
        return next((each for each in self._by_id.values() if each.project_id == project_id), None)

    def save(self, team: Team) -> Team:
        self._store.teams.save(team)
        self._by_id[team.id] = team
        return team

    def update(self, team_id: str, **changes: Any) -> Team:
        return self.save(replace(self[team_id], **changes))

    def delete(self, team_id: str) -> Team:
        self._store.delete_team(team_id)
        return self._by_id.pop(team_id)
