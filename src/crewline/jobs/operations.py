"""The operator's operations on workers, which they name by worker, task or agent."""

import asyncio
from dataclasses import dataclass

from crewline.core import names
from crewline.core.budgets import Spending
from crewline.core.errors import Refusal
from crewline.core.ids import id_prefix
from crewline.core.jobs import Attempt, Job
from crewline.core.personas import Engine
from crewline.core.recent_calls import RecentCalls
from crewline.core.redaction import redacted
from crewline.core.requests.basic import Request, Seconds, Short
from crewline.core.tasks import ENDED, TaskState
from crewline.core.text import listed, quoted, storable
from crewline.core.workers import Worker, WorkerState
from crewline.git import worktrees
from crewline.handoff.successors import task_of
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call
from crewline.hub.base.signals import ACTIVITY
from crewline.hub.extension import Extension
from crewline.hub.hub import Hub
from crewline.jobs.ledger import BY_OPERATOR
from crewline.jobs.service import Jobs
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
    """A job with its latest worker, or a worker of the watcher's."""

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


@dataclass(frozen=True, slots=True)
class Page:
    info: WorkerInfo
    lines: list[str]
    place: str
    is_over: bool


class JobOperations(Extension):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._staffing = hub.extension(Jobs)
        self._workers = hub.extension(Workers)
        self._staffing.listeners.append(lambda job: hub.signals.fire(job.task_id))

    def operations(self) -> dict[str, Operation]:
        hub = self.hub
        return {
            "job.list": Operation.for_operator(hub, Request, self._list, changes=False),
            "job.follow": Operation(FollowRequest, self._follow, operator_only=True),
            "job.prompt": Operation.for_operator(hub, Choice, self._prompt),
            "job.pause": Operation.for_operator(hub, Choice, self._pause),
            "job.resume": Operation.for_operator(hub, Choice, self._resume),
            "job.stop": Operation(Choice, self._stop, operator_only=True),
            "job.remove": Operation(Choice, self._remove, operator_only=True),
        }

    def _list(self, call: Call, _: object = None) -> list[WorkerInfo]:
        project_id, jobs = self.hub.caller(call).project_id, self._staffing.ledger.jobs.values()
        tasks = self.hub.board.table.tasks
        staffed = [
            self._of_job(job)
            for job in jobs
            if job.project_id == project_id and job.agent_id and job.task_id in tasks
            if job.shift or not job.is_removed or tasks[job.task_id].state not in ENDED
        ]
        return staffed + [
            self._of_worker(worker)
            for worker in self._workers.all()
            if worker.order.project_id == project_id and worker.state is not WorkerState.ENDED
            if task_of(worker) in tasks
        ]

    async def _follow(self, call: Call, request: FollowRequest) -> Page:
        hub = self.hub

        def look() -> Page:
            info = self._find(call, request.id)
            worker_id, _, rest = request.place.partition(":")
            seen = rest.partition(":")[0] if worker_id == info.worker_id else ""
            worker = self._workers.get(info.worker_id or "")
            trail = self._workers.trail_of(worker) if worker else RecentCalls()
            lines = [
                redacted(storable(each))
                for each in trail.since(int(seen) if seen.isdecimal() else 0)
            ]
            is_over = info.state in (*_OVER, "paused") and not self._staffing.is_running(
                info.task_id
            )
            return Page(info, lines, f"{info.worker_id}:{trail.count}:{info.state}", is_over)

        page = await hub.transactions.commit(look)
        if page.place == request.place and not page.is_over:
            with hub.signals.listen(
                [ACTIVITY, page.info.task_id, page.info.worker_id or ""]
            ) as changed:
                await asyncio.wait([changed], timeout=call.patience(request.wait_seconds))
            page = await hub.transactions.commit(look)
        return page

    def _prompt(self, call: Call, request: Choice) -> str:
        info = self._find(call, request.id)
        job, worker = self._staffing.job(info.task_id), self._workers.get(info.worker_id or "")
        if not worker or (job and (job.shift is None or job.shift.dismissal)):
            verb = "worker resume" if info.state == "paused" else "task send-back"
            way_out = f"`crewline {verb} {info.task_id}` starts one."
            raise Refusal("conflict", f"{info.task_id} is {info.state}, with no worker. {way_out}")
        if request.force:
            self._workers.interrupt(worker.id)
        self._workers.deliver(worker.id, request.text)
        is_busy = worker.state is not WorkerState.IDLE and not request.force
        return f"{info.agent} gets it {'when its turn has ended' if is_busy else 'now'}."

    def _pause(self, call: Call, request: Choice) -> str:
        self._staffing.pause(name := self._open_name(call, request.id))
        return f"{name} is paused. `crewline worker resume {name}` lets it go on."

    def _resume(self, call: Call, request: Choice) -> str:
        name = self._open_name(call, request.id)
        job = self._staffing.job(name)
        if job and self._staffing.why_paused(job.group):
            way_out = f"Run `crewline runs resume {job.group}`."
            raise Refusal("conflict", f"All of {job.group} is paused. {way_out}")
        self._staffing.resume(name)
        return f"{name} goes on."

    async def _stop(self, call: Call, request: Choice) -> str:
        def step() -> WorkerInfo:
            info = self._find(call, request.id)
            if info.worker_id and self._workers.get(info.worker_id):
                self._workers.stop(info.worker_id, _STOPPED)
            self._staffing.stop(info.task_id, _STOPPED)
            return info

        info = await self.hub.transactions.commit(step)
        await self._workers.ended(info.worker_id or "", _STOP_SECONDS)
        if info.state in ENDED:
            return f"{info.task_id} is already {info.state}."
        return f"Stopped {info.agent}. Its changes stay in {info.worktree}."

    async def _remove(self, call: Call, request: Choice) -> str:
        hub, ledger = self.hub, self._staffing.ledger

        def check() -> Job:
            info = self._find(call, request.id)
            job = self._staffing.job(info.task_id)
            if job is None or info.state not in ENDED or job.shift:
                way_out = f"First run `crewline worker stop {info.task_id}`."
                raise Refusal("conflict", f"{info.task_id} is {info.state}. {way_out}")
            return job

        job = await hub.transactions.commit(check)
        others = (each for each in ledger.jobs.values() if each.task_id != job.task_id)
        is_shared = any(not each.is_removed and _is_within(each.cwd, job.cwd) for each in others)
        if is_own := bool(job.branch and not is_shared):
            root = hub.places.root(job.project_id)
            if why := await asyncio.to_thread(worktrees.remove, root, job.cwd, force=request.force):
                raise Refusal("conflict", f"{why} {worktrees.SAVE_OR_FORCE}")
        await hub.transactions.commit(lambda: ledger.change(job, is_removed=True))
        return (
            f"Removed {job.task_id}"
            + f" and its worktree. The branch {job.branch} stays" * is_own
            + "."
        )

    def _open_name(self, call: Call, typed: str) -> str:
        """That of a job with work left, or of a run that has reached a limit."""
        if any(each.run_id == typed for each in self._list(call)):
            if self._staffing.why_paused(typed) in ("", BY_OPERATOR):
                raise Refusal("invalid", f"{typed} is a run. Steer it with `crewline runs`.")
            return typed
        info = self._find(call, typed)
        if self._staffing.job(info.task_id) is None:
            raise Refusal("invalid", f"{info.worker_id} is the watcher's. See `crewline watch`.")
        if info.state in _OVER:
            raise Refusal("conflict", f"{info.task_id} is {info.state}, and has no work left.")
        return info.task_id

    def _find(self, call: Call, typed: str) -> WorkerInfo:
        def starts(whole: str | None) -> bool:
            prefix = whole and id_prefix(whole[0], typed)
            return bool(whole and prefix and whole.startswith(prefix))

        everyone, key = self._list(call), names.name_key(typed)
        named = [each for each in everyone if names.name_key(each.agent) == key]
        at_work = [each for each in named if each.state not in _OVER]
        found = (at_work or named)[-1:] or [
            each for each in everyone if starts(each.task_id) or starts(each.worker_id)
        ]
        if not found:
            way_out = "See `crewline worker list`."
            raise Refusal("unknown", f"This project has no worker {quoted(typed, 40)}. {way_out}")
        if len(found) > 1:
            choices = listed((each.task_id for each in found), 5)
            raise Refusal("ambiguous", f"{quoted(typed)} may be {choices}. Give more of the id.")
        return found[0]

    def _of_job(self, job: Job) -> WorkerInfo:
        hub, task = self.hub, self.hub.board.table.tasks[job.task_id]
        worker = self._workers.get(job.last_worker_id)
        if task.state in (*_OVER, TaskState.BLOCKED):
            state, detail = task.state.value, ""
        elif why := self._staffing.why_paused(task.id):
            state, detail = "paused", why
        elif job.shift and worker:
            state, detail = worker.state.value, worker.cause
        else:
            state, detail = task.state.value, job.waits_for and f"It waits for {job.waits_for}."
        return WorkerInfo(
            task.id,
            task.title,
            hub.roster.address(job.agent_id, job.project_id) if job.agent_id in hub.roster else "",
            state,
            detail,
            worker.id if worker else None,
            worker.order.host if worker else None,
            (worker.order.model or None) if worker else None,
            job.cwd,
            self._staffing.spent(task.id),
            job.persona.name or None,
            job.branch or None,
            job.group or None,
            hub.roster.get(job.parent_id).name if job.parent_id in hub.roster else None,
        )

    def _of_worker(self, worker: Worker) -> WorkerInfo:
        hub, session, now = self.hub, self._workers.session_of(worker), self.hub.clock.now()
        task, order = hub.board.table.tasks[task_of(worker)], worker.order
        shift = Attempt(worker.id, Engine(), working_since=worker.started_at).following(worker, now)
        agent = hub.roster.get(session.agent_id).name if session else worker.id
        return WorkerInfo(
            task.id,
            task.title,
            agent,
            worker.state,
            worker.cause,
            worker.id,
            order.host,
            None,
            order.cwd,
            shift.spent,
        )


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
