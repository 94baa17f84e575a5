"""Mail from another device: into a mailbox here, and the reports of what becomes of it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from crewline.core import mail
from crewline.core.agents import Agent, State
from crewline.core.errors import Refusal
from crewline.core.mail import Delivery, DeliveryState, Message
from crewline.core.teams import Json
from crewline.core.views import Question
from crewline.hub.base.parts import part
from crewline.teams.agents import RemoteAgents, wire_id
from crewline.teams.mail.outbox import NOT_WOKEN, Outbox
from crewline.teams.payloads import Post, Report

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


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


@part
class Arrivals:
    """Takes in the items of a linked device, each once and in order."""

    _hub: "Hub"
    _agents: RemoteAgents
    _outbox: Outbox

    def __post_init__(self) -> None:
        self._progress: dict[str, int] = {}

    def receive(self, device_id: str, item: Json, shift: float) -> None:
        """Within a step. `shift` turns that device's times into this one's."""
        if item.get("type") == "report":
            self._outbox.reported(device_id, Report.read(item))
            return
        post = Post.read(item)
        try:
            sender, recipient = self._parties(device_id, post)
            message = self._stored(post, sender, recipient, shift)
        except Refusal as refusal:
            to, why = post.recipient.id, refusal.code
            report = Report(id=post.id, recipient=to, state="refused", why=why)
            self._outbox.queue(device_id, report)
            return
        if all(
            each.recipient_id != recipient.id for each in self._hub.mail.deliveries(message.seq)
        ):
            self._deliver(message, sender, recipient, post.progress)

    def delivery_changed(self, delivery: Delivery) -> None:
        hub = self._hub
        if delivery.state not in _REPORTED and not delivery.detail:
            return
        message_id, sender_id = hub.mail.origin(delivery.seq)
        if hub.roster.is_remote(sender_id) and hub.mail.with_key(sender_id, _key(message_id)):
            why = "discarded" if delivery.state is DeliveryState.DISCARDED else delivery.detail
            to = wire_id(hub.roster.get(delivery.recipient_id))
            state = _REPORTED.get(delivery.state, "unread")
            report = {"id": message_id, "recipient": to, "state": state, "why": why[:100]}
            self._outbox.queue(hub.roster.get(sender_id).device, Report.read(report))

    def _parties(self, device_id: str, post: Post) -> tuple[Agent, Agent]:
        """A teammate reaches only the team's project. A paired device reaches any."""
        hub, agents, card = self._hub, self._agents, post.recipient
        theirs, ours = (agents.project_of(device_id, each) for each in (post.sender, card))
        if theirs is None or ours is None:
            raise Refusal("unknown", "The devices don't share that project.")
        sender = agents.remote(device_id, post.sender, theirs, is_news=False)
        ours = ours.rpartition(":")[2]
        recipient = agents.local(card, ours) or self._heir(post, ours)
        if recipient is None:
            raise Refusal("unknown", "There is no such agent here.")
        if hub.settings.policy("talk", recipient) == "off":
            raise Refusal("not_allowed", "It takes no mail.")
        if hub.mail.unread_count(recipient.id) >= mail.MAX_UNREAD:
            raise Refusal("full", "Its mailbox is full.")
        return sender, recipient

    def _heir(self, post: Post, project_id: str) -> Agent | None:
        """An agent that has adopted another has a new id, but took its mail along."""
        hub = self._hub
        parent = hub.mail.with_id(post.reply_to or "")
        if parent and parent.sender_id in hub.roster:
            asker = hub.roster.get(parent.sender_id)
            if asker.project_id == project_id and not asker.is_remote:
                return asker
        return hub.roster.named(post.recipient.name, project_id)

    def _stored(self, post: Post, sender: Agent, recipient: Agent, shift: float) -> Message:
        hub, now = self._hub, self._hub.clock.now()
        if known := hub.mail.with_id(post.id):  # it has more than one recipient here
            if known.sender_id != sender.id:
                raise Refusal("conflict", "Another message has that id.")
            return known
        task = hub.board.table.tasks.get(post.task_id or "")
        message = Message(
            **post.model_dump(include={"id", "kind", "text", "topic", "level", "at_idle"}),
            sender_id=sender.id,
            address="all" if post.to_all else recipient.name,
            sent_at=min(now, max(post.sent_at + shift, now - _OLDEST_SECONDS)),
            reply_to=post.reply_to if self._may_reply(post, sender) else None,
            key=_key(post.id),
            task_id=task.id if task and task.project_id == sender.project_id else None,
        )
        return replace(message, seq=hub.mail.add_message(message))

    def _may_reply(self, post: Post, sender: Agent) -> bool:
        """Nobody answers a question that was put to another device."""
        hub = self._hub
        parent = hub.mail.with_id(post.reply_to or "")
        if parent is None or parent.room_id:
            return True
        parties = [
            parent.sender_id,
            *(each.recipient_id for each in self._hub.mail.deliveries(parent.seq)),
        ]
        remote = (hub.roster.get(each) for each in parties if hub.roster.is_remote(each))
        return any(each.device == sender.device for each in remote)

    def _deliver(self, message: Message, sender: Agent, recipient: Agent, progress: int) -> None:
        """A pair that the loop guard has paused loses no mail, but is not woken by it."""
        hub = self._hub
        if self._progress.setdefault(sender.id, 0) != progress:
            self._progress[sender.id] = progress
            hub.guard.progress(sender.id)
        is_paused = hub.guard.is_paused(sender, recipient)
        wakes = message.kind != "update"
        deliveries = hub.mailboxes.deliver(
            message, message.seq, [recipient.id], wakes=wakes and not is_paused
        )
        if wakes and (parent := hub.mail.with_id(message.reply_to or "")):
            hub.questions.answered(parent, sender)
        # What piled up while a device was away is no loop.
        if not is_paused and hub.clock.now() - message.sent_at < _BACKLOG_SECONDS:
            hub.guard.count(sender, recipient, wakes=wakes)
        if message.kind == "question":
            self._asked(message, recipient, deliveries[0])

    def _asked(self, question: Message, recipient: Agent, delivery: Delivery) -> None:
        hub = self._hub
        hub.questions.asked([delivery])
        session = hub.presence.session_of(recipient.id)
        if recipient.is_operator:
            if len(hub.asking.open) < MAX_OPEN_QUESTIONS and question.seq not in hub.asking.open:
                bare = replace(question, task_id=None)  # the team's log moves a shared task
                hub.asking.asked(bare, recipient.project_id, [Question(question.text)])
        elif session and session.has_hooks and session.state is State.IDLE and not delivery.wakes:
            hub.questions.give_up_on(delivery, NOT_WOKEN)


def _key(message_id: str) -> str:
    """Tells direct mail from what a team's log brings in a remote agent's name."""
    return f"remote:{message_id}"
