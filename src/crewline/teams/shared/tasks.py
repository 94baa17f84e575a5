"""The team's board on this device: orders go out, and what the log decides comes back.

A claim counts only once the log has granted it. What Crewline does by itself, as when it parks a
task, is done here at once and undone if the log refuses it.
"""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from crewline.core import board, wording
from crewline.core.board import Change, Denied
from crewline.core.errors import Refusal
from crewline.core.names import OPERATOR, SYSTEM
from crewline.core.shared import tasks as rules
from crewline.core.shared.mending import Mender
from crewline.core.shared.orders import device_of, person
from crewline.core.shared.tasks import Card, Parcel, SharedBoard, TaskOrder
from crewline.core.tasks import Actor, PersonMark, Task, TaskMove
from crewline.core.teams import Entry, Team
from crewline.core.views import Need
from crewline.handoff.parking import Parking
from crewline.hub.agents import Waits, operator_id
from crewline.hub.agents.sharing import Ticket
from crewline.hub.base import Call
from crewline.hub.base.events import Event
from crewline.hub.board import Board
from crewline.hub.board.board import NoteScopes
from crewline.store.events import EventStore
from crewline.teams.devices import stand_in_name
from crewline.teams.shared import task_orders
from crewline.teams.shared.cards import Cards
from crewline.teams.shared.findings import Findings
from crewline.teams.shared.people import People
from crewline.teams.shared.replica import Replica, body_of

_PATIENCE_SECONDS = 10

_SharedCommand = board.Act | board.Edit | board.Park | board.Transfer


class LocalWork(Protocol):
    def starts_workers_for(self, task_id: str) -> bool:
        """Such a task is never shared, or a teammate could start programs here."""


class TaskReplica(Replica[SharedBoard, TaskOrder]):
    """Each team's cards, and the orders by which this device's board is ahead of them."""

    _history: EventStore
    _waits: Waits
    _board: Board
    _parking: Parking
    _new_cards: Callable[[People, Mapping[str, Card]], Cards]
    _local_work: LocalWork
    _note_scopes: NoteScopes

    kind = "task"
    state_type = SharedBoard
    row_type = Card
    order_type = TaskOrder

    def __post_init__(self) -> None:
        super().__post_init__()
        self.parcel_changed = Event[[Team, str, Parcel | None, Parcel | None]]()
        """A task, and its parcel before and after. The two may be the same."""
        self.parcel_lost = Event[[Parcel]]()
        """One of this device's, which the team's log no longer names."""
        self._ahead: dict[str, str] = {}
        """By task, the latest order that this device is ahead by."""

    def reload(self) -> None:
        super().reload()
        self._ahead = {}

    def has_team(self, project_id: str) -> bool:
        return self._teams.of(project_id) is not None

    def can_be_claimed(self, task: Task) -> bool:
        team = self._teams.of(task.project_id) if task.is_shared else None
        return team is None or self._log.is_connected(team)

    def share(self, task: Task, parcel: Parcel | None = None) -> None:
        team = self._team(task.project_id)
        people = self.people(team)
        self._board.check_may_leave(task)
        if self._local_work.starts_workers_for(task.id) or self._note_scopes.note_scope(task.id):
            reason = f"{task.id} belongs to a worker or a run of this device's"
            raise Refusal("not_allowed", f"{reason}, so it can't be shared.")
        if task.delegated_by:
            reason = f"{task.id} came from a paired device, so it can't be shared."
            raise Refusal("not_allowed", f"{reason} Create a task of your own for the team.")
        if task.delegated_to or self._is_outside(team, task.assignee):
            reason = f"{task.id} is for a paired device, so it can't be shared."
            raise Refusal("not_allowed", f"{reason} Take it back first: assign it to yourself.")
        if self._is_outside(team, task.author_id):
            task = replace(task, author_id="")
        task = task_orders.fit_to_share(task, self._board.table.tasks)
        log = self._history.history(task.id, rules.MAX_STEPS)
        command = task_orders.sharing(people, task, log, parcel, self._board.mark_on(task))
        self._post_ahead(team, self.new_order(people, SYSTEM, command=command, ahead=[task.id]))
        before = self._board.table.tasks[task.id]
        self._board.adopt([Change(replace(task, is_shared=True), before, SYSTEM, None)])

    def _is_outside(self, team: Team, who: str) -> bool:
        return who in self._roster and self._roster.get(who).project_id != team.project_id

    def attach(self, team: Team, task_id: str, parcel: Parcel) -> None:
        command = rules.Attach(task_id=task_id, parcel=parcel)
        self.post(self.people(team), SYSTEM, command=command)

    def parcel_of(self, team: Team, task_id: str) -> Parcel | None:
        return _parcel(self.state(team).rows.get(task_id))

    def ran(self, command: board.Command, changes: Sequence[Change]) -> None:
        if isinstance(command, _SharedCommand):
            team = self._team(changes[0].task.project_id)
            self._post_ahead(team, self._order(team, command, [e.task.id for e in changes]))

    def send(self, command: board.Act | board.Edit) -> None:
        team = self._team(self._board.table.tasks[command.task_id].project_id)
        self.send_order(team, self._order(team, command))

    def submit(self, command: board.Act | board.Edit) -> Ticket:
        team = self._team(self._board.table.tasks[command.task_id].project_id)
        order = self._order(team, command)
        if not _is_claim(order):
            self.send_order(team, order)
        return Ticket(team.project_id, body_of(order))

    async def outcome(self, call: Call, ticket: Ticket) -> bool:
        team, order = self._team(ticket.project_id), TaskOrder.read(ticket.order)
        if isinstance(order.command, rules.Act) and _is_claim(order):
            await self.confirm(team, ticket.order)
            task = self._board.table.tasks[order.command.task_id]
            if task.holder_id != self.people(team).find(order.author(self._devices.own_id)):
                raise self._board.worded(Denied("conflict", "You don't hold it.", task))
            return True
        seconds = _PATIENCE_SECONDS if self._log.is_connected(team) else 0
        with self.awaiting(order.id):
            look = partial(self.decided, order.id)
            return bool(await self._waits.until(call, order.id, seconds, look))

    def mark_on(self, task: Task) -> PersonMark | None:
        team = self._teams.of(task.project_id) if task.is_shared else None
        card = self.state(team).rows.get(task.id) if team else None
        if not (team and card and (mark := card.needs_person)):
            return None
        return PersonMark(mark.resume_at and mark.resume_at - team.relay_ahead)

    def parcel_due(self, team: Team, task_id: str) -> float:
        """For how many more seconds the log keeps it for the brief of another device."""
        card = self.state(team).rows.get(task_id)
        if card is None or device_of(card.task.author_id) == self._devices.own_id:
            return 0
        return max(0, card.parcel_due - team.relay_ahead - self._clock.now())

    def may_wake(self, task: Task) -> bool:
        return all(map(self._devices.may_act, self._board.other_devices(task)))

    def needs(self, project_id: str) -> Iterable[Need]:
        team = self._teams.of(project_id)
        for holder in map(self._roster.get, sorted(self._board.table.holders())):
            is_away = holder.is_remote and self._agents.is_away(holder.device)
            is_stranded = is_away and holder.project_id == project_id
            # With the relay down, everyone would seem to be away.
            if is_stranded and team and self._log.is_connected(team):
                for task in self._board.table.held_by(holder.id):
                    text = f"{task.title}\nIts holder's device is away."
                    command = f"crewline task release {task.id}"
                    yield Need("stranded", task.id, holder.name, text, command, task.id)

    def tidy(self, before: float) -> None:
        for team in self._teams.all():
            relay_time = max(team.at, self._clock.now() + team.relay_ahead)
            if self.state(team).expired(relay_time) and self._log.is_connected(team):
                self.post(self.people(team), SYSTEM, command=rules.Tidy())

    def play(self, team: Team, entry: Entry, order: TaskOrder, people: People) -> None:
        state = self.state(team)
        played = state.play(order, entry.device, entry.at)
        cards, changed = self._cards(people), state.changes()
        # A device that has joined again, or lost its database, is ahead of nothing.
        shown = [self._board.table.tasks.get(each) for each in order.ahead]
        if entry.device == self._devices.own_id and any(each and each.is_shared for each in shown):
            cards.mirror(self._caught_up_with(order, changed))
        else:
            cards.follow(played)
            cards.mirror(changed)
        for task_id, (before, after) in changed.items():
            self.parcel_changed(team, task_id, _parcel(before), _parcel(after))
        if entry.is_late and played:
            task = played[0][0].task
            news = f"Your claim on {wording.named(task)} was granted after all."
            self._mailboxes.notify(people.local(task.holder_id), news, task_id=task.id)

    def refused(self, team: Team, order: TaskOrder, refusal: Refusal) -> Refusal:
        undone = self._caught_up_with(order, ())
        if refusal.code == "unknown" and (task_id := getattr(order.command, "task_id", None)):
            undone.append(task_id)
        self._cards(self.people(team)).mirror(undone)
        if isinstance(order.command, rules.Share | rules.Attach) and order.command.parcel:
            self.parcel_changed(team, "", order.command.parcel, None)
        is_known = isinstance(refusal, Denied) and refusal.task.id in self._board.table.tasks
        return self._board.worded(refusal) if isinstance(refusal, Denied) and is_known else refusal

    def named_in(self, state: SharedBoard) -> Iterable[str]:
        for task in state.table.tasks.values():
            people = (task.requester_id, task.assignee, task.holder_id, task.author_id)
            yield from (each for each in people if not each.startswith("role:") and device_of(each))

    def catch_up(self, before: SharedBoard, after: SharedBoard, people: People) -> None:
        self._ahead = {}
        _add_hands(before, after, people.source)
        self._cards(people).catch_up(before, after)
        for task_id in {*before.rows, *after.rows}:
            parcels = (_parcel(each.rows.get(task_id)) for each in (before, after))
            self.parcel_changed(people.team, task_id, *parcels)

    def restore(
        self, before: SharedBoard, after: SharedBoard, people: People, found: Findings
    ) -> int:
        """A task that is ordered again stays here as it is, until the log has decided."""
        team, own = people.team, self.people(people.team)
        self._ahead = {}
        if people.source != own.device:
            _add_hands(before, after, people.source)
        mender = Mender(own.device, partial(self._agent_named, own), self._device_name)
        now = self._clock.now() + team.relay_ahead
        again = [] if found.is_intact else list(mender.orders(before.rows, after.rows, now))
        for task_id, by, command in again:
            speaker = self.people(team)
            for who in self.named_in(SharedBoard([(task_id, before.rows[task_id])])):
                speaker.mention(who)
            by_id = SYSTEM if by == SYSTEM else speaker.local(person(by, own.device))
            role = "" if by == SYSTEM else self._roster.get(by_id).role
            order = self.new_order(speaker, by_id, role=role, command=command, ahead=[task_id])
            self._post_ahead(team, order)
        for order in map(self.order, found.waiting[self.kind]):
            self._ahead |= dict.fromkeys(order.ahead, order.id)
        either = dict.fromkeys([*after.rows, *before.rows])
        task_ids = [each for each in either if before.rows.get(each) != after.rows.get(each)]
        self._cards(people).restore(task_ids, self._ahead)
        for task_id in task_ids:
            had, has = (_parcel(each.rows.get(task_id)) for each in (before, after))
            if found.is_intact or (has and not had):
                self.parcel_changed(team, task_id, had, has)
            elif had and had != has and had.device == own.device:
                self.parcel_lost(had)
            elif has and had != has:
                self.parcel_changed(team, task_id, None, has)
        return len({each.task_id for each in again})

    def words_in(self, order: TaskOrder) -> str:
        return order.command.text if isinstance(order.command, rules.Act | rules.Park) else ""

    def never_sent(self, team: Team, order: TaskOrder) -> None:
        """The task is this device's own by now, so the move is made here if it can be."""
        command, people = order.command, self.people(team)
        task = self._board.table.tasks.get(getattr(command, "task_id", ""))
        if task is None or not isinstance(command, rules.Act | rules.Edit | rules.Park):
            return
        news = f"This device has left team {team.name}, which never got your change to {task.id}."
        author_id = people.find(order.author(people.device))
        if isinstance(command, rules.Act) and author_id and not order.ahead:
            actor = Actor(author_id, order.role, order.is_operators)
            with contextlib.suppress(Refusal):
                self._board.run(board.Act(actor, task.id, command.move, command.text))
                news += " It has been made here."
        self.tell_author(team, order, news)

    def _agent_named(self, people: People, name: str) -> str:
        agent = self._roster.named(name, people.team.project_id)
        return people.speaker(agent.id) if agent and not agent.is_remote else OPERATOR

    def _device_name(self, device_id: str) -> str:
        devices = self._devices
        return devices[device_id].name if device_id in devices else stand_in_name(device_id)

    def forget(self, team: Team) -> None:
        self._cards(self.people(team)).keep_own()
        super().forget(team)

    def _cards(self, people: People) -> Cards:
        return self._new_cards(people, self.state(people.team).rows)

    def _team(self, project_id: str) -> Team:
        if team := self._teams.of(project_id):
            return team
        way_out = "`crewline team create` makes one. Nothing was shared."
        raise Refusal("invalid", f"This project has no team. {way_out}")

    def _order(self, team: Team, command: _SharedCommand, ahead: Sequence[str] = ()) -> TaskOrder:
        people = self.people(team)
        if isinstance(command, board.Transfer):
            people.person(command.heir_id)
            transfer = rules.Transfer(agent_id=command.agent_id, heir_id=command.heir_id)
            return self.new_order(people, SYSTEM, command=transfer, ahead=ahead)
        task, actor = self._board.table.tasks[command.task_id], command.actor
        brief = self._parking.brief_of(task.id)
        parcel_follows, mark = bool(brief and brief.parked.is_for_team), self._parking.mark_on(task)
        wire = task_orders.spelled(people, task, command, parcel_follows, mark)
        # In the log Crewline speaks only for a holder on its own device, and else for the operator.
        is_held_here = task.holder_id and not self._roster.is_remote(task.holder_id)
        if actor.is_crewline and is_held_here:
            people.person(task.holder_id)  # whose name the step will have
        by_id = operator_id(team.project_id) if actor.is_crewline and not is_held_here else actor.id
        return self.new_order(people, by_id, role=actor.role, command=wire, ahead=ahead)

    def _post_ahead(self, team: Team, order: TaskOrder) -> None:
        self.send_order(team, order)
        self._ahead |= dict.fromkeys(order.ahead, order.id)

    def _caught_up_with(self, order: TaskOrder, changed: Iterable[str]) -> list[str]:
        """The tasks that it bears on, except those that a later order is ahead with."""
        for task_id in order.ahead:
            if self._ahead.get(task_id) == order.id:
                del self._ahead[task_id]
        return [each for each in (*order.ahead, *changed) if each not in self._ahead]


def _add_hands(before: SharedBoard, after: SharedBoard, source: str) -> None:
    """What comes on a device's word has been in its hands."""
    for task_id, card in list(after.rows.items()):
        former = before.rows.get(task_id)
        if card != former:
            hands = {*card.hands, *(former.hands if former else ()), source}
            after.put(task_id, card.model_copy(update={"hands": tuple(sorted(hands))}))


def _parcel(card: Card | None) -> Parcel | None:
    return card.parcel if card else None


def _is_claim(order: TaskOrder) -> bool:
    return isinstance(order.command, rules.Act) and order.command.move is TaskMove.CLAIM
