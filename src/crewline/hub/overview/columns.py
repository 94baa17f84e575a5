"""The board at a glance: the top of each state's column, however long it is."""

import asyncio
import heapq
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from crewline.core.requests.basic import Request, Short
from crewline.core.requests.board import MAX_TASK_TEXT
from crewline.core.tasks import Task, TaskState, move_to
from crewline.core.views import TaskInfo
from crewline.hub.agents import Roster
from crewline.hub.base import Call, Part, operator_looks
from crewline.hub.board import Board
from crewline.hub.overview.finding import SPAN
from crewline.store.events import EventStore

MAX_CARDS = 1000
_KEPT_SCANS = 4


class ColumnsRequest(Request):
    search: Short = ""
    limit: Annotated[int, Field(ge=0, le=MAX_CARDS)] = 30


@dataclass(frozen=True, slots=True)
class Column:
    total: int
    tasks: list[TaskInfo]
    moves: list[str]
    """The states to which the operator can move its tasks."""


@dataclass(slots=True)
class _Scan:
    """Which tasks' histories have each word, as far as they have been read."""

    tasks: dict[str, set[str]]
    seq: int = 0


class Columns(Part):
    """The `columns` operation."""

    _history: EventStore
    _roster: Roster
    _board: Board

    def __post_init__(self) -> None:
        self._scan_for = lru_cache(_KEPT_SCANS)(lambda *words: _Scan({w: set() for w in words}))

    @operator_looks("columns")
    async def columns(self, call: Call, request: ColumnsRequest) -> dict[str, Column]:
        """By state, the latest to change first. `search` looks in all that a task says."""
        project_id = (await self._roster.identify(call)).project_id
        tasks = self._board.in_project(project_id)
        if words := request.search.casefold().split():
            tasks = await self._matching(tasks, words)
        found: dict[TaskState, list[Task]] = {state: [] for state in TaskState}
        for task in tasks:
            found[task.state].append(task)

        def column(state: TaskState, tasks: list[Task]) -> Column:
            top = heapq.nlargest(request.limit, reversed(tasks), key=lambda task: task.changed_at)
            sample = Task("", "", "", "", state=state)
            moves = [target.value for target in TaskState if move_to(sample, target)]
            return Column(len(tasks), [self._board.view(task) for task in top], moves)

        return {state.value: column(state, tasks) for state, tasks in found.items()}

    async def _matching(self, tasks: list[Task], words: list[str]) -> list[Task]:
        """In short spells, and a search that is repeated reads only what has happened since."""
        scan, found = self._scan_for(*words), []
        while rows := self._history.starts_after(scan.seq, SPAN, MAX_TASK_TEXT):
            for _, _, entry in rows:
                for word in filter(entry.text.casefold().__contains__, words):
                    scan.tasks[word].add(entry.subject)
            scan.seq = rows[-1][0]
            await asyncio.sleep(0)
        for start in range(0, len(tasks), 5 * SPAN):
            for task in tasks[start : start + 5 * SPAN]:
                terms = self._terms(task)
                if all(word in terms or task.id in scan.tasks[word] for word in words):
                    found.append(task.id)
            await asyncio.sleep(0)
        return list(filter(None, map(self._board.tasks.get, found)))

    def _terms(self, task: Task) -> str:
        who = task.holder_id or task.assignee or task.author_id
        name = self._roster.get(who).name if who in self._roster else who
        return " ".join([task.id, task.title, name, *task.criteria, *task.files]).casefold()
