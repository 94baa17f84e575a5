"""Mail, tasks, notes, briefs and their conversations as passages, each with whose words it is."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from crewline.core import names
from crewline.core.briefs import Brief
from crewline.core.transcript import OPERATORS, shortened
from crewline.handoff import archive
from crewline.hub.agents import Roster
from crewline.hub.base import Part, Places
from crewline.hub.board import Board
from crewline.search.index import Passage
from crewline.store.briefs import BriefStore
from crewline.store.mail import MailStore
from crewline.store.notes import NoteStore
from crewline.store.stamps import Key, StampStore

_BATCH_SOURCES, _BATCH_CHARACTERS = 40, 100_000
_SPEAKERS: dict[str, str] = {
    **{str(kind): "operator" for kind in OPERATORS},
    **dict.fromkeys(("reply", "plan", "todos", "tool"), "agent"),
    "report": "subagent",
}


class Sources(Part):
    """Reads what is searched. What has gone since it was listed has no passages."""

    _places: Places
    _stamps: StampStore
    _mail: MailStore
    _notes: NoteStore
    _briefs: BriefStore
    _roster: Roster
    _board: Board

    def batch(
        self, kind: str, due: list[Key], stamps: Mapping[Key, str]
    ) -> list[tuple[Key, str, Iterable[Passage]]]:
        """A step that reads the first few of `due`. Whoever iterates a brief reads its file."""
        if kind == "brief":
            return [(due[0], stamps[due[0]], self._brief(str(due[0])))]
        read = {"mail": self._message, "task": self._task, "note": self._note}[kind]
        batch: list[tuple[Key, str, Iterable[Passage]]] = []
        room = _BATCH_CHARACTERS
        for key in due:
            batch.append((key, stamps[key], passages := list(read(key))))
            room -= sum(len(each.text) for each in passages)
            if room < 0 or len(batch) == _BATCH_SOURCES:
                break
        return batch

    def _message(self, seq: Key) -> Iterator[Passage]:
        """Once for each project that it touches."""
        mail = self._mail.at(int(seq))
        if mail is None:
            return
        sender, about = mail.sender_id, mail.topic or ""
        parties = [sender, *(each.recipient_id for each in self._mail.deliveries(mail.seq))]
        is_for_operator = mail.address == names.OPERATOR
        if sender == names.SYSTEM and (mail.task_id or not is_for_operator):
            return  # offers, digests and the like only repeat tasks and posts
        said = f"{mail.kind} to {mail.address}", "", sender, mail.sent_at, 0, about, mail.text
        for project_id in {each.project_id for each in map(self._roster.lookup, parties) if each}:
            yield Passage(project_id, "mail", mail.id, *said)

    def _task(self, task_id: Key) -> Iterator[Passage]:
        if (task := self._board.tasks.get(str(task_id))) is None:
            return
        place = task.project_id, "task", task.id
        for number, each in enumerate(self._board.in_full(task).history):
            title = "" if number else task.title
            if title or each.text:
                who = speaker_of(each.actor), each.actor
                yield Passage(*place, each.what, *who, each.at, 0, title, each.text)
        if terms := "\n".join([*task.criteria, *task.files]):  # others may have edited these
            yield Passage(*place, "criteria and files", "mixed", "", task.changed_at, 0, "", terms)

    def _note(self, key: Key) -> Iterator[Passage]:
        place = self._stamps.note_place(key)
        if place and (note := self._notes.get(*place[1:])):
            project_id, scope, _ = place
            what = "" if scope == project_id else f"of the run {scope}"
            said = speaker_of(note.author), note.author, note.at, 0, note.topic, note.text
            yield Passage(project_id, "note", note.topic, what, *said)

    def _brief(self, brief_id: str) -> Iterable[Passage]:
        brief, text = self._briefs.get(brief_id), self._briefs.text(brief_id)
        if not (brief and text):
            return []
        said = "mixed", brief.agent, brief.created_at, 0, brief.title, text
        whole = Passage(brief.project_id, "brief", brief.id, "", *said)
        return chain([whole], self._conversation(brief))

    def _conversation(self, brief: Brief) -> Iterator[Passage]:
        """A generator that touches no store, so that the index's thread can run it."""
        place = brief.project_id, "conversation", brief.id
        for entry in archive.read(self._places.home, brief.id):
            if entry.kind in ("notice", "rewind"):
                continue
            when = entry.at or brief.created_at, brief.created_at
            speaker, device = _SPEAKERS.get(entry.kind, "host"), ""
            if speaker == "operator" and (entry.device or brief.device):
                speaker, device = "other_operator", entry.device or brief.agent.partition("@")[2]
            what = entry.tool or entry.kind
            about = entry.about or " ".join(each for each in entry.paths if each not in entry.text)
            if entry.text or about:
                yield Passage(*place, what, speaker, device, *when, about, entry.text)
            if entry.result:  # in a prompt it is a slash command's body, which is a file's text
                about = shortened(entry.text, 200)
                yield Passage(*place, what, "tool", "", *when, about, entry.result)


def speaker_of(name: str) -> str:
    if name.startswith(f"{names.OPERATOR}@"):
        return "other_operator"
    known = {names.OPERATOR: "operator", names.SYSTEM: "crewline", names.OUTSIDER: "outsider"}
    return known.get(name, "agent")
