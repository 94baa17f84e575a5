"""What needs the operator, as the page's cards. An action holds only for the card that was seen."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, cast

from pydantic import BaseModel

from crewline.core.errors import Refusal
from crewline.core.requests.basic import Short
from crewline.core.views import Need, ProjectNeeds
from crewline.hub.base import Call, Events, Part
from crewline.hub.board import Board
from crewline.hub.dispatcher import Dispatcher

_ABOUT_THEIR_TASK = ("review", "blocked", "task")


class Seen(BaseModel):
    """What the page showed when the operator acted: a card, or a task."""

    card: Short = ""
    task: Short = ""
    changed_at: float = 0


class Cards(Part):
    _events: Events
    _board: Board
    _dispatcher: Dispatcher

    async def everywhere(self, call: Call, call_in: Callable[[str], Call]) -> list[dict[str, Any]]:
        """Every project with its cards. A card that is part of a run names it."""
        perform, found = self._dispatcher.perform, []
        for project in cast("list[ProjectNeeds]", await perform(call, "needs.all", {})):
            cards = [{**asdict(need), "version": self._version(need)} for need in project.needs]
            if any(need.task_id for need in project.needs):
                runs = cast(
                    "dict[str, object]", await perform(call_in(project.id), "run.tasks", {})
                )
                cards = [{**card, "run": runs.get(card["task_id"])} for card in cards]
            found.append({**asdict(replace(project, needs=[])), "needs": cards})
        return found

    def require(self, project_id: str, seen: Seen) -> None:
        if seen.card and seen.card not in map(self._version, self._events.needs(project_id)):
            raise Refusal("conflict", "That was settled, or has changed, since you saw it.")
        task = self._board.tasks.get(seen.task)
        if task and task.changed_at != seen.changed_at:
            raise Refusal("conflict", f"{task.id} has changed since you saw it. Look again.")

    def _version(self, need: Need) -> str:
        """An agent's name is no part of it, so that a rename spoils no answer."""
        task = self._board.tasks.get(need.task_id or "") if need.kind in _ABOUT_THEIR_TASK else None
        shown = need.kind, need.id, need.text, need.command, task and task.changed_at
        return hashlib.sha256(ascii(shown).encode()).hexdigest()[:16]
