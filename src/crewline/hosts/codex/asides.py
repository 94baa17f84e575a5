"""What the model is told in the middle of a turn: mail, and warnings.

Codex puts a tool hook's context between the call and its output. OpenAI takes that. DeepSeek and
gateways to chat APIs reject it, and then every later request of the thread. An item that is
injected through the app server comes after the step's outputs, so it goes that way to the others.
"""

import asyncio
import logging

from crewline.hosts import hooks
from crewline.hosts.codex import daemon
from crewline.hosts.codex.daemon import DaemonFailure
from crewline.hosts.codex.threads import Thread, notes
from crewline.hosts.hooks import Output
from crewline.hosts.session import Sessions
from crewline.hub.base.sessions import Session

log = logging.getLogger(__name__)

_SECONDS = 5  # the tool waits meanwhile
_MAX_KEPT = 5


class Asides:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._kept: dict[Session, list[str]] = {}
        """Warnings that found no safe way, for the next prompt."""

    def can_tell(self, session: Session) -> bool:
        """If not, mail waits for the end of the turn."""
        if notes(session).get("is_lenient"):
            return True
        thread = Thread.of(session)
        is_ours = thread and session.worker_id and "app-server" in thread.arguments
        return bool(is_ours or (thread and thread.is_in_daemon))

    async def tell(self, session: Session, warning: str, news: str = "") -> Output | None:
        """The tool hook's output, or None if the model won't be told now."""
        text = "\n".join(filter(None, [warning, news]))
        if not text or notes(session).get("is_lenient"):
            return hooks.context(text)
        if await self._inject(session, text):
            return {}
        if warning:
            self._kept[session] = [*self._kept.get(session, ()), warning][-_MAX_KEPT:]
        return None

    def kept(self, session: Session, room: int) -> str:
        """They are given once, when they fit in so many bytes."""
        text = "\n".join(self._kept.get(session, ()))
        if len(text.encode()) >= room:
            return ""
        self.forget(session)
        return text

    def forget(self, session: Session) -> None:
        self._kept.pop(session, None)

    async def _inject(self, session: Session, text: str) -> bool:
        thread = Thread.of(session)
        if not (thread and thread.is_in_daemon):
            return self.can_tell(session) and await self._sessions.tell_worker(
                session, text, _SECONDS
            )
        try:
            async with asyncio.timeout(_SECONDS), daemon.connect(thread.codex_home) as to:
                await to.call("thread/inject_items", threadId=thread.id, items=daemon.aside(text))
        except (DaemonFailure, TimeoutError) as failure:
            log.warning("Codex's daemon took no item for thread %s: %r", thread.id, failure)
            return False
        return True
