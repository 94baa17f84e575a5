"""Codex's errors and reports of quota, which its app server and its rollouts spell differently."""

import re
from collections.abc import Iterable
from typing import Any

from crewline.core.limits import Setback, Trouble, Window
from crewline.core.text import counted
from crewline.hosts.transcripts import at, whole

_BY_KIND = {
    "ratelimitexceeded": Trouble.THROTTLE,
    "serveroverloaded": Trouble.THROTTLE,
    "flexunavailable": Trouble.THROTTLE,
    "internalservererror": Trouble.THROTTLE,  # any 500, which Codex shows as high demand
    "usagelimitexceeded": Trouble.LIMIT,
    "apikeyspendlimitexceeded": Trouble.LIMIT,
    "projectspendlimitexceeded": Trouble.LIMIT,
    "organizationspendlimitexceeded": Trouble.LIMIT,
    "unauthorized": Trouble.LOGIN,
}
# Not 502, with which a gateway also passes on a rejection that no waiting will mend.
_BY_STATUS = {
    401: Trouble.LOGIN,
    402: Trouble.LIMIT,
    429: Trouble.THROTTLE,
    503: Trouble.THROTTLE,
    529: Trouble.THROTTLE,
}
_NO_KEY = re.compile("Missing environment variable|unexpected status 401")
_ONE_MODEL = re.compile(r"hit your usage limit for (.{1,80}?)\. Switch to another model")
_ALL_MODELS = "codex"
_UNITS = (("day", 24 * 60), ("hour", 60), ("minute", 1))


def setback_of(error: object, windows: Iterable[Window], scope: str) -> Setback | None:
    """None for a plain failure. `windows` came with the error, and `scope` is its provider's."""
    message = str(at(error, "message") or "")
    kind = _trouble(_field(error, "codexerrorinfo"), message)
    if kind is not Trouble.LIMIT:
        return Setback(kind, message, model=scope) if kind else None
    model = _as_in_an_id(named[1]) if (named := _ONE_MODEL.search(message)) else ""
    return Setback(kind, message, reset_of(windows, model), model or scope)


def reset_of(windows: Iterable[Window], model: str = "") -> float | None:
    """When the last of those that are used up opens again."""
    full = (each for each in windows if each.used_percent >= 100 and each.model == model)
    return max(filter(None, (each.resets_at for each in full)), default=None)


def windows_of(report: object) -> tuple[Window, ...]:
    named = _field(report, "limitname") or _field(report, "limitid") or _ALL_MODELS
    model = "" if (named := _as_in_an_id(str(named))) == _ALL_MODELS else named
    windows = []
    for rank in ("primary", "secondary"):
        window = at(report, rank)
        if whole(used := _field(window, "usedpercent")) is not None:
            minutes = _field(window, "windowminutes") or _field(window, "windowdurationmins")
            name = _span(whole(minutes)) or f"the {rank} window"
            name += f" of {model}" if model else ""
            resets_at = whole(_field(window, "resetsat"))
            windows.append(Window(name, _rounded(used), resets_at, model))
    return tuple(windows)


def _trouble(info: object, message: str) -> Trouble | None:
    """`info` is the name of a kind, or an object that has a status under that name."""
    if _NO_KEY.match(message):
        return Trouble.LOGIN
    if isinstance(info, dict):
        status = _field(next(iter(info.values()), None), "httpstatuscode")
        return _BY_STATUS.get(whole(status) or 0)
    return _BY_KIND.get(_plain(str(info)))


def _field(row: object, name: str) -> Any:
    fields = row.items() if isinstance(row, dict) else ()
    return next((value for key, value in fields if _plain(key) == name), None)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _as_in_an_id(name: str) -> str:
    return "-".join(name[:80].lower().split())


def _rounded(percent: float) -> int:
    """As its app server does, so that sessions and workers agree. But nearly full is not full."""
    return min(int(percent + 0.5), 99) if percent < 100 else int(percent)


def _span(minutes: int | None) -> str:
    if not minutes:
        return ""
    return next(counted(minutes // size, unit) for unit, size in _UNITS if minutes % size == 0)
