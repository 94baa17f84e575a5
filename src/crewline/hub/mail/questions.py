"""Waiting for an answer, and telling an asker when none is coming."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from crewline.core import mail
from crewline.core.agents import Agent, State
from crewline.core.mail import Delivery, DeliveryMove, Message
from crewline.core.text import duration
from crewline.core.views import Sent
from crewline.core.wording import frames
from crewline.hub.base.sessions import Call
from crewline.hub.mail.mailboxes import Unread
from crewline.hub.waits import Stalemate

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_ABSENCES = {
    State.OFFLINE: "was offline when asked",
    State.AWAY: "was away when asked",
    State.LIMITED: "was at a usage limit when asked",
}
_LATER = "An answer will arrive as mail."
_MAX_EARLIER = 200


class Questions:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    def asked(self, deliveries: Iterable[Delivery]) -> None:
        """The result of the send already tells the asker who is absent."""
        for delivery in deliveries:
            absence = _ABSENCES.get(self._hub.presence.state_of(delivery.recipient_id))
            if absence and not self._hub.roster.get(delivery.recipient_id).is_operator:
                self._stop_awaiting(delivery, absence)

    def answered(self, question: Message, by: Agent) -> None:
        for delivery in self._hub.mail.deliveries(question.seq):
            if delivery.recipient_id == by.id and mail.allows(delivery.state, DeliveryMove.ANSWER):
                delivery.awaited, delivery.detail = False, ""
                self._hub.mailboxes.move(delivery, DeliveryMove.ANSWER)

    def give_up(self, agent_id: str, why: str, *, only_seen: bool = False) -> set[str]:
        """Tell those whose questions an agent has left open, once. Returns who was told."""
        told = set()
        for delivery in self._hub.mail.awaited_from(agent_id):
            if not (only_seen and delivery.state in mail.UNREAD):
                told.add(self.give_up_on(delivery, why))
        return told

    def drop(self, seq: int, why: str) -> None:
        """A question needs no answer any more. Only a call that is blocked on it is told."""
        for delivery in self._hub.mail.deliveries(seq):
            self._stop_awaiting(delivery, why)
        self._hub.signals.fire(self._hub.mail.message(seq).sender_id)

    def give_up_on(self, delivery: Delivery, why: str) -> str:
        hub = self._hub
        question = hub.mail.message(delivery.seq)
        asker = hub.roster.get(question.sender_id)
        self._stop_awaiting(delivery, why)
        if hub.waits.is_asking(asker.id, question.id):
            hub.signals.fire(asker.id)
        else:
            name = hub.roster.address(delivery.recipient_id, asker.project_id)
            hub.mailboxes.notify(asker.id, f"{name} {why}: question {question.id}.", wakes=True)
        return asker.id

    async def await_answer(self, call: Call, question: Message, sent: Sent, seconds: float) -> Sent:
        hub = self._hub
        asked = [delivery.recipient_id for delivery in hub.mail.deliveries(question.seq)]
        try:
            outcome = await hub.waits.until(
                call,
                question.sender_id,
                seconds,
                lambda: self._outcome(call, question, sent),
                depends_on=lambda: asked if len(asked) == 1 else (),
                expects=question.id,
            )
        except Stalemate as stalemate:
            return replace(sent, unanswered=f"{stalemate.reason} {_LATER}")
        waited = duration(min(seconds, call.link.max_wait))
        return outcome or replace(sent, unanswered=f"No answer in {waited}. {_LATER}")

    def _outcome(self, call: Call, question: Message, sent: Sent) -> Sent | None:
        hub = self._hub
        asker = hub.caller(call)
        if answer := hub.mail.first_reply(replace(question, sender_id=asker.id)):
            receipts = hub.mailboxes.receipts(question, asker)
            return self._with_answer(call, asker, answer, replace(sent, receipts=receipts))
        deliveries = hub.mail.deliveries(question.seq)
        # A question with no delivery here was put to a room's members on other devices.
        if any(delivery.awaited for delivery in deliveries) or not deliveries:
            return None
        receipts = hub.mailboxes.receipts(question, asker)
        reasons = " ".join(f"{each.recipient} {each.detail or 'has it'}." for each in receipts)
        return replace(sent, unanswered=f"{reasons} {_LATER}")

    def _with_answer(self, call: Call, asker: Agent, answer: Message, sent: Sent) -> Sent:
        """What the other side wrote before its answer comes along, so that the order holds."""
        hub = self._hub
        unread = hub.mail.unread(asker.id, _MAX_EARLIER + 1, sender_id=answer.sender_id)
        before = [pair for pair in unread if pair[0].seq < answer.seq and not call.by_subagent]
        room = frames.PUSH_CHARACTERS if call.is_from_model else None
        if before and not self._fits(before, asker, room):
            name = hub.roster.address(answer.sender_id, asker.project_id)
            news = f"{name} has answered, after more mail than fits here. Read it all with inbox."
            return replace(sent, unanswered=news)
        earlier = hub.mailboxes.offer(call, asker, before, None).messages
        itself = [pair for pair in unread if pair[0].seq == answer.seq]
        offered = hub.mailboxes.offer(call, asker, itself, None).messages
        shown = offered[0] if offered else hub.mailboxes.view(answer, asker)
        return replace(sent, answer=shown, earlier=earlier)

    def _fits(self, unread: Unread, reader: Agent, room: int | None) -> bool:
        if room is None or len(unread) > _MAX_EARLIER:
            return len(unread) <= _MAX_EARLIER
        view = self._hub.mailboxes.view
        mails = [view(message, reader, repeat=sent.offers > 0) for message, sent in unread]
        return frames.how_many_fit(mails, self._hub.clock.now(), room) == len(mails)

    def _stop_awaiting(self, delivery: Delivery, why: str) -> None:
        delivery.awaited, delivery.detail = False, why
        self._hub.mail.save(delivery, delivery.state, self._hub.clock.now())
        self._hub.remotes.delivery_changed(delivery)
