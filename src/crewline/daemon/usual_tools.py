"""Noting in the home whether a bridge may list the usual tools before the next hub has loaded."""

import contextlib
from pathlib import Path

from crewline.bridge.early import UNUSUAL, USUAL
from crewline.bridge.home import Home
from crewline.core.settings import DEFAULTS, POLICIES
from crewline.hub.agents import Roster
from crewline.hub.base import POLICY, HubPart
from crewline.project.tools import TOOLS
from crewline.store.approvals import ApprovalStore


class UsualTools(HubPart):
    """Keeps the note true, since a hub that is killed gets no last word."""

    _approvals: ApprovalStore
    _roster: Roster
    _home: Path

    async def follow(self) -> None:
        """Until it is cancelled."""
        noted = None
        while True:
            with self._signals.listen([POLICY]) as changed:
                if noted != (noted := self._are_usual()):
                    self._note(noted)
                await changed

    def _are_usual(self) -> bool:
        chosen = {each for agent in self._roster.all() for each in agent.policy.items()}
        for name in POLICIES:
            chosen |= {
                (name, str(each)) for each in self._settings.everywhere(f"policy.{name}", {})
            }
        switches = (
            (value == "off") != (DEFAULTS.get(f"policy.{name}") == "off") for name, value in chosen
        )
        has_tools = any(path.endswith(TOOLS.endings) for path in self._approvals.paths())
        return not any(switches) and not has_tools

    def _note(self, are_usual: bool) -> None:
        with contextlib.suppress(OSError):  # a wrong list is still announced, once the hub is up
            Path(Home(self._home).listing).write_bytes(USUAL if are_usual else UNUSUAL)
