"""The `notes` operation: what a project's crew wants to keep, by topic."""

from typing import TYPE_CHECKING

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.requests.board import MAX_NOTES, NotesRequest
from crewline.core.tasks import Task
from crewline.core.text import listed, quoted, suggestion
from crewline.core.views import Note
from crewline.hub.base.sessions import Call

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


class Notes:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    async def notes(self, call: Call, request: NotesRequest) -> list[Note]:
        hub, action = self._hub, request.meant
        agent = await hub.identify(call)
        if action == "list":
            return await hub.transactions.commit(lambda: self._starts(agent))
        topic = " ".join((request.topic or "").split())
        if not topic:
            raise Refusal("invalid", "Give the note's topic.")
        if action == "read":
            return await hub.transactions.commit(lambda: [self._find(agent, topic)])
        if action == "write":
            return await hub.once(call, list[Note], lambda: [self._write(agent, topic, request)])
        return await hub.once(call, list[Note], lambda: [self._delete(agent, topic)])

    def topics_for(self, task: Task) -> list[str]:
        scopes = self._scopes(task.project_id, [task])
        return [topic for scope in scopes for topic in self._hub.note_store.topics(scope)]

    def _scopes(self, project_id: str, tasks: list[Task]) -> list[str]:
        """The nearest first: a run's notes stand in front of its project's."""
        found = (each.note_scope(task.id) for task in tasks for each in self._hub.extensions)
        return [*dict.fromkeys(filter(None, found)), project_id]

    def _scopes_of(self, agent: Agent) -> list[str]:
        return self._scopes(agent.project_id, self._hub.board.table.held_by(agent.id))

    def _starts(self, agent: Agent) -> list[Note]:
        store = self._hub.note_store
        return [note for scope in self._scopes_of(agent) for note in store.starts(scope)]

    def _find(self, agent: Agent, topic: str) -> Note:
        for scope in self._scopes_of(agent):
            if note := self._hub.note_store.get(scope, names.name_key(topic)):
                return note
        topics = [quoted(each.topic) for each in self._starts(agent)]
        hint = suggestion(quoted(topic), topics) or f" Topics: {listed(topics) or 'none'}."
        raise Refusal("unknown", f"There is no note {quoted(topic)}.{hint}")

    def _write(self, agent: Agent, topic: str, request: NotesRequest) -> Note:
        hub, key = self._hub, names.name_key(topic)
        if not request.text.strip():
            raise Refusal("invalid", "Give the note's text, or delete the note.")
        scope = self._scopes_of(agent)[0]
        former = hub.note_store.get(scope, key)
        if former:
            self._record(agent, "replaced", former)
        elif len(hub.note_store.topics(scope)) >= MAX_NOTES:
            raise Refusal("full", f"A project has at most {MAX_NOTES} notes. Delete or merge some.")
        else:
            hub.activity.record(agent.project_id, "note", agent.id, "wrote", topic)
        note = Note(topic, request.text, request.files, agent.name, hub.clock.now())
        hub.note_store.save(scope, key, note)
        if scope == agent.project_id:
            hub.sharing.notes.changed(agent, topic, note)
        return note

    def _delete(self, agent: Agent, topic: str) -> Note:
        note = self._find(agent, topic)
        scope, key = self._scopes_of(agent)[0], names.name_key(topic)
        if not self._hub.note_store.get(scope, key):
            raise Refusal("not_yours", "That note is the project's, and you work in a run.")
        self._record(agent, "deleted", note)
        self._hub.note_store.delete(scope, key)
        if scope == agent.project_id:
            self._hub.sharing.notes.changed(agent, topic, None)
        return note

    def _record(self, agent: Agent, what: str, former: Note) -> None:
        """The log keeps the text that goes, so that a careless write loses nothing."""
        self._hub.activity.record(
            agent.project_id, "note", agent.id, what, former.topic, former.text
        )
