"""The `report` operation."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from crewline.accounts.quotas import SETBACKS, Quotas
from crewline.core.jobs import CHANGED_HOST, obstacle_of
from crewline.core.limits import Trouble
from crewline.core.personas import Engine
from crewline.core.requests.basic import Request
from crewline.core.text import counted
from crewline.core.views import OF_THE_DEVICE, Need
from crewline.hub.base import Call, HubPart, operator_looks
from crewline.pipelines.service import Runs
from crewline.report import period
from crewline.report.views import Incident, Project, Report
from crewline.report.work import Outcomes
from crewline.store.events import EventStore
from crewline.system.local_time import moment

MAX_INCIDENTS = 1000
_PAGE = 5000
_KINDS = {CHANGED_HOST: "host", **{what: kind.value for kind, what in SETBACKS.items()}}


class ReportRequest(Request):
    since: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class Reporting(HubPart):
    """It never asks where its caller is, which would make a project of that folder."""

    _history: EventStore
    _quotas: Quotas
    _runs: Runs
    _outcomes: Outcomes

    @operator_looks("report")
    async def report(self, call: Call, request: ReportRequest) -> Report:
        now, commit = self._clock.now(), self._transactions.commit
        usual = period.usual_start(self._runs.by_id.values(), now)
        since = usual if request.since is None else request.since
        projects: list[Project] = []
        for project_id in sorted(self._places.project_ids(), key=self._places.root):
            told = [need for each in projects for need in each.needs]
            project = await commit(partial(self._project, project_id, since, told))
            projects += [project] if project.work or project.needs else []
            await asyncio.sleep(0)
        incidents = await self._incidents(since)

        def finish() -> Report:
            spent = self._outcomes.cost_of(*(work.id for each in projects for work in each.work))
            warnings = [*self._left_out(now - since, len(incidents)), *self._events.problems()]
            latest = incidents[:MAX_INCIDENTS][::-1]
            return Report(since, now, projects, latest, list(self._limited()), spent, warnings)

        return await commit(finish)

    def _project(self, project_id: str, since: float, told: list[Need]) -> Project:
        """What concerns the whole device waits in every project, and is named once."""
        folder = self._places.root(project_id)
        needs = [replace(need, project=folder) for need in self._events.needs(project_id)]
        named = {(need.kind, need.id) for need in told if need.kind in OF_THE_DEVICE}
        own = [need for need in needs if (need.kind, need.id) not in named]
        work = self._outcomes.in_project(project_id, since, needs)
        return Project(folder, work, own)

    async def _incidents(self, since: float) -> list[Incident]:
        """The latest first. The log has no index by time, so it is read back a page to a step."""
        found: list[Incident] = []
        commit = self._transactions.commit
        place: int | None = await commit(self._history.latest_seq)
        while place is not None and len(found) <= MAX_INCIDENTS:
            page = partial(self._history.back_from, place, _PAGE, since, list(_KINDS))
            entries, place = await commit(page)
            found += (
                Incident(it.at, _KINDS[it.what], it.subject, it.text, self._places.root(project_id))
                for project_id, it in entries
            )
            await asyncio.sleep(0)
        return found

    def _limited(self) -> Iterator[str]:
        for standing in self._quotas.standings.values():
            for block in standing.blocks:
                if block.kind is Trouble.LIMIT and block.holds(self._clock.now()):
                    end = f"until {moment(block.until)}" if block.is_known else "with no known end"
                    yield f"{obstacle_of(Engine.named(standing.id), block)} still holds, {end}."

    def _left_out(self, seconds: float, incidents: int) -> Iterator[str]:
        if seconds > (days := self._settings.number("mail.keep_days")) * period.DAY:
            yield f"What ended over {counted(days, 'day')} ago may be forgotten (mail.keep_days)."
        if incidents > MAX_INCIDENTS:
            yield (
                f"Only the latest {MAX_INCIDENTS:,} limits and changes of host are shown. "
                "`crewline task show` has each task's."
            )
