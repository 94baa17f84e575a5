"""The operator's operations for reading work and sending it back."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from crewline.core.diffs import Comment, Diff, objections
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request, Short
from crewline.core.requests.board import MAX_TASK_TEXT, TaskRequest, TaskText
from crewline.core.tasks import ENDED, Task, TaskState
from crewline.core.text import listed, token
from crewline.git import diffs
from crewline.hub.agents import Roster
from crewline.hub.base import Call, HubPart, operator_acts, operator_looks
from crewline.hub.board import Board, Tasking
from crewline.pipelines.operations import RunOperations, RunRequest
from crewline.pipelines.reports import Reports
from crewline.pipelines.run import Run, StageRun
from crewline.pipelines.service import Runs
from crewline.review.submissions import Submissions
from crewline.store.submissions import SubmissionStore

MAX_COMMENTS = 100


class DiffRequest(Request):
    id: Short
    """A task or a run."""
    number: Annotated[int, Field(ge=1)] | None = None
    """Which of a task's results, if not its latest."""


class SendBackRequest(Request):
    id: Short
    text: TaskText = ""
    comments: Annotated[list[Comment], Field(max_length=MAX_COMMENTS)] = Field([])
    to: Annotated[list[int], Field(max_length=1000)] = Field([])
    """In a run, the jobs that get `text`. Else it goes with the comments."""
    commit: Short = ""
    """In a run, the one whose lines the comments are on."""


@dataclass(frozen=True, slots=True)
class Author:
    number: int
    title: str
    agent: str


@dataclass(frozen=True, slots=True)
class Review:
    diff: Diff
    number: int | None = None
    """Of the result with which it was stored. With neither this nor a commit, it may change."""
    results: list[float] = field(default_factory=list)
    """When each of its task's results came."""
    authors: list[Author] = field(default_factory=list)
    """Of a run's work."""


class ReviewOperations(HubPart):
    """A run's sign-off stands for the whole run."""

    _store: SubmissionStore
    _roster: Roster
    _board: Board
    _tasking: Tasking
    _runs: Runs
    _finder: RunOperations
    _reports: Reports
    _submissions: Submissions

    @operator_looks("review.diff")
    async def diff(self, call: Call, request: DiffRequest) -> Review:
        subject, commit = await self._transactions.commit(lambda: self._find(call, request.id))
        if isinstance(subject, Run):
            ignore = self._settings.items("handoff.ignore_files", subject.project_id)
            ends = subject.base, commit or f"refs/heads/{subject.branch}"
            diff = await asyncio.to_thread(diffs.of_commits, subject.checkout, *ends, ignore)
            authors = [Author(job.number, job.title, job.author) for job in _authors(subject)]
            return Review(diff, authors=authors)
        results = self._store.times(subject.id)
        is_handed_in = subject.state in (TaskState.REVIEW, TaskState.DONE)
        if results and (request.number or is_handed_in):
            number = min(request.number or len(results), len(results))
            return Review(self._store.get(subject.id, number), number, results)
        if subject.state in ENDED:
            return Review(Diff(problem="No diff was kept when it ended."), results=results)
        author = self._roster.lookup(subject.holder_id or subject.author_id)
        try:
            return Review(await self._submissions.as_it_stands(subject, author), results=results)
        except Refusal as refusal:
            if not is_handed_in:
                raise
            return Review(Diff(problem=refusal.reason))  # which can still be sent back

    @operator_acts("review.send_back")
    async def send_back(self, call: Call, request: SendBackRequest) -> str:
        comments = [each for each in request.comments if each.text.strip()]
        if not (text := objections(request.text, comments)):
            raise Refusal("invalid", "Say what must change, in words or in a comment on a line.")
        if len(text) > MAX_TASK_TEXT:
            size = f"{len(text):,} characters, and the limit is {MAX_TASK_TEXT:,}"
            raise Refusal("too_large", f"With the comments that is {size}. Shorten them.")
        run, _ = self._find(call, request.id)
        if isinstance(run, Task):
            words = TaskRequest.read({"action": "send_back", "id": run.id, "text": text})
            task = await self._tasking.task(call, words)
            return task.outlook or f"{task.id} is {task.state}."
        is_retry = self._transactions.has_result(call)
        words_for = {} if is_retry else await self._sorted(run, request, comments)

        def step() -> str:
            current = self._runs.by_id[run.id]
            outlook = self._reports.return_work(current, self._roster.caller(call), text, words_for)
            self._runs.save(current)
            return outlook

        return await self._transactions.once(call, str, step)

    def _find(self, call: Call, typed: str) -> tuple[Task | Run, str]:
        """For a sign-off also the commit that it is about."""
        if typed.startswith("r-"):
            return self._finder.find(call, RunRequest(id=typed)), ""
        task = self._board.find(typed, self._roster.caller(call))
        if (owner := self._runs.owner(task.id)) and owner[0].stage_of(owner[1]).is_human:
            return owner[0], owner[1].commit
        return task, ""

    async def _sorted(
        self, run: Run, request: SendBackRequest, comments: list[Comment]
    ) -> dict[int, str]:
        """What each job is told: the comments on its own lines, and any words that are for it."""
        authors, own = _authors(run), defaultdict[int, list[Comment]](list)
        for comment in comments:
            jobs = [job for job in authors if comment.path in job.files]
            if len(jobs) > 1 and request.commit.isalnum() and not comment.is_removed:
                where = run.checkout, request.commit, comment.path, comment.line
                found = set(await asyncio.to_thread(diffs.origins, *where))
                named = [job for job in jobs if job.task_id in found]
                jobs = named or [job for job in jobs if found.intersection(job.landed)] or jobs
            if not (jobs or request.to):
                reason = f"No job of {run.id} has changed {token(comment.path)}."
                raise Refusal("invalid", f"{reason} Choose who should get that comment.")
            for number in [job.number for job in jobs] or request.to:
                own[number].append(comment)
        if not {job.number for job in authors}.issuperset(request.to):
            raise Refusal("conflict", f"The jobs of {run.id} have changed. Look again.")
        hearers = request.to or list(own) or [job.number for job in authors if not authors[1:]]
        if not hearers:
            titles = listed(token(job.title) for job in authors)
            reason = f"Choose who it goes to: {titles}." if titles else "No agent has worked on it."
            raise Refusal("invalid", reason)
        told = {
            number: objections(request.text if number in hearers else "", own[number])
            for number in (*own, *hearers)
        }
        return {number: words for number, words in told.items() if words}


def _authors(run: Run) -> list[StageRun]:
    """Those that have changed files come first."""
    begun = (job for job in run.jobs if run.stage_of(job).persona and job.task_id)
    return sorted(begun, key=lambda job: not job.files)
