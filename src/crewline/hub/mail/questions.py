"""Waiting for an answer, and telling an asker when none is coming."""

from collections.abc import Iterable, Set
from dataclasses import replace

from crewline.core import mail
from crewline.core.agents import Agent, State
from crewline.core.mail import Delivery, DeliveryMove, DeliveryState, Message
from crewline.core.text import duration
from crewline.core.views import Sent
from crewline.core.wording import frames
from crewline.hub.agents import Presence, Roster, Waits
from crewline.hub.agents.waits import Stalemate
from crewline.hub.base import Call, HubPart, Session
from crewline.hub.mail.mailboxes import Mailboxes, Unread
from crewline.store.mail import MailStore

_ABSENCES = {
    State.OFFLINE: "was offline when asked",
    State.AWAY: "was away when asked",
    State.LIMITED: "was at a usage limit when asked",
}
_LATER = "An answer will arrive as mail."
_MAX_EARLIER = 200
_RECENT_PARTNER_SECONDS = 30 * 60


class Questions(HubPart):
    """Follows each question until it is answered, or no answer is to be expected."""

    _mail: MailStore
    _roster: Roster
    _presence: Presence
    _waits: Waits
    _mailboxes: Mailboxes

    def asked(self, deliveries: Iterable[Delivery]) -> None:
        """The result of the send already tells the asker who is absent."""
        for delivery in deliveries:
            absence = _ABSENCES.get(self._presence.state_of(delivery.recipient_id))
            if absence and not self._roster.get(delivery.recipient_id).is_operator:
                self._stop_awaiting(delivery, absence)

    def answered(self, question: Message, by: Agent) -> None:
        for delivery in self._mail.deliveries(question.seq):
            if delivery.recipient_id == by.id and mail.allows(delivery.state, DeliveryMove.ANSWER):
                delivery.awaited, delivery.detail = False, ""
                self._mailboxes.move(delivery, DeliveryMove.ANSWER)

    def give_up(self, agent_id: str, why: str, *, only_seen: bool = False) -> set[str]:
        """Tell those whose questions an agent has left open, once. Returns who was told."""
        told = set()
        for delivery in self._mail.awaited_from(agent_id):
            if not (only_seen and delivery.state in mail.UNREAD):
                told.add(self.give_up_on(delivery, why))
        return told

    def agent_left(self, agent: Agent, session: Session) -> None:
        self._mailboxes.take_back(agent.id)
        self.tell_partners(agent, but=self.give_up(agent.id, "went offline without answering"))

    def tell_partners(self, agent: Agent, but: Set[str] = frozenset()) -> None:
        """Those who have lately had mail with an agent hear that it has gone."""
        since = self._clock.now() - _RECENT_PARTNER_SECONDS
        for partner_id in self._mail.partners(agent.id, since) - but:
            if self._presence.session_of(partner_id):
                name = self._roster.address(agent.id, self._roster.get(partner_id).project_id)
                news = f"{name} went offline. Mail for it will wait."
                self._mailboxes.notify(partner_id, news, topic=f"{name} offline")

    def drop(self, seq: int, why: str) -> None:
        """A question needs no answer any more. Only a call that is blocked on it is told."""
        for delivery in self._mail.deliveries(seq):
            if delivery.state is not DeliveryState.ANSWERED:
                self._stop_awaiting(delivery, why)
        self._signals.fire(self._mail.message(seq).sender_id)

    def give_up_on(self, delivery: Delivery, why: str) -> str:
        question = self._mail.message(delivery.seq)
        asker = self._roster.get(question.sender_id)
        self._stop_awaiting(delivery, why)
        if self._waits.is_asking(asker.id, question.id):
            self._signals.fire(asker.id)
        else:
            name = self._roster.address(delivery.recipient_id, asker.project_id)
            self._mailboxes.notify(asker.id, f"{name} {why}: question {question.id}.", wakes=True)
        return asker.id

    async def await_answer(self, call: Call, question: Message, sent: Sent, seconds: float) -> Sent:
        asked = [delivery.recipient_id for delivery in self._mail.deliveries(question.seq)]
        try:
            outcome = await self._waits.until(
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
        asker = self._roster.caller(call)
        if answer := self._mail.first_reply(replace(question, sender_id=asker.id)):
            receipts = self._mailboxes.receipts(question, asker)
            return self._with_answer(call, asker, answer, replace(sent, receipts=receipts))
        deliveries = self._mail.deliveries(question.seq)
        # A question with no delivery here was put to a room's members on other devices.
        if any(delivery.awaited for delivery in deliveries) or not deliveries:
            return None
        receipts = self._mailboxes.receipts(question, asker)
        reasons = " ".join(f"{each.recipient} {each.detail or 'has it'}." for each in receipts)
        return replace(sent, unanswered=f"{reasons} {_LATER}")

    def _with_answer(self, call: Call, asker: Agent, answer: Message, sent: Sent) -> Sent:
        """What the other side wrote before its answer comes along, so that the order holds."""
        unread = self._mail.unread(asker.id, _MAX_EARLIER + 1, sender_id=answer.sender_id)
        before = [pair for pair in unread if pair[0].seq < answer.seq and not call.by_subagent]
        room = frames.PUSH_CHARACTERS if call.is_from_model else None
        if before and not self._fits(before, asker, room):
            name = self._roster.address(answer.sender_id, asker.project_id)
            news = f"{name} has answered, after more mail than fits here. Read it all with inbox."
            return replace(sent, unanswered=news)
        earlier = self._mailboxes.offer(call, asker, before, None).messages
        itself = [pair for pair in unread if pair[0].seq == answer.seq]
        offered = self._mailboxes.offer(call, asker, itself, None).messages
        shown = offered[0] if offered else self._mailboxes.view(answer, asker)
        return replace(sent, answer=shown, earlier=earlier)

    def _fits(self, unread: Unread, reader: Agent, room: int | None) -> bool:
        if room is None or len(unread) > _MAX_EARLIER:
            return len(unread) <= _MAX_EARLIER
        view = self._mailboxes.view
        mails = [view(message, reader, repeat=sent.offers > 0) for message, sent in unread]
        return frames.how_many_fit(mails, self._clock.now(), room) == len(mails)

    def _stop_awaiting(self, delivery: Delivery, why: str) -> None:
        delivery.awaited, delivery.detail = False, why
        self._mail.save(delivery, delivery.state, self._clock.now())
        self._events.delivery_changed(delivery)
