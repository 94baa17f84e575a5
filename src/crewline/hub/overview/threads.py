"""The operator's view of who talks to whom: rooms, and the mail between each two."""

import contextlib
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from crewline.core import mail, names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import DeliveryMove, Message
from crewline.core.requests.basic import Request, Short
from crewline.core.requests.board import MAX_NOTE_TEXT
from crewline.core.views import Inbox, Mail
from crewline.hub.agents import Roster
from crewline.hub.base import Call, Part, operator_acts, operator_looks
from crewline.hub.mail import Mailboxes, Rooms
from crewline.store.mail import MailStore, Search

MAX_THREADS = 100
MAX_MESSAGES = 1000
_PREVIEW = 120


class ThreadRequest(Request):
    parties: Annotated[list[Short], Field(min_length=1, max_length=2)]
    """A `#room`, or two who talk. One alone talks with the operator."""
    limit: Annotated[int, Field(ge=1, le=MAX_MESSAGES)] = 50
    first: Short = ""
    """A message from which on all are shown, up to the most there can be."""
    whole: Annotated[list[Short], Field(max_length=20)] = Field([])
    """Long messages that are not to be cut."""


@dataclass(frozen=True, slots=True)
class Thread:
    parties: list[str]
    at: float
    preview: str
    unread: int
    """By the operator."""
    ids: list[str]
    """The parties by what a rename does not change."""


class Threads(Part):
    """The operations behind the dashboard's Talk."""

    _mail: MailStore
    _roster: Roster
    _rooms: Rooms
    _mailboxes: Mailboxes

    @operator_looks("threads")
    def latest(self, call: Call, request: Request) -> list[Thread]:
        """Every room, then those who talked last. Whoever left the operator mail comes first."""
        operator = self._roster.caller(call)
        project_id = operator.project_id
        here = {operator.id, *(agent.id for agent in self._roster.all(project_id))}
        unread = self._mail.unread_by_origin(operator.id)
        latest = {
            pair: seq
            for pair, seq in self._mail.latest_pairs().items()
            if pair & here and (names.SYSTEM not in pair or operator.id in pair)
        }
        waiting = {
            frozenset({operator.id, origin}): found
            for origin, found in unread.items()
            if not origin.startswith("r-")
        }
        latest = {pair: seq for pair, (_, seq) in waiting.items()} | latest

        def thread(parties: list[str], ids: list[str], seq: int, count: int) -> Thread:
            last = self._mail.starts_after(seq - 1, 1, _PREVIEW) if seq else []
            at, text = (last[0].sent_at, last[0].text) if last and last[0].seq == seq else (0, "")
            return Thread(parties, at, text, count, ids)

        found = [
            thread([room.address], [room.address], room.latest, unread.get(room.id, (0, 0))[0])
            for room in self._rooms.all(project_id)
        ]
        ranked = sorted(latest, key=lambda pair: (pair not in waiting, -latest[pair]))
        for pair in ranked[:MAX_THREADS]:
            others = pair - {operator.id}
            parties = sorted(self._roster.address(each, project_id) for each in others)
            found.append(
                thread(parties, sorted(others), latest[pair], waiting.get(pair, (0, 0))[0])
            )
        return found

    @operator_looks("thread")
    def show(self, call: Call, request: ThreadRequest) -> Inbox:
        """It only looks: mail that is unread stays so."""
        operator = self._roster.caller(call)
        search, limit = self._search(request, operator), request.limit
        if request.first:
            with contextlib.suppress(Refusal):  # it has been tidied away
                start = self._mailboxes.find(request.first, operator).seq - 1
                _, since = self._mail.history(replace(search, after_seq=start), 0)
                limit = min(max(limit, since), MAX_MESSAGES)
        messages, total = self._mail.history(search, limit)
        shown = [self._view(each, operator, request.whole) for each in reversed(messages)]
        return Inbox(shown, total - len(shown))

    @operator_acts("thread.read")
    def mark_read(self, call: Call, request: ThreadRequest) -> None:
        operator = self._roster.caller(call)
        search = self._search(request, operator)
        for message, delivery in self._mail.unread(operator.id, mail.MAX_UNREAD):
            is_from_peer = (search.agent_id, search.peer_id) == (operator.id, message.sender_id)
            if message.room_id == search.room_id and (search.room_id or is_from_peer):
                for move in (DeliveryMove.OFFER, DeliveryMove.CONFIRM):
                    self._mailboxes.move(delivery, move)

    def _search(self, request: ThreadRequest, operator: Agent) -> Search:
        if request.parties[0].startswith("#"):
            return Search(operator.id, room_id=self._rooms.find(request.parties[0], operator).id)
        ids = [
            each if each == names.SYSTEM else self._roster.find(each, operator.project_id).id
            for each in request.parties
        ]
        first, second = [operator.id, *ids][-2:]
        return Search(first, second)

    def _view(self, message: Message, operator: Agent, whole: list[str]) -> Mail:
        view = self._mailboxes.view(message, operator, receipts=True)
        # One character more than the page shows tells it that there is more.
        return view if view.id in whole else replace(view, text=view.text[: MAX_NOTE_TEXT + 1])
