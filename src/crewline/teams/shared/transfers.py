"""Parked work between devices: its brief and snapshot travel as blobs on the team's relay.

A task of this device's reaches the team only with them, so that it can be claimed while this device
is off. Another device's are fetched at once, and then wait here like our own.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from crewline.core.briefs import Brief, BriefState, InHand
from crewline.core.errors import Refusal
from crewline.core.shared.orders import person
from crewline.core.shared.tasks import Parcel
from crewline.core.tasks import Task
from crewline.core.teams import Team
from crewline.core.text import inert, listed
from crewline.core.views import BriefInfo
from crewline.git import snapshots
from crewline.handoff import travelling
from crewline.handoff.briefs import Briefs
from crewline.handoff.parking import Parking
from crewline.handoff.takeover import Takeover
from crewline.hub.agents import Roster, Waits, operator_id
from crewline.hub.base import Call, HubPart, KeyedTasks
from crewline.hub.board import Board, Offers
from crewline.hub.mail import Mailboxes
from crewline.teams.devices import Devices
from crewline.teams.shared import packing
from crewline.teams.shared.log import TeamLog, signal
from crewline.teams.shared.tasks import TaskReplica
from crewline.teams.teams import Teams

if TYPE_CHECKING:
    from crewline.teams.shared.relay_log import RelayLog

Result = TypeVar("Result")

PATIENCE_SECONDS = 40
"""How long a call waits for a parcel. The parcel itself waits for ever."""
_RETRY_SECONDS = 30


class Transfers(HubPart):
    """Sends and fetches each parcel, however long the relay is out of reach."""

    _roster: Roster
    _waits: Waits
    _mailboxes: Mailboxes
    _board: Board
    _offers: Offers
    _briefs: Briefs
    _parking: Parking
    _takeover: Takeover
    _teams: Teams
    _devices: Devices
    _log: TeamLog
    _relay_log: Callable[[str], "RelayLog"]
    _tasks: TaskReplica

    def __post_init__(self) -> None:
        self._work: KeyedTasks[None] = KeyedTasks(self._clock)
        self._one_at_a_time = asyncio.Lock()

    def start(self) -> None:
        for brief in self._briefs.unfinished.values():
            self.send_soon(brief)
        for team in self._teams.all():
            for task_id in self._tasks.state(team).rows:
                if self._missing(team, task_id):
                    self._fetch_soon(team, task_id)

    def parcel_changed(
        self, team: Team, task_id: str, before: Parcel | None, after: Parcel | None
    ) -> None:
        if self._tasks.parcel_due(team, task_id):
            self._offer_when_overdue(team.id, task_id)
        if before == after:
            return
        if before:
            self._discard(team, before)
        if after and after.device != self._devices.own_id:
            self._parking.settle(task_id)  # a newer brief takes the place of any that waits here
            self._fetch_soon(team, task_id)

    def _offer_when_overdue(self, team_id: str, task_id: str) -> None:
        """Its brief may never come, and the log then lets it be claimed without."""
        if (team := self._teams.get(team_id)) is None:
            return
        if seconds := self._tasks.parcel_due(team, task_id):
            again = partial(self._offer_when_overdue, team_id, task_id)
            self._transactions.after(seconds + 1, again)
        else:
            self._offers.review(team.project_id)

    # Sending

    async def await_sent(self, call: Call, info: BriefInfo, seconds: float) -> BriefInfo:
        """Adds to a handoff's outcome whether the team has the work, if it is meant to."""
        brief = self._briefs.get(info.id)
        team = brief and brief.parked.is_for_team and self._teams.of(brief.project_id)
        if not (brief and team):
            return info

        names = brief.by_worktree().keys()

        def current() -> Brief:
            return self._briefs.get(info.id) or brief

        def has_arrived() -> bool | None:
            latest = current()
            parcels = (self._tasks.parcel_of(team, each) for each in latest.parked.waiting_ids)
            is_there = all(each and each.brief_id in names for each in parcels)
            if latest.parked.is_for_team and not is_there:
                return None if self._log.is_connected(team) else False
            return latest.parked.is_for_team

        has_it = await self._waits.until(
            call, info.id, min(seconds, PATIENCE_SECONDS), has_arrived, keys=[signal(team.id)]
        )
        news = _arrival(current(), is_relay_here=self._relay_log(team.id).relay.route.ends_here)
        if not has_it:
            news = "The team does not have it yet: this device must stay on until the relay does."
        if not current().parked.is_for_team:
            news = "It stays on this device."
        elif current().step is not BriefState.DUE and (
            stayed := (await self._outgoing(current())).stayed
        ):
            news += f" {stayed}"
        return replace(info, outlook=f"{info.outlook} {news}", warnings=list(current().warnings))

    def send_again(self, parcel: Parcel) -> None:
        for brief in list(self._briefs.unfinished.values()):
            if parcel.brief_id in brief.by_worktree() and brief.parked.is_sent:
                self._briefs.save(brief, parked=replace(brief.parked, is_sent=False))
                self.send_soon(self._briefs.unfinished[brief.id])

    def send_soon(self, brief: Brief) -> None:
        if brief.parked.is_for_team and not brief.parked.is_sent:
            self._work.start(brief.id, lambda: self._send(brief.id))

    async def _send(self, brief_id: str) -> None:
        brief = await self._briefs.written(brief_id)
        team, blobs = self._teams.of(brief.project_id), list[str]()
        try:
            if team is None:
                raise Refusal("unknown", "This project no longer has a team.")
            author = self._roster.lookup(brief.agent_id) or brief.project_id
            if wall := self._settings.wall_to_devices(author):
                raise wall.refusal()
            text, conversation, _ = await self._outgoing(brief)
            put_blob, parcels = self._relay_log(team.id).put_blob, dict[str, Parcel]()
            for name, part in brief.by_worktree().items():
                contents = [packing.packed(part, text, conversation, team.relay_ahead)]
                if part.snapshot and part.snapshot.bundle:
                    contents.append(await asyncio.to_thread(_read, part.snapshot.bundle))
                for each in contents:
                    blobs.append(await self._insist(team, partial(put_blob, each)))
                first, *bundle = blobs[-len(contents) :]
                device = self._devices.own_id
                parcel = Parcel(brief_id=name, device=device, brief=first, bundle="".join(bundle))
                parcels |= dict.fromkeys(part.parked.task_ids, parcel)
            sent = await self._transactions.commit(
                partial(self._hand_over, team, brief_id, parcels)
            )
            blobs = [each for each in blobs if each not in sent]
        except Refusal as refusal:
            await self._transactions.commit(partial(self._keep_here, brief_id, refusal.reason))
        if team:
            await self._drop(team, blobs)

    async def _outgoing(self, brief: Brief) -> travelling.Outgoing:
        author = self._roster.lookup(brief.agent_id) or brief.project_id
        shares_all = bool(self._settings.value("handoff.share_conversation", author))
        where = self._devices.own_name, self._briefs.room(brief, None), self._places.home
        return await asyncio.to_thread(travelling.outgoing, brief, *where, shares_all=shares_all)

    def _hand_over(self, team: Team, brief_id: str, parcels: dict[str, Parcel]) -> set[str]:
        """Gives each task its parcel, unless it has gone on here. Returns the blobs now in use."""
        waiting = [task for brief, task in self._parking.waiting() if brief.id == brief_id]
        for task in waiting:
            if task.is_shared:
                self._tasks.attach(team, task.id, parcels[task.id])
            else:
                self._tasks.share(task, parcels[task.id])
        if brief := self._briefs.unfinished.get(brief_id):
            self._briefs.save(brief, parked=replace(brief.parked, is_sent=True))
        self._signals.fire(brief_id)
        return {blob for t in waiting for blob in (parcels[t.id].brief, parcels[t.id].bundle)}

    def _keep_here(self, brief_id: str, why: str) -> None:
        if brief := self._briefs.unfinished.get(brief_id):
            warning = f"The team did not get {listed(brief.parked.waiting_ids)}. {why}"
            parked = replace(brief.parked, is_for_team=False)
            self._briefs.save(brief, parked=parked, warnings=(*brief.warnings, warning))
            self._mailboxes.notify(operator_id(brief.project_id), warning, level="warn")
            self._signals.fire(brief_id)

    async def _drop(self, team: Team, blobs: list[str]) -> None:
        for blob in filter(None, blobs):
            with contextlib.suppress(Refusal):
                await self._insist(team, partial(self._relay_log(team.id).drop_blob, blob))

    # Fetching

    def is_on_its_way(self, task: Task) -> bool:
        team = self._teams.of(task.project_id)
        return bool(
            team and (self._tasks.parcel_due(team, task.id) or self._missing(team, task.id))
        )

    async def await_fetched(self, call: Call, task_id: str) -> None:
        """So that a task which another device has parked is shown with its brief."""
        team = self._teams.of(self._board.table.tasks[task_id].project_id)
        if team and self._missing(team, task_id) and self._log.is_connected(team):
            fetching = self._fetch_soon(team, task_id)
            await asyncio.wait([fetching], timeout=call.patience(PATIENCE_SECONDS))

    def _missing(self, team: Team, task_id: str) -> Parcel | None:
        """Another device's parcel that the task does not have here yet."""
        parcel, task = self._tasks.parcel_of(team, task_id), self._board.table.tasks.get(task_id)
        if not (parcel and task and task.is_shared) or parcel.device == self._devices.own_id:
            return None
        brief = self._briefs.get(parcel.brief_id)
        is_its_own = brief and (brief.device, brief.project_id) == (parcel.device, team.project_id)
        is_missing = not brief or (is_its_own and task_id not in brief.parked.task_ids)
        return parcel if is_missing else None

    def _fetch_soon(self, team: Team, task_id: str) -> asyncio.Task[None]:
        return self._work.start(task_id, lambda: self._fetch(team, task_id))

    async def _fetch(self, team: Team, task_id: str) -> None:
        commit = self._transactions.commit
        async with self._one_at_a_time:  # several tasks may share a parcel
            while parcel := await commit(lambda: self._missing(team, task_id)):
                known = self._briefs.get(parcel.brief_id)
                if known:
                    await commit(partial(self._take_in, task_id, known, self._briefs.text(known)))
                else:
                    wire, bundle = await self._download(team, parcel)
                    await self._keep_conversation(task_id, parcel, wire)
                    await commit(partial(self._unpack, team, task_id, parcel, wire, bundle))

    async def _download(self, team: Team, parcel: Parcel) -> tuple[packing.Packed, str]:
        """What can never be had is left out, and the brief says so."""
        wire, bundle = packing.Packed(text=""), self._bundle(parcel)
        try:
            get_blob = self._relay_log(team.id).get_blob
            wire = packing.opened(await self._insist(team, partial(get_blob, parcel.brief)))
            if parcel.bundle:
                data = await self._insist(team, partial(get_blob, parcel.bundle))
                await asyncio.to_thread(snapshots.save_bundle, bundle, data)
                return wire, str(bundle)
        except Refusal as refusal:
            text = f"Not all of this work could be fetched. {refusal.reason}\n\n{wire.text}"
            wire = wire.model_copy(update={"text": text})
        return wire, ""

    async def _keep_conversation(self, task_id: str, parcel: Parcel, wire: packing.Packed) -> None:
        """If that fails, the brief's text still tells its successor, and the next brief."""
        earlier = [each.id for each in self._briefs.of_task(task_id)] or [""]
        device = self._devices[parcel.device].name if parcel.device in self._devices else "?"
        what = parcel.brief_id, wire.text, wire.conversation, device, earlier[-1]
        with contextlib.suppress(OSError):
            await asyncio.to_thread(travelling.keep_incoming, self._places.home, *what)

    def _unpack(
        self, team: Team, task_id: str, parcel: Parcel, wire: packing.Packed, bundle: str
    ) -> None:
        if self._missing(team, task_id) != parcel:
            self._discard(team, parcel)
            return
        who = person(wire.agent_id, parcel.device)
        people = self._tasks.people(team, parcel.device, {who: wire.agent})
        author = self._roster.get(people.local(who))
        brief = packing.as_brief(wire, parcel, author, bundle, self._clock.now(), people.offset)
        is_trusted = self._tasks.may_wake(self._board.table.tasks[task_id])
        leases = packing.leases_of(wire, author, is_trusted=is_trusted)
        self._take_in(task_id, replace(brief, in_hand=InHand(leases=leases)), inert(wire.text))

    def _take_in(self, task_id: str, brief: Brief, text: str) -> None:
        parked = replace(
            brief.parked,
            task_ids=(*brief.parked.task_ids, task_id),
            waiting_ids=(*brief.parked.waiting_ids, task_id),
        )
        self._briefs.take_in(replace(brief, parked=parked), text)
        self._takeover.give(task_id)
        self._offers.review(brief.project_id)

    def _discard(self, team: Team, parcel: Parcel) -> None:
        """Once no task has it. Its blobs are dropped by the device that sent it."""
        if any(card.parcel == parcel for card in self._tasks.state(team).rows.values()):
            return
        with contextlib.suppress(OSError):
            self._bundle(parcel).unlink()
        if parcel.device == self._devices.own_id:
            self._work.start(parcel.brief, lambda: self._drop(team, [parcel.brief, parcel.bundle]))

    def _bundle(self, parcel: Parcel) -> Path:
        return self._places.home / "snapshots" / f"{parcel.brief_id}.{parcel.device[:16]}.bundle"

    async def _insist(self, team: Team, ask: Callable[[], Awaitable[Result]]) -> Result:
        """Asks again whenever the log stirs, until the relay answers or the team is left."""
        while True:
            try:
                return await ask()
            except Refusal as refusal:
                if refusal.code != "unconfirmed" or not self._teams.get(team.id):
                    raise
            with self._signals.listen([signal(team.id)]) as changed:
                await asyncio.wait([changed], timeout=_RETRY_SECONDS)


def _arrival(brief: Brief, *, is_relay_here: bool) -> str:
    """What the team has, once the relay has all that was sent."""
    parts = brief.by_worktree().values()
    if stuck := [p for p in parts if not (p.snapshot and p.snapshot.bundle)]:
        tasks = listed(each for part in stuck for each in part.parked.task_ids)
        return (
            f"The team has the brief, but no snapshot went with {tasks}: what is not pushed is "
            "only on this device. Commit and push it before you leave."
        )
    if is_relay_here:
        but = ", except what is named here" if brief.not_carried else ""
        return (
            f"The relay has it now{but}. The relay's address is this device's own, so keep this "
            "device on until another has claimed the work."
        )
    if brief.not_carried:
        return (
            "The team has it now, except what is named here. If none of that is needed, this "
            "device may be switched off."
        )
    return "The team has it now, so this device may be switched off."


def _read(bundle: str) -> bytes:
    try:
        return Path(bundle).read_bytes()
    except OSError as error:
        raise Refusal("invalid", f"Its snapshot can't be read: {error.strerror}.") from None
