"""Which agent a session plays: on arrival, after a resume or fork, and by adoption."""

import hashlib
import secrets
from typing import Protocol

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import Hello, HubPart, Place, Session, Unstored
from crewline.hub.base.sessions import Arrival
from crewline.hub.mail import Mailboxes
from crewline.store.agents import AgentStore
from crewline.store.database import StorageFailure
from crewline.store.mail import MailStore

_TOKEN = "token:"


class Casting(Protocol):
    def agent_for(self, hello: Hello) -> Agent | None:
        """The agent that this connection's process was started to play, as a worker is."""


class Identity(HubPart):
    """Binds processes, conversations and tokens to agents."""

    _store: AgentStore
    _mail: MailStore
    _roster: Roster
    _presence: Presence
    _mailboxes: Mailboxes
    _casting: Casting

    def agent_for(self, hello: Hello, arrival: Arrival) -> Agent:
        """The agent for a new session: the one it was, the one it asks for, or a new one."""
        if arrival.anchor.startswith(_TOKEN):
            return self._token_holder(arrival.anchor)
        place = self._places.of(arrival.cwd or hello.cwd)
        agent = (
            self._offline_owner(arrival.anchor, place)
            or self._offline_owner(arrival.conversation, place)
            or self.expected(hello)
            or self._by_name(hello, place)
        )
        self._store.bind(arrival.anchor, agent.id)
        if arrival.conversation and not self._store.bound_to(arrival.conversation):
            self._store.bind(arrival.conversation, agent.id)
        return self._roster.update(agent, host=hello.host, cwd=place.cwd, worktree=place.worktree)

    def expected(self, hello: Hello) -> Agent | None:
        agent = self._casting.agent_for(hello)
        return agent if agent and not self._presence.session_of(agent.id) else None

    def follow(self, session: Session, conversation: str, *, is_fork: bool) -> None:
        """A live session has moved to another conversation."""
        agent = self._roster.get(session.agent_id)
        place = Place(agent.project_id, agent.worktree, agent.cwd)
        if self._store.bound_to(conversation) is None:
            if is_fork:
                self._presence.recast(session, self._roster.create(place, session.host))
            self._store.bind(conversation, session.agent_id)
        elif owner := self._offline_owner(conversation, place):
            self._presence.recast(session, owner)
            if self._was_stand_in(agent, session):
                self._roster.merge(agent, owner)

    def rename(self, agent: Agent, typed: str, session: Session | None) -> Agent:
        """Rename an agent or, if its session asks for an offline agent's name, adopt that one."""
        name = names.checked_name(typed)
        owner = self._roster.named(name, agent.project_id)
        if owner is None or owner.id == agent.id:
            return self._roster.update(agent, name=name)
        # A token stands for one agent, so its bearer may not become another.
        if session is None or session.anchor.startswith(_TOKEN) or not self._is_adoptable(owner):
            raise Refusal("conflict", f"{owner.name} is another agent's name. Choose another.")
        # The two become one, so nothing sent to the passing name is stranded.
        self._events.agent_adopted(agent.id, owner.id)
        self._store.rebind(agent.id, owner.id)
        # Adopting must not be a way out of a policy that the operator set.
        owner = self._roster.update(owner, policy={**owner.policy, **agent.policy})
        self._presence.recast(session, owner)
        if not self._mail.has_history(agent.id):
            self._roster.merge(agent, owner)
        return self._roster.get(owner.id)

    def take_over(self, session: Session, agent: Agent) -> None:
        """Let a session become an agent. One that still plays it goes on under another name."""
        if former := self._presence.session_of(agent.id):
            place = Place(agent.project_id, agent.worktree, agent.cwd)
            stand_in = self._roster.create(place, former.host, agent.name)
            self._presence.recast(former, self._roster.update(stand_in, policy=agent.policy))
        self.rename(self._roster.get(session.agent_id), agent.name, session)

    def offline_player(self, conversation: str, place: Place, host: str) -> Agent:
        """The agent of a conversation that has ended: its own if that is free, or a new one."""
        agent = self._offline_owner(conversation, place) or self._roster.create(place, host)
        self._store.bind(conversation, agent.id)
        return self._roster.update(agent, cwd=place.cwd, worktree=place.worktree)

    def issue_token(self, name: str, place: Place) -> tuple[Agent, str]:
        """A new HTTP token for an agent, in place of any that it had. Only a digest is stored."""
        name = names.checked_name(name)
        known = self._roster.named(name, place.project_id)
        agent = known or self._roster.create(place, "generic", name)
        token = f"crewline_{secrets.token_urlsafe(32)}"
        self.revoke_token(agent)
        self._store.bind(token_key(token), agent.id)
        return agent, token

    def revoke_token(self, agent: Agent) -> bool:
        return self._store.unbind(agent.id, _TOKEN) > 0

    def knows_token(self, key: str) -> bool:
        try:
            return self._store.bound_to(key) is not None
        except StorageFailure as failure:  # this is asked outside any step
            raise Unstored(failure) from failure

    def token_holders(self) -> set[str]:
        return self._store.agents_bound_by(_TOKEN)

    def _was_stand_in(self, agent: Agent, session: Session) -> bool:
        """Made only because a resumed session connected before it named its conversation."""
        hellos = [link.hello for link in session.links]
        return not (
            session.has_hooks
            or any(each.name or "CREWLINE_NAME" in each.env for each in hellos)
            or self._mail.has_history(agent.id)
            or agent.id in self._store.agents_bound_by("conversation:")
        )

    def _token_holder(self, key: str) -> Agent:
        agent = self._roster.get(self._store.bound_to(key) or "")
        if not self._is_adoptable(agent):
            raise Refusal("conflict", f"{agent.name} is online in another session. Close that one.")
        return agent

    def _offline_owner(self, key: str | None, place: Place) -> Agent | None:
        agent_id = key and self._store.bound_to(key)
        if not agent_id or self._presence.session_of(agent_id):
            return None
        agent = self._roster.get(agent_id)
        return agent if agent.project_id == place.project_id else None

    def _by_name(self, hello: Hello, place: Place) -> Agent:
        typed = hello.name or hello.env.get("CREWLINE_NAME")
        name = names.checked_name(typed) if typed else None
        owner = self._roster.named(name, place.project_id) if name else None
        if owner is None:
            return self._roster.create(place, hello.host, name)
        if self._is_adoptable(owner, hello.pid):
            return owner
        if hello.role == "client":
            raise Refusal("conflict", f"{owner.name} is online. Choose another name.")
        # A host can't ask again, and a crew member with a number beats one with no tools.
        agent = self._roster.create(place, hello.host, name)
        self._mailboxes.notify(agent.id, f"{owner.name} is online, so you are {agent.name}.")
        return agent

    def _is_adoptable(self, agent: Agent, pid: int = 0) -> bool:
        """Offline, or found to be: a session that the hub only remembers may be over."""
        session = self._presence.session_of(agent.id)
        if session is None:
            return True
        if session.links or (self._presence.may_return(session) and session.process.pid != pid):
            return False
        self._presence.end(session)
        return True


def token_key(token: str) -> str:
    return _TOKEN + hashlib.sha256(token.encode(errors="replace")).hexdigest()
