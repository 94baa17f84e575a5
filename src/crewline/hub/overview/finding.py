"""Finding entries of the log by their words, however far back they lie."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from crewline.core.requests.basic import Request, Short
from crewline.core.requests.board import MAX_NOTE_TEXT
from crewline.core.views import Entry
from crewline.hub.agents import Roster
from crewline.hub.base import Call, Part, operator_looks
from crewline.hub.board import Board
from crewline.hub.overview.log import Log
from crewline.store.events import EventStore
from crewline.store.mail import MailStore

SPAN = 200
"""Rows that are read before others get their turn on the loop."""
_SECONDS = 3


class FindRequest(Request):
    words: Short
    limit: Annotated[int, Field(ge=1, le=1000)] = 100


@dataclass(frozen=True, slots=True)
class Matches:
    entries: list[Entry]
    titles: dict[str, str]
    is_whole: bool
    """It went back to the start, or until it had enough."""


class Finding(Part):
    _history: EventStore
    _mail: MailStore
    _roster: Roster
    _board: Board
    _log: Log

    @operator_looks("log.find")
    async def find(self, call: Call, request: FindRequest) -> Matches:
        """All the words must be in an entry, in any order. A task's title counts as part of it."""
        project_id = (await self._roster.identify(call)).project_id
        words, tasks = request.words.casefold().split(), self._board.tasks

        def fits(entry: Entry) -> bool:
            title = tasks[entry.subject].title if entry.subject in tasks else ""
            parts = entry.kind, entry.actor, entry.what, entry.subject, title, entry.text
            return all(map(" ".join(parts).casefold().__contains__, words))

        def events(start: int) -> Iterable[Entry]:
            rows = self._history.starts_after(start, SPAN, MAX_NOTE_TEXT)
            own = (e for seq, project, e in rows if seq <= start + SPAN and project == project_id)
            return filter(fits, own)

        def mail(start: int) -> Iterable[Entry]:
            for message in self._mail.starts_after(start, SPAN, MAX_NOTE_TEXT):
                entry = self._log.entry_of(message, project_id)
                is_hit = message.seq <= start + SPAN and fits(entry)
                if is_hit and self._log.is_shown(message, project_id):
                    yield entry

        (some, is_whole), (more, is_whole_too) = (
            await _backwards(self._history.latest_seq(), events, request.limit),
            await _backwards(self._mail.latest_seq(), mail, request.limit),
        )
        entries = sorted([*some, *more], key=lambda entry: entry.at)[-request.limit :]
        return Matches(entries, self._log.titles(entries), is_whole and is_whole_too)


async def _backwards(
    end: int, hits: Callable[[int], Iterable[Entry]], enough: int
) -> tuple[list[Entry], bool]:
    found: list[Entry] = []
    until = time.monotonic() + _SECONDS
    for start in range(end - SPAN, -SPAN, -SPAN):
        if time.monotonic() > until:
            return found, False
        found[:0] = hits(start)
        if len(found) >= enough:
            break
        await asyncio.sleep(0)
    return found, True
