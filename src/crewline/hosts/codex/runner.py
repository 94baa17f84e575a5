"""Codex as a worker: one thread in an app server of its own."""

import json
from pathlib import Path

from crewline import __version__
from crewline.core.agents import Activity
from crewline.core.workers import PermissionRequest
from crewline.hosts import rpc
from crewline.hosts.codex import HOST, approvals, limits, plugin, providers
from crewline.hosts.codex.daemon import aside
from crewline.hosts.transcripts import at, whole
from crewline.workers import runner
from crewline.workers.runner import Environment, Events, Json, spelled_call

_SANDBOXES = {"read": "read-only", "edit": "workspace-write", "all": "danger-full-access"}
_WRITABLE = ("sandbox_workspace_write", "writable_roots")
_TOKENS = ("inputTokens", "outputTokens", "cachedInputTokens")


class CodexRunner(rpc.RpcRunner):
    host = HOST

    @staticmethod
    def plugin(environment: Environment) -> Path:
        return Path(HOST.folder(environment), "plugins/cache", plugin.NAME)

    def arguments(self) -> list[str]:
        return ["app-server"]

    def opening(self, folders: list[str], environment: Environment) -> list[str]:
        """The option replaces the user's own list, so that is repeated."""
        own = at(providers.configuration(HOST.folder(environment)), *_WRITABLE)
        roots = [*map(str, own if isinstance(own, list) else ()), *folders]
        return ["-c", f"{'.'.join(_WRITABLE)}={json.dumps(roots, ensure_ascii=False)}"]

    def greet(self) -> Events:
        yield self.call("initialize", clientInfo={"name": "crewline", "version": __version__})

    def prompt(self, text: str) -> Events:
        self.memory.update(turn=None, must_interrupt=False, quota=None)
        words = [{"type": "text", "text": text}]
        yield self.call("turn/start", threadId=self.memory["thread"], input=words)

    def add_context(self, text: str) -> Events:
        yield self.call("thread/inject_items", threadId=self.memory["thread"], items=aside(text))

    def interrupt(self) -> Events:
        """It takes the turn's id, and so may have to wait for that."""
        memory = self.memory
        memory["must_interrupt"] = not memory.get("turn")
        if memory.get("turn"):
            yield self.call("turn/interrupt", threadId=memory["thread"], turnId=memory["turn"])

    def on_result(self, method: str, result: Json) -> Events:
        provider, model = providers.split(self.model)
        if method == "initialize" and provider.endswith(providers.OVERRIDDEN):
            yield runner.Failed(
                f"The provider {provider.removesuffix(providers.OVERRIDDEN)} was set up by a "
                "profile or by -c, which a worker can't be given. Go on in a terminal, with "
                "`crewline continue`."
            )
        elif method == "initialize":
            yield rpc.notification("initialized")
            # Given a `cwd`, Codex would mark that project as trusted in the user's configuration.
            yield self.call(
                "thread/start",
                sandbox=_SANDBOXES[self.permissions],
                approvalPolicy="on-request",
                approvalsReviewer="user",
                model=model or None,
                modelProvider=provider or None,
            )
        elif method == "thread/start":
            self.memory["thread"] = result["thread"]["id"]
            yield self._on_start(result["modelProvider"], result["model"])
            yield runner.Ready()
        elif method == "thread/inject_items":
            yield runner.TookContext(True)

    def on_error(self, method: str, error: Json) -> Events:
        if method == "turn/start":
            yield runner.Ended(Activity.WAS_STOPPED, f"Its turn failed: {error['message']}")
        elif method == "thread/inject_items":
            yield runner.TookContext(False)
        elif method != "turn/interrupt":
            yield runner.Failed(f"It refused to start: {error['message']}")

    def on_request(self, request_id: str, method: str, params: Json) -> Events:
        def request(what: str, command: str = "") -> PermissionRequest:
            reason = params.get("reason")
            what = f"{what} (its reason: {reason})" if reason else what
            return PermissionRequest(request_id, what, command=command)

        results = approvals.results(method, params)
        if results is None:
            yield from super().on_request(request_id, method, params)
            return
        match method:
            case approvals.COMMAND:
                target = params.get("command") or json.dumps(params.get("networkApprovalContext"))
                wish = request(f"run {target}", params.get("command") or "")
            case approvals.EDIT:
                paths = self.memory.get("changes", {}).get(params["itemId"], ["files"])
                wish = request(f"edit {', '.join(paths)}")
            case approvals.ACCESS:
                wish = request(f"for this turn, {json.dumps(params['permissions'])}")
            case _:
                arguments = json.dumps(at(params, "_meta", "tool_params"), ensure_ascii=False)
                wish = request(f"{params['message']} {arguments}")
        yield self.permission(wish, **results)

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
                memory["quota"] = params["rateLimits"]
                yield runner.Reported(limits.windows_of(memory["quota"]))

    def _on_start(self, provider: str, model: str) -> runner.RunsOn | runner.Failed:
        """An organisation's requirements may put another in place of the one that was asked for."""
        wanted_provider, wanted_model = providers.split(self.model)
        if wanted_provider in ("", provider) and wanted_model in ("", model):
            return runner.RunsOn(providers.prefix_of(self.model) + model)
        return runner.Failed(f"Codex would run {model} at {provider}, in place of {self.model}.")

    def _ending(self, turn: Json) -> runner.Ended:
        if turn["status"] == "completed":
            return runner.Ended(Activity.FINISHED)
        if turn["status"] == "interrupted":
            return runner.INTERRUPTED
        error, windows = turn.get("error"), limits.windows_of(self.memory.get("quota"))
        if setback := limits.setback_of(error, windows, providers.prefix_of(self.model)):
            return runner.set_back(setback)
        return runner.Ended(Activity.WAS_STOPPED, f"Its turn failed: {at(error, 'message')}")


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
