"""The questions that wait for the operator, and what they mean for their tasks."""

from crewline.core.agents import Agent
from crewline.core.board import Act, Change
from crewline.core.errors import Refusal
from crewline.core.mail import DeliveryState, Message
from crewline.core.requests.board import MAX_TASK_TEXT
from crewline.core.tasks import ENDED, TaskMove
from crewline.core.views import Question
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.base import Events, Part
from crewline.hub.board.board import Board, actor
from crewline.hub.mail import Mailboxes, Questions
from crewline.store.mail import MailStore
from crewline.store.tasks import Ask, TaskStore

MAX_OPEN = 1000
_DROPPED = "need not answer"


class Asks(Part):
    """The open questions, by the place of their mail."""

    _store: TaskStore
    _mail: MailStore
    _events: Events
    _roster: Roster
    _activity: ActivityLog
    _mailboxes: Mailboxes
    _questions: Questions
    _board: Board

    def __post_init__(self) -> None:
        self.open: dict[int, Ask] = {}

    def reload(self) -> None:
        self.open = {ask.seq: ask for ask in self._store.asks()}

    def asked(self, question: Message, project_id: str, questions: list[Question]) -> None:
        """Only its holder's question joins a task, whose history then shows what was answered."""
        if len(self.open) >= MAX_OPEN:
            reason = f"{MAX_OPEN:,} questions wait for the operator. Decide yourself, or wait."
            raise Refusal("full", reason)
        task = self._board.tasks.get(question.task_id or "")
        is_holders = task and task.holder_id == question.sender_id
        if task and is_holders and self._board.wall(task, self._roster.get(task.holder_id)):
            is_holders = False
        task_id = task.id if task and is_holders else None
        if task_id:
            asker = actor(self._roster.get(question.sender_id))
            self._board.run(Act(asker, task_id, TaskMove.ASK, question.text[:MAX_TASK_TEXT]))
        ask = self.open[question.seq] = Ask(question.seq, project_id, task_id, questions)
        self._store.add_ask(ask)

    def answered(self, question: Message, text: str) -> None:
        """The operator has replied, by whichever command."""
        ask = self.open.get(question.seq)
        if ask is None:
            return
        on_its_task = self.on_task(ask.task_id)
        self._close(ask, is_answered=True)
        operator = self._roster.operator_of(ask.project_id)
        self._questions.answered(question, operator)
        self._events.answered(question, text)
        self._add_to_task(ask, on_its_task, question, operator, text)

    def answered_abroad(self, question: Message, person: Agent, known_as: str, text: str) -> None:
        """The other operator was first. No `answered` event follows: that may grant things."""
        ask = self.open[question.seq]
        on_its_task = self.on_task(ask.task_id)
        self.drop(ask.seq, f"{person.name} has answered it")
        self._add_to_task(ask, on_its_task, question, person, text[:MAX_TASK_TEXT], known_as)

    def _add_to_task(
        self,
        ask: Ask,
        on_its_task: list[Ask],
        question: Message,
        operator: Agent,
        text: str,
        known_as: str = "",
    ) -> None:
        task = self._board.tasks.get(ask.task_id or "")
        if task is None:
            return
        if len(on_its_task) > 1:
            number = on_its_task.index(ask) + 1
            what = f"{TaskMove.ANSWER} open question {number} of {len(on_its_task)}"
            self._activity.record(task.project_id, "task", operator.id, what, task.id, text)
        elif operator.is_remote:
            self._board.vouch(Act(actor(operator), task.id, TaskMove.ANSWER, text), known_as)
        else:
            self._board.run(Act(actor(operator), task.id, TaskMove.ANSWER, text))
        if task.holder_id not in ("", question.sender_id):
            who = operator.name if operator.is_remote else "The operator"
            news = f'{who} has answered a question on {task.id}. See tasks(id="{task.id}").'
            self._mailboxes.notify(task.holder_id, news, wakes=True, task_id=task.id)

    def has_open(self, agent_id: str) -> bool:
        return any(self._mail.message(seq).sender_id == agent_id for seq in self.open)

    def on_task(self, task_id: str | None) -> list[Ask]:
        return [ask for ask in self.open.values() if ask.task_id == task_id]

    def task_changed(self, change: Change) -> None:
        for ask in self.on_task(change.task.id) if change.task.state in ENDED else ():
            self.drop(ask.seq, "the task has ended")

    def drop(self, seq: int, why: str) -> None:
        self._close(self.open[seq], is_answered=False)
        self._mailboxes.withdraw(seq)
        self._questions.drop(seq, f"{_DROPPED}, since {why}")

    def why_closed(self, question: Message, operator: Agent) -> str:
        """A clause that begins with a comma, or nothing."""
        receipts = self._mailboxes.receipts(question, operator)
        for receipt in receipts:
            if receipt.detail.startswith(_DROPPED):
                return receipt.detail.removeprefix(_DROPPED)
        is_answered = any(each.state == DeliveryState.ANSWERED for each in receipts)
        return ", since it has been answered" if is_answered else ""

    def _close(self, ask: Ask, *, is_answered: bool) -> None:
        self._store.delete_ask(ask.seq)
        del self.open[ask.seq]
        self._events.question_closed(ask.seq, is_answered)
