"""The operator's view of all that happens: mail and events, merged by time."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from crewline.core import names
from crewline.core.mail import Message
from crewline.core.requests.basic import Request, Seconds
from crewline.core.requests.board import MAX_NOTE_TEXT
from crewline.core.tasks import TaskMove
from crewline.core.views import Entry
from crewline.hub.agents import Roster, Waits, operator_id
from crewline.hub.base import ACTIVITY, Call, Part, Transactions, operator_looks
from crewline.hub.board import Board
from crewline.store.events import EventStore
from crewline.store.mail import MailStore

_PAGE = 1000
Place = Annotated[int, Field(ge=0, lt=2**62)]


class LogRequest(Request):
    after: tuple[Place, Place] | None = None
    limit: Annotated[int, Field(ge=0, le=_PAGE)] = 50
    wait_seconds: Seconds = 0


@dataclass(frozen=True, slots=True)
class LogPage:
    entries: list[Entry]
    after: tuple[int, int]
    """Where to go on from, among messages and among events."""
    titles: dict[str, str] = field(default_factory=dict)
    """Of the tasks that the entries are about."""


class Log(Part):
    """The `log` operation."""

    _transactions: Transactions
    _history: EventStore
    _mail: MailStore
    _roster: Roster
    _waits: Waits
    _board: Board

    @operator_looks("log")
    async def log(self, call: Call, request: LogRequest) -> LogPage:
        operator = await self._roster.identify(call)
        project_id, after = operator.project_id, request.after
        if after is None:
            return await self._transactions.commit(lambda: self._tail(project_id, request.limit))

        def look() -> LogPage | None:
            page = self._page(project_id, after)
            return None if page.after == after else page

        seconds = request.wait_seconds
        page = await self._waits.until(call, operator.id, seconds, look, keys=[ACTIVITY])
        return page or LogPage([], after)

    def _tail(self, project_id: str, limit: int) -> LogPage:
        """The project's own latest, however busy other projects have been since."""
        people = [operator_id(project_id), *(each.id for each in self._roster.known(project_id))]
        messages = self._mail.latest_starts(people, _PAGE, MAX_NOTE_TEXT)
        events = self._history.latest_starts(project_id, limit, MAX_NOTE_TEXT)
        entries = self._merged(project_id, messages, events)
        end = (self._mail.latest_seq(), self._history.latest_seq())
        return self._titled(entries[max(0, len(entries) - limit) :], end)

    def _page(self, project_id: str, after: tuple[int, int]) -> LogPage:
        messages = self._mail.starts_after(after[0], _PAGE, MAX_NOTE_TEXT)
        events = self._history.starts_after(after[1], _PAGE, MAX_NOTE_TEXT)
        own = [entry for _, its_project, entry in events if its_project == project_id]
        end = (messages[-1].seq if messages else after[0], events[-1][0] if events else after[1])
        return self._titled(self._merged(project_id, messages, own), end)

    def titles(self, entries: list[Entry]) -> dict[str, str]:
        tasks = self._board.tasks
        return {e.subject: tasks[e.subject].title for e in entries if e.subject in tasks}

    def entry_of(self, mail: Message, project_id: str) -> Entry:
        sender = self._roster.address(mail.sender_id, project_id)
        return Entry(mail.sent_at, "mail", sender, mail.kind, mail.address, mail.text)

    def _titled(self, entries: list[Entry], end: tuple[int, int]) -> LogPage:
        return LogPage(entries, end, self.titles(entries))

    def _merged(self, project_id: str, messages: list[Message], events: list[Entry]) -> list[Entry]:
        shown = [self.entry_of(e, project_id) for e in messages if self.is_shown(e, project_id)]
        on_tasks = {(each.actor, each.text) for each in events if each.what == TaskMove.ASK}
        shown = [each for each in shown if (each.actor, each.text) not in on_tasks]
        return sorted([*events, *shown], key=lambda entry: entry.at)

    def is_shown(self, message: Message, project_id: str) -> bool:
        """What was sent by hand, and notices to the operator. The rest repeats events."""
        recipients = [each.recipient_id for each in self._mail.deliveries(message.seq)]
        if message.sender_id == names.SYSTEM:
            return message.task_id is None and operator_id(project_id) in recipients
        parties = (self._roster.get(each) for each in (message.sender_id, *recipients))
        return message.key is not None and any(each.project_id == project_id for each in parties)
