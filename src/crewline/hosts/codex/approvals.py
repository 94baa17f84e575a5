"""The requests with which Codex's app server asks for permission."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from crewline.hosts.transcripts import at

COMMAND = "item/commandExecution/requestApproval"
EDIT = "item/fileChange/requestApproval"
ACCESS = "item/permissions/requestApproval"
TOOL = "mcpServer/elicitation/request"

_UNKNOWN = "Not known here. Its terminal shows it."
_BOOKKEEPING = (
    *("threadId", "turnId", "itemId", "approvalId", "startedAtMs", "kind", "commandActions"),
    *("availableDecisions", "proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments"),
)


class Patch(NamedTuple):
    text: str
    folder: str
    """Where its relative paths start. Empty for a shell's call, whose hook is not told."""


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


def described(method: str, params: Any, patches: Mapping[str, Patch]) -> tuple[str, dict[str, str]]:
    """The tool, and all that is to be allowed. A request for an edit names one of `patches`."""
    fields = {name: value for name, value in params.items() if name not in _BOOKKEEPING}
    if method == TOOL:
        fields = {"message": params.get("message"), "arguments": at(params, "_meta", "tool_params")}
    elif method == EDIT:
        text = patches.get(params.get("itemId"), Patch("", "")).text
        # A heredoc's patch comes again under another id, and only then with its folder.
        folders = {each.folder for each in patches.values() if each.text.strip() in text} - {""}
        fields["patch"] = text or _UNKNOWN
        fields["its paths start in"] = " or ".join(sorted(folders)) or _UNKNOWN
    tools = {COMMAND: "the shell", EDIT: "apply_patch", ACCESS: "more access, for this turn"}
    return tools.get(method, f"a tool of {params.get('serverName')}"), {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in fields.items()
        if value is not None
    }
