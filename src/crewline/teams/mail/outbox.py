"""What this device has for another: kept on disk, in order, until that device confirms it."""

import contextlib
import json
import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from crewline.core import mail
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import Delivery, DeliveryMove, DeliveryState, Message
from crewline.core.teams import Json, next_number
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart, mint
from crewline.hub.board import Asks
from crewline.hub.mail import Mailboxes, Questions
from crewline.store.mail import MailStore
from crewline.store.teams import TeamStore
from crewline.teams.agents import RemoteAgents, wire_id
from crewline.teams.devices import Devices
from crewline.teams.payloads import Again, Payload, Post, Report

NOT_WOKEN = "is idle, and is not woken by this device's mail"
# A reason is shown in Crewline's own voice, so another device can only choose among these.
_REASONS = {
    NOT_WOKEN,
    "could not be woken",
    "hit a usage limit without answering",
    "was at a usage limit when asked",
    "was offline when asked",
    "was stopped without answering",
    "went idle without answering",
    "went offline without answering",
}
_REFUSALS = {
    "unknown": "is not known on its device",
    "not_allowed": "takes no mail",
    "full": "has a full mailbox",
    "discarded": "could not be woken, and its operator discarded the message",
}
_MOVES = {
    "read": DeliveryMove.CONFIRM,
    "answered": DeliveryMove.ANSWER,
    "replaced": DeliveryMove.REPLACE,
    "refused": DeliveryMove.FAIL,
}
_COPIED = ("id", "kind", "text", "sent_at", "topic", "reply_to", "task_id", "level", "at_idle")
_MAX_FORGOTTEN = 10**15
"""Some thirty years of numbers. More would soon use them up."""
_SCATTER = 1000
_PAGE = 100


def signal(device_id: str) -> str:
    return f"outbox:{device_id}"


class Outbox(HubPart):
    """Each device's numbered queue, and the deliveries here that follow what becomes of it."""

    _mail: MailStore
    _store: TeamStore
    _roster: Roster
    _mailboxes: Mailboxes
    _questions: Questions
    _asks: Asks
    _devices: Devices
    _agents: RemoteAgents

    def __post_init__(self) -> None:
        self._progress: Counter[str] = Counter()
        """How often each agent has made progress, for the loop guards of other devices."""
        self._asked_to_upgrade: set[str] = set()

    def made_progress(self, agent_id: str) -> None:
        if self._devices.own_id:
            self._progress[agent_id] += 1

    def check(self, sender: Agent, recipient: Agent) -> None:
        if not all(self._agents.card(each, recipient.device) for each in (sender, recipient)):
            device = self._devices[recipient.device].name
            raise Refusal(
                "not_allowed",
                f"{device} is neither paired with this device nor in this project's team. "
                "The operator can see both with `crewline pair list` and `crewline team`.",
            )

    def carry(self, message: Message, recipient: Agent) -> None:
        sender, card = self._roster.get(message.sender_id), self._agents.card
        self.check(sender, recipient)
        post = {
            **{field: getattr(message, field) for field in _COPIED},
            "sender": card(sender, recipient.device),
            "recipient": card(recipient, recipient.device),
            "to_all": message.address == "all",
            "progress": self._progress[sender.id],
        }
        ask = self._asks.open.get(message.seq)
        if ask and (len(ask.questions) > 1 or ask.questions[0].options):
            post["questions"] = [asdict(each) for each in ask.questions]
        self.queue(recipient.device, Post.read(post))

    def ask_to_upgrade(self, sender: Agent, person: Agent, what: str) -> None:
        """Mail is all that an older device can show its operator. It gets one in a hub's run."""
        if person.device not in self._asked_to_upgrade:
            self._asked_to_upgrade.add(person.device)
            text = f"(Written by Crewline.) {what} Upgrade Crewline on your device for this."
            now = self._clock.now()
            word = Message(mint("m"), sender.id, person.name, "message", text, now, level="warn")
            self.carry(word, person)

    def queue(self, device_id: str, item: Payload) -> None:
        if self._devices.is_linked(device_id):
            self._add(device_id, json.loads(item.written()))

    def relayed(self, device_id: str, item: Json, detail: str = "") -> None:
        """A relay has the item on disk, or the device itself has."""
        delivery = self._delivery_of(device_id, item)
        if delivery and delivery.state in (DeliveryState.QUEUED, DeliveryState.RELAYED):
            delivery.detail = delivery.detail or detail
            self._mail.save(delivery, DeliveryState.RELAYED, self._clock.now())

    def confirmed(self, device_id: str, through: int, took: str) -> None:
        """Only what that device has from this very database counts as delivered."""
        device = self._devices[device_id]
        own = self._store.queued(device_id, through - 1, through, 1)
        if own and took in ("", json.loads(own[0][1]).get("tag", "")):
            self._devices.update(device_id, confirmed=through, settled=through)
            for item in self._taken(device_id, through):
                self.relayed(device_id, item, f"has it unread on {device.name}")
        elif own or through > (device.settled or device.queued):
            if through - device.queued >= _MAX_FORGOTTEN:
                return
            self.renumber(device_id, above=through)
            if device.pulse:  # else it is the first since they met, or since a recovery
                sign = f"{device.name} has mail under its key that it did not send"
                self._devices.notice_copy(sign)

    def renumber(self, device_id: str, above: int = 0) -> None:
        """Move what waits past every number that a copy may have used. Repeats are known by id."""
        waiting = list(self._taken(device_id, self._devices[device_id].queued))
        past = max(above, self._devices[device_id].queued, self._number_by_clock())
        self._devices.update(device_id, queued=past, settled=past, confirmed=0, tag="")
        for item in waiting:
            self._add(device_id, item)

    def ask_again(self, device_id: str) -> None:
        self.queue(device_id, Again())

    def send_again(self, device_id: str) -> None:
        for agent in self._devices.agents_on(device_id):
            for delivery in self._mail.in_state(agent.id, DeliveryState.RELAYED):
                with contextlib.suppress(Refusal):  # the two no longer share its project
                    self.carry(self._mail.message(delivery.seq), agent)

    def abandon(self, device_id: str) -> None:
        queued = self._devices[device_id].queued
        self._devices.update(device_id, settled=queued, tag="")
        for item in self._taken(device_id, queued):
            if delivery := self._delivery_of(device_id, item):
                self._follow(delivery, DeliveryMove.FAIL, "is on a device that is no longer linked")

    def reported(self, device_id: str, report: Report) -> None:
        delivery = self._delivery(device_id, report.id, report.recipient)
        if delivery is None:
            return
        if report.state == "refused":
            why = _REFUSALS.get(report.why, "could not be given it")
        else:
            why = report.why if report.why in _REASONS or not report.why else "will not answer now"
        self._follow(delivery, _MOVES.get(report.state), why)

    def _add(self, device_id: str, item: Json) -> None:
        """An empty queue goes on from the clock, so two copies of it use different numbers."""
        device, tag = self._devices[device_id], secrets.token_hex(8)
        number = device.queued + 1
        if self._store.first_queued(device_id) is None:
            number = max(number, self._number_by_clock()) + secrets.randbelow(_SCATTER)
        self._devices.update(device_id, queued=number, tag=tag)
        tagged = {**item, "tag": tag, "follows": device.tag}
        self._store.queue(device_id, number, json.dumps(tagged, ensure_ascii=False))
        self._signals.fire(signal(device_id))

    def _number_by_clock(self) -> int:
        return next_number(0, self._clock.now())

    def _follow(self, delivery: Delivery, move: DeliveryMove | None, why: str) -> None:
        if delivery.state is DeliveryState.QUEUED:
            self._mailboxes.move(delivery, DeliveryMove.RELAY)
        if move and not mail.allows(delivery.state, move):
            if (move, delivery.state) != (DeliveryMove.CONFIRM, DeliveryState.READ):
                return
            move = None
        delivery.detail = why
        delivery.awaited = delivery.awaited and move is not DeliveryMove.ANSWER
        state = mail.after(delivery.state, move) if move else delivery.state
        self._mail.save(delivery, state, self._clock.now())
        message_id, sender_id = self._mail.origin(delivery.seq)
        if delivery.awaited and why:
            self._questions.give_up_on(delivery, why)
        elif move is DeliveryMove.FAIL:
            name = self._roster.get(delivery.recipient_id).name
            self._mailboxes.notify(sender_id, f"{name} {why}: {message_id} was not delivered.")

    def _delivery_of(self, device_id: str, item: Json) -> Delivery | None:
        if item.get("type") != "post":
            return None
        return self._delivery(device_id, item["id"], item["recipient"]["id"])

    def _delivery(self, device_id: str, message_id: str, recipient: str) -> Delivery | None:
        """Only ever one to that device. Its agent may have adopted another since."""
        message = self._mail.with_id(message_id)
        there = {
            wire_id(agent): delivery
            for delivery in (self._mail.deliveries(message.seq) if message else ())
            if (agent := self._roster.get(delivery.recipient_id)).device == device_id
        }
        return next(iter(there.values())) if len(there) == 1 else there.get(recipient)

    def _taken(self, device_id: str, through: int) -> Iterator[Json]:
        store = self._store
        while rows := store.queued(device_id, 0, through, _PAGE):
            store.drop_queued(device_id, rows[-1][0])
            yield from (json.loads(item) for _, item in rows)
