"""The Agent Client Protocol, which some hosts speak as workers."""

import json

from crewline.core.agents import Activity
from crewline.core.limits import Setback, Trouble
from crewline.core.workers import PermissionRequest
from crewline.hosts import rpc
from crewline.hosts.transcripts import at
from crewline.workers import runner
from crewline.workers.runner import Events, Json, spelled_call

_NEEDS_LOGIN = (-32000, 401)
_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class AcpRunner(rpc.RpcRunner):
    def on_session(self) -> Events:
        yield runner.Ready()

    def on_update(self, update: Json) -> Events:
        yield from ()

    def on_usage(self, usage: Json) -> Events:
        """The figures that end a turn, which are empty if it failed."""
        yield from ()

    def setback_of(self, error: Json) -> Setback | None:
        """If it is the provider's refusal. The protocol itself knows only a failed login."""
        return Setback(Trouble.LOGIN, detail_of(error)) if error["code"] in _NEEDS_LOGIN else None

    def command_of(self, call: Json) -> str:
        return str(at(call, "rawInput", "command") or "")

    def outcome_of(self, call: Json) -> str:
        """See `Returned`."""
        return ""

    def greet(self) -> Events:
        yield self.call("initialize", protocolVersion=1, clientCapabilities={})

    def prompt(self, text: str) -> Events:
        self.memory["was_interrupted"] = False
        words = [{"type": "text", "text": text}]
        yield self.call("session/prompt", sessionId=self.memory["session"], prompt=words)

    def interrupt(self) -> Events:
        self.memory["was_interrupted"] = True
        yield rpc.notification("session/cancel", sessionId=self.memory["session"])

    def abandon(self, request: PermissionRequest, denial: str) -> Events:
        """A rejection would say that somebody had decided."""
        del self.memory["verdicts"][request.id]
        yield rpc.result(request.id, _CANCELLED)

    def on_result(self, method: str, result: Json) -> Events:
        if method == "initialize":
            yield self.call("session/new", cwd=self.cwd, mcpServers=[])
        elif method == "session/new":
            self.memory["session"] = result["sessionId"]
            self.memory["model"] = model = model_of(result)
            if model:
                yield runner.RunsOn(model)
            yield from self.on_session()
        elif method == "session/prompt":
            yield from self.on_usage(result.get("usage") or {})
            reason = result.get("stopReason")
            if reason == "cancelled" or self.memory["was_interrupted"]:
                yield runner.INTERRUPTED
            elif reason == "end_turn":
                yield runner.Ended(Activity.FINISHED)
            else:
                yield runner.Ended(Activity.WAS_STOPPED, f"Its turn was cut short: {reason}.")

    def on_error(self, method: str, error: Json) -> Events:
        detail, setback = detail_of(error), self.setback_of(error)
        if method != "session/prompt":
            login = setback if setback and setback.kind is Trouble.LOGIN else None
            yield runner.Failed(f"It refused to start: {detail}", login)
            return
        yield from self.on_usage({})
        if setback:
            yield runner.set_back(setback)
        else:
            yield runner.Ended(Activity.WAS_STOPPED, f"Its turn failed: {detail}")

    def on_notification(self, method: str, params: Json) -> Events:
        if method == "session/update":
            yield from self._deeds(params["update"])
            yield from self.on_update(params["update"])

    def on_request(self, request_id: str, method: str, params: Json) -> Events:
        if method != "session/request_permission":
            yield from super().on_request(request_id, method, params)
            return
        options = {each["kind"]: each["optionId"] for each in params["options"]}

        def choice(kind: str) -> Json:
            if kind not in options:
                return _CANCELLED
            return {"outcome": {"outcome": "selected", "optionId": options[kind]}}

        call = params["toolCall"]
        yield from _use(call)
        request = _permission_request(request_id, call, self.command_of(call))
        yield self.permission(
            request, if_granted=choice("allow_once"), if_denied=choice("reject_once")
        )

    def _deeds(self, update: Json) -> Events:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": words}}:
                yield runner.Spoke(words)
            case {"toolCallId": call_id, "status": "completed" | "failed" as status}:
                has_failed = status == "failed" or bool(at(update, "rawOutput", "metadata", "exit"))
                yield runner.Returned(call_id, has_failed, self.outcome_of(update))
            case {"toolCallId": _}:
                yield from _use(update)


def detail_of(error: Json) -> str:
    return f"{error['message']} {json.dumps(error['data']) if error.get('data') else ''}".strip()


def model_of(session: Json) -> str:
    """The protocol has had two ways to tell."""
    options = session.get("configOptions") or ()
    chosen = (each.get("currentValue") for each in options if each.get("category") == "model")
    return str(next(chosen, None) or at(session, "models", "currentModelId") or "")


def _permission_request(request_id: str, call: Json, command: str) -> PermissionRequest:
    paths = tuple(str(each["path"]) for each in call.get("locations") or ())
    if call.get("kind") == "edit" and paths:
        return PermissionRequest(request_id, f"edit {', '.join(paths)}", paths)
    arguments = json.dumps(call["rawInput"], ensure_ascii=False) if call.get("rawInput") else ""
    what = f"{call.get('kind', '')} {call.get('title', '')} {arguments}"
    return PermissionRequest(
        request_id, what, command=command if call.get("kind") == "execute" else ""
    )


def _use(call: Json) -> Events:
    if title := call.get("title"):
        what = spelled_call(title, call["rawInput"]) if call.get("rawInput") else title
        yield runner.Used(call["toolCallId"], what, is_edit=call.get("kind") == "edit")
