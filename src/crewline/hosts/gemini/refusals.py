"""What Google's errors mean, from the words in which Gemini CLI passes them on.

A throttle whose wait is long becomes a usage limit in the core, so none is judged by its time here.
"""

import re

from crewline.core.limits import Setback, Trouble

_LOGIN = re.compile(
    r"API[ _]key[ _](?:not valid|invalid|expired|was reported as leaked)|UNAUTHENTICATED"
    r"|invalid authentication credentials|invalid_grant|not load the default credentials",
    re.IGNORECASE,
)
_MODEL_LIMIT = re.compile(r"daily quota|limit: 0(?!\.?\d)")
_SPENT = re.compile(r"spend(?:ing)? cap|credits are depleted|insufficient credits", re.IGNORECASE)
_THROTTLE = re.compile(
    r"overloaded|high demand|currently unavailable|no capacity|your capacity|reset after",
    re.IGNORECASE,
)
_NAMED_MODEL = re.compile(r"\bmodel:? ((?:gemini|gemma)-[\w.-]*\w)")
_SHORT_WAIT = re.compile(r"\s*(?:Please retry in|Suggested retry after) [\d.]+m?s\.")
_SHOWN = re.compile(
    r"\[API Error: (?P<words>.*)\](?P<advice>\n(?:Please wait and|Possible quota) .*)?", re.DOTALL
)
_FALLS_BACK = "flash-lite"


def setback_in(words: str, status: int | None, model: str) -> Setback | None:
    """`model` is the one that was asked."""
    named = _NAMED_MODEL.search(words)
    scope = named[1] if named else model if "this model" in words else ""
    if status == 401 or _LOGIN.search(words):
        return Setback(Trouble.LOGIN, _message_in(words))
    if _SPENT.search(words):
        return Setback(Trouble.LIMIT, words)
    if _MODEL_LIMIT.search(words):  # Google adds the seconds to the next minute, which won't help
        return Setback(Trouble.LIMIT, _SHORT_WAIT.sub("", words), model=scope)
    if status == 429 or _THROTTLE.search(words):
        return Setback(Trouble.THROTTLE, words, model=scope)
    return None


def setback_shown(line: str, model: str) -> Setback | None:
    """From an error as the terminal shows it: with no status, but with advice after a 429."""
    if shown := _SHOWN.fullmatch(line):
        return setback_in(shown["words"], 429 if shown["advice"] else None, model)
    return None


def falls_back(model: str) -> bool:
    """Whether, at a quota error, Gemini CLI changes from it to a dearer model without asking."""
    return _FALLS_BACK in model


def of_fallback(model: str) -> Setback:
    """The error itself is told nowhere."""
    notice = f"Google refused {model}, and Gemini CLI was kept from changing to another model."
    return Setback(Trouble.LIMIT, notice, model=model)


def _message_in(words: str) -> str:
    """An error that Gemini CLI does not know comes as its whole body."""
    messages = re.findall(r'message\\*": ?\\*"([^"\\{]+)', words)
    return messages[-1] if messages else words
