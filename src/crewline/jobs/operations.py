"""The operator's operations on workers, which they name by worker, task or agent."""

import asyncio
from dataclasses import dataclass

from crewline.core import names
from crewline.core.budgets import Spending
from crewline.core.errors import Refusal
from crewline.core.ids import id_prefix, only_match
from crewline.core.jobs import Job
from crewline.core.recent_calls import RecentCalls
from crewline.core.redaction import redacted
from crewline.core.requests.basic import Request, Seconds, Short
from crewline.core.tasks import ENDED, TaskState
from crewline.core.text import quoted, storable
from crewline.core.workers import WorkerState
from crewline.git import removing
from crewline.hub.agents import Roster
from crewline.hub.base import ACTIVITY, Call, HubPart, operator_acts, operator_looks
from crewline.hub.board import Board
from crewline.jobs.ledger import BY_OPERATOR, JobLedger
from crewline.jobs.oversight import Oversight
from crewline.jobs.service import Jobs
from crewline.jobs.setups import Setups
from crewline.workers.service import Workers

_STOPPED = "The operator stopped it."
_STOP_SECONDS = 30
_OVER = (*ENDED, TaskState.REVIEW, TaskState.BACKLOG)


class Choice(Request):
    id: Short
    text: str = ""
    force: bool = False


class FollowRequest(Choice):
    place: Short = ""
    """As the last page gave it."""
    wait_seconds: Seconds = 0


@dataclass(frozen=True, slots=True)
class WorkerInfo:
    """A job with its latest worker."""

    task_id: str
    title: str
    agent: str
    state: str
    detail: str
    worker_id: str | None
    host: str | None
    model: str | None
    worktree: str
    spent: Spending
    persona: str | None = None
    branch: str | None = None
    run_id: str | None = None
    parent: str | None = None
    account: str | None = None


@dataclass(frozen=True, slots=True)
class Page:
    info: WorkerInfo
    lines: list[str]
    place: str
    is_over: bool


class JobOperations(HubPart):
    """`crewline worker`."""

    _roster: Roster
    _board: Board
    _workers: Workers
    _ledger: JobLedger
    _oversight: Oversight
    _setups: Setups
    _jobs: Jobs

    @operator_looks("job.list")
    def _list(self, call: Call, request: Request) -> list[WorkerInfo]:
        project_id, tasks = self._roster.caller(call).project_id, self._board.tasks
        return [
            self._of_job(job)
            for job in self._ledger.jobs.values()
            if job.project_id == project_id and job.task_id in tasks
            if self._is_listed(job)
            if job.shift or not job.is_removed or tasks[job.task_id].state not in ENDED
        ]

    @operator_looks("job.follow")
    async def _follow(self, call: Call, request: FollowRequest) -> Page:

        def look() -> Page:
            info = self._find(call, request.id)
            worker_id, _, rest = request.place.partition(":")
            seen = rest.partition(":")[0] if worker_id == info.worker_id else ""
            worker = self._workers.get(info.worker_id or "")
            recent_calls = self._workers.recent_calls_of(worker) if worker else RecentCalls()
            new = recent_calls.since(int(seen) if seen.isdecimal() else 0)
            lines = [redacted(storable(each)) for each in new]
            is_over = info.state in (*_OVER, "paused") and not self._jobs.is_running(info.task_id)
            return Page(info, lines, f"{info.worker_id}:{recent_calls.count}:{info.state}", is_over)

        page = await self._transactions.commit(look)
        if page.place == request.place and not page.is_over:
            keys = [ACTIVITY, page.info.task_id, page.info.worker_id or ""]
            with self._signals.listen(keys) as changed:
                await asyncio.wait([changed], timeout=call.patience(request.wait_seconds))
            page = await self._transactions.commit(look)
        return page

    @operator_acts("job.prompt")
    def _prompt(self, call: Call, request: Choice) -> str:
        info = self._find(call, request.id)
        job, worker = self._jobs.job(info.task_id), self._workers.get(info.worker_id or "")
        if not worker or (job and (job.shift is None or job.shift.dismissal)):
            verb = "worker resume" if info.state == "paused" else "task send-back"
            way_out = f"`crewline {verb} {info.task_id}` starts one."
            way_out = "See `crewline watch status`." if job and job.is_watched else way_out
            raise Refusal("conflict", f"{info.task_id} is {info.state}, with no worker. {way_out}")
        if request.force:
            self._workers.interrupt(worker.id)
        self._workers.deliver(worker.id, request.text)
        is_busy = worker.state is not WorkerState.IDLE and not request.force
        return f"{info.agent} gets it {'when its turn has ended' if is_busy else 'now'}."

    @operator_acts("job.pause")
    def _pause(self, call: Call, request: Choice) -> str:
        self._jobs.pause(name := self._open_name(call, request.id))
        return f"{name} is paused. `crewline worker resume {name}` lets it go on."

    @operator_acts("job.resume")
    def _resume(self, call: Call, request: Choice) -> str:
        name = self._open_name(call, request.id)
        job = self._jobs.job(name)
        if job and self._jobs.why_paused(job.group):
            way_out = f"Run `crewline runs resume {job.group}`."
            raise Refusal("conflict", f"All of {job.group} is paused. {way_out}")
        self._jobs.resume(name)
        if job and job.is_watched:
            return f"{name} is not paused. `crewline watch status` says when it goes on."
        return f"{name} goes on."

    @operator_acts("job.stop")
    async def _stop(self, call: Call, request: Choice) -> str:
        def step() -> WorkerInfo:
            info = self._find(call, request.id)
            if info.worker_id and self._workers.get(info.worker_id):
                self._workers.stop(info.worker_id, _STOPPED)
            self._jobs.stop(info.task_id, _STOPPED)
            return info

        info = await self._transactions.commit(step)
        await self._workers.ended(info.worker_id or "", _STOP_SECONDS)
        if info.state in ENDED:
            return f"{info.task_id} is already {info.state}."
        return f"Stopped {info.agent}. Its changes stay in {info.worktree}."

    @operator_acts("job.remove")
    async def _remove(self, call: Call, request: Choice) -> str:
        ledger = self._ledger

        def check() -> Job:
            info = self._find(call, request.id)
            job = self._jobs.job(info.task_id)
            if job is None or info.state not in ENDED or job.shift:
                verb = "task cancel" if job and job.is_watched else "worker stop"
                way_out = f"First run `crewline {verb} {info.task_id}`."
                raise Refusal("conflict", f"{info.task_id} is {info.state}. {way_out}")
            return job

        job = await self._transactions.commit(check)
        others = (each for each in ledger.jobs.values() if each.task_id != job.task_id)
        is_shared = any(not each.is_removed and _is_within(each.cwd, job.cwd) for each in others)
        if is_own := bool(job.branch and not is_shared):
            root = self._places.root(job.project_id)
            await self._setups.tear_down(job.cwd, force=request.force)
            if why := await asyncio.to_thread(removing.remove, root, job.cwd, force=request.force):
                raise Refusal("conflict", f"{why} {removing.SAVE_OR_FORCE}")
        await self._transactions.commit(lambda: ledger.change(job, is_removed=True))
        worktree = f" and its worktree. The branch {job.branch} stays" if is_own else ""
        return f"Removed {job.task_id}{worktree}."

    def _is_listed(self, job: Job) -> bool:
        """The watcher's, only while it has a worker, or parked work on which it has begun."""
        if not job.is_watched or job.shift:
            return bool(job.agent_id or job.shift)
        is_begun = job.last_worker_id or job.paused_for
        # One that has ended with a branch stays, so that it can be removed.
        is_over = job.branch and self._board.tasks[job.task_id].state in ENDED
        return bool(is_over or (is_begun and self._oversight.work_of(job)))

    def _open_name(self, call: Call, typed: str) -> str:
        """That of a job with work left, or of a run that has reached a limit."""
        if any(each.run_id == typed for each in self._list(call, Request())):
            if self._jobs.why_paused(typed) in ("", BY_OPERATOR):
                raise Refusal("invalid", f"{typed} is a run. Steer it with `crewline runs`.")
            return typed
        info = self._find(call, typed)
        if info.state in _OVER:
            raise Refusal("conflict", f"{info.task_id} is {info.state}, and has no work left.")
        return info.task_id

    def _find(self, call: Call, typed: str) -> WorkerInfo:
        def starts(whole: str | None) -> bool:
            prefix = whole and id_prefix(whole[0], typed)
            return bool(whole and prefix and whole.startswith(prefix))

        everyone, key = self._list(call, Request()), names.name_key(typed)
        named = [each for each in everyone if names.name_key(each.agent) == key]
        at_work = [each for each in named if each.state not in _OVER]
        found = (at_work or named)[-1:] or [
            each for each in everyone if starts(each.task_id) or starts(each.worker_id)
        ]
        if_none = f"This project has no worker {quoted(typed, 40)}. See `crewline worker list`."
        return only_match({each.task_id: each for each in found}, typed, if_none)

    def _of_job(self, job: Job) -> WorkerInfo:
        task = self._board.tasks[job.task_id]
        worker = self._workers.get(job.last_worker_id)
        if task.state in (*_OVER, TaskState.BLOCKED):
            state, detail = task.state.value, ""
        elif why := self._jobs.why_paused(task.id):
            state, detail = "paused", why
        elif job.shift and worker:
            state, detail = worker.state.value, worker.cause
        else:
            state, detail = task.state.value, job.waits_for and f"It waits for {job.waits_for}."
        return WorkerInfo(
            task.id,
            task.title,
            self._roster.get(job.agent_id).name if job.agent_id in self._roster else job.worker_id,
            state,
            detail,
            worker.id if worker else None,
            worker.order.host if worker else None,
            (worker.model or worker.order.model or None) if worker else None,
            worker.order.cwd if worker and job.is_watched else job.cwd,
            self._jobs.spent(task.id),
            job.persona.name or None,
            job.branch or None,
            job.group or None,
            self._roster.get(job.parent_id).name if job.parent_id in self._roster else None,
            (worker.order.account or None) if worker else None,
        )


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
