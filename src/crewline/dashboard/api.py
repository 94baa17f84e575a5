"""Calling the hub as the operator, for a page.

Only the operations that the page uses are let through. The rest, such as changing settings and
issuing tokens or invitations, need a terminal.
"""

import asyncio
import json
import logging
from collections.abc import Set
from typing import Annotated, Any

from pydantic import BaseModel, Field
from pydantic_core import to_json, to_jsonable_python

from crewline.core import settings
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.requests.basic import PeersRequest, Short
from crewline.core.text import quoted
from crewline.dashboard import markdown
from crewline.dashboard.cards import Cards, Seen
from crewline.hub.agents import Roster
from crewline.hub.base import Call, Hello, HubPart, Link
from crewline.hub.board import Board
from crewline.hub.dispatcher import Dispatcher
from crewline.hub.overview.directory import Directory

log = logging.getLogger(__name__)

Json = dict[str, Any]

LOOKS = frozenset(
    {
        *("about", "cards", "log", "log.find", "search", "report", "usage.list", "usage.spent"),
        *("crew", "meters", "agent.show", "policy.list", "guard.list", "mail.failed"),
        *("columns", "tasks", "review.diff", "threads", "thread", "rooms", "briefs", "brief"),
        *("run.list", "run.details", "run.tasks", "run.pipelines", "run.preview"),
        *("run.pull_request", "job.list", "job.follow", "watch.status", "persona.list"),
        *("approval.list", "grant.list", "clean.preview", "leases", "note.list", "note"),
        *("team.show", "pair.list", "project.list"),
    }
)
"""These change nothing, so they can be repeated for as long as a page is open."""
DEEDS = frozenset(
    {
        *("answer", "send", "thread.read", "room", "room.close", "guard.resume"),
        *("mail.retry", "mail.discard", "notes", "lease", "policy.set", "agent.set"),
        *("task", "task.create", "task.move", "task.edit", "task.import", "review.send_back"),
        *("agent.stop", "agent.handoff", "handoff.move", "watch.start", "watch.stop"),
        *("job.start", "job.prompt", "job.pause", "job.resume", "job.stop", "job.remove"),
        *("run.start", "run.work", "run.pause", "run.resume", "run.skip", "run.stop"),
        *("run.restart", "run.apply", "run.remove", "run.send_remark", "run.dismiss_remark"),
        *("approval.grant", "approval.revoke", "grant.revoke", "clean.remove", "usage.clear"),
        *("pair.accept", "pair.end", "team.trust", "team.rename"),
        *("project.relink", "project.forget"),
    }
)
READINGS = {
    "rooms": ("room", "list"),
    "leases": ("lease", "list"),
    "note.list": ("notes", "list"),
    "note": ("notes", "read"),
}
"""Looks that are one action of an operation which can also change things."""


class Query(BaseModel):
    operation: Short
    arguments: Json = {}
    project: Short = ""


class Action(Query):
    key: Annotated[str, Field(min_length=8, max_length=50)]
    """The same for a retry, which the hub then applies once."""
    seen: Seen | None = None


class Api(HubPart):
    """The operations of a page, each run in the project that it names."""

    _roster: Roster
    _board: Board
    _dispatcher: Dispatcher
    _directory: Directory

    def __post_init__(self) -> None:
        self._cards = Cards(self._events, self._board, self._dispatcher)

    async def act(self, action: Action) -> Json:
        """It also takes a look that is too slow to be repeated."""
        return await self._outcome(action.project, action.key, action, DEEDS | LOOKS, action.seen)

    async def look(self, project_id: str, query: Query) -> Json:
        return await self._outcome(query.project or project_id, "look", query, LOOKS)

    async def _outcome(
        self, project_id: str, key: str, query: Query, among: Set[str], seen: Seen | None = None
    ) -> Json:
        try:
            if query.operation not in among:
                raise Refusal("not_allowed", f"A page can't call {quoted(query.operation)} here.")
            call = self._call(project_id, key)
            if project_id and not query.operation.startswith(("cards", "project.")):
                self._require_folder(project_id)
            if seen and not self._transactions.has_result(call):
                self._cards.require(project_id, seen)  # and nothing yields before it is done
            return {"result": await self._result(call, query)}
        except Refusal as refusal:
            return failure(refusal)
        except Exception:
            log.exception("%s failed", query.operation)
            return failure(Refusal("unconfirmed", "The hub met a fault of its own. See hub.log."))

    def _require_folder(self, project_id: str) -> None:
        """Operations go by their caller's folder. One that has gone may lie in another project."""
        place = self._places.known(self._root(project_id))
        if place is None or place.project_id != project_id:
            raise Refusal("unknown", "This project's folder has gone. Relink it under Upkeep.")

    def _call(self, project_id: str, key: str = "look") -> Call:
        hello = Hello(role="operator", link=f"page:{key}", cwd=self._root(project_id))
        return Call(Link(hello, max_wait=0), 1)

    async def _result(self, call: Call, query: Query) -> object:
        match query.operation:
            case "about":
                return self._about(call)
            case "cards":
                return await self._cards.everywhere(call, self._call)
            case "crew":  # a paired device's agents are in no project of this one
                everyone = await self._directory.peers(call, PeersRequest.read({"scope": "all"}))
                return [each for each in everyone if each.project in ("", call.link.hello.cwd)]
            case "brief":
                wanted = {"id": query.arguments.get("id", "?")}
                found = await self._dispatcher.perform(call, "briefs", wanted)
                (brief,) = to_jsonable_python(found)
                document = await asyncio.to_thread(markdown.tree, brief["text"])
                return {**brief, "document": document}
            case name if name in READINGS:
                operation, action = READINGS[name]
                arguments = {"topic": query.arguments.get("topic"), "action": action}
                return await self._dispatcher.perform(call, operation, arguments)
        return await self._dispatcher.perform(call, query.operation, query.arguments)

    def _about(self, call: Call) -> Json:
        policies = {name: settings.SETTINGS[f"policy.{name}"] for name in settings.POLICIES}
        return {
            "project": self._roster.caller(call).project_id,
            "folder": call.link.hello.cwd,
            "hosts": VENDORS,
            "policies": {name: [each.meaning, each.choices] for name, each in policies.items()},
            "problems": self._events.problems(),
        }

    def _root(self, project_id: str) -> str:
        """With no id: the project in which an agent was seen last, to which the page then keeps."""
        if not project_id:
            latest = max(self._roster.all(), key=lambda agent: agent.seen_at, default=None)
            project_id = (
                latest.project_id if latest else min(self._places.project_ids(), default="")
            )
        if root := self._places.root(project_id):
            return root
        raise Refusal("unknown", "This hub has no such project. Run `crewline dashboard` in yours.")


def failure(refusal: Refusal) -> Json:
    return {"error": {"code": refusal.code, "reason": refusal.reason}}


def encoded(value: object) -> bytes:
    try:
        return to_json(value)
    except ValueError:  # half of a surrogate pair
        return json.dumps(to_jsonable_python(value)).encode()
