"""The team's notes on this device. A write counts here at once; the log's order settles a tie."""

from crewline.core import views
from crewline.core.agents import Agent
from crewline.core.names import name_key
from crewline.core.shared.notes import Delete, NoteOrder, Page, SharedNotes, Write
from crewline.core.teams import Entry, Team
from crewline.core.text import quoted
from crewline.core.views import Note
from crewline.hub.agents import operator_id
from crewline.hub.base.signals import ACTIVITY
from crewline.store.events import EventStore
from crewline.store.notes import NoteStore
from crewline.teams.shared.findings import Findings
from crewline.teams.shared.people import People
from crewline.teams.shared.replica import Replica


class NoteReplica(Replica[SharedNotes, NoteOrder]):
    """Each team's notes, and the writes by which this device is ahead of them."""

    _history: EventStore
    _note_store: NoteStore

    kind = "note"
    state_type = SharedNotes
    row_type = Page
    order_type = NoteOrder

    def __post_init__(self) -> None:
        super().__post_init__()
        self._ahead: dict[tuple[str, str], str] = {}
        """By team and key, the latest order of this device's that the log has yet to show."""

    def reload(self) -> None:
        super().reload()
        self._ahead = {}

    def changed(self, by: Agent, topic: str, note: Note | None) -> None:
        if (team := self._teams.of(by.project_id)) and not self._settings.wall_to_devices(by):
            command = _write(note) if note else Delete(topic=topic)
            order = self.post(self.people(team), by.id, command=command)
            self._ahead[team.id, name_key(topic)] = order.id

    def begin(self, team: Team) -> None:
        store, by_id = self._note_store, operator_id(team.project_id)
        for topic in reversed(store.topics(team.project_id)):
            note = store.get(team.project_id, name_key(topic))
            author = note and self._roster.named(note.author, team.project_id)
            if note and not self._settings.wall_to_devices(author or team.project_id):
                command = _write(note, only_if_new=True)
                self.post(self.people(team), by_id, command=command)

    def play(self, team: Team, entry: Entry, order: NoteOrder, people: People) -> None:
        key, state = name_key(order.command.topic), self.state(team)
        if entry.device == people.device and self._ahead.get((team.id, key)) == order.id:
            del self._ahead[team.id, key]
        state.play(order, entry.device, entry.at)
        if (team.id, key) not in self._ahead:
            by = people.label(order.names.get(order.author(entry.device), ""), entry.device)
            self._show(key, people, by)
        elif entry.device != people.device and (page := state.rows.get(key)):
            by = people.label(page.author, page.device)
            self._record(team, by, "wrote", page.topic, page.text)

    def catch_up(self, before: SharedNotes, after: SharedNotes, people: People) -> None:
        self._ahead = {}
        by = people.label("human", people.source, is_hearsay=True)
        for key in {*before.rows, *after.rows}:
            if before.rows.get(key) != after.rows.get(key):
                self._show(key, people, by, is_hearsay=True)

    def restore(
        self, before: SharedNotes, after: SharedNotes, people: People, found: Findings
    ) -> int:
        """Of two texts the one written later stands, wherever it was written."""
        team, own, count = people.team, self.people(people.team), 0
        self._ahead = {}
        for key, page in () if found.is_intact else before.rows.items():
            logged = after.rows.get(key)
            if logged and (logged.text, logged.files) == (page.text, page.files):
                continue
            if logged is None or found.first_written.get(key, logged.at) < page.at:
                terms = page.model_dump(include={"topic", "text", "files", "author"})
                command = Write(**terms, first_at=page.at)
                order = self.post(own, operator_id(team.project_id), command=command)
                self._ahead[team.id, key], count = order.id, count + 1
            elif page.device == own.device and found.has_lost(own.device):
                author = self._roster.named(page.author, team.project_id)
                news = (
                    f"The note {quoted(page.topic)} was written anew while the team's log was "
                    "forked, and your text has given way. `crewline log` keeps it."
                )
                self._mailboxes.notify(author.id if author else operator_id(team.project_id), news)
        for order in map(self.order, found.waiting[self.kind]):
            self._ahead[team.id, name_key(order.command.topic)] = order.id
        by = people.label("human", people.source, is_hearsay=True)
        for key in {*before.rows, *after.rows}:
            if (team.id, key) not in self._ahead:
                self._show(key, people, by, is_hearsay=people.source != own.device)
        return count

    def _show(self, key: str, people: People, by: str, *, is_hearsay: bool = False) -> None:
        """The log of activity keeps the text that goes, as it does on one machine."""
        store, team = self._note_store, people.team
        page = self.state(team).rows.get(key)
        former = store.get(team.project_id, key)
        if page is None:
            if former:
                self._record(team, by, "deleted", former.topic, former.text)
                store.delete(team.project_id, key)
            return
        shown = former and (former.topic, former.text, tuple(former.files))
        if shown == (page.topic, page.text, page.files):
            return
        author = people.label(page.author, page.device, is_hearsay=is_hearsay)
        what, text = ("replaced", former.text) if former else ("wrote", "")
        self._record(team, author, what, page.topic, text)
        at = page.at - people.offset
        store.save(team.project_id, key, Note(page.topic, page.text, list(page.files), author, at))

    def _record(self, team: Team, by: str, what: str, topic: str, text: str) -> None:
        entry = views.Entry(self._clock.now(), "note", by, what, topic, text)
        self._history.add(team.project_id, entry)
        self._signals.fire(ACTIVITY)


def _write(note: Note, *, only_if_new: bool = False) -> Write:
    return Write(
        topic=note.topic,
        text=note.text,
        files=tuple(note.files),
        author=note.author.partition("@")[0],
        only_if_new=only_if_new,
    )
