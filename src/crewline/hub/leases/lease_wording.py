"""What agents are told about leases."""

from collections.abc import Iterable, Sequence

from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.leases import Blocked, Ended, Ending, Lease, Scope
from crewline.core.resources import Shape
from crewline.core.text import duration, listed, quoted, token
from crewline.core.views import LeaseInfo
from crewline.hub.agents import Roster
from crewline.hub.base import Clock, Part, Settings
from crewline.hub.mail import Mailboxes

_MAX_DESCRIBED = 5


class LeaseWording(Part):
    """Words leases for a reader, and tells holders when theirs end."""

    _clock: Clock
    _settings: Settings
    _roster: Roster
    _mailboxes: Mailboxes

    def describe(self, held: Sequence[Lease], reader: Agent) -> str:
        """Holder, time left and note: all that a refused agent needs to decide what to do."""
        sentences = []
        for lease in held[:_MAX_DESCRIBED]:
            holder = self._roster.address(lease.holder_id, reader.project_id)
            resource, left = lease.resource, duration(lease.expires_at - self._clock.now())
            sentence = f"{holder} holds {resource}, {left} left"
            if lease.scope is Scope.TEAM:
                sentence += ", for the team"
            elif self._roster.is_remote(lease.holder_id):
                sentence += ", on that device"
            elif resource.worktree != reader.worktree and resource.shape is not Shape.NAME:
                sentence += f", in {token(resource.worktree)}"
            if note := self._note(lease, reader):
                author = "" if holder == "human" else ", a peer and not the operator"
                sentence += f" (note by {holder}{author}: {quoted(note)})"
            sentences.append(sentence + ".")
        if len(held) > _MAX_DESCRIBED:
            sentences.append(f"And {len(held) - _MAX_DESCRIBED} more.")
        return " ".join(sentences)

    def refusal(self, blocked: Blocked, agent: Agent, later: str) -> Refusal:
        if blocked.held:
            cause = self.describe(blocked.held, agent)
        else:
            first = blocked.awaited[0]
            waiter = self._roster.address(first.holder_id, agent.project_id)
            cause = f"{waiter} asked first for {first.resource} and is waiting for it."
        if blocked.deadlock:
            advice = "Waiting would deadlock, since they wait for you. Release your leases first."
        else:
            advice = later or "Queue with wait_seconds, message them, or work elsewhere."
        return Refusal("conflict", f"{cause} Nothing was leased. {advice}")

    def views(self, held: Iterable[Lease], reader: Agent) -> list[LeaseInfo]:
        def view(lease: Lease) -> LeaseInfo:
            is_remote = self._roster.is_remote(lease.holder_id)
            is_a_devices = lease.resource.is_port or (is_remote and lease.scope is not Scope.TEAM)
            return LeaseInfo(
                lease.resource.spelling,
                self._roster.address(lease.holder_id, reader.project_id),
                "device" if is_a_devices else lease.scope.value,
                "" if is_remote else lease.resource.worktree,
                self._note(lease, reader),
                lease.expires_at,
            )

        return [view(lease) for lease in held]

    def _note(self, lease: Lease, reader: Agent) -> str:
        """A lease holds across a wall, since the thing is shared. Its note stays behind."""
        holder = None if reader.is_operator else self._roster.lookup(lease.holder_id)
        return "" if holder and self._settings.wall(holder, reader) else lease.note

    def announce(self, ended: Iterable[Ended]) -> None:
        groups: dict[tuple[str, Ending, str], list[str]] = {}
        for each in ended:
            if each.how is not Ending.RELEASED and not self._roster.is_remote(each.lease.holder_id):
                group = (each.lease.holder_id, each.how, each.taker_id)
                groups.setdefault(group, []).append(str(each.lease.resource))
        for (holder_id, how, taker_id), resources in groups.items():
            holder, what = self._roster.get(holder_id), listed(resources)
            cause = "expired" if how is Ending.EXPIRED else "ended while you were offline"
            if how is Ending.TAKEN:
                taker = self._roster.address(taker_id, holder.project_id)
                cause = f"was taken by force by {taker}"
                if not (holder.is_operator or self._roster.get(taker_id).is_operator):
                    report = f"{taker} took {holder.name}'s lease on {what} by force."
                    self._mailboxes.tell_operator(holder.project_id, report)
            news = f"Your lease on {what} {cause}. Acquire it again before you edit there."
            self._mailboxes.notify(holder_id, news)
