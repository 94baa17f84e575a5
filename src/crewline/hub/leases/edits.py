"""Enforcing leases on a host's edit tools, before the edit happens."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from crewline.core import leases
from crewline.core.agents import Agent
from crewline.core.leases import Scope
from crewline.core.resources import Resource
from crewline.core.text import duration
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import HubPart
from crewline.hub.leases.leasing import Leasing

RECENT_EDIT_SECONDS = 10 * 60
_REMEMBERED = 20_000

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Verdict:
    denial: str = ""
    warning: str = ""


class Edits(HubPart):
    """Judges each edit, and remembers who made the latest to each file."""

    _roster: Roster
    _presence: Presence
    _leasing: Leasing

    def __post_init__(self) -> None:
        self._recent: OrderedDict[Hashable, tuple[str, float]] = OrderedDict()
        self._warned: OrderedDict[Hashable, float] = OrderedDict()

    def before(self, agent: Agent, paths: Iterable[str], cwd: str) -> Verdict:
        files = [file for path in paths for file in self._places.files_at(path, cwd)]
        if held := self._leasing.in_the_way(agent.id, tuple((f, Scope.WORKTREE) for f in files)):
            return Verdict(
                denial=f"Crewline stopped this edit. {self._leasing.describe(held, agent)} Message "
                "them, wait for the resource, or work elsewhere. Don't write it from the shell."
            )
        own = tuple(
            lease.id
            for lease in self._leasing.current()
            if lease.holder_id == agent.id and any(lease.excludes(file) for file in files)
        )
        warnings = [self._other_worktree(agent, files)]
        if not own:
            warnings += [self._recently_edited(agent, file) for file in files]
        self._transactions.soon(lambda: self._record(agent, files, own))
        return Verdict(warning=" ".join(filter(None, warnings)))

    def last_edit(self, file: Resource) -> tuple[str, float] | None:
        """Who last edited a file with an edit tool, and when."""
        return self._recent.get((file.worktree, file.key))

    def has_edited(self, agent_id: str, since: float) -> bool:
        return any(who == agent_id and when >= since for who, when in self._recent.values())

    def is_news(self, *warning: Hashable, for_seconds: float = float("inf")) -> bool:
        """True the first time that a warning is due, so that it is given once."""
        now = self._clock.awake()
        if warning in self._warned and now - self._warned[warning] < for_seconds:
            return False
        _remember(self._warned, warning, now)
        return True

    def _record(self, agent: Agent, files: list[Resource], lease_ids: tuple[str, ...]) -> None:
        for file in files:
            _remember(self._recent, (file.worktree, file.key), (agent.id, self._clock.now()))
        if lease_ids:
            self._leasing.run(leases.Renew(lease_ids))
        self._events.made_progress(agent.id)

    def _other_worktree(self, agent: Agent, files: list[Resource]) -> str:
        leasing = self._leasing
        held = [
            each for each in leasing.elsewhere(agent.id, files) if self.is_news(agent.id, each.id)
        ]
        if not held:
            return ""
        return f"Crewline: expect a merge with another worktree. {leasing.describe(held, agent)}"

    def _recently_edited(self, agent: Agent, file: Resource) -> str:
        editor_id, when = self.last_edit(file) or (agent.id, 0)
        age = self._clock.now() - when
        if editor_id == agent.id or not 0 <= age <= RECENT_EDIT_SECONDS:
            return ""
        if self._presence.session_of(editor_id) is None:
            return ""
        editor = self._roster.address(editor_id, agent.project_id)
        return (
            f"Crewline: {editor} edited {file} {duration(age)} ago. Check with them, or lease it."
        )


def _remember(memory: OrderedDict[Hashable, Value], key: Hashable, value: Value) -> None:
    memory[key] = value
    memory.move_to_end(key)
    if len(memory) > _REMEMBERED:
        memory.popitem(last=False)
