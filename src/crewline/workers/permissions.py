"""A worker's requests for permission: granted by its setting, or put to the operator."""

import os

from crewline.core import asks, names, workers
from crewline.core.agents import Activity, Agent
from crewline.core.ids import new_id
from crewline.core.mail import MAX_UNREAD, Message
from crewline.core.requests.basic import SendRequest
from crewline.core.text import counted, one_line
from crewline.core.views import Question
from crewline.core.workers import ALLOW, DENY, PermissionRequest, WorkerRecord
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.sessions import Session
from crewline.hub.board.asking import MAX_OPEN
from crewline.hub.hub import Hub
from crewline.workers.environment import Shared

_MAX_SHOWN = 4000
_YES = (ALLOW.lower(), "yes", "y")
_NO = (DENY.lower(), "no", "n")
_NOT_ASKED = "This needs the operator's permission, and they can't be asked."


class Permissions:
    def __init__(self, hub: Hub, run: WorkerRecord, guarded: list[str]) -> None:
        self._guarded = guarded
        self._hub = hub
        self._run = run

    def covers(self, wish: PermissionRequest) -> bool:
        if workers.may_run(self._run.worker.order.commands, wish.command):
            return True
        cwd = self._run.worker.order.cwd
        paths = [os.path.realpath(os.path.join(cwd, each)) for each in wish.paths]
        return workers.may_go_ahead(
            self._run.permissions, paths, self._hub.places.of(cwd).worktree, self._guarded
        )

    def ask(self, session: Session | None, wish: PermissionRequest) -> str:
        """Returns a denial if the question can't be put, or its answer could not be sent."""
        hub = self._hub
        agent = session and hub.roster.get(session.agent_id)
        if not (session and agent) or not self._can_ask(agent):
            return _NOT_ASKED
        question = Question(self._wording(wish), [ALLOW, DENY])
        text = asks.as_text([question])
        request = SendRequest.read({"to": names.OPERATOR, "kind": "question", "text": text})
        message, _ = hub.sending.store(agent, new_id("wish", hub.random), request, [question])
        self._run.wishes[message.id] = wish
        hub.presence.note(session, Activity.ASKED_PERSON)
        return ""

    def answered(self, question: Message, text: str) -> tuple[PermissionRequest, str]:
        """The wish and its denial, if any. Other words deny it, and reach the model as mail."""
        hub, word = self._hub, text.strip().lower()
        wish = self._run.wishes.pop(question.id)
        for mail, _ in hub.mail.unread(question.sender_id, MAX_UNREAD):
            if mail.reply_to == question.id and word in _YES + _NO:
                hub.mailboxes.withdraw(mail.seq)  # the host tells the model
        return wish, "" if word in _YES else "The operator denied this."

    def withdraw(self, wish_id: str, why: str = "its host no longer asks") -> bool:
        hub = self._hub
        found = [each for each, wish in self._run.wishes.items() if wish.id == wish_id]
        for question_id in found:
            del self._run.wishes[question_id]
            for seq in [
                each for each in hub.asking.open if hub.mail.message(each).id == question_id
            ]:
                hub.asking.drop(seq, why)
        return bool(found)

    def withdraw_all(self, why: str) -> list[PermissionRequest]:
        wishes = list(self._run.wishes.values())
        for wish in wishes:
            self.withdraw(wish.id, why)
        return wishes

    def _can_ask(self, agent: Agent) -> bool:
        hub = self._hub
        unread = hub.mail.unread_count(operator_id(agent.project_id))
        has_room = len(hub.asking.open) < MAX_OPEN and unread < MAX_UNREAD
        return has_room and hub.settings.policy("talk", agent) != "off"

    def _wording(self, wish: PermissionRequest) -> str:
        # A line break is spelled out, since in a command it is more than a space.
        what = one_line(Shared.read(self._hub.home).hidden(wish.what).replace("\n", "\\n"))
        if (rest := len(what) - _MAX_SHOWN) > 0:
            what = f"{what[:_MAX_SHOWN]}… and {counted(rest, 'more character')}, not shown"
        worker = self._run.worker
        return f"Worker {worker.id} ({worker.order.host}) asks for permission: {what}"
