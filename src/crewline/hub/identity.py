"""Which agent a session plays: on arrival, after a resume or fork, and by adoption."""

import hashlib
import secrets
from typing import TYPE_CHECKING

from crewline.core import board, leases, names
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.hub.base.places import Place
from crewline.hub.base.sessions import Arrival, Hello, Session

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_TOKEN = "token:"


class Identity:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    def agent_for(self, hello: Hello, arrival: Arrival) -> Agent:
        """The agent for a new session: the one it was, the one it asks for, or a new one."""
        hub = self._hub
        if arrival.anchor.startswith(_TOKEN):
            return self._token_holder(arrival.anchor)
        place = hub.places.of(arrival.cwd or hello.cwd)
        agent = (
            self._offline_owner(arrival.anchor, place)
            or self._offline_owner(arrival.conversation, place)
            or self.expected(hello)
            or self._by_name(hello, place)
        )
        hub.agents.bind(arrival.anchor, agent.id)
        if arrival.conversation and not hub.agents.bound_to(arrival.conversation):
            hub.agents.bind(arrival.conversation, agent.id)
        return hub.roster.update(agent, host=hello.host, cwd=place.cwd, worktree=place.worktree)

    def expected(self, hello: Hello) -> Agent | None:
        is_online = self._hub.presence.session_of
        found = (extension.agent_for(hello) for extension in self._hub.extensions)
        return next((agent for agent in found if agent and not is_online(agent.id)), None)

    def follow(self, session: Session, conversation: str, *, is_fork: bool) -> None:
        """A live session has moved to another conversation."""
        hub = self._hub
        agent = hub.roster.get(session.agent_id)
        place = Place(agent.project_id, agent.worktree, agent.cwd)
        if hub.agents.bound_to(conversation) is None:
            if is_fork:
                hub.presence.recast(session, hub.roster.create(place, session.host))
            hub.agents.bind(conversation, session.agent_id)
        elif owner := self._offline_owner(conversation, place):
            hub.presence.recast(session, owner)
            if self._was_stand_in(agent, session):
                hub.roster.merge(agent, owner)

    def rename(self, agent: Agent, typed: str, session: Session | None) -> Agent:
        """Rename an agent or, if its session asks for an offline agent's name, adopt that one."""
        hub = self._hub
        name = names.checked_name(typed)
        owner = hub.roster.named(name, agent.project_id)
        if owner is None or owner.id == agent.id:
            return hub.roster.update(agent, name=name)
        # A token stands for one agent, so its bearer may not become another.
        if session is None or session.anchor.startswith(_TOKEN) or not self._is_adoptable(owner):
            raise Refusal("conflict", f"{owner.name} is another agent's name. Choose another.")
        # The two become one, so nothing sent to the passing name is stranded.
        hub.leasing.run(leases.Transfer(agent.id, owner.id))
        hub.board.run(board.Transfer(agent.id, owner.id))
        hub.rooms.pass_on(agent.id, owner.id)
        hub.mail.pass_on(agent.id, owner.id)
        hub.guard.pass_on(agent.id, owner.id)
        hub.waits.pass_on(agent.id, owner.id)
        hub.agents.rebind(agent.id, owner.id)
        # Adopting must not be a way out of a policy that the operator set.
        owner = hub.roster.update(owner, policy={**owner.policy, **agent.policy})
        hub.presence.recast(session, owner)
        if not hub.mail.has_history(agent.id):
            hub.roster.merge(agent, owner)
        return hub.roster.get(owner.id)

    def take_over(self, session: Session, agent: Agent) -> None:
        """Let a session become an agent. One that still plays it goes on under another name."""
        hub = self._hub
        if former := hub.presence.session_of(agent.id):
            place = Place(agent.project_id, agent.worktree, agent.cwd)
            stand_in = hub.roster.create(place, former.host, agent.name)
            hub.presence.recast(former, hub.roster.update(stand_in, policy=agent.policy))
        self.rename(hub.roster.get(session.agent_id), agent.name, session)

    def issue_token(self, name: str, place: Place) -> tuple[Agent, str]:
        """A new HTTP token for an agent, in place of any that it had. Only a digest is stored."""
        hub = self._hub
        name = names.checked_name(name)
        agent = hub.roster.named(name, place.project_id) or hub.roster.create(
            place, "generic", name
        )
        token = f"crewline_{secrets.token_urlsafe(32)}"
        self.revoke_token(agent)
        hub.agents.bind(token_key(token), agent.id)
        return agent, token

    def revoke_token(self, agent: Agent) -> bool:
        return self._hub.agents.unbind(agent.id, _TOKEN) > 0

    def token_holders(self) -> set[str]:
        return self._hub.agents.agents_bound_by(_TOKEN)

    def _was_stand_in(self, agent: Agent, session: Session) -> bool:
        """Made only because a resumed session connected before it named its conversation."""
        hub = self._hub
        hellos = [link.hello for link in session.links]
        return not (
            session.has_hooks
            or any(each.name or "CREWLINE_NAME" in each.env for each in hellos)
            or hub.mail.has_history(agent.id)
            or agent.id in hub.agents.agents_bound_by("conversation:")
        )

    def _token_holder(self, key: str) -> Agent:
        agent = self._hub.roster.get(self._hub.agents.bound_to(key) or "")
        if not self._is_adoptable(agent):
            raise Refusal("conflict", f"{agent.name} is online in another session. Close that one.")
        return agent

    def _offline_owner(self, key: str | None, place: Place) -> Agent | None:
        agent_id = key and self._hub.agents.bound_to(key)
        if not agent_id or self._hub.presence.session_of(agent_id):
            return None
        agent = self._hub.roster.get(agent_id)
        return agent if agent.project_id == place.project_id else None

    def _by_name(self, hello: Hello, place: Place) -> Agent:
        hub = self._hub
        typed = hello.name or hello.env.get("CREWLINE_NAME")
        name = names.checked_name(typed) if typed else None
        owner = hub.roster.named(name, place.project_id) if name else None
        if owner is None:
            return hub.roster.create(place, hello.host, name)
        if self._is_adoptable(owner, hello.pid):
            return owner
        if hello.role == "client":
            raise Refusal("conflict", f"{owner.name} is online. Choose another name.")
        # A host can't ask again, and a crew member with a number beats one with no tools.
        agent = hub.roster.create(place, hello.host, name)
        hub.mailboxes.notify(agent.id, f"{owner.name} is online, so you are {agent.name}.")
        return agent

    def _is_adoptable(self, agent: Agent, pid: int = 0) -> bool:
        """Offline, or found to be: a session that the hub only remembers may be over."""
        session = self._hub.presence.session_of(agent.id)
        if session is None:
            return True
        if session.links or (self._hub.presence.may_return(session) and session.process.pid != pid):
            return False
        self._hub.presence.end(session)
        return True


def token_key(token: str) -> str:
    return _TOKEN + hashlib.sha256(token.encode(errors="replace")).hexdigest()
