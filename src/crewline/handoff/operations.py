"""The `handoff` tool, reading briefs, and what briefs add to `task` and `tasks`."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Annotated, Protocol

from pydantic import Field

from crewline.accounts.times import read_time
from crewline.core import names
from crewline.core.agents import Agent
from crewline.core.briefs import Brief, BriefState, Parked, Reason
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request, Short
from crewline.core.requests.board import HandoffRequest, TasksRequest
from crewline.core.tasks import ENDED
from crewline.core.text import listed, quoted
from crewline.core.views import BriefInfo, TaskInfo
from crewline.core.wording import frames
from crewline.handoff.briefs import MAX_LISTED, Briefs
from crewline.handoff.parking import Parking
from crewline.handoff.renewal import Renewal
from crewline.handoff.takeover import Takeover
from crewline.hub.agents import Roster, TeamTasks, operator_id
from crewline.hub.base import Call, HubPart, operation
from crewline.hub.board import Board, Tasking, actor

_LATEST_RESUME = 366 * 86400
_MAX_HANDOVERS = 3
_REPEAT_SECONDS, _LATEST_BRIEFS = 600, 10
ANSWER_SECONDS = 8
"""A bridge gives up on the hub after 10."""


class BriefsRequest(Request):
    id: Short | None = None
    limit: Annotated[int, Field(ge=1, le=MAX_LISTED)] = 50


class TeamTransfers(Protocol):
    """Parked work on its way between this device and a team."""

    def send_soon(self, brief: Brief) -> None: ...

    async def await_sent(self, call: Call, info: BriefInfo, seconds: float) -> BriefInfo: ...

    async def await_fetched(self, call: Call, task_id: str) -> None: ...


class Handoffs(HubPart):
    """Hands work over when an agent asks, and shows briefs."""

    _team_tasks: TeamTasks
    _roster: Roster
    _board: Board
    _tasking: Tasking
    _briefs: Briefs
    _renewal: Renewal
    _parking: Parking
    _takeover: Takeover
    _transfers: TeamTransfers

    @operation("handoff")
    async def handoff(self, call: Call, request: HandoffRequest) -> BriefInfo:
        began, repeat = self._clock.awake(), ""

        def step() -> str:
            nonlocal repeat
            if earlier := self._repeated(call, request):
                repeat = "You had handed this over already, so nothing more was parked or saved. "
            return (earlier or self._begin(call, request)).id

        brief_id = await self._transactions.once(call, str, step)
        brief = self._briefs.get(brief_id)
        if brief and brief.is_driven:  # it is written once the turn has ended
            return replace(self._briefs.view(brief), outlook=self._outlook(brief))
        until = began + ANSWER_SECONDS - call.waited
        return await self.answer(call, brief_id, until, lambda it: repeat + self._outlook(it))

    async def answer(
        self, call: Call, brief_id: str, until: float, outlook: Callable[[Brief], str]
    ) -> BriefInfo:
        """The handoff is stored, so it is confirmed by that time awake, however far it has come."""
        brief = await self._briefs.written_within(brief_id, max(0, until - self._clock.awake()))
        info = replace(self._briefs.view(brief), outlook=outlook(brief))
        info = await self._transfers.await_sent(call, info, max(0, until - self._clock.awake()))
        brief = self._briefs.get(brief_id) or brief
        lacks = brief.not_carried
        if brief.step is BriefState.DUE and brief.parked.task_ids:
            lacks = (
                "The handoff is stored, so don't repeat it. Its snapshot is still being taken: "
                "leave the files as they are. The brief will list what it leaves out."
            )
        return replace(info, outlook=f"{info.outlook} {lacks}".strip())

    def _repeated(self, call: Call, request: HandoffRequest) -> Brief | None:
        """A model that has had no answer calls again, and by then holds no task."""
        agent, tasks = self._roster.caller(call), self._board.tasks
        if not (call.session and call.consumes_mail) or self._board.held_by(agent.id):
            return None
        asked, written = _digest(request), self._briefs.latest(agent.project_id, _LATEST_BRIEFS)
        for brief in (*reversed(self._briefs.unfinished.values()), *written):
            is_same = (brief.agent_id, brief.parked.request) == (agent.id, asked)
            if is_same and abs(self._clock.now() - brief.created_at) < _REPEAT_SECONDS:
                its_tasks = [tasks.get(each) for each in brief.parked.task_ids]
                return brief if all(t and t.state not in ENDED for t in its_tasks) else None
        return None

    def _begin(self, call: Call, request: HandoffRequest) -> Brief:
        session = call.session
        if session is None or not call.consumes_mail:
            raise Refusal("not_allowed", "Only an agent's own session can hand its work over.")
        agent, target = self._roster.caller(call), names.name_key(request.to)
        if target == "fresh":
            return self._renewal.ask_for(session, request.title, request.text)
        if self._settings.policy("tasks", agent) == "off":
            raise Refusal("not_allowed", "Your policy (tasks = off) keeps you off the board.")
        if not (request.title or request.text or self._board.held_by(agent.id)):
            raise Refusal(
                "invalid", "You hold no task, so say in title and text what is to be done."
            )
        assignee, is_for_team = self.destination(agent, agent, request.to)
        if assignee == agent.id:
            raise Refusal("invalid", 'That is you. Use to="fresh" for a new session.')
        if self._goes_in_circles(agent):
            assignee, is_for_team = operator_id(agent.project_id), target == "team"
        parked = Parked(
            resume_at=self._resume_at(request.resume_at),
            needs_person=request.needs_person,
            is_watched=request.watch and self._may_watch(agent),
            is_for_team=is_for_team,
            request=_digest(request),
        )
        fields = {"title": request.title, "words": request.text}
        return self._parking.hand_over(agent, session, assignee, parked, **fields)

    def destination(self, by: Agent, author: Agent, typed: str) -> tuple[str | None, bool]:
        """The assignee that was meant, and whether the author's work must reach the team."""
        assignee: str | None = ""
        if not (is_for_team := names.name_key(typed) == "team"):
            is_shared = any(each.is_shared for each in self._board.held_by(author.id))
            assignee = self._tasking.assignee(by, typed, is_shared=is_shared)
            is_for_team = self._roster.is_remote(assignee or "")
        elif not self._team_tasks.has_team(by.project_id):
            raise Refusal("invalid", "This project has no team. Hand it to queue or to an agent.")
        if is_for_team and (wall := self._settings.wall_to_devices(author)):
            raise wall.refusal("Nothing was handed over.")
        return assignee, is_for_team

    def _goes_in_circles(self, agent: Agent) -> bool:
        """Once the operator has passed such a task on, it has its handovers anew."""
        handovers = (
            sum(each.reason is Reason.HANDED for each in self._briefs.of_task(task.id))
            for task in self._board.held_by(agent.id)
        )
        return any(count % (_MAX_HANDOVERS + 1) == _MAX_HANDOVERS for count in handovers)

    def _resume_at(self, typed: str | None) -> float | None:
        now = self._clock.now()
        moment = read_time(typed, now) if typed else None
        if typed and (moment is None or moment > now + _LATEST_RESUME):
            raise Refusal(
                "invalid",
                f'resume_at: {quoted(typed)} is no time within a year. Write it as "in 2h", '
                '"15:30" or "2030-01-31T09:00Z".',
            )
        return moment

    def _may_watch(self, agent: Agent) -> bool:
        keys = ("watch.model_may_start", "watch.auto_resume")
        if not any(self._settings.value(key, agent.project_id) for key in keys):
            raise Refusal(
                "not_allowed",
                "Only the operator may start the watcher, with `crewline watch start`. Nothing "
                "was handed over: call again without watch.",
            )
        return True

    def _outlook(self, brief: Brief) -> str:
        if brief.is_driven:
            return "End your turn now. A fresh session then goes on from the brief."
        if brief.reason is Reason.FRESH:
            return (
                "This host can't open a fresh session by itself, so go on here. After a compaction "
                f'or a clear, read the brief with tasks(id="{brief.id}") unless it is shown.'
            )
        first = self._board.tasks[brief.parked.task_ids[0]]
        outlook = self._tasking.outlook(first) if not first.holder_id else ""
        return f"Parked {listed(brief.parked.task_ids)}: stop work on it. {outlook}".strip()

    @operation("briefs")
    def briefs(self, call: Call, request: BriefsRequest) -> list[BriefInfo]:
        briefs, reader = self._briefs, self._roster.caller(call)
        if request.id:
            brief = briefs.find(request.id, reader.project_id)
            if wall := briefs.wall(brief, reader):
                raise wall.refusal(f"Another device had a hand in {brief.id}.")
            return [briefs.view(brief, with_text=True)]
        latest = briefs.latest(reader.project_id, request.limit)
        return [briefs.view(each) for each in reversed(latest) if not briefs.wall(each, reader)]

    async def tasks(self, call: Call, request: TasksRequest) -> list[TaskInfo] | list[BriefInfo]:
        if call.is_from_model and (request.id or "").strip().lower().startswith("b-"):
            wanted = BriefsRequest(id=request.id)
            return await self._transactions.commit(lambda: self.briefs(call, wanted))
        found = await self._tasking.tasks(call, request)
        if not request.id:
            return found
        await self._transfers.await_fetched(call, found[0].id)
        return [await self._with_briefs(call, found[0])]

    async def before_any_claim(self, call: Call) -> None:
        """A claim with no id must not miss work whose brief is only a moment behind it."""
        board, agent = self._board, await self._roster.identify(call)
        queues = (
            board.table.queued_for(agent.project_id, each) for each in actor(agent).answers_to
        )
        queued = board.within_reach(chain.from_iterable(queues), agent)
        if task := next((each for each in queued if not board.mark_on(each)), None):
            await self._transfers.await_fetched(call, task.id)

    async def after_claim(self, call: Call, task: TaskInfo) -> TaskInfo:
        """Parked work is put in place for its new holder, and comes with its briefs."""
        await self._transfers.await_fetched(call, task.id)
        if not self._briefs.of_task(task.id):
            return task
        await self._takeover.given(task.id)
        return await self._with_briefs(call, self._board.in_full(self._board.tasks[task.id]))

    async def _with_briefs(self, call: Call, task: TaskInfo) -> TaskInfo:
        briefs = [await self._briefs.written(each.id) for each in self._briefs.of_task(task.id)]
        views = [self._briefs.view(each, with_text=True) for each in briefs]
        if views and call.session and call.is_from_model:
            fit = self._briefs.fitting_for(briefs[-1], call.session, frames.BRIEF_PAGE_BYTES)
            views[-1] = replace(views[-1], text=await asyncio.to_thread(fit))
        return replace(task, briefs=views)


def _digest(request: HandoffRequest) -> str:
    return hashlib.sha256(ascii(request.model_dump()).encode()).hexdigest()[:16]
