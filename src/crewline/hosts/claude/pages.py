"""Getting a long text into a conversation's first request.

Claude Code turns a hook's context of over 10,000 characters into a file. So several `SessionStart`
hooks run at once, and each carries a page. The host joins what they print with line breaks, in the
order in which they end, so each hook is answered only once the one before it has gone.
"""

import asyncio
import re
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

import psutil

from crewline.core.briefs import CONTINUES
from crewline.system.processes import HAS_POSIX_SHELL

HOOKS = 9
ROOM = 72_000
"""The bytes of a brief that `HOOKS` pages hold, beside the briefing."""
ROOM_IN_ONE = 7_500
ALWAYS = ("clear", "compact")
"""The sources of a conversation that may bring a brief, whatever the environment."""

_PAGE = 10_000  # as JavaScript counts, in UTF-16
_SLACK = 1_000  # how much shorter a page may be, to end at a break
_FIRST_HOOK_SECONDS = _EXIT_SECONDS = 10
_POLL_SECONDS = 0.005
# The first leaves the text as it was. The second breaks a line, but no word.
_BREAKS = (re.compile(r".*(\n)", re.DOTALL), re.compile(r".*( )", re.DOTALL))


def are_carried(source: str, env: Mapping[str, str]) -> bool:
    """Whether the further hooks run now. A shell spares an ordinary start their processes."""
    return source in ALWAYS or bool(env.get(CONTINUES)) or not HAS_POSIX_SHELL


def split(text: str) -> list[str]:
    """The last page takes whatever is left, so that nothing is ever dropped."""
    pages: list[str] = []
    while len(pages) < HOOKS - 1 and (end := _fitting(text)) < len(text):
        found = (each.match(text, end - _SLACK, end) for each in _BREAKS)
        end, rest = next((each.span(1) for each in found if each), (end, end))
        pages.append(text[:end])
        text = text[rest:]
    return [*pages, text]


def _fitting(text: str) -> int:
    units = text[:_PAGE].encode("utf-16-le", "replace")[: 2 * _PAGE]
    return len(units.decode("utf-16-le", "ignore"))


class Pages:
    """One session's pages, between the hook that begins a conversation and the further hooks."""

    def __init__(self) -> None:
        self._left: deque[str] = deque()
        self._last_pid = 0
        self._are_ready = {str(part): asyncio.Event() for part in range(2, HOOKS + 1)}

    def first(self, text: str, pid: int) -> str:
        self._left, self._last_pid = deque(split(text)), pid
        for event in self._are_ready.values():
            event.set()
        return self._left.popleft()

    async def further(self, part: str, pid: int) -> str:
        """The next page, for whichever hook comes next. It may come before the first."""
        if (is_ready := self._are_ready.get(part)) is None:
            return ""
        with suppress(TimeoutError):
            await asyncio.wait_for(is_ready.wait(), _FIRST_HOOK_SECONDS)
        is_ready.clear()
        if not self._left:
            return ""
        page, earlier, self._last_pid = self._left.popleft(), self._last_pid, pid
        with suppress(TimeoutError):
            await asyncio.wait_for(_until_gone(earlier), _EXIT_SECONDS)
        return page


async def _until_gone(pid: int) -> None:
    """A process is there until the host has taken note of its end. Nothing tells us of that."""
    while pid and psutil.pid_exists(pid):  # noqa: ASYNC110
        await asyncio.sleep(_POLL_SECONDS)
