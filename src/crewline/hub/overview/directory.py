"""The `status` and `peers` operations."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crewline.core import names, settings
from crewline.core.agents import PERSON_HOST, Agent, State
from crewline.core.errors import Refusal
from crewline.core.requests.basic import MAX_PATHS, PeersRequest, StatusRequest
from crewline.core.resources import Resource, check_effort
from crewline.core.views import Peer, Status
from crewline.hub.base.places import branch
from crewline.hub.base.sessions import Call, Session, Usage

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

OFFLINE_SHOWN_SECONDS = 24 * 3600


class Directory:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    async def status(self, call: Call, request: StatusRequest) -> Status:
        def step() -> Status:
            agent = self._hub.caller(call)
            if request.model_fields_set:
                if call.by_subagent or agent.is_operator:
                    raise Refusal("not_yours", "Only an agent itself can change its status.")
                adopter = call.session if call.link.is_resident else None
                agent = self.change(agent, request, adopter)
            return self.status_of(agent)

        return await self._hub.transactions.commit(step)

    async def peers(self, call: Call, request: PeersRequest) -> list[Peer]:
        await self._hub.remotes.settled()
        return await self._hub.transactions.commit(lambda: self._peers(call, request))

    def change(self, agent: Agent, request: StatusRequest, adopter: Session | None) -> Agent:
        hub = self._hub
        changes: dict[str, Any] = request.model_dump(
            include={"role", "goal", "summary"}, exclude_none=True
        )
        if request.summary is not None:
            changes["summary_at"] = hub.clock.now()
        if request.working_on is not None:
            changes["working_on"] = tuple(
                path for each in request.working_on for path in self._spelled(each, agent)
            )[:MAX_PATHS]
        if request.name is not None:
            agent = hub.identity.rename(agent, request.name, adopter)
        agent = hub.roster.update(agent, **changes)
        if request.role is not None:
            hub.offers.review(agent.project_id)
        return agent

    def status_of(self, agent: Agent) -> Status:
        hub = self._hub
        return Status(
            self.view(agent, agent),
            {name: hub.settings.policy(name, agent) for name in settings.POLICIES},
            {
                key: each.shown(hub.settings.value(key, agent))
                for key, each in self._hub.settings.known.items()
            },
            hub.problems(),
            [text for each in hub.extensions for text in each.notices(agent)],
        )

    def view(self, agent: Agent, reader: Agent) -> Peer:
        hub = self._hub
        state = hub.presence.state_of(agent.id)
        session = hub.presence.session_of(agent.id)
        usage = hub.adapters[session.host].usage(session) if session else Usage()
        glyph, colour = names.avatar(agent.id)
        peer = Peer(
            id=agent.id,
            name=agent.name,
            address=hub.roster.address(agent.id, reader.project_id),
            host=agent.host,
            state=state.value,
            device=str(hub.settings.value("device.name")),
            project=hub.places.root(agent.project_id),
            cwd=agent.cwd,
            branch="" if agent.is_remote else branch(agent.worktree),
            role=agent.role,
            goal=agent.goal,
            summary=agent.summary or agent.title,
            summary_at=agent.summary_at,
            working_on=list(agent.working_on),
            leases=[each.spelling for each in self._leased(agent)],
            tasks=[task.id for task in hub.board.table.held_by(agent.id)],
            unread=hub.mail.unread_count(agent.id),
            seen_at=agent.seen_at if state is State.OFFLINE else hub.clock.now(),
            glyph=glyph,
            colour=colour,
            context_tokens=usage.tokens,
            context_window=usage.window,
            resets_at=usage.resets_at if state is State.LIMITED else None,
        )
        return hub.remotes.view(agent, peer) if agent.is_remote else peer

    def _peers(self, call: Call, request: PeersRequest) -> list[Peer]:
        hub = self._hub
        reader = hub.caller(call)
        paths = hub.places.resources(request.paths, reader, call.folder(reader))
        crew = hub.roster.all() if request.scope == "machine" else hub.roster.known()
        views = [
            self.view(agent, reader)
            for agent in crew
            if agent.id != reader.id
            and agent.host != PERSON_HOST
            and (request.scope != "project" or agent.project_id == reader.project_id)
            and self._is_in_state(agent, request.state)
            and (not paths or self._touches(agent, paths))
        ]
        return sorted(
            views, key=lambda peer: (peer.state == "offline", -int(peer.seen_at), peer.name)
        )

    def _is_in_state(self, agent: Agent, wanted: str | None) -> bool:
        hub = self._hub
        state = hub.presence.state_of(agent.id)
        if wanted is not None:
            return state == wanted
        is_recent = hub.clock.now() - agent.seen_at < OFFLINE_SHOWN_SECONDS
        return hub.presence.is_online(agent.id) or is_recent or hub.mail.unread_count(agent.id) > 0

    def _touches(self, agent: Agent, paths: list[Resource]) -> bool:
        own = self._leased(agent)
        top = self._hub.places.root(agent.project_id) if agent.is_remote else agent.worktree
        for typed in agent.working_on if top else ():
            try:
                own += self._hub.places.resources([typed], replace(agent, worktree=top), top)
            except Refusal:
                continue  # free text, or a path outside the project
        check_effort(paths, own)
        return any(mine.overlaps(path) for mine in own for path in paths)

    def _leased(self, agent: Agent) -> list[Resource]:
        return [each.resource for each in self._hub.leasing.current() if each.holder_id == agent.id]

    def _spelled(self, typed: str, agent: Agent) -> list[str]:
        try:
            return [each.spelling for each in self._hub.places.resources([typed], agent, agent.cwd)]
        except Refusal:
            return [typed]
