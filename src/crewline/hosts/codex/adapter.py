"""Codex's hook events, translated to and from the hub's own."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from crewline.core.agents import Activity, State
from crewline.core.patches import patched_paths
from crewline.core.transcript import TranscriptEntry
from crewline.core.wording.frames import PUSH_CHARACTERS
from crewline.handoff.renewal import Renewal
from crewline.hosts import hooks, transcripts
from crewline.hosts.codex import compaction
from crewline.hosts.codex.plugin import CONTEXT_BYTES
from crewline.hosts.codex.rollout import read_failure, read_remarks, read_tokens, read_usage
from crewline.hosts.codex.waker import ANCHOR, UNANSWERED, Waker
from crewline.hosts.hooks import Output
from crewline.hub.agents.adapter import Adapter, Json
from crewline.hub.base.clock import Timer
from crewline.hub.base.sessions import MAX_WAIT, Arrival, Call, Hello, Process, Session, Usage
from crewline.hub.mail.waking import RING

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

Event = Mapping[str, str]

_THREAD_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_LIMIT_ERROR = "usage_limit_exceeded"
_REJECTIONS = ("bad_request", "other")
_BRIEF_BYTES = CONTEXT_BYTES - 4_000  # the rest is for the briefing
_MAIL_BYTES = 3 * PUSH_CHARACTERS
_FIRST_LOOK_SECONDS, _LAST_LOOK_SECONDS = 0.05, 30


class CodexAdapter(Adapter):
    host = "codex"
    max_wait = MAX_WAIT

    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._waker = Waker(hub)
        self._renewal = hub.extension(Renewal)
        self._failing: dict[Session, Timer] = {}
        self._has_context: set[Session] = set()
        """Those whose next request already carries something of ours."""

    def arrival(self, hello: Hello) -> None:
        """Threads share a process and its environment, so only a call tells them apart."""

    def arrival_of_call(self, hello: Hello, meta: Json, arguments: Json) -> Arrival | None:
        thread_id = _root_thread(meta, arguments)
        if hello.role != "mcp" or not (
            isinstance(thread_id, str) and _THREAD_ID.fullmatch(thread_id)
        ):
            return None
        # A subagent may have a bridge of its own, which must not be taken for the session's.
        if self.is_subagent(meta, arguments) and (parent := self._session(thread_id)):
            return Arrival(parent.anchor, parent.process)
        return Arrival(ANCHOR + thread_id, Process.of(hello.pid))

    def runs_shell(self, session: Session, hello: Hello, ancestors: list[int]) -> bool:
        names = ("CODEX_THREAD_ID", "CODEX_SESSION_ID")
        return any(session.anchor == ANCHOR + hello.env.get(name, "") for name in names)

    def is_subagent(self, meta: Json, arguments: Json) -> bool:
        return _root_thread(meta, arguments) != meta.get("threadId")

    def usage(self, session: Session) -> Usage:
        return transcripts.usage_in(session.notes.get("transcript", ""), read_usage)

    def remarks(self, session: Session) -> list[TranscriptEntry]:
        return read_remarks(transcripts.all_rows(session.notes.get("transcript", "")))

    def room_for_brief(self, text: str) -> int:
        fitting = text.encode()[:_BRIEF_BYTES].decode(errors="ignore")
        return CONTEXT_BYTES if fitting == text else len(fitting)

    def tokens_in(self, transcript: str) -> int:
        return transcripts.tally(transcript, read_tokens)

    def can_wake(self, session: Session) -> bool:
        return session.has_hooks and self._waker.can_wake(session)

    def wake(self, session: Session, attempt: int) -> None:
        self._waker.wake(session)

    def forget(self, session: Session) -> None:
        self._waker.forget(session)
        self._stop_looking(session)
        self._has_context.discard(session)

    async def hook(self, call: Call, event: Json) -> str:
        fields = {key: value for key, value in event.items() if isinstance(value, str)}
        name = fields.get("hook_event_name", "")
        if name == "SessionEnd":
            self._thread_ended(fields)
            return ""
        output = await self._handle(call, call.session, name, fields) if call.session else {}
        return hooks.encoded(output, name)

    def _session(self, thread_id: str) -> Session | None:
        sessions = self.hub.presence.sessions()
        return next((each for each in sessions if each.anchor == ANCHOR + thread_id), None)

    def _thread_ended(self, event: Event) -> None:
        session = None if "agent_id" in event else self._session(event.get("session_id", ""))
        if session and not self._waker.is_reloading(session):
            self.hub.transactions.soon(lambda: self.hub.presence.end(session))

    async def _handle(self, call: Call, session: Session, name: str, event: Event) -> Output:
        if name == "PreToolUse":
            return await self._before_tool(call, event)
        if name == "PostToolUse":
            return await self._after_tool(call, session, event)
        if call.by_subagent:
            return {}  # a subagent's turn is not the session's, nor is the mail its to read
        if path := event.get("transcript_path"):
            self.hub.presence.remember(session, transcript=path[:4096])
        match name:
            case "SessionStart":
                return await self._session_start(call, session)
            case "PreCompact":
                await self._renewal.keep(session)
            case "PostCompact":
                await compaction.add_summary(self.hub, session)
            case "UserPromptSubmit":
                return await self._prompt(call, session, event)
            case _:
                self._follow(call, session, name, event)
        return {}

    def _follow(self, call: Call, session: Session, name: str, event: Event) -> None:
        """The events that need no answer."""
        match name:
            case "PreModelRequest":
                self._before_request(session, event)
            case "PostModelRequest":
                self._after_request(call, session, event)
            case "PermissionRequest":
                self.hub.presence.note(session, Activity.ASKED_PERSON)
            case "Stop":
                self.hub.turns.ended(call, session, Activity.FINISHED)
            case "Interrupt":
                self.hub.turns.ended(call, session, Activity.WAS_STOPPED)

    async def _session_start(self, call: Call, session: Session) -> Output:
        """It comes with a turn, never before one. After a compaction that may be mid-turn."""
        hub = self.hub
        self._waker.release(session)
        told = hub.turns.conversation_began(session, session.anchor, is_fork=False, keeps_turn=True)
        if hub.settings.value("handoff.auto", hub.caller(call)):
            told += f"\n{compaction.WISH}"
        # After a long brief, mail waits for the next tool's result or the turn's end.
        has_room = len(told.encode()) + _MAIL_BYTES < CONTEXT_BYTES
        is_due = has_room and session.state is State.WORKING
        if is_due and (news := await hub.turns.tool_boundary(call, session)):
            self._has_context.add(session)
            told += f"\n{news}"
        return hooks.context(told) | hooks.notice(self._renewal.news(session))

    async def _prompt(self, call: Call, session: Session, event: Event) -> Output:
        hub = self.hub
        is_ring = event.get("prompt") == RING
        if is_ring and not hub.mail.unread_count(session.agent_id):
            hub.abandon(call.link, call.number)
            if not hub.mail.unread_count(session.agent_id):  # it has waited in Codex's queue
                return {"decision": "block", "reason": "Crewline: that mail has been read already."}
        self._stop_looking(session)
        hub.turns.describe(session, title="", cwd=event.get("cwd", ""))
        inbox = await hub.turns.began(call, session, event.get("prompt", ""))
        return hooks.context(hub.turns.framed(inbox)) | hooks.mail_notice(inbox)

    def _before_request(self, session: Session, event: Event) -> None:
        """The only sign of a turn that no prompt began. It does not yet prove any mail read."""
        hub = self.hub
        self._stop_looking(session)
        if event.get("kind") == "sampling":
            self._has_context.discard(session)
            hub.waking.stop(session.agent_id)
            hub.presence.note(session, Activity.WORKED)

    def _after_request(self, call: Call, session: Session, event: Event) -> None:
        if event.get("status") == "failed":
            self._look_for_failure(session, event.get("turn_id", ""), _FIRST_LOOK_SECONDS)
        elif event.get("status") == "completed":
            self.hub.presence.remember(session, **{UNANSWERED: None})
            # A tool may finish, and be given mail, while the response that called it streams on.
            if event.get("kind") == "sampling" and session not in self._has_context:
                self.hub.turns.worked(call, session)

    def _look_for_failure(self, session: Session, turn_id: str, seconds: float) -> None:
        """No hook follows an error. Either Codex tries again, or its transcript ends the turn."""
        self._stop_looking(session)
        failure = transcripts.read_end(session.notes.get("transcript", ""), read_failure)
        if failure and failure.turn_id == turn_id:
            if failure.kind == _LIMIT_ERROR:
                # A provider that sends no rate-limit headers leaves the reset time only in here.
                self.hub.presence.remember(session, limit_notice=failure.message[:500])
                self.hub.turns.ended(None, session, Activity.HIT_LIMIT)
            elif failure.kind in _REJECTIONS and session.notes.get(UNANSWERED):
                self._try_again_by_prompt(session)
            else:
                self.hub.turns.ended(None, session, Activity.WAS_STOPPED)
        elif seconds < _LAST_LOOK_SECONDS:
            self._failing[session] = self.hub.clock.after(
                seconds, lambda: self._look_for_failure(session, turn_id, seconds * 2)
            )

    def _try_again_by_prompt(self, session: Session) -> None:
        """Not `turns.ended`, which would tell those who asked that no answer is coming."""
        hub = self.hub
        self._waker.undo_rejected(session)
        hub.presence.note(session, Activity.WAS_STOPPED)

        def step() -> None:
            hub.mailboxes.take_back(session.agent_id)
            hub.waking.consider(session.agent_id)

        hub.transactions.soon(step)

    def _stop_looking(self, session: Session) -> None:
        if timer := self._failing.pop(session, None):
            timer.cancel()

    async def _before_tool(self, call: Call, event: Event) -> Output:
        hub = self.hub
        agent, command = hub.caller(call), event.get("command", "")
        if event.get("tool_name") == "Bash":  # a patch in a heredoc comes again, as apply_patch
            command_id = event.get("tool_use_id", "")
            return hooks.decision(await hub.shell.before(agent, command, command_id))
        folder = event.get("cwd") or agent.cwd
        return hooks.decision(hub.edits.before(agent, patched_paths(command), folder))

    async def _after_tool(self, call: Call, session: Session, event: Event) -> Output:
        hub = self.hub
        warning = await hub.shell.after(hub.caller(call), event.get("tool_use_id", ""))
        news = ""
        if not call.by_subagent and session.state in (State.WORKING, State.WAITING):
            hub.presence.note(session, Activity.WORKED)
            # One script may call many tools, and the model sees nothing until it ends.
            if session not in self._has_context and (
                news := await hub.turns.tool_boundary(call, session)
            ):
                self._has_context.add(session)
        return hooks.context("\n".join(filter(None, [warning, news])))


def _root_thread(meta: Json, arguments: Json) -> object:
    """A subagent's is its parent's. Codex gives it beside a model's call, and inside a hook's."""
    named = meta.get("sessionId") if "callId" in meta else arguments.get("session_id")
    return named or meta.get("threadId")
