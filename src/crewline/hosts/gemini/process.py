"""What no hook tells of a running Gemini CLI: whether it has a screen, and when it compresses."""

import contextlib
import os
from pathlib import Path

import psutil

from crewline.core.errors import Refusal
from crewline.hosts.jsonc import read_object
from crewline.hosts.transcripts import at

DEFAULT_COMPRESSION = 0.5
_HEADLESS = frozenset({"-p", "--prompt", "--acp", "--experimental-acp"})


def is_interactive(pid: int) -> bool:
    try:
        process = psutil.Process(pid)
        flags = {word.partition("=")[0] for word in process.cmdline()}
        terminal = process.terminal()
        # A pipe on either side makes it headless too, and only Linux shows that.
        streams = (os.readlink(f"/proc/{pid}/fd/{each}") for each in (0, 1) if psutil.LINUX)
        return bool(terminal) and not flags & _HEADLESS and set(streams) <= {terminal}
    except (psutil.Error, OSError):
        return False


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
