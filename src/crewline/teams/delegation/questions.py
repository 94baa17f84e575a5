"""A holder's question, put to the operator of its task's requester as well as to this device's.

It is one message with two deliveries, and the other operator's answer is a reply to it. Permission
requests and sign-offs have no such delivery, so no reply from another device can reach them.
"""

from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.board import Change
from crewline.core.mail import Delivery, DeliveryMove, DeliveryState, Message, allows
from crewline.core.tasks import ENDED, Task
from crewline.core.views import Receipt
from crewline.hub.agents import Remotes, Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Asks, Board
from crewline.hub.mail import Mailboxes
from crewline.store.mail import MailStore
from crewline.teams.agents import RemoteAgents
from crewline.teams.devices import Devices
from crewline.teams.mail.arrivals import Reply
from crewline.teams.mail.outbox import Outbox
from crewline.teams.payloads import Closed, Post

# A reason is shown in Crewline's own voice, so another device can only choose among these.
_REASONS = {
    "answered": "it was answered first on {}",
    "withdrawn": "it was withdrawn on {}",
    "informs": "{} takes this device's words as context only, and waits for its own operator",
}


class SharedQuestions(HubPart):
    """Both ends: the device that asks, which decides, and the one whose operator is asked too."""

    _mail: MailStore
    _remotes: Remotes
    _roster: Roster
    _mailboxes: Mailboxes
    _board: Board
    _asks: Asks
    _devices: Devices
    _agents: RemoteAgents
    _outbox: Outbox

    def implied(self, asker: Agent) -> str | None:
        held = [] if self._settings.wall_to_devices(asker) else self._board.held_by(asker.id)
        requester = self._requester(held[0]) if len(held) == 1 else None
        return held[0].id if requester and self._devices.may_act(requester.device) else None

    def forward(self, question: Message) -> list[Receipt]:
        task = self._board.tasks.get(self._asks.open[question.seq].task_id or "")
        asker, requester = self._roster.get(question.sender_id), task and self._requester(task)
        if not (task and requester and self._agents.card(asker, requester.device)):
            return []
        person, device = self._agents.operator_of(requester), self._devices[requester.device]
        if wall := self._settings.wall(asker, person):
            return [Receipt(person.name, "refused", f"its project has {wall.policy}")]
        if not device.delegates:
            what = f"{asker.name} has a question on {task.id}, which only its own operator has got."
            self._outbox.ask_to_upgrade(asker, person, what)
            why = f"{device.name} must upgrade Crewline for its operator to be asked too"
            return [Receipt(person.name, "refused", why)]
        (delivery,) = self._mailboxes.deliver(question, question.seq, [person.id], wakes=False)
        delivery.awaited = False  # or the asker would be woken whenever that device is away
        self._mail.save(delivery, delivery.state, self._clock.now())
        return [self._remotes.receipt(person)]

    def closed_here(self, seq: int, is_answered: bool) -> None:
        question = self._mail.message(seq)
        delivery = self._abroad(question)
        if delivery and delivery.state is not DeliveryState.ANSWERED:
            if allows(delivery.state, DeliveryMove.REPLACE):
                self._mailboxes.move(delivery, DeliveryMove.REPLACE)
            closed = Closed(id=question.id, why="answered" if is_answered else "withdrawn")
            self._outbox.queue(self._roster.get(delivery.recipient_id).device, closed)

    def judge(self, post: Post, sender: Agent) -> Reply:
        """An operator whose answer does not count is told so."""
        question = self._mail.with_id(post.reply_to or "")
        delivery = question and self._abroad(question)
        if not (question and delivery) or post.kind == "update" or self._mail.with_id(post.id):
            return Reply.ORDINARY
        if sender.id != delivery.recipient_id:
            return Reply.ASIDE
        if question.seq in self._asks.open:
            if self._devices.may_act(sender.device):
                return Reply.ANSWER
            self._outbox.queue(sender.device, Closed(id=question.id, why="informs", unused=True))
            return Reply.ASIDE
        if delivery.state is DeliveryState.ANSWERED:
            return Reply.ORDINARY  # they have more to say
        states = {each.state for each in self._mail.deliveries(question.seq)}
        why = "answered" if DeliveryState.ANSWERED in states else "withdrawn"
        self._outbox.queue(sender.device, Closed(id=question.id, why=why, unused=True))
        return Reply.LATE

    def closed_there(self, device_id: str, item: Closed) -> None:
        question = self._mail.with_id(item.id)
        asker = question and self._roster.lookup(question.sender_id)
        if not (question and asker and asker.device == device_id):
            return
        why = _REASONS.get(item.why, _REASONS["withdrawn"]).format(self._devices[device_id].name)
        if question.seq in self._asks.open:
            self._asks.drop(question.seq, why)
        for delivery in self._mail.deliveries(question.seq) if item.unused else ():
            operator = self._roster.get(delivery.recipient_id)
            if operator.is_operator and delivery.state is DeliveryState.ANSWERED:
                news = f"Your answer to {asker.name}'s question {item.id} did not count: {why}."
                self._mailboxes.tell_operator(operator.project_id, news, topic=item.id)

    def task_changed(self, change: Change) -> None:
        """The asker's device says the same, but it may be out of reach."""
        task = change.task
        if task.state in ENDED and task.devices and not self._roster.is_remote(task.requester_id):
            for seq, question, _ in self._from_abroad():
                if question.task_id == task.id:
                    self._asks.drop(seq, "the task has ended")

    def unlinked(self, device_id: str) -> None:
        for seq, _, asker in self._from_abroad():
            if asker.device == device_id:
                self._asks.drop(seq, "its device is no longer linked")

    def _from_abroad(self) -> list[tuple[int, Message, Agent]]:
        questions = [(seq, self._mail.message(seq)) for seq in self._asks.open]
        return [
            (seq, each, self._roster.get(each.sender_id))
            for seq, each in questions
            if self._roster.is_remote(each.sender_id)
        ]

    def _requester(self, task: Task) -> Agent | None:
        """If it is on another device, which still has the task."""
        if (task.is_shared or task.delegated_by) and self._roster.is_remote(task.requester_id):
            requester = self._roster.get(task.requester_id)
            return requester if self._agents.card(requester, requester.device) else None
        return None

    def _abroad(self, question: Message) -> Delivery | None:
        """Mail for `human` goes to another device only as such a question."""
        deliveries = (
            self._mail.deliveries(question.seq) if question.address == names.OPERATOR else []
        )
        return next((e for e in deliveries if self._roster.is_remote(e.recipient_id)), None)
