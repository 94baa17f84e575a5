"""`ask_human` and the operator's answer. A question is mail, so an answer is never too late."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from crewline.core import asks, names, wording
from crewline.core.agents import Agent
from crewline.core.board import Act
from crewline.core.errors import Refusal
from crewline.core.mail import Message
from crewline.core.requests.basic import Request, SendRequest, Short
from crewline.core.requests.board import MAX_TASK_TEXT, AskHumanRequest, TaskText
from crewline.core.tasks import Task, TaskMove, TaskState
from crewline.core.views import Question, Sent
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.sessions import Call
from crewline.hub.board.board import actor
from crewline.store.tasks import Ask

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

MAX_OPEN = 1000


class AnswerRequest(Request):
    id: Short
    answers: Annotated[list[TaskText], Field(max_length=1000)]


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
            reason = f"{question.id} is not an open question. See `crewline needs`."
            raise Refusal("conflict", reason)
        text = asks.answer_text(ask.questions, request.answers)
        reply = SendRequest.read({"text": text, "reply_to": question.id})
        return hub.sending.store(hub.roster.get(operator_id(ask.project_id)), call.key, reply)[1]

    def asked(self, question: Message, project_id: str, questions: list[Question]) -> None:
        """Only its holder's question joins a task, whose history then shows what was answered."""
        hub = self._hub
        if len(self.open) >= MAX_OPEN:
            reason = f"{MAX_OPEN:,} questions wait for the operator. Decide yourself, or wait."
            raise Refusal("full", reason)
        task = hub.board.table.tasks.get(question.task_id or "")
        task_id = task.id if task and task.holder_id == question.sender_id else None
        if task_id:
            asker = actor(hub.roster.get(question.sender_id))
            hub.board.run(Act(asker, task_id, TaskMove.ASK, question.text[:MAX_TASK_TEXT]))
        ask = self.open[question.seq] = Ask(question.seq, project_id, task_id, questions)
        hub.tasks.add_ask(ask)

    def answered(self, question: Message, text: str) -> None:
        """The operator has replied, by whichever command."""
        hub, ask = self._hub, self.open.get(question.seq)
        if ask is None:
            return
        on_its_task = [each for each in self.open.values() if each.task_id == ask.task_id]
        self._close(ask)
        operator = hub.roster.get(operator_id(ask.project_id))
        hub.questions.answered(question, operator)
        for extension in hub.extensions:
            extension.answered(question, text)
        task = hub.board.table.tasks.get(ask.task_id or "")
        if task is None:
            return
        if len(on_its_task) > 1:
            number = on_its_task.index(ask) + 1
            what = f"{TaskMove.ANSWER} open question {number} of {len(on_its_task)}"
            hub.activity.record(task.project_id, "task", operator.id, what, task.id, text)
        else:
            hub.board.run(Act(actor(operator), task.id, TaskMove.ANSWER, text))
        if task.holder_id not in ("", question.sender_id):
            news = f'The operator has answered a question on {task.id}. See tasks(id="{task.id}").'
            hub.mailboxes.notify(task.holder_id, news, wakes=True, task_id=task.id)

    def withdraw(self, task_id: str) -> None:
        """The task has ended, so its questions need no answer."""
        for ask in [each for each in self.open.values() if each.task_id == task_id]:
            self.drop(ask.seq, "the task has ended")

    def drop(self, seq: int, why: str) -> None:
        self._close(self.open[seq])
        self._hub.mailboxes.withdraw(seq)
        self._hub.questions.drop(seq, f"need not answer, since {why}")

    def _store(self, call: Call, request: AskHumanRequest) -> tuple[Message, Sent]:
        hub = self._hub
        asker = hub.caller(call)
        questions = [Question(each.text, each.options, each.multiple) for each in request.questions]
        is_retry = hub.mail.with_key(asker.id, call.key) is not None
        if request.task_id and not is_retry:
            self._take_up(asker, hub.board.find(request.task_id, asker))
        asking = {"to": names.OPERATOR, "kind": "question", "task_id": request.task_id}
        message = SendRequest.read({**asking, "text": asks.as_text(questions)})
        return hub.sending.store(asker, call.key, message, questions)

    def _take_up(self, asker: Agent, task: Task) -> None:
        """An assignee that asks about a task has begun it. A stranger to it is refused."""
        board = self._hub.board
        if task.state is TaskState.QUEUED and task.assignee == asker.id:
            board.run(Act(actor(asker), task.id, TaskMove.CLAIM))
        elif asker.id not in (task.holder_id, task.assignee, task.requester_id):
            standing = wording.standing(board.view(task))
            reason = f"{task.id} is {standing}. Claim it first, or ask without task_id."
            raise Refusal("not_yours", reason)

    def _close(self, ask: Ask) -> None:
        self._hub.tasks.delete_ask(ask.seq)
        del self.open[ask.seq]
