"""Who is in a team. Only entries under the team's key say so, and never the relay."""

from typing import TYPE_CHECKING

from crewline.core.errors import Refusal
from crewline.core.teams import MAX_MEMBERS, Entry, Team
from crewline.hub.agents.roster import operator_id
from crewline.teams.payloads import Named

if TYPE_CHECKING:
    from crewline.teams.service import Teams

JOIN = "join"
LEAVE = "leave"


class Members:
    kinds = (JOIN, LEAVE)

    def __init__(self, teams: "Teams") -> None:
        self._teams = teams

    def apply(self, team: Team, entry: Entry) -> None:
        members = {each: name for each, name in team.members.items() if each != entry.device}
        if entry.kind == LEAVE:
            self._teams.update(team.id, needs_new_key=True)
        elif len(members) >= MAX_MEMBERS:
            raise Refusal("full", f"A team has at most {MAX_MEMBERS} devices.")
        else:
            members[entry.device] = Named.read(entry.body).name
        self.replace(team, members)

    def replace(self, team: Team, members: dict[str, str]) -> None:
        teams = self._teams
        teams.update(team.id, members=members)
        for device_id in sorted((members.keys() ^ team.members.keys()) - {teams.device}):
            if device_id in members:
                name = teams.devices.meet(device_id, members[device_id]).name
                news = f"{name} has joined team {team.name}. `crewline team members` shows it."
                teams.links_changed()
            else:
                news = f"{teams.devices[device_id].name} is no longer in team {team.name}."
                teams.devices.review(device_id)
            if teams.device in team.members:  # else this is history, read on joining
                teams.hub.mailboxes.notify(operator_id(team.project_id), news)
