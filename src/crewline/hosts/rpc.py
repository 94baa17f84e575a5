"""A runner's side of JSON-RPC, which ACP and some hosts' own servers speak."""

import json
from typing import Any

from crewline.core.workers import PermissionRequest
from crewline.workers.runner import Events, Json, Runner, Say

_NO_SUCH_METHOD = {"code": -32601, "message": "A worker's client does not offer that."}


class RpcRunner(Runner):
    def on_result(self, method: str, result: Json) -> Events:
        raise NotImplementedError

    def on_error(self, method: str, error: Json) -> Events:
        raise NotImplementedError

    def on_notification(self, method: str, params: Json) -> Events:
        raise NotImplementedError

    def on_request(self, request_id: str, method: str, params: Json) -> Events:
        """`request_id` is the id as JSON, which keeps its type."""
        yield failure(request_id, _NO_SUCH_METHOD)

    def hear(self, message: Json) -> Events:
        params = message.get("params") or {}
        if "method" not in message:
            method = message["id"].partition(" ")[2]
            if "error" in message:
                return self.on_error(method, message["error"])
            return self.on_result(method, message["result"] or {})
        if "id" in message:
            return self.on_request(json.dumps(message["id"]), message["method"], params)
        return self.on_notification(message["method"], params)

    def call(self, method: str, **params: object) -> Say:
        """The id names the method, so that its response needs nothing remembered."""
        number = self.memory["calls"] = self.memory.get("calls", 0) + 1
        return _say(id=f"{number} {method}", method=method, params=params)

    def permission(
        self, wish: PermissionRequest, *, if_granted: Json, if_denied: Json
    ) -> PermissionRequest:
        """Remember both results, until `answer` sends one."""
        self.memory.setdefault("verdicts", {})[wish.id] = if_granted, if_denied
        return wish

    def answer(self, wish: PermissionRequest, denial: str) -> Events:
        yield result(wish.id, self.memory["verdicts"].pop(wish.id)[bool(denial)])


def notification(method: str, **params: object) -> Say:
    return _say(method=method, params=params)


def result(request_id: str, value: Json) -> Say:
    return _say(id=json.loads(request_id), result=value)


def failure(request_id: str, error: Json | str) -> Say:
    return _say(id=json.loads(request_id), error=error)


def _say(**fields: Any) -> Say:
    return Say({"jsonrpc": "2.0", **fields})
