"""Gemini CLI as a worker. Under ACP it fires no tool hooks, so it must ask before every edit."""

import re
from pathlib import Path

from crewline.core.limits import Setback
from crewline.core.text import token
from crewline.core.workers import PermissionRequest
from crewline.git import worktrees
from crewline.hosts import rpc
from crewline.hosts.acp import AcpRunner, detail_of
from crewline.hosts.gemini import HOST, debug_log, extension, refusals, trust
from crewline.hosts.session import RING
from crewline.hosts.transcripts import at, objects, text_at, whole
from crewline.workers.runner import (
    CalledTool,
    Environment,
    Events,
    Failed,
    Json,
    Ready,
    RunsOn,
    Say,
    Spent,
    set_back,
)

_READ_ONLY = Path(__file__).with_name("read-only.toml")
_PREVIEW = re.compile(r"auto-gemini-3|gemini-3(?:\.1)?-(?:pro|flash)-preview(?:-customtools)?")
"""For an account that has no previews, Gemini CLI puts another model in the place of these."""


class GeminiRunner(AcpRunner):
    host = HOST
    has_tool_hooks = False

    @staticmethod
    def plugin(environment: Environment) -> Path:
        return Path(HOST.folder(environment), "extensions", extension.NAME, extension.MANIFEST)

    def arguments(self) -> list[str]:
        asking = ["--admin-policy", str(_READ_ONLY)] if self.permissions == "read" else []
        model = ["--model", self.model] if self.model else []
        return ["--acp", "--approval-mode", "default", *asking, *model]

    def opening(self, folders: list[str], environment: Environment) -> list[str]:
        return [f"--include-directories={each}" for each in folders]

    def variables(self, environment: Environment) -> dict[str, str]:
        original = worktrees.original_of(self.cwd)
        trusting = trust.inherited(self.cwd, original, environment) if original else {}
        return {**trusting, debug_log.VARIABLE: str(self._log)}

    def on_session(self) -> Events:
        """In a folder that it does not trust it has none of our tools, and only this shows it."""
        yield self._set_mode("autoEdit")

    def prompt(self, text: str) -> Events:
        memory, lost = self.memory, self.lost_prompt()
        if lost not in ("", RING, text):  # as on a host that keeps it. Any prompt brings the mail.
            text = lost if text == RING else f"{lost}\n\n{text}"
        memory.update(unanswered=text, is_lost=False)
        debug_log.clear(self._log)
        if memory.pop("has_fallen_back", False):
            yield self.call("session/set_model", sessionId=memory["session"], modelId=self._model)
        yield from super().prompt(text)

    def lost_prompt(self) -> str:
        return str(self.memory.get("unanswered", "")) if self.memory.get("is_lost") else ""

    def on_result(self, method: str, result: Json) -> Events:
        if method == "session/set_mode":
            yield Ready() if self.memory["mode"] == "default" else self._set_mode("default")
        elif method == "session/new" and (model := self._withheld(result)):
            yield Failed(
                f"This account has no access to {token(model)}, and Gemini CLI would use another "
                "model in its place. Choose one that `/model` offers."
            )
        elif method == "session/prompt" and self._has_fallen_back():
            self.memory["has_fallen_back"] = True
            yield from self.on_usage(result.get("usage") or {})
            yield set_back(refusals.of_fallback(self._model))
        else:
            used = objects(at(result, "_meta", "quota", "model_usage"))
            if not self._model.startswith("auto"):  # an alias or an older name has been resolved
                yield from (RunsOn(str(each["model"])) for each in used)
            yield from super().on_result(method, result)

    def on_error(self, method: str, error: Json) -> Events:
        if method == "session/set_mode" and "untrusted" in str(error):
            folder = worktrees.original_of(self.cwd) or self.cwd
            yield Failed(
                f"Gemini CLI does not trust {token(folder)}. Run `gemini` there, and trust it."
            )
        elif method != "session/set_model":  # a hook still keeps it from the other model
            self.memory["is_lost"] = self.setback_of(error) is not None
            yield from super().on_error(method, error)

    def answer(self, request: PermissionRequest, denial: str) -> Events:
        """The model is told no reason for a rejection, but is shown an error that is a string."""
        (verdict,) = super().answer(request, denial)
        yield rpc.failure(request.id, denial) if denial else verdict

    def setback_of(self, error: Json) -> Setback | None:
        logged = debug_log.last_error(self._log)
        words = logged if logged and error["code"] == 429 else detail_of(error)
        return refusals.setback_in(words, error["code"], self._model) or super().setback_of(error)

    def command_of(self, call: Json) -> str:
        """It tells no arguments, but a shell call's title is its command."""
        is_shell = call["toolCallId"].startswith(f"{extension.SHELL_TOOL}__")
        return str(call["title"]) if is_shell else ""

    def outcome_of(self, call: Json) -> str:
        return "" if call.get("kind") == "execute" else str(call.get("content"))

    def on_update(self, update: Json) -> Events:
        if update["sessionUpdate"] in ("tool_call", "usage_update"):
            self.memory.pop("unanswered", None)  # it drops a prompt only with its first request
            debug_log.shorten(self._log)
        if update["sessionUpdate"] == "tool_call":
            yield CalledTool()
        elif update["sessionUpdate"] == "usage_update":
            # One request's tokens, both ways. They count as input until the turn's result tells.
            memory, used = self.memory, whole(update["used"]) or 0
            memory["in_turn"] = memory.get("in_turn", 0) + used
            # It does not say what was cached, but each request repeats the one before.
            memory["cached"] = memory.get("cached", 0) + min(used, memory.get("used", 0))
            memory["used"] = used
            read, written = memory.get("tokens", (0, 0))
            yield Spent(read + memory["in_turn"], written, cached_tokens=memory["cached"])

    def on_usage(self, usage: Json) -> Events:
        read, written = self.memory.get("tokens", (0, 0))
        in_turn = self.memory.pop("in_turn", 0)
        read += whole(usage.get("inputTokens")) or in_turn
        written += sum(whole(usage.get(key)) or 0 for key in ("outputTokens", "thoughtTokens"))
        self.memory["tokens"] = read, written
        yield Spent(read, written, cached_tokens=self.memory.get("cached", 0))

    @property
    def _log(self) -> Path:
        return self.folder / debug_log.NAME

    @property
    def _model(self) -> str:
        return str(self.memory.get("model") or self.model)

    def _withheld(self, session: Json) -> str:
        """The chosen model, if Gemini CLI would not use it."""
        chosen = self.model or text_at(session, "models", "currentModelId")
        offered = objects(at(session, "models", "availableModels"))
        has_previews = any(_PREVIEW.fullmatch(text_at(each, "modelId")) for each in offered)
        return chosen if _PREVIEW.fullmatch(chosen) and not has_previews else ""

    def _has_fallen_back(self) -> bool:
        """Then the adapter has refused the other model's request, which has ended the turn."""
        return refusals.falls_back(self._model) and debug_log.has_fallen_back(self._log)

    def _set_mode(self, mode: str) -> Say:
        self.memory["mode"] = mode
        return self.call("session/set_mode", sessionId=self.memory["session"], modeId=mode)
