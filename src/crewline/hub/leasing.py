"""The `lease` operation: runs the lease rules, stores their events and tells those affected."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from crewline.core import leases
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.ids import new_id
from crewline.core.leases import Acquire, Blocked, Dequeued, Ended, Ending, Granted, Lease, Scope
from crewline.core.requests import LeaseRequest
from crewline.core.resources import Resource, Shape
from crewline.core.text import duration, listed, one_line, quoted
from crewline.core.views import LeaseInfo, Leases
from crewline.hub.clock import Timer
from crewline.hub.roster import operator_id
from crewline.hub.sessions import Call
from crewline.hub.signals import LEASES
from crewline.store.leases import Wanted, Watch

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_MAX_DESCRIBED = 5


class Leasing:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._table = leases.Table()
        self._timer: Timer | None = None

    def reload(self) -> None:
        self._table.leases = {lease.id: lease for lease in self._hub.leases.all()}
        # Not at once: if it was an expiry that could not be stored, trying again would spin.
        self.schedule(at_least=1)

    def current(self) -> list[Lease]:
        """What is held now, even if a timer is late, as after the machine slept."""
        now = self._hub.clock.now()
        return [lease for lease in self._table.leases.values() if lease.expires_at > now]

    def in_the_way(self, agent_id: str, wanted: Wanted) -> list[Lease]:
        return [
            lease
            for lease in self.current()
            if lease.holder_id != agent_id and any(lease.excludes(*each) for each in wanted)
        ]

    def elsewhere(self, agent_id: str, resources: Sequence[Resource]) -> list[Lease]:
        """Others' leases on the same paths in other worktrees."""
        return [
            lease
            for lease in self.current()
            if lease.holder_id != agent_id
            and any(
                lease.resource.overlaps(each) and not lease.excludes(each) for each in resources
            )
        ]

    def wanted(self, call: Call, agent: Agent, typed: Iterable[str], scope: str | None) -> Wanted:
        if scope == "team":
            raise Refusal("invalid", "This project has no team. Use the scope project.")
        resources = (self._hub.places.resource(each, agent, call.folder(agent)) for each in typed)
        return tuple(
            (each, Scope(scope or ("project" if each.shape is Shape.NAME else "worktree")))
            for each in resources
        )

    def describe(self, held: Sequence[Lease], reader: Agent) -> str:
        """Holder, time left and note: all that a refused agent needs to decide what to do."""
        sentences = []
        for lease in held[:_MAX_DESCRIBED]:
            holder = self._hub.roster.address(lease.holder_id, reader.project_id)
            left = duration(lease.expires_at - self._hub.clock.now())
            sentence = f"{holder} holds {lease.resource}, {left} left"
            if (
                lease.resource.worktree != reader.worktree
                and lease.resource.shape is not Shape.NAME
            ):
                sentence += f", in {one_line(lease.resource.worktree)}"
            if lease.note:
                author = "" if holder == "human" else ", a peer and not the operator"
                sentence += f" (note by {holder}{author}: {quoted(lease.note)})"
            sentences.append(sentence + ".")
        if len(held) > _MAX_DESCRIBED:
            sentences.append(f"And {len(held) - _MAX_DESCRIBED} more.")
        return " ".join(sentences)

    def run(self, command: leases.Command) -> list[leases.Event]:
        hub = self._hub
        events = leases.decide(self._table, command, hub.clock.now())
        for event in events:
            match event:
                case Granted(lease):
                    hub.leases.save(lease)
                case Ended(lease):
                    hub.leases.delete(lease.id)
                case Dequeued(ticket):
                    hub.signals.fire(self._table.queue[ticket].holder_id)
            self._table.apply(event)
        if ended := [event for event in events if isinstance(event, Ended)]:
            self._announce(ended)
            hub.signals.fire(LEASES)
            hub.waits.review()
        self.schedule()
        return events

    def schedule(self, at_least: float = 0.001) -> None:
        """Set the one timer for the next expiry or lapse."""
        if self._timer:
            self._timer.cancel()
        ends = [
            min(lease.expires_at, self._lapses_at(lease.holder_id))
            for lease in self._table.leases.values()
        ]
        if ends:
            delay = max(min(ends) - self._hub.clock.now(), at_least)
            self._timer = self._hub.clock.after(delay, self._on_timer)

    async def lease(self, call: Call, request: LeaseRequest) -> Leases:
        hub = self._hub
        action = request.action or ("acquire" if request.resources else "list")
        agent = await hub.identify(call)
        wanted = self.wanted(call, agent, request.resources, request.scope)
        if action == "acquire":
            return await self._acquire(call, agent, wanted, request)
        if action == "release":
            return await hub.once(call, Leases, lambda: self._release(agent, wanted, request.force))
        return await hub.transactions.commit(lambda: self._list(agent, wanted))

    async def _acquire(
        self, call: Call, agent: Agent, wanted: Wanted, request: LeaseRequest
    ) -> Leases:
        hub = self._hub
        if not wanted:
            raise Refusal("invalid", "Name the resources to lease.")
        ttl = request.ttl_seconds or hub.settings.number("lease.ttl_seconds", agent)
        asked = tuple(
            Lease(new_id("l", hub.random), agent.id, resource, scope, ttl, request.note)
            for resource, scope in wanted
        )

        def holder() -> Agent:
            """The caller may adopt another agent while this waits."""
            return hub.caller(call) if call.session else agent

        def attempt(*, waits: bool) -> Leases | None:
            # After a wait this renews what the rules have just granted, and so reports it.
            if call.key not in self._table.queue:
                own = tuple(replace(each, holder_id=holder().id) for each in asked)
                self.run(Acquire(call.key, holder().id, own, waits, request.force))
            return None if call.key in self._table.queue else self._acquired(holder(), wanted)

        def last_attempt() -> Leases | Refusal | None:
            self.run(leases.StopWaiting(call.key))
            try:
                return attempt(waits=False)
            except Blocked as blocked:
                later = hub.waits.watch(Watch(holder().id, wanted)) if request.wait_seconds else ""
                return self._refusal(blocked, agent, later)

        outcome: Leases | Refusal | None = None
        try:
            if request.wait_seconds:
                outcome = await hub.waits.until(
                    call,
                    agent.id,
                    request.wait_seconds,
                    lambda: attempt(waits=True),
                    depends_on=lambda: [
                        each.holder_id for each in self.in_the_way(holder().id, wanted)
                    ],
                )
            outcome = outcome or await hub.transactions.commit(last_attempt)
        except Blocked as blocked:
            raise self._refusal(blocked, agent, "") from None
        finally:
            if call.key in self._table.queue:
                hub.transactions.soon(lambda: self.run(leases.StopWaiting(call.key)))
        if isinstance(outcome, Refusal):
            raise outcome
        assert outcome is not None
        return outcome

    def _acquired(self, agent: Agent, wanted: Wanted) -> Leases:
        self._hub.waits.unwatch(Watch(agent.id, wanted))
        resources = [resource for resource, _ in wanted]
        held = [
            lease
            for lease in self._table.held_by(agent.id)
            if any(lease.resource.is_same(each) for each in resources)
        ]
        elsewhere = self.describe(self.elsewhere(agent.id, resources), agent)
        warnings = [f"In another worktree: {elsewhere}"] if elsewhere else []
        return Leases("acquire", self._views(held, agent), warnings)

    def _refusal(self, blocked: Blocked, agent: Agent, later: str) -> Refusal:
        if blocked.held:
            cause = self.describe(blocked.held, agent)
        else:
            first = blocked.awaited[0]
            waiter = self._hub.roster.address(first.holder_id, agent.project_id)
            cause = f"{waiter} asked first for {first.resource} and is waiting for it."
        if blocked.deadlock:
            advice = "Waiting would deadlock, since they wait for you. Release your leases first."
        else:
            advice = later or "Queue with wait_seconds, message them, or work elsewhere."
        return Refusal("conflict", f"{cause} Nothing was leased. {advice}")

    def _release(self, agent: Agent, wanted: Wanted, force: bool) -> Leases:
        held = self.current()
        chosen = [] if wanted else [lease for lease in held if lease.holder_id == agent.id]
        warnings = []
        for resource, _ in wanted:
            same = [lease for lease in held if lease.resource.is_same(resource)]
            own = [lease for lease in same if lease.holder_id == agent.id]
            if same and not own and not force:
                raise Refusal("not_yours", f"{self.describe(same, agent)} Ask them to release it.")
            if not same:
                mine = listed(str(each.resource) for each in held if each.holder_id == agent.id)
                warnings.append(f"No lease is on exactly {resource}. You hold: {mine or 'none'}.")
            chosen += own or same
        self.run(leases.Release(tuple(lease.id for lease in chosen)))
        taken = [lease for lease in chosen if lease.holder_id != agent.id]
        self._announce([Ended(lease, Ending.TAKEN, agent.id) for lease in taken])
        return Leases("release", self._views(chosen, agent), warnings)

    def _list(self, agent: Agent, wanted: Wanted) -> Leases:
        shown = [
            lease
            for lease in self.current()
            if (lease.resource.project_id == agent.project_id or lease.resource.is_port)
            and (not wanted or any(lease.resource.overlaps(each) for each, _ in wanted))
        ]
        return Leases("list", self._views(shown, agent))

    def _views(self, held: Iterable[Lease], reader: Agent) -> list[LeaseInfo]:
        return [
            LeaseInfo(
                str(lease.resource),
                self._hub.roster.address(lease.holder_id, reader.project_id),
                "device" if lease.resource.is_port else lease.scope.value,
                lease.resource.worktree,
                lease.note,
                lease.expires_at,
            )
            for lease in held
        ]

    def _announce(self, ended: Iterable[Ended]) -> None:
        hub = self._hub
        groups: dict[tuple[str, Ending, str], list[str]] = {}
        for each in ended:
            if each.how is not Ending.RELEASED:
                group = (each.lease.holder_id, each.how, each.taker_id)
                groups.setdefault(group, []).append(str(each.lease.resource))
        for (holder_id, how, taker_id), resources in groups.items():
            holder, what = hub.roster.get(holder_id), listed(resources)
            cause = "expired" if how is Ending.EXPIRED else "ended while you were offline"
            if how is Ending.TAKEN:
                taker = hub.roster.address(taker_id, holder.project_id)
                cause = f"was taken by force by {taker}"
                if not (holder.is_operator or hub.roster.get(taker_id).is_operator):
                    report = f"{taker} took {holder.name}'s lease on {what} by force."
                    hub.mailboxes.notify(operator_id(holder.project_id), report, level="warn")
            news = f"Your lease on {what} {cause}. Acquire it again before you edit there."
            hub.mailboxes.notify(holder_id, news)

    def _lapses_at(self, holder_id: str) -> float:
        hub = self._hub
        if holder_id not in hub.roster or hub.presence.session_of(holder_id):
            return float("inf")
        return hub.roster.get(holder_id).seen_at + leases.OFFLINE_GRACE

    def _on_timer(self) -> None:
        def step() -> None:
            self.run(leases.Expire())
            for holder_id in {lease.holder_id for lease in self._table.leases.values()}:
                if self._lapses_at(holder_id) <= self._hub.clock.now():
                    self.run(leases.Lapse(holder_id))

        self._hub.transactions.soon(step)
