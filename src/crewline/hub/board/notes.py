"""The `notes` operation: what a project's crew wants to keep, by topic."""

from functools import partial

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.reach import Wall
from crewline.core.requests.board import MAX_NOTES, NotesRequest
from crewline.core.text import listed, quoted, suggestion
from crewline.core.views import Note
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.agents.sharing import TeamNotes
from crewline.hub.base import Call, HubPart, operation
from crewline.hub.board.board import Board
from crewline.store.notes import NoteStore


class Notes(HubPart):
    """Reads and writes notes, in the scope in which an agent works."""

    _note_store: NoteStore
    _roster: Roster
    _activity: ActivityLog
    _board: Board
    _team_notes: TeamNotes

    @operation("notes")
    async def notes(self, call: Call, request: NotesRequest) -> list[Note]:
        action = request.meant
        agent = await self._roster.identify(call)
        if action == "list":
            return await self._transactions.commit(lambda: self._starts(agent))
        topic = " ".join((request.topic or "").split())
        if not topic:
            raise Refusal("invalid", "Give the note's topic.")
        if action == "read":
            return await self._transactions.commit(lambda: [self._find(agent, topic)])
        change = partial(self._write, request=request) if action == "write" else self._delete
        return await self._transactions.once(call, list[Note], lambda: [change(agent, topic)])

    def _scopes_of(self, agent: Agent) -> list[str]:
        return self._board.note_scopes(agent.project_id, self._board.held_by(agent.id))

    def _starts(self, agent: Agent) -> list[Note]:
        store = self._note_store
        notes = (note for scope in self._scopes_of(agent) for note in store.starts(scope))
        return [note for note in notes if not self._wall(note, agent)]

    def _wall(self, note: Note, agent: Agent) -> Wall | None:
        is_foreign = "@" in note.author and not agent.is_operator
        return self._settings.wall_to_devices(agent) if is_foreign else None

    def _get(self, scope: str, topic: str, agent: Agent) -> Note | None:
        note = self._note_store.get(scope, names.name_key(topic))
        if note and (wall := self._wall(note, agent)):
            raise wall.refusal("That topic has a note from another device.")
        return note

    def _find(self, agent: Agent, topic: str) -> Note:
        for scope in self._scopes_of(agent):
            if note := self._get(scope, topic, agent):
                return note
        topics = [quoted(each.topic) for each in self._starts(agent)]
        hint = suggestion(quoted(topic), topics) or f" Topics: {listed(topics) or 'none'}."
        raise Refusal("unknown", f"There is no note {quoted(topic)}.{hint}")

    def _write(self, agent: Agent, topic: str, request: NotesRequest) -> Note:
        key = names.name_key(topic)
        if not request.text.strip():
            raise Refusal("invalid", "Give the note's text, or delete the note.")
        scope = self._scopes_of(agent)[0]
        former = self._get(scope, topic, agent)
        if former:
            self._record(agent, "replaced", former)
        elif len(self._note_store.topics(scope)) >= MAX_NOTES:
            raise Refusal("full", f"A project has at most {MAX_NOTES} notes. Delete or merge some.")
        else:
            self._activity.record(agent.project_id, "note", agent.id, "wrote", topic)
        note = Note(topic, request.text, request.files, agent.name, self._clock.now())
        self._note_store.save(scope, key, note)
        if scope == agent.project_id:
            self._team_notes.changed(agent, topic, note)
        return note

    def _delete(self, agent: Agent, topic: str) -> Note:
        note = self._find(agent, topic)
        scope, key = self._scopes_of(agent)[0], names.name_key(topic)
        if not self._note_store.get(scope, key):
            raise Refusal("not_yours", "That note is the project's, and you work in a run.")
        self._record(agent, "deleted", note)
        self._note_store.delete(scope, key)
        if scope == agent.project_id:
            self._team_notes.changed(agent, topic, None)
        return note

    def _record(self, agent: Agent, what: str, former: Note) -> None:
        """The log keeps the text that goes, so that a careless write loses nothing."""
        self._activity.record(agent.project_id, "note", agent.id, what, former.topic, former.text)
