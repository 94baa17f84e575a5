"""A worker's debug log. Under ACP, Gemini CLI answers every 429 with one fixed sentence, and prints
nothing, so only this file tells a minute's throttle from a day's limit."""

import contextlib
import re
from pathlib import Path

VARIABLE, NAME = "GEMINI_DEBUG_LOG_FILE", "debug.log"

_TAIL_BYTES = 64 * 1024
_ERROR = re.compile(
    r"^\[\S+\] \[ERROR\] Error when talking to Gemini API .*?\w*Error: ((?s:.*?))\n +at ",
    re.MULTILINE,
)
_FALLBACK = "] [LOG] Model fallback activated: switching from unknown to "
"""It names the model that has failed only if that is not the conversation's."""


def end_of(file: Path) -> int:
    with contextlib.suppress(OSError):
        return file.stat().st_size
    return 0


def last_error(file: Path, since: int) -> str:
    """Google's words, or nothing."""
    return "".join(_ERROR.findall(_read(file, since))[-1:])


def has_fallen_back(file: Path, since: int) -> bool:
    return _FALLBACK in _read(file, since)


def _read(file: Path, since: int) -> str:
    with contextlib.suppress(OSError), file.open("rb") as log:
        log.seek(max(since, end_of(file) - _TAIL_BYTES))
        return log.read(_TAIL_BYTES).decode(errors="replace")
    return ""
