"""Sessions coming, changing state and going."""

import contextlib
import logging
import os
from collections.abc import Set
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

from crewline.core import agents, settings
from crewline.core.agents import Activity, Agent, State
from crewline.core.errors import Refusal
from crewline.core.mail import WITH_HOST, DeliveryState
from crewline.core.text import quoted
from crewline.hub.agents.adapter import Json
from crewline.hub.base.sessions import MAX_WAIT, Arrival, Call, Hello, Link, Process, Session
from crewline.hub.base.signals import POLICY, PRESENCE
from crewline.store.agents import SessionRow

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

log = logging.getLogger(__name__)

MAX_SESSIONS = 1000
RECENT_PARTNER_SECONDS = 30 * 60
_UNLINKED_CHECK_SECONDS = 5


class Presence:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._by_agent: dict[str, Session] = {}
        self._by_anchor: dict[str, Session] = {}

    def restore(self) -> None:
        """After a restart, take the sessions whose processes still run to be where they were."""
        for row in self._hub.agents.sessions():
            process = Process(row.pid, row.started)
            session = Session(row.anchor, row.agent_id, row.host, process, State(row.state))
            session.has_hooks, session.notes = row.has_hooks, row.notes
            self._index(session)
        for session in self.sessions():
            self._watch_unlinked(session)
        for agent_id in self._hub.mail.recipients_with(DeliveryState.OFFERED):
            if agent_id not in self._by_agent:
                self._hub.mailboxes.take_back(agent_id)

    def reload(self) -> None:
        """Sessions are facts about processes and survive a rollback, but not without an agent."""
        for session in self.sessions():
            if session.agent_id not in self._hub.roster:
                self._unindex(session)
                if former := self._hub.agents.bound_to(session.anchor):
                    session.agent_id = former
                    self._index(session)

    def sessions(self) -> list[Session]:
        return list(self._by_anchor.values())

    def session_of(self, agent_id: str) -> Session | None:
        return self._by_agent.get(agent_id)

    def sessions_on(self, link: Link) -> list[Session]:
        """Those that a resident link keeps alive."""
        if link.session:
            return [link.session] if link in link.session.links else []
        return [session for session in self.sessions() if link in session.links]

    def is_live(self, session: Session) -> bool:
        return self._by_anchor.get(session.anchor) is session

    def may_return(self, session: Session) -> bool:
        """Whether a session with no connection can still make one."""
        return session.process.is_alive and not os.path.exists(self._farewell(session))

    def state_of(self, agent_id: str) -> State:
        session = self._by_agent.get(agent_id)
        if session is None and self._hub.roster.is_remote(agent_id):
            return self._hub.remotes.state_of(self._hub.roster.get(agent_id))
        return session.state if session else State.OFFLINE

    def is_online(self, agent_id: str) -> bool:
        return self.state_of(agent_id) not in (State.OFFLINE, State.AWAY)

    async def attach(self, hello: Hello, arrival: Arrival | None = None) -> Link:
        hub = self._hub
        hub.settings.refresh()
        link = Link(hello)
        if hello.role == "operator":
            link.session = self._owner_of_shell(hello)
            return link
        if hello.host not in hub.adapters:
            known = ", ".join(hub.adapters)
            raise Refusal("unknown", f"There is no host {quoted(hello.host)}. Use one of {known}.")
        adapter = hub.adapters[hello.host]
        link.max_wait = adapter.max_wait if hello.role == "mcp" else MAX_WAIT
        known_as = arrival or adapter.arrival(hello)

        def join() -> None:
            if known_as:
                link.session = self._join(link, known_as)
                return
            # A bridge that is back after a restart of the hub carries the sessions that it did.
            bridge = Process.of(hello.pid)
            for session in self.sessions():
                if bridge.pid and (session.process, session.host) == (bridge, hello.host):
                    self._join(link, Arrival(session.anchor, bridge))

        try:
            await hub.transactions.commit(join)
        except BaseException:
            self.detach(link)
            raise
        return link

    async def route(self, call: Call, meta: Json, arguments: Json) -> None:
        """Give a call the session that it names, on a link that has none of its own."""
        link = call.link
        arrival = self._hub.adapters[link.hello.host].arrival_of_call(link.hello, meta, arguments)
        if arrival is None:
            return
        call.session = self._by_anchor.get(arrival.anchor)
        if call.session is None or (link.is_resident and link not in call.session.links):
            call.session = await self._hub.transactions.commit(lambda: self._join(link, arrival))

    def detach(self, link: Link) -> None:
        for session in self.sessions() if link.is_resident else ():
            if link in session.links:
                session.links.remove(link)
                if not session.links and not self._hub.is_stopping:
                    self._hub.transactions.soon(partial(self.end, session))

    def remember(self, session: Session, **notes: object) -> None:
        """Add to a session's notes, which must suit JSON. Only a change is written."""
        if not notes.items() <= session.notes.items():
            session.notes.update(notes)
            self._hub.transactions.soon(lambda: self._save(session))

    def note(self, session: Session, activity: Activity) -> None:
        """Follow a host's event."""
        state = agents.after(session.state, activity)
        if state is session.state and session.has_hooks:
            return
        session.state, session.has_hooks = state, True
        self._hub.signals.fire(PRESENCE)
        self._hub.transactions.soon(lambda: self._save(session))

    def recast(self, session: Session, agent: Agent) -> None:
        """Let a session play another agent. The one that it played goes offline."""
        hub = self._hub
        former = hub.roster.get(session.agent_id)
        hub.roster.update(agent, host=session.host, cwd=former.cwd, worktree=former.worktree)
        hub.agents.bind(session.anchor, agent.id)
        self._unindex(session)
        session.agent_id = agent.id
        self._index(session)
        self._save(session)
        self._left(former, session)
        hub.turns.at_rest(agent.id)
        hub.signals.fire(POLICY)

    def end(self, session: Session) -> None:
        if not self.is_live(session):
            return
        self._unindex(session)
        self._hub.adapters[session.host].forget(session)
        self._hub.agents.delete_session(session.anchor)
        if os.path.exists(farewell := self._farewell(session)):
            with contextlib.suppress(OSError):
                os.unlink(farewell)
        self._left(self._hub.roster.get(session.agent_id), session)

    def tell_partners(self, agent: Agent, but: Set[str] = frozenset()) -> None:
        """Those who have lately had mail with an agent hear that it has gone."""
        hub = self._hub
        since = hub.clock.now() - RECENT_PARTNER_SECONDS
        for partner_id in hub.mail.partners(agent.id, since) - but:
            if partner_id in self._by_agent:
                name = hub.roster.address(agent.id, hub.roster.get(partner_id).project_id)
                news = f"{name} went offline. Mail for it will wait."
                hub.mailboxes.notify(partner_id, news, topic=f"{name} offline")

    def _join(self, link: Link, arrival: Arrival) -> Session:
        hello = link.hello
        overrides = settings.from_environment(self._hub.settings.known, hello.env)
        session = self._by_anchor.get(arrival.anchor) or self._begin(hello, arrival)
        if link.is_resident and link not in session.links:
            if session.process != arrival.process:
                session.process = arrival.process
                self._save(session)
            session.overrides = overrides
            session.links.append(link)
            live = {WITH_HOST, *(each.id for each in session.links)}
            self._hub.mailboxes.take_back(session.agent_id, lambda sent: sent.link_id not in live)
            self._hub.turns.at_rest(session.agent_id)
        return session

    def _begin(self, hello: Hello, arrival: Arrival) -> Session:
        if hello.role == "listen":
            raise Refusal("unknown", "That session has not connected yet.")
        if len(self._by_anchor) >= MAX_SESSIONS:
            raise Refusal("full", f"The hub serves {MAX_SESSIONS:,} sessions. Close some.")
        agent = self._hub.identity.agent_for(hello, arrival)
        session = Session(arrival.anchor, agent.id, hello.host, arrival.process)
        self._index(session)
        self._save(session)
        self._check_later(session)
        self._hub.signals.fire(PRESENCE)
        self._hub.activity.record(
            agent.project_id, "agent", agent.id, "came online", text=hello.host
        )
        log.info("%s (%s) is online on %s", agent.name, agent.id, hello.host)
        for extension in self._hub.extensions:
            extension.session_began(session)
        return session

    def _left(self, agent: Agent, session: Session) -> None:
        hub = self._hub
        now = hub.clock.now()
        hub.waking.stop(agent.id)
        hub.signals.fire(PRESENCE)
        hub.roster.update(agent, seen_at=now)
        hub.mailboxes.take_back(agent.id)
        told = hub.questions.give_up(agent.id, "went offline without answering")
        self.tell_partners(agent, but=told)
        for extension in hub.extensions:
            extension.agent_left(agent, session)
        hub.waits.review()
        hub.leasing.schedule()
        hub.board.schedule()
        hub.offers.at_rest(agent.id, wants_more=False)
        hub.activity.record(agent.project_id, "agent", agent.id, "went offline")
        log.info("%s (%s) is offline", agent.name, agent.id)

    def _watch_unlinked(self, session: Session) -> None:
        """With no connection whose end would tell, only the process shows that a session lives."""
        if session.links or not self.is_live(session):
            return
        if self.may_return(session):
            self._check_later(session)
        else:
            self._hub.transactions.soon(lambda: self.end(session))

    def _farewell(self, session: Session) -> str:
        """The file that a client leaves when it closes with no hub to tell."""
        return f"{self._hub.home}/closed/{quote(session.anchor.encode(errors='replace'), ':')}"

    def _check_later(self, session: Session) -> None:
        self._hub.clock.after(_UNLINKED_CHECK_SECONDS, lambda: self._watch_unlinked(session))

    def _owner_of_shell(self, hello: Hello) -> Session | None:
        ancestors = Process.of(hello.pid).ancestors()
        owners = [
            session
            for session in self.sessions()
            if self._hub.adapters[session.host].runs_shell(session, hello, ancestors)
        ]
        # One host may have started another: the nearest runs this shell.
        distance = {pid: steps for steps, pid in enumerate(ancestors)}

        def steps_to(session: Session) -> int:
            # Where the session's process is its bridge, the host is that one's parent.
            pids = [session.process.pid, *session.process.ancestors()[:1]]
            return next((distance[pid] for pid in pids if pid in distance), -1)

        return min(owners, key=steps_to, default=None)

    def _save(self, session: Session) -> None:
        if not self.is_live(session):
            return  # a late event of a session that has ended
        self._hub.agents.save_session(
            SessionRow(
                session.anchor,
                session.agent_id,
                session.host,
                *session.process,
                session.state,
                session.has_hooks,
                session.notes,
            )
        )

    def _index(self, session: Session) -> None:
        self._by_agent[session.agent_id] = self._by_anchor[session.anchor] = session

    def _unindex(self, session: Session) -> None:
        del self._by_agent[session.agent_id], self._by_anchor[session.anchor]
