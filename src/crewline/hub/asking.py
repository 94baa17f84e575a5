"""`ask_human` and the operator's answer. A question is mail, so an answer is never too late."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from crewline.core import asks, names
from crewline.core.board import Act
from crewline.core.board_requests import MAX_TASK_TEXT, AskHumanRequest
from crewline.core.errors import Refusal
from crewline.core.mail import Message
from crewline.core.requests import Request, SendRequest, Short
from crewline.core.tasks import Move
from crewline.core.views import Question, Sent
from crewline.hub.board import actor
from crewline.hub.roster import operator_id
from crewline.hub.sessions import Call
from crewline.store.tasks import Ask

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

MAX_OPEN = 1000


class AnswerRequest(Request):
    id: Short
    answers: Annotated[
        list[Annotated[str, Field(max_length=MAX_TASK_TEXT)]], Field(max_length=1000)
    ]


class Asking:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self.open: dict[int, Ask] = {}

    def reload(self) -> None:
        self.open = {ask.seq: ask for ask in self._hub.tasks.asks()}

    async def ask(self, call: Call, request: AskHumanRequest) -> Sent:
        hub = self._hub
        message, sent = await hub.transactions.commit(lambda: self._store(call, request))
        if not request.wait_seconds:
            return replace(sent, unanswered="The answer will arrive as mail.")
        sent = await hub.questions.await_answer(call, message, sent, request.wait_seconds)
        if sent.answer is None and message.seq not in self.open:
            return replace(sent, unanswered="It is no longer open. Check inbox.")
        return sent

    def answer(self, call: Call, request: AnswerRequest) -> Sent:
        hub = self._hub
        question = hub.mailboxes.find(request.id, hub.caller(call))
        ask = self.open.get(question.seq)
        if ask is None:
            raise Refusal(
                "conflict", f"{question.id} is not an open question. See `crewline needs`."
            )
        reply = SendRequest.read(
            {"text": asks.answer_text(ask.questions, request.answers), "reply_to": question.id}
        )
        return hub.sending.store(hub.roster.get(operator_id(ask.project_id)), call.key, reply)[1]

    def asked(self, question: Message, project_id: str, questions: list[Question]) -> None:
        if len(self.open) >= MAX_OPEN:
            raise Refusal(
                "full", f"{MAX_OPEN:,} questions wait for the operator. Decide yourself, or wait."
            )
        ask = self.open[question.seq] = Ask(question.seq, project_id, question.task_id, questions)
        self._hub.tasks.add_ask(ask)

    def answered(self, question: Message, text: str) -> None:
        """The operator has replied, by whichever command."""
        hub, ask = self._hub, self.open.get(question.seq)
        if ask is None:
            return
        self._close(ask)
        operator = hub.roster.get(operator_id(ask.project_id))
        hub.questions.answered(question, operator)
        task = hub.board.table.tasks.get(ask.task_id or "")
        if task is None:
            return
        if any(each.task_id == task.id for each in self.open.values()):
            hub.activity.record(task.project_id, "task", operator.id, Move.ANSWER, task.id, text)
        else:
            hub.board.run(Act(actor(operator), task.id, Move.ANSWER, text))
        if task.holder_id not in ("", question.sender_id):
            news = f'The operator has answered a question on {task.id}. See tasks(id="{task.id}").'
            hub.mailboxes.notify(task.holder_id, news, wakes=True, task_id=task.id)

    def withdraw(self, task_id: str) -> None:
        """The task has ended, so its questions need no answer."""
        hub = self._hub
        for ask in [each for each in self.open.values() if each.task_id == task_id]:
            self._close(ask)
            hub.mailboxes.withdraw(ask.seq)
            hub.questions.drop(ask.seq, "need not answer, since the task has ended")

    def _store(self, call: Call, request: AskHumanRequest) -> tuple[Message, Sent]:
        hub = self._hub
        asker = hub.caller(call)
        questions = [Question(each.text, each.options, each.multiple) for each in request.questions]
        text = asks.as_text(questions)
        is_retry = hub.mail.with_key(asker.id, call.key) is not None
        if request.task_id and not is_retry:
            task = hub.board.find(request.task_id, asker)
            if not task.holder_id and task.assignee == asker.id:
                hub.board.run(Act(actor(asker), task.id, Move.CLAIM))
            hub.board.run(Act(actor(asker), task.id, Move.ASK, text))
        asking = {
            "to": names.OPERATOR,
            "kind": "question",
            "text": text,
            "task_id": request.task_id,
        }
        return hub.sending.store(asker, call.key, SendRequest.read(asking), questions)

    def _close(self, ask: Ask) -> None:
        self._hub.tasks.delete_ask(ask.seq)
        del self.open[ask.seq]
