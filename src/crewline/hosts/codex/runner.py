"""Codex as a worker: one thread in an app server of its own."""

import contextlib
import json
import tomllib
from pathlib import Path

from crewline import __version__
from crewline.core.agents import Activity
from crewline.core.limits import Setback, Trouble
from crewline.core.workers import PermissionRequest
from crewline.hosts import rpc
from crewline.hosts.codex import HOST, plugin
from crewline.hosts.transcripts import at, whole
from crewline.workers import runner
from crewline.workers.runner import Environment, Events, Json, spelled_call

_SANDBOXES = {"read": "read-only", "edit": "workspace-write", "all": "danger-full-access"}
_WRITABLE = ("sandbox_workspace_write", "writable_roots")
_TOKENS = ("inputTokens", "outputTokens", "cachedInputTokens")
_DECISIONS: dict[str, Json] = {
    "if_granted": {"decision": "accept"},
    "if_denied": {"decision": "decline"},
}


class CodexRunner(rpc.RpcRunner):
    host = HOST

    @staticmethod
    def plugin(environment: Environment) -> Path:
        return Path(HOST.folder(environment), "plugins/cache", plugin.NAME)

    def arguments(self) -> list[str]:
        return ["app-server"]

    def opening(self, folders: list[str], environment: Environment) -> list[str]:
        """The option replaces the user's own list, so that is repeated."""
        own = None
        with contextlib.suppress(OSError, ValueError):
            text = Path(HOST.folder(environment), "config.toml").read_text("utf-8-sig")
            own = at(tomllib.loads(text), *_WRITABLE)
        roots = [*map(str, own if isinstance(own, list) else ()), *folders]
        return ["-c", f"{'.'.join(_WRITABLE)}={json.dumps(roots, ensure_ascii=False)}"]

    def greet(self) -> Events:
        yield self.call("initialize", clientInfo={"name": "crewline", "version": __version__})

    def prompt(self, text: str) -> Events:
        self.memory.update(turn=None, must_interrupt=False)
        words = [{"type": "text", "text": text}]
        yield self.call("turn/start", threadId=self.memory["thread"], input=words)

    def interrupt(self) -> Events:
        """It takes the turn's id, and so may have to wait for that."""
        memory = self.memory
        memory["must_interrupt"] = not memory.get("turn")
        if memory.get("turn"):
            yield self.call("turn/interrupt", threadId=memory["thread"], turnId=memory["turn"])

    def on_result(self, method: str, result: Json) -> Events:
        if method == "initialize":
            yield rpc.notification("initialized")
            # Given a `cwd`, Codex would mark that project as trusted in the user's configuration.
            yield self.call(
                "thread/start",
                sandbox=_SANDBOXES[self.permissions],
                approvalPolicy="on-request",
                approvalsReviewer="user",
                model=self.model or None,
            )
        elif method == "thread/start":
            self.memory["thread"] = result["thread"]["id"]
            yield runner.Ready()

    def on_error(self, method: str, error: Json) -> Events:
        if method == "turn/start":
            yield runner.Ended(Activity.WAS_STOPPED, f"Its turn failed: {error['message']}")
        elif method != "turn/interrupt":
            yield runner.Failed(f"It refused to start: {error['message']}")

    def on_request(self, request_id: str, method: str, params: Json) -> Events:
        def request(what: str, command: str = "") -> PermissionRequest:
            reason = params.get("reason")
            what = f"{what} (its reason: {reason})" if reason else what
            return PermissionRequest(request_id, what, command=command)

        match method:
            case "item/commandExecution/requestApproval":
                target = params.get("command") or json.dumps(params.get("networkApprovalContext"))
                yield self.permission(
                    request(f"run {target}", params.get("command") or ""), **_DECISIONS
                )
            case "item/fileChange/requestApproval":
                paths = self.memory.get("changes", {}).get(params["itemId"], ["files"])
                yield self.permission(request(f"edit {', '.join(paths)}"), **_DECISIONS)
            case "item/permissions/requestApproval":
                yield self.permission(
                    request(f"for this turn, {json.dumps(params['permissions'])}"),
                    if_granted={"permissions": params["permissions"], "scope": "turn"},
                    if_denied={"permissions": {}},
                )
            case "mcpServer/elicitation/request" if at(params, "_meta", "codex_approval_kind"):
                arguments = json.dumps(at(params, "_meta", "tool_params"), ensure_ascii=False)
                yield self.permission(
                    request(f"{params['message']} {arguments}"),
                    if_granted={"action": "accept", "content": {}},
                    if_denied={"action": "decline"},
                )
            case _:
                yield from super().on_request(request_id, method, params)

    def on_notification(self, method: str, params: Json) -> Events:
        memory = self.memory
        is_ours = params.get("threadId") == memory.get("thread")  # and not a subagent's
        match method:
            case "turn/started" if is_ours:
                memory["turn"] = params["turn"]["id"]
                yield runner.Began()
                if memory.get("must_interrupt"):
                    yield from self.interrupt()
            case "turn/completed" if is_ours:
                memory["turn"] = None
                yield self._ending(params["turn"])
            case "item/started" if params["item"]["type"] == "fileChange":
                memory.setdefault("changes", {})[params["item"]["id"]] = _paths(params["item"])
            case "item/completed":
                memory.get("changes", {}).pop(params["item"]["id"], None)
                yield from _deeds(params["item"]) if is_ours else ()
            case "serverRequest/resolved":
                yield runner.Withdrew(json.dumps(params["requestId"]))
            case "thread/tokenUsage/updated":
                total, threads = params["tokenUsage"]["total"], memory.setdefault("tokens", {})
                threads[params["threadId"]] = [whole(total.get(key)) or 0 for key in _TOKENS]
                read, written, cached = map(sum, zip(*threads.values(), strict=True))
                yield runner.Spent(read, written, cached_tokens=cached)
            case "account/rateLimits/updated":
                windows = (at(params, "rateLimits", name) for name in ("primary", "secondary"))
                full = [each for each in windows if (whole(at(each, "usedPercent")) or 0) >= 100]
                memory["resets_at"] = max(
                    (whole(each["resetsAt"]) or 0 for each in full), default=0
                )

    def _ending(self, turn: Json) -> runner.Ended:
        kind, detail = at(turn, "error", "codexErrorInfo"), at(turn, "error", "message")
        if turn["status"] == "completed":
            return runner.Ended(Activity.FINISHED)
        if turn["status"] == "interrupted":
            return runner.INTERRUPTED
        if kind == "usageLimitExceeded":
            return runner.set_back(Setback(Trouble.LIMIT, "", self.memory.get("resets_at") or None))
        if kind == "unauthorized" or "401 Unauthorized" in str(detail):
            return runner.set_back(Setback(Trouble.LOGIN, str(detail)))
        return runner.Ended(Activity.WAS_STOPPED, f"Its turn failed: {detail}")


def _deeds(item: Json) -> Events:
    match item:
        case {"type": "agentMessage", "text": words}:
            yield runner.Spoke(f"{words}\n")
        case {"type": "commandExecution", "command": command}:
            yield runner.Used(item["id"], f"run {command}")
        case {"type": "fileChange", "changes": changes}:
            what = spelled_call(f"edit {', '.join(_paths(item))}", {"changes": changes})
            yield runner.Used(item["id"], what, is_edit=True)
        case {"type": "mcpToolCall", "tool": tool}:
            yield runner.Used(item["id"], spelled_call(tool, item.get("arguments") or {}))
    yield runner.Returned(item["id"], item.get("status") in ("failed", "declined"))


def _paths(item: Json) -> list[str]:
    named = ((each["path"], at(each, "kind", "move_path")) for each in item["changes"])
    return [path for pair in named for path in pair if path]
