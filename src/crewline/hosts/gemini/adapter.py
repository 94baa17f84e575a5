"""Gemini CLI's hook events, translated to and from the hub's own."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from crewline.core.agents import Activity, State
from crewline.core.errors import Refusal
from crewline.core.text import listed
from crewline.core.transcript import TranscriptEntry
from crewline.handoff.renewal import Renewal
from crewline.hosts import hooks, transcripts
from crewline.hosts.gemini.extension import EDIT_TOOLS, SHELL_TOOL, SUBAGENT_TOOL
from crewline.hosts.gemini.handoff import LAST_STEP, NARRATE, SECOND_STEP, Handoff
from crewline.hosts.gemini.transcript import read_remarks, read_tokens, read_usage
from crewline.hosts.hooks import Output
from crewline.hosts.transcripts import at
from crewline.hub.agents.adapter import Adapter, Json
from crewline.hub.base.sessions import MAX_WAIT, Arrival, Call, Hello, Process, Session, Usage
from crewline.hub.leases.edits import Verdict
from crewline.hub.mail.waking import RING
from crewline.hub.turns import OURS

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_NO_REPLY = "[no response text]"
_LONG_RESULT = 20_000
_MAX_WARNINGS = 10
_MAIL_ID = re.compile(r'<crewline-mail id="([^"]+)"')
_ENTITY = re.compile(r"&(?=lt|gt|amp|#)", re.IGNORECASE)


@dataclass(slots=True)
class _Turn:
    warnings: list[str] = field(default_factory=list)
    """They wait for a tool's result, since a hook before a tool can only deny it."""
    shown: list[str] = field(default_factory=list)
    """The ids of the mail that hooks have added to it."""
    is_ending: bool = False
    """The host is asking whether to stop: the one moment at which it can be made to go on."""
    must_go_on: bool = False
    is_in_vain: bool = False
    """It was started for mail, and none came with it."""


class GeminiAdapter(Adapter):
    host = "gemini"
    max_wait = MAX_WAIT

    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._turns: defaultdict[Session, _Turn] = defaultdict(_Turn)
        self._renewal = hub.extension(Renewal)
        self._handoff = Handoff(hub)

    def arrival(self, hello: Hello) -> Arrival:
        """A session is its host process, the parent of both its server and its hooks."""
        process = Process.of(hello.ppid)
        if not process.pid:
            raise Refusal("unknown", "The Gemini CLI process behind this connection has ended.")
        session_id = hello.env.get("GEMINI_SESSION_ID")  # only hooks are told it
        anchor = f"process:gemini:{process.pid}:{process.started}"
        return Arrival(anchor, process, _conversation(session_id) if session_id else None)

    def runs_shell(self, session: Session, hello: Hello, ancestors: list[int]) -> bool:
        return session.process.pid in ancestors

    def is_delegating(self, session: Session) -> bool:
        return _subagents(session) > 0

    def usage(self, session: Session) -> Usage:
        return transcripts.usage_in(session.notes.get("transcript", ""), read_usage)

    def remarks(self, session: Session) -> list[TranscriptEntry]:
        return read_remarks(transcripts.all_rows(session.notes.get("transcript", "")))

    def opens_fresh(self, session: Session) -> bool:
        return self._handoff.is_possible(session)

    def tokens_in(self, transcript: str) -> int:
        return transcripts.tally(transcript, read_tokens)

    def can_wake(self, session: Session) -> bool:
        return self._turns[session].is_ending

    def wake(self, session: Session, attempt: int) -> None:
        self._turns[session].must_go_on = True

    def forget(self, session: Session) -> None:
        self._turns.pop(session, None)

    async def hook(self, call: Call, event: Json) -> str:
        session = call.session
        assert session is not None
        name = _text(event, "hook_event_name")
        self.hub.presence.remember(session, transcript=_text(event, "transcript_path")[:4096])
        return hooks.encoded(await self._handle(call, session, name, event), name)

    async def _handle(self, call: Call, session: Session, name: str, event: Json) -> Output:
        match name:
            case "SessionStart":
                # Context given here is lost after `/clear`, so the next prompt brings the briefing.
                self._begin_conversation(session, event, keeps_turn=False)
                self.hub.presence.remember(session, briefed=None, subagents=0, narrating=None)
            case "PreCompress":
                await self._renewal.keep(session)
                self.hub.presence.remember(session, briefed=None)
            case "BeforeAgent" if _text(event, "prompt") == NARRATE:
                step = self._handoff.notice(session, SECOND_STEP)
                return _context(await self._handoff.begin_narrative(session)) | step
            case "BeforeModel" if not _subagents(session):
                return await self._handoff.before_request(session) or self._handoff.notice(session)
            case "BeforeAgent":
                return await self._prompt(call, session, event)
            case "BeforeTool":
                return await self._before_tool(call, session, event)
            case "AfterTool":
                return await self._after_tool(call, session, event)
            case "Notification" if event.get("notification_type") == "ToolPermission":
                self.hub.presence.note(session, Activity.ASKED_PERSON)
            case "AfterAgent":
                return await self._end_turn(call, session, event)
        return {}

    async def _prompt(self, call: Call, session: Session, event: Json) -> Output:
        hub = self.hub
        is_fresh = _text(event, "prompt").startswith(OURS)
        self._handoff.learn_of(session, _text(event, "cwd"))
        if self._handoff.is_narrating(session):
            await self._handoff.end_narrative(session, "", "it was interrupted")
        if session.state in (State.WORKING, State.WAITING) and not is_fresh:
            # Esc fires no hook, and takes the whole turn out of the conversation.
            hub.turns.ended(call, session, Activity.WAS_STOPPED)
            hub.presence.remember(session, briefed=None, subagents=0, was_cut=False)
        briefing = await self._briefing_if_due(session, event)
        hub.turns.describe(session, title="", cwd=_text(event, "cwd"))
        is_for_mail = _text(event, "prompt") == RING
        inbox = await hub.turns.began(call, session, _text(event, "prompt"))
        shown = [mail.id for mail in inbox.messages]
        dropped = listed(each for each in self._turns[session].shown if each not in shown)
        self._turns[session] = _Turn(shown=shown, is_in_vain=is_for_mail and not shown)
        reminder = dropped and f"A cancelled turn had read {dropped}: see inbox(id=…)."
        notice = self._handoff.notice(session, LAST_STEP) if is_fresh else hooks.mail_notice(inbox)
        return _context(briefing, reminder, hub.turns.framed(inbox)) | notice

    async def _before_tool(self, call: Call, session: Session, event: Json) -> Output:
        hub = self.hub
        tool, agent, verdict = event.get("tool_name"), hub.caller(call), Verdict()
        self._worked(call, session)
        if not _subagents(session) and (refusal := await self._handoff.before_tool(session)):
            return refusal
        if tool == SUBAGENT_TOOL:
            hub.presence.remember(session, subagents=_subagents(session) + 1)
        elif tool == SHELL_TOOL:
            command = _text(event, "tool_input", "command")
            verdict = await hub.shell.before(agent, command, _command_id(session, event))
        elif tool in EDIT_TOOLS and (path := _text(event, "tool_input", "file_path")):
            verdict = hub.edits.before(agent, [path], _text(event, "cwd") or agent.cwd)
        self._warn(session, verdict.warning)
        return {"decision": "deny", "reason": verdict.denial} if verdict.denial else {}

    async def _after_tool(self, call: Call, session: Session, event: Json) -> Output:
        hub = self.hub
        tool = event.get("tool_name")
        if tool == SUBAGENT_TOOL:
            hub.presence.remember(session, subagents=max(0, _subagents(session) - 1))
        self._worked(call, session)
        if tool == SHELL_TOOL:
            warning = await hub.shell.after(hub.caller(call), _command_id(session, event))
            self._warn(session, warning)
        if not _keeps_context(event.get("tool_response")):
            return {}
        turn = self._turns[session]
        warnings, turn.warnings = turn.warnings, []
        if _subagents(session):
            return _context(*warnings)
        briefing = await self._briefing_if_due(session, event)
        news = await hub.turns.tool_boundary(call, session)
        turn.shown += _MAIL_ID.findall(news)
        return _context(*warnings, briefing, news)

    async def _end_turn(self, call: Call, session: Session, event: Json) -> Output:
        has_failed = _text(event, "prompt_response") == _NO_REPLY
        self.hub.presence.remember(session, subagents=0)
        if cleared := await self._handoff.after_turn(session, has_failed=has_failed):
            self.hub.presence.remember(session, briefed=None)
            return cleared
        turn = self._turns[session]
        turn.is_ending = not turn.is_in_vain
        if not has_failed:
            self.hub.turns.ended(call, session, Activity.FINISHED)
        else:  # a request that fails is taken out of the conversation, with its briefing
            self.hub.presence.remember(session, briefed=None)
            self.hub.turns.ended(call, session, Activity.WAS_STOPPED)
        del self._turns[session]
        if turn.must_go_on:
            # The reason becomes a message from the user, so it must never hold a peer's words.
            return {"decision": "deny", "reason": RING}
        return self._handoff.notice(session)

    def _worked(self, call: Call, session: Session) -> None:
        if _subagents(session):  # its work says nothing of what the parent has seen
            self.hub.presence.note(session, Activity.WORKED)
        else:
            self.hub.turns.worked(call, session)

    def _warn(self, session: Session, warning: str) -> None:
        turn = self._turns[session]
        if warning:
            turn.warnings = [*turn.warnings, warning][-_MAX_WARNINGS:]

    async def _briefing_if_due(self, session: Session, event: Json) -> str:
        """No hook tells of `/resume` or of automatic compression, so look for their traces."""
        conversation, tokens = _text(event, "session_id")[:200], self.usage(session).tokens
        has_shrunk = tokens is not None and tokens < session.notes.get("tokens", 0) / 2
        is_new = session.notes.get("briefed") != conversation
        if has_shrunk and not is_new:  # the transcript still has what compression took
            await self._renewal.keep(session, tokens=session.notes["tokens"])
        is_due = has_shrunk or is_new
        self.hub.presence.remember(session, briefed=conversation)
        if tokens or is_due:
            self.hub.presence.remember(session, tokens=tokens or 0)
        return self._begin_conversation(session, event, keeps_turn=True) if is_due else ""

    def _begin_conversation(self, session: Session, event: Json, *, keeps_turn: bool) -> str:
        conversation = _conversation(_text(event, "session_id"))
        return self.hub.turns.conversation_began(
            session, conversation, is_fork=False, keeps_turn=keeps_turn
        )


def _conversation(session_id: str) -> str:
    return f"conversation:gemini:{session_id[:200]}"


def _text(event: Json, *keys: str) -> str:
    value = at(event, *keys)
    return value if isinstance(value, str) else ""


def _subagents(session: Session) -> int:
    """How many are running. No event says whose it is, but their parent waits for them."""
    return int(session.notes.get("subagents", 0))


def _command_id(session: Session, event: Json) -> str:
    """The host gives a tool call no id."""
    return f"{session.anchor}:{_text(event, 'tool_input', 'command')}"


def _keeps_context(response: object) -> bool:
    """What a hook adds is dropped from a failed result, and may be cut from a long one."""
    return not at(response, "error") and len(str(at(response, "llmContent"))) < _LONG_RESULT


def _context(*parts: str) -> Output:
    """The host turns our frames' `<` into `&lt;`, so a text's own `&lt;` must become unlike it."""
    return hooks.context(_ENTITY.sub("&amp;", "\n".join(filter(None, parts))))
