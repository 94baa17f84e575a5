"""The loop guard's counters, kept across restarts."""

from dataclasses import replace

from crewline.core import guard
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.guard import GuardCounter, GuardLimits
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart
from crewline.hub.mail.mailboxes import Mailboxes
from crewline.store.guard import GuardStore

Ids = tuple[str, str]

_MAX_RECENT = 256


class Guard(HubPart):
    """Pauses two agents who keep each other busy and get nothing done."""

    _store: GuardStore
    _roster: Roster
    _mailboxes: Mailboxes

    def __post_init__(self) -> None:
        self._recent: dict[Ids, GuardCounter] = {}
        """The rest stay on disk, since pairs grow with the square of the crew."""
        self._paused: dict[Ids, str] = {}
        self._rested: set[str] = set()
        """Agents that have been in no exchange since their last progress."""

    def reload(self) -> None:
        self._recent, self._paused, self._rested = {}, self._store.paused(), set()

    def paused(self) -> dict[Ids, str]:
        return dict(self._paused)

    def is_paused(self, one: Agent, other: Agent) -> bool:
        is_so = _ids(one.id, other.id) in self._paused
        return is_so and bool(self._settings.value("guard.enabled", one))

    def check(self, sender: Agent, recipient: Agent) -> None:
        if self.is_paused(sender, recipient):
            reason = self._paused[_ids(sender.id, recipient.id)]
            raise Refusal(
                "paused",
                f"You and {recipient.name} were paused after {reason}. The operator has "
                "been told and can run `crewline guard resume`. Go on with your own work.",
            )

    def count(self, sender: Agent, recipient: Agent, *, wakes: bool) -> None:
        settings = self._settings
        if sender.is_operator:
            self._events.made_progress(recipient.id)
        elif not recipient.is_operator and settings.value("guard.enabled", sender):
            limits = GuardLimits(
                settings.number("guard.exchanges", sender),
                settings.number("guard.messages_per_hour", sender),
            )
            ids = _ids(sender.id, recipient.id)
            before = self._recent.get(ids) or self._store.get(ids)
            pair = guard.after_message(before, sender.id, wakes, limits, self._clock.now())
            self._save(ids, pair)
            if pair.paused_for:
                self._mailboxes.tell_operator(
                    (recipient if sender.is_remote else sender).project_id,
                    f"{sender.name} and {recipient.name} were paused after {pair.paused_for}. "
                    "`crewline guard resume` lets them go on.",
                )

    def made_progress(self, agent_id: str) -> None:
        if agent_id not in self._rested:
            for ids, pair in self._store.involving(agent_id).items():
                if pair.turns:
                    self._save(ids, guard.after_progress(pair))
            self._rested.add(agent_id)

    def resume(self, ids: Ids) -> None:
        self._delete(ids)
        for agent_id, other_id in (ids, ids[::-1]):
            roster = self._roster
            other = roster.address(other_id, roster.get(agent_id).project_id)
            self._mailboxes.notify(agent_id, f"The operator lets you and {other} talk again.")

    def pass_on(self, agent_id: str, heir_id: str) -> None:
        """A pause follows an agent into the one that it adopts."""
        for ids, pair in self._store.involving(agent_id).items():
            self._delete(ids)
            (other_id,) = set(ids) - {agent_id}
            inherited = _ids(heir_id, other_id)
            if other_id != heir_id and inherited not in self._paused:
                self._save(inherited, replace(pair, last_sender=""))

    def tidy(self, before: float) -> None:
        """Forget the pairs that have been silent for a day, unless they are paused."""
        yesterday = self._clock.now() // 60 - 24 * 60
        for ids, pair in self._store.all().items():
            if not pair.paused_for and all(minute < yesterday for minute, _ in pair.by_minute):
                self._delete(ids)

    def _save(self, ids: Ids, pair: GuardCounter) -> None:
        self._store.save(ids, pair)
        if len(self._recent) >= _MAX_RECENT:
            self._recent.clear()
        self._recent[ids] = pair
        if pair.turns:
            self._rested.difference_update(ids)
        if pair.paused_for:
            self._paused[ids] = pair.paused_for
        else:
            self._paused.pop(ids, None)

    def _delete(self, ids: Ids) -> None:
        self._store.delete(ids)
        self._recent.pop(ids, None)
        self._paused.pop(ids, None)


def _ids(one: str, other: str) -> Ids:
    return (one, other) if one < other else (other, one)
