"""Gemini CLI as a worker. Under ACP it fires no tool hooks, so it must ask before every edit."""

from pathlib import Path

from crewline.core.limits import Setback, Trouble
from crewline.core.text import token
from crewline.core.workers import PermissionRequest
from crewline.git import worktrees
from crewline.hosts import rpc
from crewline.hosts.acp import AcpRunner, detail_of
from crewline.hosts.gemini import HOST, extension, trust
from crewline.hosts.transcripts import whole
from crewline.workers.runner import CalledTool, Environment, Events, Failed, Json, Ready, Say, Spent

_READ_ONLY = Path(__file__).with_name("read-only.toml")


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
        return trust.inherited(self.cwd, original, environment) if original else {}

    def on_session(self) -> Events:
        """In a folder that it does not trust it has none of our tools, and only this shows it."""
        yield self._set_mode("autoEdit")

    def on_result(self, method: str, result: Json) -> Events:
        if method != "session/set_mode":
            yield from super().on_result(method, result)
        elif self.memory["mode"] == "default":
            yield Ready()
        else:
            yield self._set_mode("default")

    def on_error(self, method: str, error: Json) -> Events:
        if method == "session/set_mode" and "untrusted" in str(error):
            folder = worktrees.original_of(self.cwd) or self.cwd
            yield Failed(
                f"Gemini CLI does not trust {token(folder)}. Run `gemini` there, and trust it."
            )
        else:
            yield from super().on_error(method, error)

    def answer(self, request: PermissionRequest, denial: str) -> Events:
        """The model is told no reason for a rejection, but is shown an error that is a string."""
        (verdict,) = super().answer(request, denial)
        yield rpc.failure(request.id, denial) if denial else verdict

    def setback_of(self, error: Json) -> Setback | None:
        is_limit = error["code"] == 429
        return Setback(Trouble.LIMIT, detail_of(error)) if is_limit else super().setback_of(error)

    def command_of(self, call: Json) -> str:
        """It tells no arguments, but a shell call's title is its command."""
        is_shell = call["toolCallId"].startswith(f"{extension.SHELL_TOOL}__")
        return str(call["title"]) if is_shell else ""

    def outcome_of(self, call: Json) -> str:
        return "" if call.get("kind") == "execute" else str(call.get("content"))

    def on_update(self, update: Json) -> Events:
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

    def _set_mode(self, mode: str) -> Say:
        self.memory["mode"] = mode
        return self.call("session/set_mode", sessionId=self.memory["session"], modeId=mode)
