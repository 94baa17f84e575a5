"""Hook output in the shape that Claude Code, Codex and Gemini CLI have in common."""

import json
from typing import Any

from crewline.core.text import listed
from crewline.core.views import Inbox
from crewline.hub.leases.edits import Verdict

Output = dict[str, Any]


def context(text: str) -> Output:
    """Text for the model's next request."""
    return {"hookSpecificOutput": {"additionalContext": text}} if text else {}


def decision(verdict: Verdict) -> Output:
    if not verdict.denial:
        return context(verdict.warning)
    denial = {"permissionDecision": "deny", "permissionDecisionReason": verdict.denial}
    return {"hookSpecificOutput": denial}


def mail_notice(inbox: Inbox) -> Output:
    senders = dict.fromkeys(mail.sender for mail in inbox.messages)
    return notice([f"mail from {listed(senders)}"] if senders else [])


def notice(lines: list[str]) -> Output:
    """For the operator, who does not see what a hook adds to a turn."""
    return {"systemMessage": "\n".join(f"Crewline: {line}" for line in lines)} if lines else {}


def encoded(output: Output, event_name: str) -> str:
    if "hookSpecificOutput" in output:
        output["hookSpecificOutput"]["hookEventName"] = event_name
    return json.dumps(output)
