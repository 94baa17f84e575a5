"""Taking a task's diff as it is handed in, and keeping it with the result."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from crewline.core.agents import Agent
from crewline.core.board import Change
from crewline.core.diffs import Diff
from crewline.core.errors import Refusal
from crewline.core.tasks import Task, TaskMove
from crewline.git import diffs
from crewline.hub.agents import Roster
from crewline.hub.base import HubPart
from crewline.hub.board import Board
from crewline.jobs.service import Jobs
from crewline.pipelines.service import Runs
from crewline.store.events import EventStore
from crewline.store.submissions import SubmissionStore

_PATIENCE_SECONDS = 6
"""A client gives the hub 10 s to answer."""
_NOT_TAKEN = Diff(problem="No agent of this device handed it in.")


class Submissions(HubPart):
    """Git is asked just before a task is completed, since its worktree may then move on."""

    _store: SubmissionStore
    _history: EventStore
    _roster: Roster
    _board: Board
    _jobs: Jobs
    _runs: Runs

    def __post_init__(self) -> None:
        self._taken: dict[tuple[str, str], Diff] = {}
        """By task and agent, until the result is stored."""

    @asynccontextmanager
    async def handing_in(self, agent: Agent, task: Task) -> AsyncIterator[None]:
        """A diff that can't be had never keeps a task from being completed."""
        try:
            diff = await asyncio.wait_for(self.as_it_stands(task, agent), _PATIENCE_SECONDS)
        except TimeoutError:
            diff = Diff(problem=f"Git took over {_PATIENCE_SECONDS} s.")
        except (Refusal, OSError) as problem:
            diff = Diff(problem=str(problem))
        self._taken[task.id, agent.id] = diff
        try:
            yield
        finally:
            if not task.is_shared:  # whose result may come back from the team's log much later
                self._taken.pop((task.id, agent.id), None)

    def task_changed(self, change: Change) -> None:
        if change.move in (TaskMove.SUBMIT, TaskMove.COMPLETE):
            diff = self._taken.pop((change.task.id, change.actor_id), None)
            if diff or self._store.times(change.task.id):
                self._store.add(change.task.id, self._clock.now(), diff or _NOT_TAKEN)

    async def as_it_stands(self, task: Task, author: Agent | None) -> Diff:
        """A job is done in its own folder, wherever the session is that has claimed it."""
        job, owner = self._jobs.job(task.id), self._runs.owner(task.id)
        own = job.cwd if job and not job.is_watched else task.worktree
        if author and author.is_remote:  # and what was parked here before has none of their work
            raise Refusal("conflict", f"The work on {task.id} is on another device.")
        if not (worktree := own or (author.worktree if author else "")):
            raise Refusal("conflict", f"Nobody has worked on {task.id} on this device.")
        start = f"refs/heads/{owner[0].branch}" if owner else diffs.MAIN_CHECKOUT
        claim = self._history.first(task.id, TaskMove.CLAIM)
        ignore = self._settings.items("handoff.ignore_files", task.project_id)
        began = claim.at if claim else task.created_at
        return await asyncio.to_thread(diffs.of_worktree, worktree, start, began, ignore)
