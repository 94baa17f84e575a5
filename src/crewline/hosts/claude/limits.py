"""What Claude Code's errors and reports of quota mean.

A hook is given only the error's kind and its words, so a worker is judged by those two as well.
The kind `rate_limit` stands for every 429, and some usage limits come as `unknown`.
"""

import re
from collections.abc import Iterator

from crewline.core.limits import Setback, Trouble, Window
from crewline.hosts.transcripts import at, objects, text_at, time_of, whole

_LOGIN_ERRORS = (
    "authentication_failed",
    "oauth_org_not_allowed",
    "account_on_hold",
    "verification_required",
    "cloud_credential_error",
)
_DISABLED = re.compile(r"organization has been disabled|belongs to a disabled organization")
_SPENT = re.compile(r"^API Error: 402\b|You have reached your (?:\w+ ){0,2}API usage limits")
_OVERLOADED = re.compile(r"\b(?:503|529)\b|\boverloaded|experiencing high load", re.IGNORECASE)
_PASSED_ON = "API Error"
"""How the provider's words begin. A plan's limit is told in the host's own."""
_SAYS_LIMIT = re.compile(r"(?<!not your )usage limit", re.IGNORECASE)
"""A gateway's plan sends no header that the host knows, which then denies that it is a limit."""
_NOT_IN_THE_PLAN = "required for 1M context"
_ONE_MODEL = re.compile(r"\byour (Fable|Opus|Sonnet|Haiku) limit\b")
_WINDOWS = {
    "five_hour": ("5 hours", ""),
    "seven_day": ("7 days", ""),
    "seven_day_opus": ("7 days of Opus", "opus"),
    "seven_day_sonnet": ("7 days of Sonnet", "sonnet"),
    "seven_day_overage_included": ("7 days of Fable", "fable"),
    "spend_limit": ("spending", ""),
}


def setback(error: str, notice: str, plan_resets_at: float | None = None) -> Setback | None:
    """None for an error that neither waiting nor a login would mend."""
    if error in _LOGIN_ERRORS or _DISABLED.search(notice):
        return Setback(Trouble.LOGIN, notice)
    if error == "billing_error" or _SPENT.search(notice):
        return Setback(Trouble.LIMIT, notice)
    if error == "overloaded" or (
        error in ("server_error", "rate_limit") and _OVERLOADED.search(notice)
    ):
        return Setback(Trouble.THROTTLE, notice)
    if error != "rate_limit" or _NOT_IN_THE_PLAN in notice:
        return None
    if notice.startswith(_PASSED_ON) and not _SAYS_LIMIT.search(notice):
        return Setback(Trouble.THROTTLE, notice)
    model = _ONE_MODEL.search(notice)
    return Setback(Trouble.LIMIT, notice, plan_resets_at, model[1].lower() if model else "")


def windows_of_mod(rate_limits: object) -> Iterator[Window]:
    for each in objects(rate_limits):
        resets_at = time_of(each.get("resetsAt"))
        yield from _window(text_at(each, "kind"), each.get("percentUsed"), 1, resets_at)


def windows_of_worker(rate_limit_info: object) -> Iterator[Window]:
    windows = at(rate_limit_info, "unifiedWindows")
    for kind, each in windows.items() if isinstance(windows, dict) else ():
        yield from _window(kind, at(each, "utilization"), 100, whole(at(each, "resetsAt")))


def _window(kind: str, used: float | None, scale: int, resets_at: float | None) -> Iterator[Window]:
    """One of a new kind is left out: it may hold for one model, and would hold up all."""
    if kind in _WINDOWS and used is not None and whole(used) is not None:
        name, model = _WINDOWS[kind]
        yield Window(name, round(used * scale, 1), resets_at or None, model)
