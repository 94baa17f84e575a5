"""Enforcing leases on a host's edit tools, before the edit happens."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from crewline.core import leases
from crewline.core.agents import Agent
from crewline.core.leases import Scope
from crewline.core.resources import Resource
from crewline.core.text import duration

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

RECENT_EDIT_SECONDS = 10 * 60
_REMEMBERED = 20_000

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Verdict:
    denial: str = ""
    warning: str = ""


class Edits:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._recent: OrderedDict[Hashable, tuple[str, float]] = OrderedDict()
        self._warned: OrderedDict[Hashable, float] = OrderedDict()

    def before(self, agent: Agent, paths: Iterable[str], cwd: str) -> Verdict:
        hub = self._hub
        files = [file for path in paths for file in hub.places.files_at(path, cwd)]
        if held := hub.leasing.in_the_way(agent.id, tuple((f, Scope.WORKTREE) for f in files)):
            return Verdict(
                denial=f"Crewline stopped this edit. {hub.leasing.describe(held, agent)} Message "
                "them, wait for the resource, or work elsewhere. Don't write it from the shell."
            )
        own = tuple(
            lease.id
            for lease in hub.leasing.current()
            if lease.holder_id == agent.id and any(lease.excludes(file) for file in files)
        )
        warnings = [self._other_worktree(agent, files)]
        if not own:
            warnings += [self._recently_edited(agent, file) for file in files]
        hub.transactions.soon(lambda: self._record(agent, files, own))
        return Verdict(warning=" ".join(filter(None, warnings)))

    def last_edit(self, file: Resource) -> tuple[str, float] | None:
        """Who last edited a file with an edit tool, and when."""
        return self._recent.get((file.worktree, file.key))

    def has_edited(self, agent_id: str, since: float) -> bool:
        return any(who == agent_id and when >= since for who, when in self._recent.values())

    def is_news(self, *warning: Hashable, for_seconds: float = float("inf")) -> bool:
        """True the first time that a warning is due, so that it is given once."""
        now = self._hub.clock.now()
        if warning in self._warned and now - self._warned[warning] < for_seconds:
            return False
        _remember(self._warned, warning, now)
        return True

    def _record(self, agent: Agent, files: list[Resource], lease_ids: tuple[str, ...]) -> None:
        for file in files:
            _remember(self._recent, (file.worktree, file.key), (agent.id, self._hub.clock.now()))
        if lease_ids:
            self._hub.leasing.run(leases.Renew(lease_ids))
        self._hub.guard.progress(agent.id)

    def _other_worktree(self, agent: Agent, files: list[Resource]) -> str:
        leasing = self._hub.leasing
        held = [
            each for each in leasing.elsewhere(agent.id, files) if self.is_news(agent.id, each.id)
        ]
        if not held:
            return ""
        return f"Crewline: expect a merge with another worktree. {leasing.describe(held, agent)}"

    def _recently_edited(self, agent: Agent, file: Resource) -> str:
        hub = self._hub
        editor_id, when = self.last_edit(file) or (agent.id, 0)
        age = hub.clock.now() - when
        if editor_id == agent.id or age > RECENT_EDIT_SECONDS:
            return ""
        if hub.presence.session_of(editor_id) is None:
            return ""
        editor = hub.roster.address(editor_id, agent.project_id)
        return (
            f"Crewline: {editor} edited {file} {duration(age)} ago. Check with them, or lease it."
        )


def _remember(memory: OrderedDict[Hashable, Value], key: Hashable, value: Value) -> None:
    memory[key] = value
    memory.move_to_end(key)
    if len(memory) > _REMEMBERED:
        memory.popitem(last=False)
