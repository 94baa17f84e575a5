"""Waking an idle session: one wake-up at a time, retried, and reported when it does not work.

Where it can, a wake-up carries no mail and the turn that it starts fetches it. Mail that went with
a wake-up is taken back if no turn follows, so a lost wake-up loses no message.
"""

from typing import TYPE_CHECKING

from crewline.core import names
from crewline.core.agents import State
from crewline.core.mail import WITH_HOST, DeliveryMove, DeliveryState
from crewline.core.text import counted, listed
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.clock import Timer
from crewline.hub.base.sessions import Session

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

ATTEMPTS = 3
RING = "Crewline: you have mail. If it is not shown with this message, call the inbox tool."
_FAILURE = "could not be woken"


class Waking:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._retries: dict[str, Timer] = {}

    def is_under_way(self, agent_id: str) -> bool:
        return agent_id in self._retries

    def can_wake(self, session: Session) -> bool:
        hub = self._hub
        by_extension = any(each.can_wake(session) for each in hub.extensions)
        return by_extension or hub.adapters[session.host].can_wake(session)

    def consider(self, agent_id: str) -> None:
        if agent_id not in self._retries:
            self._try(agent_id, 0)

    def stop(self, agent_id: str) -> None:
        if timer := self._retries.pop(agent_id, None):
            timer.cancel()

    def _try(self, agent_id: str, attempt: int) -> None:
        hub = self._hub
        self.stop(agent_id)
        session = hub.presence.session_of(agent_id)
        if session is None or session.state is not State.IDLE:
            return
        if attempt:
            hub.mailboxes.take_back(agent_id, lambda sent: sent.link_id == WITH_HOST)
        agent = hub.roster.get(agent_id)
        if not (self.can_wake(session) and hub.mail.has_waking(agent_id)):
            return
        if hub.settings.policy("talk", agent) == "off":
            return
        if attempt == ATTEMPTS:
            self._fail(agent_id)
            return
        self._retries[agent_id] = hub.clock.after(
            hub.settings.number("wake.retry_seconds", agent),
            lambda: hub.transactions.soon(lambda: self._try(agent_id, attempt + 1)),
        )
        if owner := next((each for each in hub.extensions if each.can_wake(session)), None):
            owner.wake(session)
        else:
            hub.adapters[session.host].wake(session, attempt)

    def _fail(self, agent_id: str) -> None:
        hub = self._hub
        agent = hub.roster.get(agent_id)
        failed = [each for each in hub.mail.in_state(agent_id, DeliveryState.QUEUED) if each.wakes]
        by_sender: dict[str, list[str]] = {}
        for delivery in failed:
            delivery.detail = _FAILURE
            hub.mailboxes.move(delivery, DeliveryMove.FAIL)
            if delivery.awaited:
                hub.questions.give_up_on(delivery, _FAILURE)
            elif (message := hub.mail.message(delivery.seq)).sender_id != names.SYSTEM:
                by_sender.setdefault(message.sender_id, []).append(message.id)
        for sender_id, message_ids in by_sender.items():
            name = hub.roster.address(agent_id, hub.roster.get(sender_id).project_id)
            news = f"{name} {_FAILURE} for {listed(message_ids)}. It waits for their next turn."
            hub.mailboxes.notify(sender_id, news)
        hub.mailboxes.notify(
            operator_id(agent.project_id),
            f"{agent.name} {_FAILURE} for {counted(len(failed), 'message')}. Prompt its session, "
            "or see `crewline mail failed`.",
            level="warn",
        )
        hub.waits.review()
        hub.offers.at_rest(agent_id, wants_more=False)
