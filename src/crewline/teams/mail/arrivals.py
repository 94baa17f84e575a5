"""Mail from another device: into a mailbox here, and the reports of what becomes of it."""

from dataclasses import replace
from enum import Enum, auto
from typing import Protocol

from crewline.core import asks, mail
from crewline.core.agents import Agent, State
from crewline.core.errors import Refusal
from crewline.core.mail import Delivery, DeliveryState, Message
from crewline.core.tasks import Task
from crewline.core.teams import Json
from crewline.core.views import Question
from crewline.hub.agents import Presence, Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Asks, Board
from crewline.hub.mail import Guard, Mailboxes, Questions
from crewline.store.mail import MailStore
from crewline.teams.agents import RemoteAgents, wire_id
from crewline.teams.devices import Devices
from crewline.teams.mail.outbox import NOT_WOKEN, Outbox
from crewline.teams.payloads import ON_DELEGATED_WORK, Post, Report

MAX_OPEN_QUESTIONS = 100
"""With this many before the operator, a question from another device is plain mail."""
_OLDEST_SECONDS = 366 * 86400
_BACKLOG_SECONDS = 60

_REPORTED = {
    DeliveryState.READ: "read",
    DeliveryState.ANSWERED: "answered",
    DeliveryState.REPLACED: "replaced",
    DeliveryState.DISCARDED: "refused",
}


class Reply(Enum):
    """What a post from another device is to the message that it replies to."""

    ORDINARY = auto()
    ANSWER = auto()
    ASIDE = auto()
    """It is delivered, but not as a reply, which a blocked call would take for the answer."""
    LATE = auto()


class Replies(Protocol):
    def judge(self, post: Post, sender: Agent) -> Reply: ...


class DelegatedWork(Protocol):
    def receive(self, device_id: str, item: Json) -> None: ...

    def send_again(self, device_id: str) -> None: ...


class Arrivals(HubPart):
    """Takes in the items of a linked device, each once and in order."""

    _mail: MailStore
    _roster: Roster
    _presence: Presence
    _mailboxes: Mailboxes
    _questions: Questions
    _guard: Guard
    _board: Board
    _asks: Asks
    _devices: Devices
    _agents: RemoteAgents
    _outbox: Outbox
    _replies: Replies
    _delegation: DelegatedWork

    def __post_init__(self) -> None:
        self._progress: dict[str, int] = {}

    def receive(self, device_id: str, item: Json, shift: float) -> None:
        """Within a step. `shift` turns that device's times into this one's."""
        if item.get("type") == "report":
            self._outbox.reported(device_id, Report.read(item))
            return
        if item.get("type") == "again":
            self._outbox.send_again(device_id)
            self._delegation.send_again(device_id)
            return
        if item.get("type") in ON_DELEGATED_WORK:
            self._delegation.receive(device_id, item)
            return
        post = Post.read(item)
        try:
            sender, recipient = self._parties(device_id, post)
            reply = self._replies.judge(post, sender)
            if reply is Reply.LATE:
                report = Report(id=post.id, recipient=post.recipient.id, state="replaced")
                self._outbox.queue(device_id, report)
                return
            if reply is Reply.ASIDE:
                post = post.model_copy(update={"reply_to": None})
            message = self._stored(post, sender, recipient, shift)
        except Refusal as refusal:
            to, why = post.recipient.id, refusal.code
            report = Report(id=post.id, recipient=to, state="refused", why=why)
            self._outbox.queue(device_id, report)
            return
        if all(each.recipient_id != recipient.id for each in self._mail.deliveries(message.seq)):
            self._deliver(message, sender, recipient, post)
            if reply is Reply.ANSWER and (question := self._mail.with_id(post.reply_to or "")):
                known_as = self._devices.public_name(sender)
                self._asks.answered_abroad(question, sender, known_as, message.text)

    def delivery_changed(self, delivery: Delivery) -> None:
        if not self._devices.own_id or not (delivery.state in _REPORTED or delivery.detail):
            return
        message_id, sender_id = self._mail.origin(delivery.seq)
        if self._roster.is_remote(sender_id) and self._mail.with_key(sender_id, _key(message_id)):
            why = "discarded" if delivery.state is DeliveryState.DISCARDED else delivery.detail
            to = wire_id(self._roster.get(delivery.recipient_id))
            state = _REPORTED.get(delivery.state, "unread")
            report = {"id": message_id, "recipient": to, "state": state, "why": why[:100]}
            self._outbox.queue(self._roster.get(sender_id).device, Report.read(report))

    def _parties(self, device_id: str, post: Post) -> tuple[Agent, Agent]:
        """A teammate reaches only the team's project. A paired device reaches any."""
        agents, card = (self._agents, post.recipient)
        theirs, ours = (agents.project_of(device_id, each) for each in (post.sender, card))
        if theirs is None or ours is None:
            raise Refusal("unknown", "The devices don't share that project.")
        sender = agents.remote(device_id, post.sender, theirs, is_news=False)
        ours = ours.rpartition(":")[2]
        recipient = agents.local(card, ours) or self._heir(post, ours)
        if recipient is None:
            raise Refusal("unknown", "There is no such agent here.")
        if wall := self._settings.wall_to_devices(recipient):
            raise wall.refusal()
        if self._settings.policy("talk", recipient) == "off":
            raise Refusal("not_allowed", "It takes no mail.")
        if self._mail.unread_count(recipient.id) >= mail.MAX_UNREAD:
            raise Refusal("full", "Its mailbox is full.")
        return sender, recipient

    def _heir(self, post: Post, project_id: str) -> Agent | None:
        """An agent that has adopted another has a new id, but took its mail along."""
        parent = self._mail.with_id(post.reply_to or "")
        if parent and parent.sender_id in self._roster:
            asker = self._roster.get(parent.sender_id)
            if asker.project_id == project_id and not asker.is_remote:
                return asker
        return self._roster.named(post.recipient.name, project_id)

    def _stored(self, post: Post, sender: Agent, recipient: Agent, shift: float) -> Message:
        now = self._clock.now()
        if known := self._mail.with_id(post.id):  # it has more than one recipient here
            if known.sender_id != sender.id:
                raise Refusal("conflict", "Another message has that id.")
            return known
        task = self._board.table.tasks.get(post.task_id or "")
        is_theirs_too = task and (
            task.project_id == sender.project_id
            or (task.project_id == recipient.project_id and _is_between(task, sender.device))
        )
        message = Message(
            **post.model_dump(include={"id", "kind", "topic", "level", "at_idle"}),
            # What is shown must be what is answered.
            text=asks.as_text(_questions(post)) if post.questions else post.text,
            sender_id=sender.id,
            address="all" if post.to_all else recipient.name,
            sent_at=min(now, max(post.sent_at + shift, now - _OLDEST_SECONDS)),
            reply_to=post.reply_to if self._may_reply(post, sender) else None,
            key=_key(post.id),
            task_id=task.id if task and is_theirs_too else None,
        )
        return replace(message, seq=self._mail.add_message(message))

    def _may_reply(self, post: Post, sender: Agent) -> bool:
        """Nobody answers a question that was put to another device."""
        parent = self._mail.with_id(post.reply_to or "")
        if parent is None or parent.room_id:
            return True
        recipients = (each.recipient_id for each in self._mail.deliveries(parent.seq))
        parties = [parent.sender_id, *recipients]
        remote = (self._roster.get(each) for each in parties if self._roster.is_remote(each))
        return any(each.device == sender.device for each in remote)

    def _deliver(self, message: Message, sender: Agent, recipient: Agent, post: Post) -> None:
        """A pair that the loop guard has paused loses no mail, but is not woken by it."""
        if self._progress.setdefault(sender.id, 0) != post.progress:
            self._progress[sender.id] = post.progress
            self._events.made_progress(sender.id)
        is_paused = self._guard.is_paused(sender, recipient)
        wakes = message.kind != "update"
        deliveries = self._mailboxes.deliver(
            message, message.seq, [recipient.id], wakes=wakes and not is_paused
        )
        if wakes and (parent := self._mail.with_id(message.reply_to or "")):
            self._questions.answered(parent, sender)
        # What piled up while a device was away is no loop.
        if not is_paused and self._clock.now() - message.sent_at < _BACKLOG_SECONDS:
            self._guard.count(sender, recipient, wakes=wakes)
        if message.kind == "question":
            self._asked(message, recipient, deliveries[0], _questions(post))

    def _asked(
        self, question: Message, recipient: Agent, delivery: Delivery, parts: list[Question]
    ) -> None:
        self._questions.asked([delivery])
        session = self._presence.session_of(recipient.id)
        if recipient.is_operator:
            if len(self._asks.open) < MAX_OPEN_QUESTIONS and question.seq not in self._asks.open:
                bare = replace(question, task_id=None)  # the asker's device moves its task
                self._asks.asked(bare, recipient.project_id, parts)
        elif session and session.has_hooks and session.state is State.IDLE and not delivery.wakes:
            self._questions.give_up_on(delivery, NOT_WOKEN)


def _questions(post: Post) -> list[Question]:
    """Each option is one line, so that it can't pass for several."""
    parts = [
        Question(each.text, [" ".join(option.split()) for option in each.options], each.multiple)
        for each in post.questions or ()
    ]
    return parts or [Question(post.text)]


def _is_between(task: Task, device_id: str) -> bool:
    return not task.is_shared and device_id in (task.delegated_to, *task.devices)


def _key(message_id: str) -> str:
    """Tells direct mail from what a team's log brings in a remote agent's name."""
    return f"remote:{message_id}"
