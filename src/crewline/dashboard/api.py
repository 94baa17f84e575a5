"""Calling the hub as the operator, for a page.

Only the operations that the page uses are let through. The rest, such as changing settings and
issuing tokens or invitations, need a terminal.
"""

import asyncio
import json
import logging
import os
from typing import Annotated, Any

from pydantic import BaseModel, Field
from pydantic_core import to_json, to_jsonable_python

from crewline.core import settings
from crewline.core.errors import Refusal
from crewline.core.requests.basic import PeersRequest, Short
from crewline.core.text import quoted
from crewline.dashboard import markdown
from crewline.hub.agents import Roster
from crewline.hub.base import Call, Hello, HubPart, Link
from crewline.hub.dispatcher import Dispatcher
from crewline.hub.overview.directory import Directory

log = logging.getLogger(__name__)

Json = dict[str, Any]

LOOKS = frozenset(
    {
        *("about", "needs", "log", "crew", "meters", "agent.show", "guard.list", "mail.failed"),
        *("columns", "tasks", "threads", "thread", "rooms", "briefs", "brief"),
        *("run.list", "run.pipelines", "approval.list", "team.show", "pair.list"),
    }
)
"""These change nothing, so they can be repeated for as long as a page is open."""
DEEDS = frozenset(
    {
        *("answer", "send", "thread.read", "room", "guard.resume", "mail.retry", "mail.discard"),
        *("task", "task.create", "task.move", "task.diff", "watch.start"),
        *("policy.set", "agent.stop", "agent.handoff", "job.resume", "approval.grant"),
        *("run.start", "run.pause", "run.resume", "run.skip", "run.stop", "run.restart"),
        *("pair.accept", "pair.end", "team.trust", "usage.clear"),
    }
)


class Query(BaseModel):
    operation: Short
    arguments: Json = {}


class Action(Query):
    project: Short = ""
    key: Annotated[str, Field(min_length=8, max_length=50)]
    """The same for a retry, which the hub then applies once."""


class Api(HubPart):
    """The operations of a page, each run in the project that it names."""

    _roster: Roster
    _dispatcher: Dispatcher
    _directory: Directory

    async def act(self, action: Action) -> Json:
        return await self._outcome(action.project, action.key, action, DEEDS)

    async def look(self, project_id: str, query: Query) -> Json:
        return await self._outcome(project_id, "look", query, LOOKS)

    async def _outcome(
        self, project_id: str, key: str, query: Query, among: frozenset[str]
    ) -> Json:
        try:
            if query.operation not in among:
                raise Refusal("not_allowed", f"A page can't call {quoted(query.operation)} here.")
            hello = Hello(role="operator", link=f"page:{key}", cwd=self._root(project_id))
            call = Call(Link(hello, max_wait=0), 1)
            return {"result": await self._result(call, query)}
        except Refusal as refusal:
            return failure(refusal)
        except Exception:
            log.exception("%s failed", query.operation)
            return failure(Refusal("unconfirmed", "The hub met a fault of its own. See hub.log."))

    async def _result(self, call: Call, query: Query) -> object:
        match query.operation:
            case "about":
                return self._about(call)
            case "crew":  # a paired device's agents are in no project of this one
                everyone = await self._directory.peers(call, PeersRequest.read({"scope": "all"}))
                return [each for each in everyone if each.project in ("", call.link.hello.cwd)]
            case "rooms":
                return await self._dispatcher.perform(call, "room", {"action": "list"})
            case "brief":
                wanted = {"id": query.arguments.get("id", "?")}
                found = await self._dispatcher.perform(call, "briefs", wanted)
                (brief,) = to_jsonable_python(found)
                document = await asyncio.to_thread(markdown.tree, brief["text"])
                return {**brief, "text": "", "document": document}
        return await self._dispatcher.perform(call, query.operation, query.arguments)

    def _about(self, call: Call) -> Json:
        here = self._roster.caller(call).project_id
        in_use = {here, *(agent.project_id for agent in self._roster.all())}
        names = {each: os.path.basename(self._places.root(each)) or "/" for each in in_use}
        policies = {name: settings.SETTINGS[f"policy.{name}"] for name in settings.POLICIES}
        return {
            "project": here,
            "projects": sorted(names.items(), key=lambda each: each[::-1]),
            "policies": {name: [each.meaning, each.choices] for name, each in policies.items()},
            "problems": self._events.problems(),
        }

    def _root(self, project_id: str) -> str:
        """With no id: the project in which an agent was seen last."""
        if not project_id:
            latest = max(self._roster.all(), key=lambda agent: agent.seen_at, default=None)
            project_id = latest.project_id if latest else min(self._places.project_ids())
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
