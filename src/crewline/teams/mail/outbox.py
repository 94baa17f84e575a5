"""What this device has for another: kept on disk, in order, until that device confirms it."""

import json
from collections import Counter
from collections.abc import Iterator

from crewline.core import mail
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import Delivery, DeliveryMove, DeliveryState, Message
from crewline.core.teams import Json, next_number
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart
from crewline.hub.mail import Mailboxes, Questions
from crewline.store.mail import MailStore
from crewline.store.teams import TeamStore
from crewline.teams.agents import RemoteAgents, wire_id
from crewline.teams.devices import Devices
from crewline.teams.payloads import Payload, Post, Report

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
_MAX_FORGOTTEN = 10**9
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
    _devices: Devices
    _agents: RemoteAgents

    def __post_init__(self) -> None:
        self._progress: Counter[str] = Counter()
        """How often each agent has made progress, for the loop guards of other devices."""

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
        self.queue(recipient.device, Post.read(post))

    def queue(self, device_id: str, item: Payload) -> None:
        if self._devices.is_linked(device_id):
            self._add(device_id, item.written().decode())

    def relayed(self, device_id: str, item: Json, detail: str = "") -> None:
        """A relay has the item on disk, or the device itself has."""
        delivery = self._delivery_of(device_id, item)
        if delivery and delivery.state in (DeliveryState.QUEUED, DeliveryState.RELAYED):
            delivery.detail = delivery.detail or detail
            self._mail.save(delivery, DeliveryState.RELAYED, self._clock.now())

    def confirmed(self, device_id: str, through: int) -> None:
        device = self._devices[device_id]
        if device.queued and 0 < through - device.queued < _MAX_FORGOTTEN:
            # This database is from a backup, and has used numbers again that are taken already.
            waiting = list(self._taken(device_id, through))
            self._devices.update(device_id, queued=through)
            for item in waiting:
                self._add(device_id, json.dumps(item))
        for item in self._taken(device_id, through):
            self.relayed(device_id, item, f"has it unread on {device.name}")

    def abandon(self, device_id: str) -> None:
        for item in self._taken(device_id, self._devices[device_id].queued):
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

    def _add(self, device_id: str, item: str) -> None:
        devices = self._devices
        number = next_number(devices[device_id].queued, self._clock.now())
        devices.update(device_id, queued=number)
        self._store.queue(device_id, number, item)
        self._signals.fire(signal(device_id))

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
