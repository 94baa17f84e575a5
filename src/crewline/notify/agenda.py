"""What the operator is to be told: each need while it stands, and news until it has been sent."""

from dataclasses import replace

from crewline.core import names, notifications
from crewline.core.board import Change
from crewline.core.jobs import CHANGED_HOST
from crewline.core.mail import Message
from crewline.core.notifications import KEPT_CHARACTERS, Item, route
from crewline.core.tasks import TaskState
from crewline.core.text import counted
from crewline.core.views import Entry
from crewline.hub.agents import Roster, operator_id
from crewline.hub.base import HubPart, mint
from crewline.hub.board import Board
from crewline.hub.mail import Mailboxes
from crewline.jobs.ledger import JobLedger
from crewline.pipelines import verdicts
from crewline.pipelines.run import RunMove
from crewline.pipelines.service import Runs
from crewline.store.database import Records
from crewline.store.facts import FactStore

URLS = "notify.urls"
MAX_NEWS = 1000

_DAY = 86400
_LAST_NUMBER = "notify.last"
_FLICKERING = ("stranded", "knock")
"""These come and go with a connection, and are told again only after a day away."""
_ENDINGS = {TaskState.DONE: "A task is done", TaskState.FAILED: "A task has failed"}


class Agenda(HubPart):
    """Without `notify.urls` it keeps nothing."""

    _store: Records[Item]
    _facts: FactStore
    _roster: Roster
    _mailboxes: Mailboxes
    _board: Board
    _ledger: JobLedger
    _runs: Runs

    def __post_init__(self) -> None:
        self._needs: dict[str, Item] = {}
        self._news: dict[str, Item] = {}

    def reload(self) -> None:
        items = sorted(self._store.all(), key=lambda each: each.at)
        self._needs = {each.id: each for each in items if each.need}
        self._news = {each.id: each for each in items if not each.need}

    def after(self, number: int) -> list[Item]:
        everything = (*self._needs.values(), *self._news.values())
        return [each for each in everything if each.number > number and each.gone_at is None]

    def review(self, project_id: str) -> None:
        """Needs are told from the list itself, so that no kind of them can be forgotten."""
        now = self._clock.now()
        found = (
            notifications.of_need(project_id, it, now) for it in self._events.needs(project_id)
        )
        standing = {each.id: each for each in found}
        for item in [each for each in self._needs.values() if each.project_id == project_id]:
            if item.id in standing:
                self._put(replace(item, gone_at=None))
            elif item.need not in _FLICKERING or (item.gone_at or now) < now - _DAY:
                self._drop(item)
            else:
                self._put(replace(item, gone_at=item.gone_at or now))
        for item in standing.values():
            if item.id not in self._needs:
                self._put(replace(item, number=self._next_number()))
        needs = [self._needs[each] for each in standing]
        for item in [each for each in self._news.values() if each.project_id == project_id]:
            if not item.number:
                self._weigh(item, needs)

    def forget(self, sent: int) -> None:
        """News that every service has, or that is stale, and all of a project that has gone."""
        projects, long_ago = set(self._places.project_ids()), self._clock.now() - _DAY
        for item in [*self._needs.values(), *self._news.values()]:
            is_over = not item.need and (0 < item.number <= sent or item.at < long_ago)
            if is_over or item.project_id not in projects:
                self._drop(item)

    def clear(self) -> None:
        for item in [*self._needs.values(), *self._news.values()]:
            self._drop(item)

    def operator_warned(self, message: Message, project_id: str) -> None:
        if message.kind in ("question", "failure"):
            return  # the one is a need, and the other a task's end
        is_ours = message.sender_id == names.SYSTEM
        sender = "" if is_ours else f" from {self._roster.address(message.sender_id, project_id)}"
        headline = f"{'Error' if message.level == 'error' else 'Warning'}{sender}"
        run_id = message.text.partition(" ")[0].removesuffix(":") if is_ours else ""
        where = "talk"
        if message.task_id:
            where = route("board", message.task_id)
        elif run_id in self._runs.by_id:
            where = route("runs", run_id)
        about = (message.task_id,) if message.task_id else ()
        self._add(project_id, headline, message.text, where, about, may_echo=is_ours)

    def task_changed(self, change: Change) -> None:
        """The end of a task that is the operator's own, or that a worker did in their absence."""
        task, job = change.task, self._ledger.jobs.get(change.task.id)
        if task.state not in _ENDINGS or (change.before and change.before.state is task.state):
            return
        operator = operator_id(task.project_id)
        is_theirs = task.requester_id == operator or (job is not None and not job.parent_id)
        is_of_a_run = bool(job and job.group) or bool(self._runs.note_scope(task.id))
        is_news = change.actor_id != operator and not self._mailboxes.only_informs(change.actor_id)
        if is_theirs and is_news and not is_of_a_run:
            text = f"{task.title}\n{change.text}"
            self._add(task.project_id, _ENDINGS[task.state], text, route("board", task.id))

    def recorded(self, project_id: str, entry: Entry) -> None:
        if entry.what == CHANGED_HOST and (task := self._board.tasks.get(entry.subject)):
            text = f"{task.title}\n{entry.text}"
            self._add(project_id, "Work has moved to another host", text, route("board", task.id))
        elif entry.what == RunMove.FINISH and (run := self._runs.by_id.get(entry.subject)):
            landed = counted(sum(job.has_landed for job in run.jobs), "task")
            outcome = f"{landed} landed on" if run.night else "Its work is on"
            doubts = verdicts.warnings(run)
            headline = f"A {'night' if run.night else 'run'} has ended"
            headline += ", with a check unverified" if doubts else ""
            text = "\n".join([run.title, f"{outcome} {run.branch}.", *doubts])
            self._add(project_id, headline, text, route("runs", run.id))

    def _add(
        self,
        project_id: str,
        headline: str,
        text: str,
        where: str,
        subjects: tuple[str, ...] = (),
        *,
        may_echo: bool = False,
    ) -> None:
        if not self._settings.value(URLS):
            return
        if len(self._news) >= MAX_NEWS:
            self._drop(next(iter(self._news.values())))
        text, now = text[:KEPT_CHARACTERS], self._clock.now()
        self._put(Item(mint("n"), project_id, headline, text, where, now, "", subjects, may_echo))

    def _weigh(self, news: Item, needs: list[Item]) -> None:
        need = notifications.need_behind(news, needs) if news.may_echo else None
        if notifications.is_echo(news, need):
            self._drop(news)
        else:
            where = need.route if need and "`crewline needs`" in news.text else news.route
            self._put(replace(news, route=where, number=self._next_number()))

    def _next_number(self) -> int:
        number = int(self._facts.get(_LAST_NUMBER) or 0) + 1
        self._facts.put(_LAST_NUMBER, str(number))
        return number

    def _put(self, item: Item) -> None:
        held = self._needs if item.need else self._news
        if held.get(item.id) != item:
            self._store.save(item)
            held[item.id] = item

    def _drop(self, item: Item) -> None:
        self._store.delete(item.id)
        del (self._needs if item.need else self._news)[item.id]
