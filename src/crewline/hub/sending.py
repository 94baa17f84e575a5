"""The `send` operation: who gets a message, and what will happen to it there."""

from dataclasses import replace

from crewline.core import mail, names
from crewline.core.agents import PERSON_HOST, Agent, State
from crewline.core.errors import Refusal
from crewline.core.mail import Message
from crewline.core.requests.basic import SendRequest
from crewline.core.text import listed, quoted, suggestion
from crewline.core.views import Question, Receipt, Sent
from crewline.hub.agents import Presence, Remotes, Roster, Waits
from crewline.hub.agents.sharing import Requesters
from crewline.hub.base import Call, HubPart, mint, operation
from crewline.hub.board import Asks, Board
from crewline.hub.mail import Guard, Mailboxes, Posts, Questions, Waking
from crewline.store.mail import MailStore


class Sending(HubPart):
    """Checks, stores and routes what agents and the operator send."""

    _mail: MailStore
    _remotes: Remotes
    _roster: Roster
    _presence: Presence
    _waits: Waits
    _mailboxes: Mailboxes
    _questions: Questions
    _waking: Waking
    _guard: Guard
    _posts: Posts
    _board: Board
    _asks: Asks
    _requesters: Requesters

    @operation("send", policy="talk")
    async def send(self, call: Call, request: SendRequest) -> Sent:
        if request.to and (request.to.find("@") > 0 or self._remotes.is_device(request.to)):
            await self._remotes.settled()
        message, sent = await self._transactions.commit(
            lambda: self.store(self._roster.caller(call), call.key, request, may_travel=True)
        )
        if request.wait_seconds and message.kind == "question":
            return await self._questions.await_answer(call, message, sent, request.wait_seconds)
        return sent

    def store(
        self,
        sender: Agent,
        call_key: str,
        request: SendRequest,
        questions: list[Question] | None = None,
        *,
        may_travel: bool = False,
    ) -> tuple[Message, Sent]:
        """`questions` is the text in its parts, for a question to the operator that has some.

        One that `may_travel` goes to the operator of its task's requester too. That is for an
        agent's own words, and never for a request for permission or a run's question.
        """
        key = f"key:{request.key}" if request.key else call_key
        if first := self._mail.with_key(sender.id, key):
            return first, self._repeated(first, request, sender)
        parent = self._mailboxes.find(request.reply_to, sender) if request.reply_to else None
        if room := self._posts.room_addressed(sender, request.to, parent):
            self._check_may_start(sender, is_reply=parent is not None)
            address, refused = room.address, list[Receipt]()
            recipients = self._posts.audience(room, sender, request.text, parent)
        else:
            address, addressed = self._addressed(request.to, parent, sender)
            recipients, refused = self._screen(sender, addressed, parent)
        # Waiting for an answer makes a message a question, whatever the sender called it.
        kind = "question" if request.wait_seconds and request.kind == "message" else request.kind
        task = self._board.find(request.task_id, sender) if request.task_id else None
        message = Message(
            id=mint("m"),
            sender_id=sender.id,
            address=address,
            kind="message" if kind == "question" and not recipients else kind,
            text=request.text,
            sent_at=self._clock.now(),
            topic=request.topic or (parent.topic if parent else None),
            reply_to=parent.id if parent else None,
            level=request.level,
            at_idle=request.when == "idle",
            key=key,
            task_id=task.id if task else parent.task_id if parent else None,
            room_id=room.id if room else None,
        )
        wakes = kind != "update"
        recipient_ids = [each.id for each in recipients]
        seq, deliveries = self._mailboxes.post(message, recipient_ids, wakes=wakes)
        if parent and wakes:
            self._questions.answered(parent, sender)
            if sender.is_operator:
                self._asks.answered(parent, request.text)
        receipts = []
        if room:
            receipts = self._posts.posted(room.id, sender, replace(message, seq=seq), recipients)
        for recipient in recipients:
            if not room:
                self._guard.count(sender, recipient, wakes=wakes)
            name = self._roster.address(recipient.id, sender.project_id)
            if not recipient.is_remote:
                receipts.append(Receipt(name, "queued", self._outlook(message, recipient)))
            elif not room:
                receipts.append(self._remotes.receipt(recipient))
        if message.kind == "question":
            self._questions.asked(deliveries)
            message = replace(message, seq=seq)
            if any(each.is_operator for each in recipients):
                self._asks.asked(message, sender.project_id, questions or [Question(request.text)])
                receipts += self._requesters.forward(message) if may_travel and not room else []
        return message, Sent(message.id, receipts + refused)

    def _repeated(self, first: Message, request: SendRequest, sender: Agent) -> Sent:
        if first.text != request.text or not self._is_for(first, request, sender):
            raise Refusal(
                "conflict", f"That key already sent {first.id}, a different message. Use a new key."
            )
        receipts = self._mailboxes.receipts(first, sender)
        return Sent(first.id, receipts, already_sent=request.key is not None)

    def _is_for(self, first: Message, request: SendRequest, sender: Agent) -> bool:
        if request.key is None or request.reply_to or request.to is None or first.room_id:
            return True
        if names.name_key(request.to) == names.name_key(first.address):
            return True
        reached = [each.recipient_id for each in self._mail.deliveries(first.seq)]
        # Who is live on a device may have changed since.
        if any(
            each.id in reached for each in self._remotes.agents_at(request.to, sender.project_id)
        ):
            return True
        return self._roster.find(request.to, sender.project_id).id in reached

    def _addressed(
        self, to: str | None, parent: Message | None, sender: Agent
    ) -> tuple[str, list[Agent]]:
        roster = self._roster
        if parent and parent.sender_id not in (sender.id, names.SYSTEM):
            recipient = roster.get(parent.sender_id)
            if to and self._is_someone_else(to, recipient, sender):
                raise Refusal(
                    "invalid",
                    f"A reply to {parent.id} goes to {recipient.name}, not to {quoted(to, 40)}. "
                    "Leave out to, or reply_to.",
                )
        elif to is None:
            raise Refusal(
                "invalid", "Say who it is for: give to, or reply_to with a peer's message."
            )
        elif (key := names.name_key(to)) == "all" or key.startswith("role:"):
            return key, self._group(key, sender)
        else:
            recipient = roster.find(to, sender.project_id, sender)
        if recipient.id == sender.id:
            raise Refusal("invalid", f"{sender.name} is you. Name another agent.")
        return roster.address(recipient.id, sender.project_id), [recipient]

    def _is_someone_else(self, to: str, asker: Agent, sender: Agent) -> bool:
        key = names.name_key(to)
        if key == "all" or key.startswith("role:"):
            return key.removeprefix("role:").strip() != names.name_key(asker.role)
        try:
            named = self._roster.find(to, sender.project_id)
        except Refusal:
            return False  # a name that is nobody's can only mean the asker
        if named.id == asker.id or (named.is_operator and asker.is_operator):
            return False
        return not self._roster.was_called(asker, to)

    def _group(self, key: str, sender: Agent) -> list[Agent]:
        crew = self._roster.known(sender.project_id)
        others = [each for each in crew if each.id != sender.id and each.host != PERSON_HOST]
        if key == "all":
            if live := self._live(others):
                return live
            doubt = self._remotes.doubt()
            raise Refusal("unknown", f"No other agent is online in this project. {doubt}".strip())
        role = key.removeprefix("role:").strip()
        others = [each for each in others if not self._settings.wall(sender, each)]
        members = [each for each in others if role and names.name_key(each.role) == role]
        if not members:
            roles = {quoted(each.role) for each in others if each.role}
            hint = suggestion(role, roles) or (f" Roles here: {listed(roles)}." if roles else "")
            raise Refusal("unknown", f"No other agent has the role {quoted(role, 40)}.{hint}")
        return self._live(members) or [max(members, key=lambda each: each.seen_at)]

    def _live(self, agents: list[Agent]) -> list[Agent]:
        return [each for each in agents if self._presence.is_online(each.id)]

    def _screen(
        self, sender: Agent, addressed: list[Agent], parent: Message | None
    ) -> tuple[list[Agent], list[Receipt]]:
        """Split off those who may not have it. If that is everyone, the send is refused."""
        recipients, refusals = [], []
        for recipient in addressed:
            try:
                self._check(sender, recipient, parent)
            except Refusal as refusal:
                refusals.append((recipient, refusal))
            else:
                recipients.append(recipient)
        if not recipients:
            raise refusals[0][1]
        return recipients, [Receipt(who.name, "refused", str(why)) for who, why in refusals]

    def _check(self, sender: Agent, recipient: Agent, parent: Message | None) -> None:
        is_reply = parent is not None and parent.sender_id == recipient.id
        self._check_may_start(sender, is_reply=is_reply or recipient.is_operator)
        if wall := self._settings.wall(sender, recipient):
            raise wall.refusal()
        if recipient.is_remote:
            self._remotes.check(sender, recipient)
        elif self._settings.policy("talk", recipient) == "off":
            raise Refusal("not_allowed", f"{recipient.name} takes no mail (policy talk = off).")
        if self._mail.unread_count(recipient.id) >= mail.MAX_UNREAD:
            raise Refusal(
                "full",
                f"{recipient.name} has {mail.MAX_UNREAD:,} unread messages. "
                "Try again when it has read some.",
            )
        self._guard.check(sender, recipient)

    def _check_may_start(self, sender: Agent, *, is_reply: bool) -> None:
        if not is_reply and self._settings.policy("talk", sender) == "inbox":
            raise Refusal(
                "not_allowed",
                "Your policy (talk = inbox) lets you reply to mail and write to human. "
                "The operator can change it.",
            )

    def _outlook(self, message: Message, recipient: Agent) -> str:
        session = self._presence.session_of(recipient.id)
        if recipient.is_operator:
            command = "needs" if message.kind == "question" else "inbox"
            return f"the operator reads it with `crewline {command}`"
        if session is None:
            return "offline; it waits for their return" + self._stand_in(recipient, message)
        if self._waits.expects(recipient.id, message):
            return "waiting for mail; gets it now"
        if not session.has_hooks:
            return "can't be woken; gets it at their next inbox call"
        if session.state is State.LIMITED:
            return "at a usage limit; it waits for the reset" + self._stand_in(recipient, message)
        if session.state is State.IDLE:
            is_woken = message.kind != "update" and self._waking.can_wake(session)
            return "idle; being woken" if is_woken else "idle; it waits for their next turn"
        doing = "busy" if session.state is State.WORKING else "waiting on the operator"
        moment = "when the turn ends" if message.at_idle else "at the next tool boundary"
        return f"{doing}; gets it {moment}"

    def _stand_in(self, absent: Agent, message: Message) -> str:
        role = names.name_key(absent.role)
        for agent in self._roster.all(absent.project_id) if role else ():
            is_free = self._presence.state_of(agent.id) not in (State.OFFLINE, State.LIMITED)
            if is_free and agent.id != message.sender_id and names.name_key(agent.role) == role:
                return f"; {agent.name} has the same role and is online"
        return ""
