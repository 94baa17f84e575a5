"""A worker's debug log, of its current turn.

Under ACP, Gemini CLI answers every 429 with one fixed sentence and prints nothing, so only this
file tells a minute's throttle from a day's limit. The host appends, so it can be cut meanwhile.
"""

import contextlib
import os
import re
from pathlib import Path

VARIABLE, NAME = "GEMINI_DEBUG_LOG_FILE", "debug.log"
MAX_BYTES = 4 * 1024 * 1024

_END_BYTES = 64 * 1024
_ERROR = re.compile(
    r"^\[\S+\] \[ERROR\] Error when talking to Gemini API .*?\w*Error: ((?s:.*?))\n +at ",
    re.MULTILINE,
)
_FALLBACK = re.compile(
    r"^\[\S+\] \[LOG\] Model fallback activated: switching from unknown ", re.MULTILINE
)
"""It names the model that has failed only if that is not the conversation's."""


def clear(file: Path) -> None:
    with contextlib.suppress(OSError):
        os.truncate(file, 0)


def shorten(file: Path) -> None:
    """It gains the whole conversation with each tool. Its end stays, as we may be reading late."""
    with contextlib.suppress(OSError):
        if file.stat().st_size > MAX_BYTES:
            end = _end_of(file)[-_END_BYTES // 2 :]
            with file.open("a", encoding="utf-8") as log:
                log.truncate(0)
                log.write(end)


def last_error(file: Path) -> str:
    """Google's words, or nothing."""
    return "".join(_ERROR.findall(_end_of(file))[-1:])


def has_fallen_back(file: Path) -> bool:
    return _FALLBACK.search(_end_of(file)) is not None


def _end_of(file: Path) -> str:
    with contextlib.suppress(OSError), file.open("rb") as log:
        log.seek(max(0, file.stat().st_size - _END_BYTES))
        return log.read(_END_BYTES).decode(errors="replace")
    return ""
