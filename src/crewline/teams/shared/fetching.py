"""Work that another device has parked. It is fetched at once, and then waits here like our own."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crewline.core.briefs import Brief, InHand
from crewline.core.errors import Refusal
from crewline.core.requests.board import TaskRequest, TasksRequest
from crewline.core.shared.orders import person
from crewline.core.shared.tasks import Parcel
from crewline.core.teams import Team
from crewline.core.text import inert
from crewline.core.views import TaskInfo
from crewline.git import snapshots
from crewline.handoff.briefs import Briefs
from crewline.handoff.parking import Parking
from crewline.handoff.takeover import Takeover
from crewline.hub.base.background import KeyedTasks
from crewline.hub.base.operations import Operation
from crewline.hub.base.parts import part
from crewline.hub.base.sessions import Call
from crewline.hub.extension import Extension
from crewline.teams.devices import Devices
from crewline.teams.shared import packing
from crewline.teams.shared.log import TeamLog
from crewline.teams.shared.tasks import TaskReplica
from crewline.teams.shared.transfers import PATIENCE_SECONDS, Transfers
from crewline.teams.teams import Teams

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


@part
class ParcelFetching(Extension):
    """Downloads the parcel of each shared task, and makes a brief of it here."""

    _hub: "Hub"
    _teams: Teams
    _devices: Devices
    _log: TeamLog
    _tasks: TaskReplica
    _transfers: Transfers
    _briefs: Briefs
    _parking: Parking

    def __post_init__(self) -> None:
        self._work: KeyedTasks[None] = KeyedTasks(self._hub)
        self._one_at_a_time = asyncio.Lock()

    def _around(self, name: str, wrapper: Callable[..., Awaitable[object]]) -> Operation:
        inner = self._hub.operations[name]
        return replace(inner, run=partial(wrapper, inner.run))

    def operations(self) -> dict[str, Operation]:
        return {
            "task": self._around("task", self._task),
            "tasks": self._around("tasks", self._read_tasks),
        }

    def start(self) -> None:
        for team in self._teams.all():
            for task_id in self._tasks.state(team).rows:
                if self._missing(team, task_id):
                    self._fetch_soon(team, task_id)

    async def _task(self, inner: Any, call: Call, request: TaskRequest) -> TaskInfo:
        task: TaskInfo = await inner(call, request)
        if request.action == "claim" and await self._was_fetched(call, task):
            task = await inner(call, request)  # the same claim, now with the work
        return task

    async def _read_tasks(self, inner: Any, call: Call, request: TasksRequest) -> object:
        found = await inner(call, request)
        is_one = request.id and isinstance(found[0], TaskInfo)
        return (
            await inner(call, request)
            if is_one and await self._was_fetched(call, found[0])
            else found
        )

    async def _was_fetched(self, call: Call, task: TaskInfo) -> bool:
        """Whether it has a brief by now that it was shown without."""
        team = (
            self._teams.of(self._hub.board.table.tasks[task.id].project_id) if task.shared else None
        )
        parcel = team and self._tasks.parcel_of(team, task.id)
        if not (team and parcel) or any(each.id == parcel.brief_id for each in task.briefs):
            return False
        if self._log.is_connected(team):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(call.patience(PATIENCE_SECONDS)):
                    await asyncio.shield(self._fetch_soon(team, task.id))
        return not self._missing(team, task.id)

    def parcel_changed(
        self, team: Team, task_id: str, before: Parcel | None, after: Parcel | None
    ) -> None:
        if before:
            self._discard(team, before)
        if after and after.device != self._devices.own_id:
            self._parking.settle(task_id)  # a newer brief takes the place of any that waits here
            self._fetch_soon(team, task_id)

    def _discard(self, team: Team, parcel: Parcel) -> None:
        if not self._tasks.is_in_use(team, parcel):
            with contextlib.suppress(OSError):
                self._bundle(parcel).unlink()

    def _missing(self, team: Team, task_id: str) -> Parcel | None:
        """Another device's parcel that the task does not have here yet."""
        parcel, task = (
            self._tasks.parcel_of(team, task_id),
            self._hub.board.table.tasks.get(task_id),
        )
        if not (parcel and task and task.is_shared) or parcel.device == self._devices.own_id:
            return None
        brief = self._briefs.get(parcel.brief_id)
        is_its_own = brief and (brief.device, brief.project_id) == (parcel.device, team.project_id)
        return (
            parcel if not brief or (is_its_own and task_id not in brief.parked.task_ids) else None
        )

    def _fetch_soon(self, team: Team, task_id: str) -> asyncio.Task[None]:
        return self._work.start(task_id, lambda: self._fetch(team, task_id))

    async def _fetch(self, team: Team, task_id: str) -> None:
        commit = self._hub.transactions.commit
        async with self._one_at_a_time:  # several tasks may share a parcel
            while parcel := await commit(lambda: self._missing(team, task_id)):
                known = self._briefs.get(parcel.brief_id)
                if known:
                    await commit(partial(self._take_in, task_id, known, self._briefs.text(known)))
                else:
                    wire, bundle = await self._download(team, parcel)
                    await commit(partial(self._unpack, team, task_id, parcel, wire, bundle))

    async def _download(self, team: Team, parcel: Parcel) -> tuple[packing.Packed, str]:
        """What can never be had is left out, and the brief says so."""
        get = partial(self._transfers.get, team)
        wire, bundle = packing.Packed(text=""), self._bundle(parcel)
        try:
            wire = packing.opened(await get(parcel.brief))
            if parcel.bundle:
                await asyncio.to_thread(snapshots.save_bundle, bundle, await get(parcel.bundle))
                return wire, str(bundle)
        except Refusal as refusal:
            text = f"Not all of this work could be fetched. {refusal.reason}\n\n{wire.text}"
            wire = wire.model_copy(update={"text": text})
        return wire, ""

    def _unpack(
        self, team: Team, task_id: str, parcel: Parcel, wire: packing.Packed, bundle: str
    ) -> None:
        hub = self._hub
        if self._missing(team, task_id) != parcel:
            self._discard(team, parcel)
            return
        who = person(wire.agent_id, parcel.device)
        people = self._tasks.people(team, parcel.device, {who: wire.agent})
        author = hub.roster.get(people.local(who))
        brief = packing.as_brief(
            wire, parcel, author, bundle, hub.clock.now(), self._teams.offset(team)
        )
        is_trusted = self._tasks.may_wake(hub.board.table.tasks[task_id])
        leases = packing.leases_of(wire, author, hub.random, is_trusted=is_trusted)
        self._take_in(task_id, replace(brief, in_hand=InHand(leases=leases)), inert(wire.text))

    def _take_in(self, task_id: str, brief: Brief, text: str) -> None:
        parked = replace(
            brief.parked,
            task_ids=(*brief.parked.task_ids, task_id),
            waiting_ids=(*brief.parked.waiting_ids, task_id),
        )
        self._briefs.take_in(replace(brief, parked=parked), text)
        self._hub.extension(Takeover).give(task_id)

    def _bundle(self, parcel: Parcel) -> Path:
        return self._hub.home / "snapshots" / f"{parcel.brief_id}.{parcel.device[:16]}.bundle"
