"""A thread's permission dialogs, answered by a second client of its daemon.

Codex shows no dialog until its PermissionRequest hook has returned, so that hook can't wait. But
the daemon puts each request to every client that follows the thread, and takes the first answer.
"""

import asyncio
import logging
from typing import Any

from crewline.core.dialogs import MAX_OPEN, Dialog
from crewline.hosts.codex import approvals, daemon
from crewline.hosts.codex.approvals import Patch
from crewline.hosts.codex.daemon import Daemon, DaemonFailure
from crewline.hosts.codex.threads import Thread
from crewline.hosts.session import Sessions
from crewline.hosts.transcripts import at
from crewline.hub.base.sessions import Session

log = logging.getLogger(__name__)


class Dialogs:
    """Follows each session from its first dialog of a turn, until its threads are at rest."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._following: dict[Session, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._patches: dict[Session, dict[str, Patch]] = {}

    def note_patch(self, session: Session, call_id: str, patch: Patch) -> None:
        """A request for an edit only names its call, which may be a shell's with a heredoc."""
        if "*** Begin Patch" in patch.text and self._sessions.relays_dialogs(session):
            latest = [*self._patches.get(session, {}).items(), (call_id, patch)][-2 * MAX_OPEN :]
            self._patches[session] = dict(latest)

    def check(self, session: Session) -> None:
        if session in self._following:
            self._following[session][1].set()
        elif (thread := Thread.of(session)) and thread.is_in_daemon:
            is_due = asyncio.Event()
            task = asyncio.create_task(self._follow(session, thread, is_due))
            self._following[session] = task, is_due

    def forget(self, session: Session) -> None:
        self._patches.pop(session, None)
        if session in self._following:
            self._following.pop(session)[0].cancel()

    async def _follow(self, session: Session, thread: Thread, is_due: asyncio.Event) -> None:
        try:
            async with daemon.connect(thread.codex_home) as to:
                family = _Family(to, thread.id)
                await family.find()
                while True:
                    is_due.clear()
                    heard = to.changes
                    await family.follow_those_that_wait()
                    if family.has_all_requests:
                        await self._settle(session, to, thread)
                    if heard != to.changes or is_due.is_set():
                        continue
                    if not family.is_active:
                        self._stop_following(session)  # closing takes a while
                        return
                    await _first_of(to.change(), is_due.wait())
        except DaemonFailure as failure:
            log.warning("Codex's daemon did not relay thread %s's dialogs: %s", thread.id, failure)
            if self._stop_following(session):
                await self._sessions.dialogs_open(session, [])
        finally:
            self._stop_following(session)

    def _stop_following(self, session: Session) -> bool:
        """False if this task has stopped before, and another may have taken its place."""
        following = self._following.get(session)
        is_ours = following is not None and following[0] is asyncio.current_task()
        if is_ours:
            del self._following[session]
        return is_ours

    async def _settle(self, session: Session, to: Daemon, thread: Thread) -> None:
        asking = {
            _key(each): (each, results)
            for each in to.requests.values()
            if (results := approvals.results(each["method"], each["params"]))
        }
        shown = [self._dialog(session, each, thread) for each, _ in asking.values()]
        for key, is_allowed in (await self._sessions.dialogs_open(session, shown)).items():
            request, results = asking[key]
            await to.respond(request["id"], results["if_granted" if is_allowed else "if_denied"])

    def _dialog(self, session: Session, request: Any, thread: Thread) -> Dialog:
        params = request["params"]
        tool, fields = approvals.described(
            request["method"], params, self._patches.get(session, {})
        )
        return Dialog(_key(request), tool, fields, by_subagent=params["threadId"] != thread.id)


class _Family:
    """A thread and its subagents. Each is followed only while it waits, since all else is noise."""

    def __init__(self, to: Daemon, root_id: str) -> None:
        self._to, self._root_id = to, root_id
        self._is_ours: dict[str, bool] = {}
        self._followed: set[str] = set()

    @property
    def is_active(self) -> bool:
        return any(at(each, "type") == "active" for each in self._statuses().values())

    @property
    def has_all_requests(self) -> bool:
        """A thread's status comes ahead of its request."""
        asking = {at(each, "params", "threadId") for each in self._to.requests.values()}
        return self._waiting() <= asking

    async def find(self) -> None:
        for thread_id in at(await self._to.call("thread/loaded/list"), "data") or ():
            await self._learn(thread_id)

    async def follow_those_that_wait(self) -> None:
        for thread_id in self._to.statuses.keys() - self._is_ours.keys():
            await self._learn(thread_id)
        waiting = self._waiting()
        for thread_id in waiting - self._followed:
            await self._to.call("thread/resume", threadId=thread_id, excludeTurns=True)
        for thread_id in self._followed - waiting:
            await self._to.unsubscribe(thread_id)
        self._followed = waiting

    async def _learn(self, thread_id: str) -> None:
        try:
            found = await self._to.thread(thread_id)
        except DaemonFailure:  # it has just gone or is just coming, and its next status will tell
            self._to.statuses.pop(thread_id, None)
        else:
            self._is_ours[thread_id] = self._root_id in (thread_id, at(found, "sessionId"))

    def _statuses(self) -> dict[str, Any]:
        return {key: each for key, each in self._to.statuses.items() if self._is_ours.get(key)}

    def _waiting(self) -> set[str]:
        return {key for key, each in self._statuses().items() if daemon.awaits_approval(each)}


def _key(request: Any) -> str:
    """A request's id alone would come again in the next daemon."""
    return f"{at(request, 'params', 'turnId')}:{request['id']}"


async def _first_of(*waits: Any) -> None:
    tasks = [asyncio.create_task(each) for each in waits]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
