"""Showing the team's cards as tasks on this device's board."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import replace

from crewline.core import views
from crewline.core.board import CREWLINE, Act, Change, Settle
from crewline.core.names import OPERATOR, OUTSIDER, SYSTEM
from crewline.core.shared.issues import issue_in
from crewline.core.shared.mending import is_attributed
from crewline.core.shared.orders import device_of, person
from crewline.core.shared.tasks import MAX_STEPS, Card, SharedBoard, Step
from crewline.core.tasks import ENDED, Task, TaskMove
from crewline.hub.agents import Roster
from crewline.hub.base import Part, Signals
from crewline.hub.base.signals import ACTIVITY
from crewline.hub.board import Board
from crewline.hub.mail import Mailboxes
from crewline.store.events import EventStore
from crewline.teams.devices import Devices, bare
from crewline.teams.shared.people import People

_LEFT = "This device is no longer in the team."


class Cards(Part):
    """For one entry or snapshot."""

    _signals: Signals
    _history: EventStore
    _roster: Roster
    _mailboxes: Mailboxes
    _board: Board
    _devices: Devices
    _people: People
    _cards: Mapping[str, Card]

    def __post_init__(self) -> None:
        self._project_id = self._people.team.project_id

    def follow(self, played: Sequence[tuple[Change, Step | None]]) -> None:
        """Changes that are news here."""
        changes = []
        for change, step in played:
            card = self._cards[change.task.id]
            if self._may_show(card):
                steps = [step] if step else []
                self._write(card, self._unseen(card) if change.before is None else steps)
                before = change.before and self._local(change.before)
                actor_id = self._people.local(change.actor_id)
                task = self._local(change.task)
                changes.append(replace(change, task=task, before=before, actor_id=actor_id))
        self._adopt(changes)

    def mirror(self, task_ids: Iterable[str]) -> None:
        """Make tasks agree with their cards, silently. One with no card is no longer shared."""
        changes = []
        for task_id in dict.fromkeys(task_ids):
            card, shown = self._cards.get(task_id), self._board.table.tasks.get(task_id)
            if shown is None or shown.project_id != self._project_id or not shown.is_shared:
                continue
            task = self._local(card.task.task()) if card else replace(shown, is_shared=False)
            if replace(task, created_at=shown.created_at, changed_at=shown.changed_at) != shown:
                changes.append(Change(task, shown, SYSTEM, None))
        self._adopt(changes)

    def catch_up(self, before: SharedBoard, after: SharedBoard) -> None:
        """Of all that happened to a task meanwhile, the last thing is news."""
        changes, speakers = [], set[str]()
        for task_id, card in after.rows.items():
            former, shown = before.rows.get(task_id), self._board.table.tasks.get(task_id)
            if card == former or not self._may_show(card):
                continue
            missed = card.steps - (former.steps if former else 0) if shown else len(card.history)
            steps = card.history[-missed:] if missed > 0 else ()
            if shown:  # then it has those that were taken here
                steps = tuple(each for each in steps if each.device != self._people.device)
            self._write(card, steps, is_hearsay=True)
            changes.append(self._news(card, shown, steps, speakers))
        with self._mailboxes.hushed(not all(map(self._devices.may_act, speakers))):
            self._adopt(changes)
        self.mirror([*before.rows, *after.rows])

    def restore(self, task_ids: Collection[str], ahead: Container[str]) -> None:
        """After a fork, when the count of a card's steps no longer says which are new."""
        changes, is_hearsay = [], self._people.source != self._people.device
        speakers = set[str]()
        for task_id in task_ids:
            card, shown = self._cards.get(task_id), self._board.table.tasks.get(task_id)
            if card is None or not self._may_show(card):
                continue
            steps = self._unseen(card)
            self._write(card, steps, is_hearsay=is_hearsay)
            if task_id not in ahead and (steps or not (shown and shown.is_shared)):
                changes.append(self._news(card, shown, steps, speakers))
        with self._mailboxes.hushed(not all(map(self._devices.may_act, speakers))):
            self._adopt(changes)
        self.mirror(each for each in (*task_ids, *self._cards) if each not in ahead)

    def keep_own(self) -> None:
        """On leaving. What was asked for or is held here goes on here; the rest is called off."""
        board, is_remote = self._board, self._roster.is_remote
        shared = [each for each in board.in_project(self._project_id) if each.is_shared]
        own = [replace(each, assignee="") if is_remote(each.assignee) else each for each in shared]
        board.adopt([Change(replace(each, is_shared=False), each, SYSTEM, None) for each in own])
        for task in shared:
            is_held_here = task.holder_id and not is_remote(task.holder_id)
            if task.state in ENDED or is_held_here:
                continue
            if is_remote(task.requester_id):
                board.run(Act(CREWLINE, task.id, TaskMove.CANCEL, _LEFT))
            elif task.holder_id:
                board.run(Act(CREWLINE, task.id, TaskMove.RELEASE, _LEFT))

    def _news(
        self, card: Card, shown: Task | None, steps: Sequence[Step], speakers: set[str]
    ) -> Change:
        """If the last step is another device's, it is the news, and that device a speaker."""
        change = Change(self._local(card.task.task()), shown, SYSTEM, None)
        if steps and (last := steps[-1]).device and last.device != self._people.device:
            speakers.add(last.device)
            actor_id = self._actor_of(card, last)
            return replace(change, actor_id=actor_id, move=last.move, text=last.text)
        return change

    def _unseen(self, card: Card) -> list[Step]:
        """The steps of its history that the task's history here lacks."""
        seen, unseen = self._history.history(card.task.id, 2 * MAX_STEPS), []
        for step in card.history:
            text = issue_in(step)[1]
            moves = (e for e in seen if (e.what, bare(e.actor)) == (step.move, step.actor))
            same = (e for e in moves if text == e.text or is_attributed(text, e.text))
            if found := next(same, None):
                seen.remove(found)
            else:
                unseen.append(step)
        return unseen

    def _may_show(self, card: Card) -> bool:
        """No card takes the place of a task that was never shared, whatever its id."""
        shown = self._board.table.tasks.get(card.task.id)
        if shown is None:
            return True
        was_shared = shown.is_shared or bool(shown.devices)
        is_ours = device_of(card.task.requester_id) == self._people.device
        return shown.project_id == self._project_id and (was_shared or is_ours)

    def _local(self, task: Task) -> Task:
        local, shown = self._people.local, self._board.table.tasks.get(task.id)
        is_elsewhere = device_of(task.holder_id) not in ("", self._people.device)
        hands = {*self._cards[task.id].hands, *(shown.devices if shown else ())}
        # An operator who puts a lost task back stands in for its requester in the log alone.
        is_stand_in = shown and shown.is_shared and task.requester_id.startswith(OPERATOR)
        return replace(
            task,
            project_id=self._project_id,
            requester_id=shown.requester_id if shown and is_stand_in else local(task.requester_id),
            assignee=local(task.assignee),
            holder_id=local(task.holder_id),
            author_id=local(task.author_id),
            worktree=shown.worktree if shown and not is_elsewhere else "",
            created_at=task.created_at - self._people.offset,
            changed_at=task.changed_at - self._people.offset,
            is_shared=True,
            source=(shown and shown.source) or issue_in(self._cards[task.id].history[0])[0],
            devices=tuple(sorted(hands - {self._people.device})),
        )

    def _actor_of(self, card: Card, step: Step) -> str:
        task, device = card.task, step.device or ""
        parties = (task.holder_id, task.author_id, task.requester_id, person("human", device))
        who = next(each for each in parties if device_of(each) == device)
        return self._people.local(self._people.vouched(who))

    def _write(self, card: Card, steps: Iterable[Step], *, is_hearsay: bool = False) -> None:
        for step in steps:
            actor, text = SYSTEM, ""
            if step.device:
                actor = self._people.label(step.actor, step.device, is_hearsay=is_hearsay)
            if step.device or not is_hearsay:
                source, text = issue_in(step)
                actor = OUTSIDER if source else actor
            at = step.at - self._people.offset
            entry = views.Entry(at, "task", actor, step.move, card.task.id, text)
            self._history.add(self._project_id, entry)
        self._signals.fire(ACTIVITY)

    def _adopt(self, changes: Sequence[Change]) -> None:
        board = self._board
        board.adopt(changes, is_recorded=True)
        for change in changes:
            if any(not each.is_shared for each in board.table.dependents(change.task.id)):
                board.run(Settle(change.task.id))
