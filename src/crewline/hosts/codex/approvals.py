"""The requests with which Codex's app server asks for permission."""

import json
from typing import Any

from crewline.hosts.transcripts import at

COMMAND = "item/commandExecution/requestApproval"
EDIT = "item/fileChange/requestApproval"
ACCESS = "item/permissions/requestApproval"
TOOL = "mcpServer/elicitation/request"

_BOOKKEEPING = (
    *("threadId", "turnId", "itemId", "approvalId", "startedAtMs", "kind", "commandActions"),
    *("availableDecisions", "proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments"),
)


def results(method: str, params: Any) -> dict[str, Any] | None:
    """What grants it and what denies it. None if it is no request for permission."""
    if method in (COMMAND, EDIT):
        return {"if_granted": {"decision": "accept"}, "if_denied": {"decision": "decline"}}
    if method == ACCESS:
        granted = {"permissions": params["permissions"], "scope": "turn"}
        return {"if_granted": granted, "if_denied": {"permissions": {}}}
    if method == TOOL and at(params, "_meta", "codex_approval_kind"):
        return {
            "if_granted": {"action": "accept", "content": {}},
            "if_denied": {"action": "decline"},
        }
    return None


def described(method: str, params: Any, patch: str) -> tuple[str, dict[str, str]]:
    """The tool, and all that is to be allowed. A request for an edit lacks its `patch`."""
    fields = {name: value for name, value in params.items() if name not in _BOOKKEEPING}
    if method == TOOL:
        fields = {"message": params.get("message"), "arguments": at(params, "_meta", "tool_params")}
    elif method == EDIT:
        fields["patch"] = patch or "Not known here. Its terminal shows it."
    tools = {COMMAND: "the shell", EDIT: "apply_patch", ACCESS: "more access, for this turn"}
    return tools.get(method, f"a tool of {params.get('serverName')}"), {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in fields.items()
        if value is not None
    }
