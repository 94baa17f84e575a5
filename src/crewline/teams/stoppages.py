"""Why this device has stopped, in all its links or in one team. Each reason is on disk."""

from collections.abc import Iterator

from crewline.core.teams import Break, Team
from crewline.core.views import Need
from crewline.hub.base import Part
from crewline.teams.devices import Devices
from crewline.teams.teams import Teams

RECOVER = "crewline team recover"
_NO_GRANTS = "Until then its claims and team leases are refused, and other changes wait here."


class Stoppages(Part):
    """Words them for the operator and for refusals. It needs no key and no relay."""

    _teams: Teams
    _devices: Devices

    def of_device(self) -> str:
        if not (sign := self._devices.sign_of_copy):
            return ""
        return (
            f"This home is a copy, has been copied, or was restored from a backup: {sign}. "
            f"It says nothing to other devices until the operator runs `{RECOVER}`."
        )

    def of_log(self, team: Team) -> str:
        """Why that team's log must be neither read nor written."""
        return self.of_device() or _broken(team)

    def of_team(self, team: Team) -> str:
        """Why that team may grant nothing."""
        return self.of_log(team) or self._halted(team)

    def problems(self) -> list[str]:
        found = [self.of_device(), *map(self.of_team, self._teams.all())]
        return list(dict.fromkeys(filter(None, found)))

    def needs(self, project_id: str) -> Iterator[Need]:
        team, name = self._teams.of(project_id), self._devices.own_name
        if text := self.of_device():
            yield Need("copy", name, name, text, RECOVER)
        elif team and (text := self.of_team(team)):
            yield Need("fork", team.name, team.name, text, RECOVER)

    def _halted(self, team: Team) -> str:
        devices = self._devices
        others = [e for e in team.halts if e in team.members and e != devices.own_id]
        if not others:
            return ""
        names = ", ".join(devices[each].name for each in others)
        return (
            f"The relay has lost entries of team {team.name} that {names} had read, so claims and "
            f"team leases are refused. Run `{RECOVER}` there, which brings them back. Run it here "
            "only to go on without them."
        )


def _broken(team: Team) -> str:
    relay, name = f"The relay at {team.relay}", team.name
    return {
        Break.NONE: "",
        Break.FORKED: f"{relay} has lost entries of team {name}, as when it is restored from a "
        f"backup. `{RECOVER}` puts back what this device knows. {_NO_GRANTS}",
        Break.GONE: f"{relay} no longer admits this device to team {name}: it has lost its store, "
        f"or the last member has left. `{RECOVER}` puts the team back. {_NO_GRANTS}",
        Break.BARRED: f"{relay} no longer admits this device to team {name}. If the relay was "
        f"wiped or restored, `{RECOVER}` gets it back in. If the device was removed, "
        "`crewline team leave` forgets the team.",
        Break.UNREAD: f"The recovery of team {name} is unfinished. `{RECOVER}` goes on with it.",
    }[team.broken]
