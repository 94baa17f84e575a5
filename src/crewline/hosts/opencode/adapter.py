"""What opencode's plugin reports, translated to and from the hub's own events."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from crewline.core.agents import Activity, State
from crewline.core.errors import Refusal
from crewline.core.patches import patched_paths
from crewline.core.transcript import TranscriptEntry
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.renewal import REFUSAL, Renewal
from crewline.handoff.takeover import Takeover
from crewline.hosts import hooks, renewals
from crewline.hosts.opencode.history import read_remarks
from crewline.hosts.opencode.sessions import Seats, conversation
from crewline.hosts.transcripts import at, whole
from crewline.hub.agents.adapter import Adapter, Json
from crewline.hub.base.sessions import MAX_WAIT, Arrival, Call, Hello, Link, Session, Usage
from crewline.hub.leases.edits import Verdict
from crewline.hub.mail.waking import RING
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
    hides_tools = True
    max_wait = MAX_WAIT

    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._seats = Seats(hub)
        self._renewal = hub.extension(Renewal)
        self._takeover = hub.extension(Takeover)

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

    def remarks(self, session: Session) -> list[TranscriptEntry]:
        return read_remarks(session.notes.get("database", ""), session.notes.get("id", ""))

    def opens_fresh(self, session: Session) -> bool:
        """Only a screen follows the work to another session. A program would take it for ended."""
        return bool(session.notes.get("has_screen")) and not session.notes.get("is_headless")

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
        answer = await self._handle(call, session, event)
        if news := [*answer.pop("news", ()), *self._renewal.news(session)]:
            journal = self.hub.extension(ConversationLogs).of(session)
            answer |= {"news": news, "is_failure": journal.has_failed or journal.is_paused}
        return json.dumps(answer)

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
                return await self._steer(call, session, name, event)
        return {}

    async def _steer(
        self, call: Call, session: Session, name: object, event: Json
    ) -> dict[str, Any]:
        """The events at which the work may move on, or prove to have."""
        hub = self.hub
        match name:
            case "handoff":
                return await renewals.answer(hub, session, event)
            case "heir":
                hub.presence.remember(session, heir=text(event, "heir")[:200])
                return {"is_noted": True}
            case "compacting":
                if prompt := text(event, "prompt"):  # it compacts before a prompt's request
                    hub.turns.begin(session, prompt)
                self._follow(call, session, "busy", event)
                if event.get("is_automatic") and self._is_due(session, event, would_compact=True):
                    return {"stop": True}
                await self._renewal.keep(session)
            case "resume" if session.state is State.LIMITED:
                if objection := self._takeover.objection(session):
                    return {"objection": objection.removeprefix("Crewline: ")}
                hub.presence.remember(session, resets_at=None, will_retry=False)
                hub.turns.begin(session, "")
            case "idle" if session.state is State.LIMITED and event.get("was_cut"):
                hub.presence.remember(session, resets_at=None, will_retry=False)
                self._takeover.stop_resume(session)
            case "idle" if session.state in _AT_WORK and self._hands_off(session, event):
                return {"hand_off": True}
            case _:
                self._follow(call, session, name, event)
        return {}

    def _is_due(self, session: Session, event: Json, *, would_compact: bool = False) -> bool:
        return self.opens_fresh(session) and self._renewal.check(
            session, renewals.gauge(event), would_compact=would_compact
        )

    def _hands_off(self, session: Session, ending: Json) -> bool:
        """After Esc the operator has the floor, and the handoff waits for the next turn."""
        has_overflowed = at(ending.get("error"), "name") == "ContextOverflowError"
        may = ending.get("was_cut") or has_overflowed or _ending(ending) is Activity.FINISHED
        return bool(may) and self._is_due(session, ending, would_compact=has_overflowed)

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
        self.hub.presence.remember(
            session,
            tokens=tokens,
            window=window,
            database=text(event, "database")[:4096],
            is_headless=event.get("is_headless") is True,
        )
        read, written = (whole(at(event, "spent", key)) for key in ("input", "output"))
        if read and written is not None:
            dollars = at(event, "spent", "dollars")
            price = dollars if whole(dollars) is not None and dollars else None
            spent = Spent(read, written, price, whole(at(event, "spent", "cached")) or 0)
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
            if self._is_due(session, event):
                turns.worked(call, session)
                return {"stop": True}
            mail = await turns.tool_boundary(call, session)
        else:
            if is_mid_turn:
                turns.worked(call, session)
            inbox = await turns.began(call, session, prompt)
            if self._is_due(session, event):  # only now, since a prompt ends a pause
                self.hub.abandon(call.link, call.number)
                return {"text": briefing, "stop": True}
            mail, notice = turns.framed(inbox), hooks.mail_notice(inbox).get("systemMessage")
        return {"text": "\n".join(filter(None, [briefing, mail])), "notice": notice}

    async def _before_tool(self, call: Call, session: Session, event: Json) -> Verdict:
        hub, agent = self.hub, self.hub.caller(call)
        hub.hear(call, agent.id)
        if not call.by_subagent and self._is_due(session, event):
            return Verdict(denial=REFUSAL)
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
