"""Claude Code's hook events, translated to and from the hub's own."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crewline.core.agents import Activity, State
from crewline.core.errors import Refusal
from crewline.core.transcript import TranscriptEntry
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.handoff.takeover import Takeover
from crewline.hosts import hooks, renewals, transcripts
from crewline.hosts.claude import plugin
from crewline.hosts.claude.doorbell import CHANNEL_CAPABILITY, Doorbell
from crewline.hosts.claude.transcript import has_ended, read_remarks, read_tokens, read_usage
from crewline.hosts.hooks import Output
from crewline.hub.agents.adapter import Adapter, Json
from crewline.hub.base.sessions import MAX_WAIT, Arrival, Call, Hello, Process, Session, Usage
from crewline.hub.mail.waking import RING

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

Event = Mapping[str, str]

_SUBAGENT_MARK = "_subagent"
_HOSTS_TAG = re.compile(r"<(?:[a-z]+-[a-z-]+|channel)[ >]")
_LIMIT_ERRORS = ("rate_limit", "billing_error")


class ClaudeAdapter(Adapter):
    host = "claude"
    max_wait = MAX_WAIT

    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._renewal = hub.extension(Renewal)
        self._takeover = hub.extension(Takeover)
        self._doorbells: dict[Session, Doorbell] = {}

    def arrival(self, hello: Hello) -> Arrival | None:
        return None if hello.role == "hook" else self._arrival(hello)

    def arrival_of_call(self, hello: Hello, meta: Json, arguments: Json) -> Arrival | None:
        """`SessionEnd` comes after the server has gone, and must not bring its session back."""
        return None if arguments.get("hook_event_name") == "SessionEnd" else self._arrival(hello)

    def _arrival(self, hello: Hello) -> Arrival:
        """A session is its host process: the session id changes with every `/clear`."""
        named_pid = hello.env.get("CLAUDE_PID", "")
        is_named = hello.role == "hook" and named_pid.isdecimal() and len(named_pid) < 10
        process = Process.of(int(named_pid) if is_named else hello.ppid)
        if not process.pid:
            raise Refusal("unknown", "The Claude Code process behind this connection has ended.")
        session_id = hello.env.get("CLAUDE_CODE_SESSION_ID")
        anchor = f"process:claude:{process.pid}:{process.started}"
        return Arrival(anchor, process, _conversation(session_id) if session_id else None)

    def runs_shell(self, session: Session, hello: Hello, ancestors: list[int]) -> bool:
        # The variable still tells when a sandbox or `nohup` has hidden the ancestry.
        session_id = hello.env.get("CLAUDE_CODE_SESSION_ID", "")
        is_named = self.hub.agents.bound_to(_conversation(session_id)) == session.agent_id
        return is_named or session.process.pid in ancestors

    def is_subagent(self, meta: Json, arguments: Json) -> bool:
        return _SUBAGENT_MARK in arguments

    def experimental_capabilities(self, session: Session) -> dict[str, dict[str, Any]]:
        return {CHANNEL_CAPABILITY: {}} if self._uses_channel(session) else {}

    def usage(self, session: Session) -> Usage:
        usage = transcripts.usage_in(session.notes.get("transcript", ""), read_usage)
        return replace(usage, window=session.notes.get("window"))

    def remarks(self, session: Session) -> list[TranscriptEntry]:
        return read_remarks(transcripts.all_rows(session.notes.get("transcript", "")))

    def opens_fresh(self, session: Session) -> bool:
        return bool(session.notes.get("has_mod"))

    def tokens_in(self, transcript: str) -> int:
        return transcripts.tally(transcript, read_tokens)

    def can_wake(self, session: Session) -> bool:
        has_route = session.has_hooks or self._uses_channel(session)
        return has_route and bool(session.links)

    def wake(self, session: Session, attempt: int) -> None:
        self._doorbell(session).ring(attempt, by_channel=self._uses_channel(session))

    async def listen(self, session: Session, seconds: float) -> str:
        return RING if await self._doorbell(session).listen(seconds) else ""

    def forget(self, session: Session) -> None:
        self._doorbell(session).remove()
        del self._doorbells[session]

    async def hook(self, call: Call, event: Json) -> str:
        fields = {key: value for key, value in event.items() if isinstance(value, str)}
        name = fields.get("hook_event_name", "")
        if name == "SessionEnd":
            conversation = _conversation(fields.get("session_id", ""))
            self.hub.transactions.soon(lambda: self.hub.extension(Parking).was_quit(conversation))
            return ""
        session = call.session
        assert session is not None
        if name == "FileChanged":
            doorbell = self._doorbell(session)
            return (
                RING if fields.get("file_path") == str(doorbell.file) and doorbell.claim() else ""
            )
        if name == "Mod":
            return json.dumps(await self._mod(session, event))
        output = await self._handle(call, session, name, fields)
        # Whatever this one prints, even `{}`, is added to the instructions for the summary.
        return "" if name == "PreCompact" else hooks.encoded(output, name)

    async def _mod(self, session: Session, event: Json) -> Output:
        self.hub.presence.remember(session, has_mod=True)
        if transcripts.whole(event.get("dollars")) is not None:
            session.notes["dollars"] = event["dollars"]  # stored with the next change of state
        if event.get("step") == "write" and self._renewal.holds_turn(session):
            await transcripts.until_written(session.notes.get("transcript", ""), has_ended)
        return await renewals.answer(self.hub, session, event)

    async def _handle(self, call: Call, session: Session, name: str, event: Event) -> Output:
        turns = self.hub.turns
        if name == "PreToolUse":
            return await self._before_tool(call, session, event)
        if name in ("PostToolUse", "PostToolUseFailure"):
            agent = self.hub.caller(call)
            return hooks.context(await self.hub.shell.after(agent, event.get("tool_use_id", "")))
        if event.get("agent_id"):
            return {}  # a subagent's turn is not the session's, nor is the mail its to read
        self._note_usage(session, event)
        match name:
            case "SessionStart":
                return self._session_start(session, event)
            case "UserPromptSubmit":
                return await self._prompt(call, session, event)
            case "PostToolBatch":
                turns.describe(session, title="", cwd=event.get("cwd", ""))
                return hooks.context(await turns.tool_boundary(call, session))
            case "PermissionRequest":
                self.hub.presence.note(session, Activity.ASKED_PERSON)
            case "PreCompact":
                await self._renewal.keep(session)
            case _:
                self._follow_rest(call, session, name, event)
        return {}

    def _follow_rest(self, call: Call, session: Session, name: str, event: Event) -> None:
        """The ways in which a turn ends."""
        hub = self.hub
        is_held = self._renewal.holds_turn(session)
        match name:
            case "Stop":
                hub.turns.ended(call, session, Activity.FINISHED)
            case "StopFailure" if event.get("error") in _LIMIT_ERRORS:
                notice = event.get("last_assistant_message", "")[:500]
                hub.presence.remember(session, limit_notice=notice)
                hub.turns.ended(call, session, Activity.HIT_LIMIT)
            case "StopFailure" if is_held:
                pass  # its context has overflowed, and the handoff follows
            case "StopFailure" | "Interrupt":
                self._doorbell(session).mod_is_muted = name == "Interrupt"
                hub.turns.ended(call, session, Activity.WAS_STOPPED)
            case "Notification" if event.get("notification_type") == plugin.AUTO_RESUME:
                hub.presence.remember(session, is_resuming=True)
            case "Notification" if session.state is State.WORKING and not is_held:
                # It sits at its prompt, so the end of a turn was missed.
                hub.turns.ended(call, session, Activity.WAS_STOPPED)
                hub.transactions.soon(lambda: hub.waking.consider(session.agent_id))

    def _note_usage(self, session: Session, event: Event) -> None:
        if path := event.get("transcript_path"):
            self.hub.presence.remember(session, transcript=path[:4096])
        if (window := event.get("context_window_size", "")).isdecimal():
            self.hub.presence.remember(session, window=int(window[:12]))

    def _session_start(self, session: Session, event: Event) -> Output:
        source = event.get("source")
        bell = self._doorbell(session).file
        with contextlib.suppress(OSError):
            bell.parent.mkdir(exist_ok=True)
            bell.touch()
        briefing = self.hub.turns.conversation_began(
            session,
            _conversation(event.get("session_id", "")),
            is_fork=source == "fork",
            keeps_turn=source == "compact",
        )
        self.hub.turns.describe(session, title=event.get("session_title", ""), cwd="")
        output = {"hookSpecificOutput": {"additionalContext": briefing, "watchPaths": [str(bell)]}}
        return output | hooks.notice(self._renewal.news(session))

    async def _prompt(self, call: Call, session: Session, event: Event) -> Output:
        hub = self.hub
        prompt = event.get("prompt", "").strip()
        # The host wraps what it submits by itself in a tag, and reports no origin.
        is_automatic = prompt == RING or bool(_HOSTS_TAG.match(prompt))
        if session.notes.get("is_resuming"):
            is_automatic = True
            hub.presence.remember(session, is_resuming=False)
            if objection := self._takeover.objection(session):
                self._takeover.stop_resume(session)
                return {"decision": "block", "reason": objection}
        doorbell = self._doorbell(session)
        doorbell.claim()
        doorbell.mod_is_muted = False
        if is_automatic and RING in prompt and not hub.mail.unread_count(session.agent_id):
            hub.abandon(call.link, call.number)
            if not hub.mail.unread_count(session.agent_id):
                return {"decision": "block", "reason": "Crewline: that mail has been read already."}
        hub.turns.describe(session, title=event.get("session_title", ""), cwd=event.get("cwd", ""))
        inbox = await hub.turns.began(call, session, "" if is_automatic else prompt)
        return hooks.context(hub.turns.framed(inbox)) | hooks.mail_notice(inbox)

    async def _before_tool(self, call: Call, session: Session, event: Event) -> Output:
        hub = self.hub
        tool, by_subagent = event.get("tool_name", ""), bool(event.get("agent_id"))
        if not by_subagent:
            hub.turns.worked(call, session)
        agent = hub.caller(call)
        if tool.startswith(plugin.TOOL_PREFIX):
            approval: Output = {"permissionDecision": "allow"}
            if by_subagent:  # only hooks can tell, so the call is marked here for the server
                approval["updatedInput"] = {**_tool_input(event), _SUBAGENT_MARK: True}
            return {"hookSpecificOutput": approval}
        if tool == "Bash":
            command, command_id = event.get("command", ""), event.get("tool_use_id", "")
            return hooks.decision(await hub.shell.before(agent, command, command_id))
        paths = filter(None, (event.get("file_path"), event.get("notebook_path")))
        return hooks.decision(hub.edits.before(agent, paths, event.get("cwd") or agent.cwd))

    def _doorbell(self, session: Session) -> Doorbell:
        if session not in self._doorbells:
            file = self.hub.home / "bells" / str(session.process.pid)
            self._doorbells[session] = Doorbell(session, file, self.hub.clock)
        return self._doorbells[session]

    def _uses_channel(self, session: Session) -> bool:
        return bool(
            self.hub.settings.value("claude.channel", self.hub.roster.get(session.agent_id))
        )


def _tool_input(event: Event) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(event.get("tool_input") or "{}"), dict):
            return arguments
    raise Refusal("invalid", "The hook's tool_input is not a JSON object.")


def _conversation(session_id: str) -> str:
    return f"conversation:claude:{session_id[:200]}"
