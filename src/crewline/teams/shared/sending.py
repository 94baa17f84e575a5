"""Parked work on its way to the team: its brief and snapshot go up as blobs.

A task of this device's reaches the team only with them, so that it can be claimed while this
device is off.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crewline.core.briefs import Brief
from crewline.core.errors import Refusal
from crewline.core.requests.board import HandoffRequest
from crewline.core.shared.tasks import Parcel
from crewline.core.teams import Team
from crewline.core.text import listed
from crewline.core.views import BriefInfo
from crewline.handoff.briefs import Briefs
from crewline.handoff.parking import Parking
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.background import KeyedTasks
from crewline.hub.base.operations import Operation
from crewline.hub.base.parts import part
from crewline.hub.base.sessions import Call
from crewline.hub.extension import Extension
from crewline.teams.devices import Devices
from crewline.teams.shared import packing
from crewline.teams.shared.log import TeamLog, signal
from crewline.teams.shared.tasks import TaskReplica
from crewline.teams.shared.transfers import PATIENCE_SECONDS, Transfers
from crewline.teams.teams import Teams

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


@part
class ParcelSending(Extension):
    """Uploads each brief that is meant for the team, and drops its blobs once no task has them."""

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

    def _around(self, name: str, wrapper: Callable[..., Awaitable[object]]) -> Operation:
        inner = self._hub.operations[name]
        return replace(inner, run=partial(wrapper, inner.run))

    def operations(self) -> dict[str, Operation]:
        return {"handoff": self._around("handoff", self._handoff)}

    def start(self) -> None:
        for brief in self._briefs.unfinished.values():
            self.send_soon(brief)

    async def _handoff(self, inner: Any, call: Call, request: HandoffRequest) -> BriefInfo:
        info: BriefInfo = await inner(call, request)
        brief = self._briefs.get(info.id)
        team = brief and brief.parked.is_for_team and self._teams.of(brief.project_id)
        if not (brief and team):
            return info

        def current() -> Brief:
            return self._briefs.get(info.id) or brief

        def has_arrived() -> bool | None:
            latest = current()
            parcels = (self._tasks.parcel_of(team, each) for each in latest.parked.waiting_ids)
            is_there = all(each and each.brief_id == info.id for each in parcels)
            if latest.parked.is_for_team and not is_there:
                return None if self._log.is_connected(team) else False
            return latest.parked.is_for_team

        has_it = await self._hub.waits.until(
            call, info.id, PATIENCE_SECONDS, has_arrived, keys=[signal(team.id)]
        )
        outlook = "The team has it now, so this device may be switched off."
        if not has_it:
            outlook = (
                "The team does not have it yet: this device must stay on until the relay does."
            )
        if not current().parked.is_for_team:
            outlook = "It stays on this device."
        return replace(info, outlook=f"{info.outlook} {outlook}", warnings=list(current().warnings))

    def send_soon(self, brief: Brief) -> None:
        if brief.parked.is_for_team and not brief.parked.is_sent:
            self._work.start(brief.id, lambda: self._send(brief.id))

    async def _send(self, brief_id: str) -> None:
        hub, brief = self._hub, await self._briefs.written(brief_id)
        team, blobs = self._teams.of(brief.project_id), list[str]()
        try:
            if team is None:
                raise Refusal("unknown", "This project no longer has a team.")
            contents = [packing.packed(brief, self._briefs.text(brief), self._teams.offset(team))]
            if brief.snapshot and brief.snapshot.bundle:
                contents.append(await asyncio.to_thread(_read, brief.snapshot.bundle))
            for each in contents:
                blobs.append(await self._transfers.put(team, each))
            device, bundle = self._devices.own_id, "".join(blobs[1:])
            parcel = Parcel(brief_id=brief_id, device=device, brief=blobs[0], bundle=bundle)
            if await hub.transactions.commit(partial(self._hand_over, team, parcel)):
                return
        except Refusal as refusal:
            await hub.transactions.commit(partial(self._keep_here, brief_id, refusal.reason))
        if team:
            await self._drop(team, blobs)

    def _hand_over(self, team: Team, parcel: Parcel) -> bool:
        """False if the work has gone on here meanwhile."""
        waiting = [task for brief, task in self._parking.waiting() if brief.id == parcel.brief_id]
        for task in waiting:
            if task.is_shared:
                self._tasks.attach(team, task.id, parcel)
            else:
                self._tasks.share(task, parcel)
        if brief := self._briefs.unfinished.get(parcel.brief_id):
            self._briefs.save(brief, parked=replace(brief.parked, is_sent=True))
        self._hub.signals.fire(parcel.brief_id)
        return bool(waiting)

    def _keep_here(self, brief_id: str, why: str) -> None:
        if brief := self._briefs.unfinished.get(brief_id):
            warning = f"The team did not get {listed(brief.parked.waiting_ids)}. {why}"
            parked = replace(brief.parked, is_for_team=False)
            self._briefs.save(brief, parked=parked, warnings=(*brief.warnings, warning))
            self._hub.mailboxes.notify(operator_id(brief.project_id), warning, level="warn")
            self._hub.signals.fire(brief_id)

    def parcel_changed(
        self, team: Team, task_id: str, before: Parcel | None, after: Parcel | None
    ) -> None:
        if (
            before
            and before.device == self._devices.own_id
            and not self._tasks.is_in_use(team, before)
        ):
            blobs = [each for each in (before.brief, before.bundle) if each]
            self._work.start(before.brief, lambda: self._drop(team, blobs))

    async def _drop(self, team: Team, blobs: list[str]) -> None:
        for blob in blobs:
            await self._transfers.drop(team, blob)


def _read(bundle: str) -> bytes:
    try:
        return Path(bundle).read_bytes()
    except OSError as error:
        raise Refusal("invalid", f"Its snapshot can't be read: {error.strerror}.") from None
