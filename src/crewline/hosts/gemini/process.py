"""What no hook tells of a running Gemini CLI: whether it has a screen, and when it compresses."""

import contextlib
from pathlib import Path

import psutil

from crewline.core.errors import Refusal
from crewline.hosts.jsonc import read_object
from crewline.hosts.transcripts import at
from crewline.system.processes import is_on_terminal

DEFAULT_COMPRESSION = 0.5
_HEADLESS = frozenset({"-p", "--prompt", "--acp", "--experimental-acp"})


def is_interactive(pid: int) -> bool:
    try:
        flags = {word.partition("=")[0] for word in psutil.Process(pid).cmdline()}
    except (psutil.Error, OSError):
        return False
    return not flags & _HEADLESS and is_on_terminal(pid)


def compression_share(transcript: str, cwd: str) -> float:
    """`model.compressionThreshold`. The transcript lies in `.gemini/tmp/PROJECT/chats`."""
    share = DEFAULT_COMPRESSION
    for folder in (*Path(transcript).parents[3:4], Path(cwd, ".gemini")):
        file = folder / "settings.json"
        with contextlib.suppress(OSError, ValueError, Refusal):
            value = at(read_object(file), "model", "compressionThreshold") if file.is_file() else 0
            if isinstance(value, int | float) and 0 < value <= 1:
                share = value
    return share
