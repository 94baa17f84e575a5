"""What opencode's plugin reports, translated to and from the hub's own events."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from crewline.core.agents import Activity, State
from crewline.core.errors import Refusal
from crewline.core.patches import patched_paths
from crewline.hosts import hooks
from crewline.hosts.opencode.seats import Seats, conversation
from crewline.hosts.transcripts import at, whole
from crewline.hub.adapter import Adapter, Json
from crewline.hub.edits import Verdict
from crewline.hub.sessions import MAX_WAIT, Arrival, Call, Hello, Link, Session, Usage
from crewline.hub.waking import RING
from crewline.workers.runner import Spent
from crewline.workers.service import Workers

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_SESSION, _SUBAGENT = "crewline/session", "crewline/subagent"
_WAKE = "notifications/crewline/wake"
_UNTITLED = "New session - "
_AT_WORK = (State.WORKING, State.WAITING)
_LIMIT_STATUSES = (402, 429)
_LIMIT_SECONDS = 120
"""opencode retries a usage limit like any other error. Only the length of the wait tells."""


class OpencodeAdapter(Adapter):
    host = "opencode"
    max_wait = MAX_WAIT

    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._seats = Seats(hub)

    def arrival(self, hello: Hello) -> None:
        """One bridge serves all the sessions of an opencode process in one folder."""

    def arrival_of_call(self, hello: Hello, meta: Json, arguments: Json) -> Arrival | None:
        session_id = text(meta, _SESSION)[:200]
        return self._seats.arrival(hello, session_id) if session_id else None

    def runs_shell(self, session: Session, hello: Hello, ancestors: list[int]) -> bool:
        return session.notes.get("id") == hello.env.get("OPENCODE_SESSION_ID", "")

    def is_subagent(self, meta: Json, arguments: Json) -> bool:
        return meta.get(_SUBAGENT) is True

    def usage(self, session: Session) -> Usage:
        return Usage(*(session.notes.get(key) for key in ("tokens", "window", "resets_at")))

    def can_wake(self, session: Session) -> bool:
        return "id" in session.notes and any(link.push for link in session.links)

    def wake(self, session: Session, attempt: int) -> None:
        # After `/new` the old session is out of sight, and its context no longer wanted.
        ring = {"id": session.notes["id"], "text": RING, "fresh": session.notes["is_cleared"]}
        next(link.push for link in session.links if link.push)(_WAKE, ring)

    async def accompany(self, link: Link) -> None:
        """Mail may have come while a restarted hub had no way to push to this bridge."""

        def step() -> None:
            for session in self.hub.presence.sessions_on(link):
                self.hub.waking.consider(session.agent_id)

        self.hub.transactions.soon(step)

    async def hook(self, call: Call, event: Json) -> str:
        session = call.session
        if session is None:
            raise Refusal("unknown", "This event names no session.")
        call.by_subagent = event.get("by_subagent") is True
        self._seats.take(session, text(event, "session")[:200])
        self._note_facts(session, event)
        return json.dumps(await self._handle(call, session, event))

    async def _handle(self, call: Call, session: Session, event: Json) -> dict[str, Any]:
        hub = self.hub
        match event.get("event"):
            case "request":
                hidden = [name for name in hub.operations if not hub.allows(session, name)]
                news = {} if call.by_subagent else await self._request(call, session, event)
                return {"hidden": hidden, **news}
            case "before_tool":
                return asdict(await self._before_tool(call, session, event))
            case "after_shell":
                return {"warning": await hub.shell.after(hub.caller(call), text(event, "call"))}
            case "dialogs" if event.get("open"):
                hub.presence.note(session, Activity.ASKED_PERSON)
            case "dialogs" if session.state is State.WAITING:
                hub.presence.note(session, Activity.WORKED)
            case name if not call.by_subagent:
                self._follow(call, session, name, event)
        return {}

    def _follow(self, call: Call, session: Session, name: object, event: Json) -> None:
        hub = self.hub
        match name:
            case "busy" if session.state not in _AT_WORK:
                hub.waking.stop(session.agent_id)
                hub.presence.note(session, Activity.WORKED)
            case "retry" if (whole(event.get("at")) or 0) > hub.clock.now() + _LIMIT_SECONDS:
                hub.presence.remember(session, resets_at=whole(event["at"]), will_retry=True)
                hub.turns.ended(call, session, Activity.HIT_LIMIT)
            case "idle" if session.state in _AT_WORK:
                hub.presence.remember(session, resets_at=None, will_retry=False)
                hub.turns.ended(call, session, _ending(event))
            case "idle":
                hub.presence.remember(session, will_retry=False)
            case "compacted":
                hub.presence.remember(session, is_briefed=False)
            case "deleted":
                hub.transactions.soon(lambda: hub.presence.end(session))

    def _note_facts(self, session: Session, event: Json) -> None:
        tokens, window = whole(event.get("tokens")), whole(event.get("window"))
        self.hub.presence.remember(session, tokens=tokens, window=window)
        read, written = (whole(at(event, "spent", key)) for key in ("input", "output"))
        if read and written is not None:
            dollars = at(event, "spent", "dollars")
            spent = Spent(
                read, written, dollars if whole(dollars) is not None and dollars else None
            )
            self.hub.extension(Workers).note_spending(session, spent)
        if not (title := text(event, "title")).startswith(_UNTITLED):
            self.hub.turns.describe(session, title=title, cwd="")

    async def _request(self, call: Call, session: Session, event: Json) -> dict[str, Any]:
        """The model is about to be asked: the one moment at which it is told anything."""
        turns, briefing, notice = self.hub.turns, "", None
        prompt, is_mid_turn = text(event, "prompt"), session.state in _AT_WORK
        if not session.notes["is_briefed"]:
            self.hub.presence.remember(session, is_briefed=True)
            known_as = conversation(session.notes["id"])
            briefing = turns.conversation_began(session, known_as, is_fork=False, keeps_turn=True)
        if is_mid_turn and not prompt:
            mail = await turns.tool_boundary(call, session)
        else:
            if is_mid_turn:
                turns.worked(call, session)
            inbox = await turns.began(call, session, prompt)
            mail, notice = turns.framed(inbox), hooks.mail_notice(inbox).get("systemMessage")
        return {"text": "\n".join(filter(None, [briefing, mail])), "notice": notice}

    async def _before_tool(self, call: Call, session: Session, event: Json) -> Verdict:
        hub, agent = self.hub, self.hub.caller(call)
        hub.hear(call, agent.id)
        if event.get("tool") == "bash":
            return await hub.shell.before(agent, text(event, "command"), text(event, "call"))
        paths = filter(None, [text(event, "path"), *patched_paths(text(event, "patch"))])
        return hub.edits.before(agent, paths, call.link.hello.cwd)


def text(fields: Json, key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def _ending(event: Json) -> Activity:
    if at(event.get("error"), "status") in _LIMIT_STATUSES:
        return Activity.HIT_LIMIT
    # A turn that ends on its tool calls was aborted, or was refused a permission.
    is_complete = event.get("finish") not in (None, "tool-calls") and not event.get("error")
    return Activity.FINISHED if is_complete else Activity.WAS_STOPPED
