"""The board at a glance: the top of each state's column, however long it is."""

import heapq
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from crewline.core.requests.basic import Request, Short
from crewline.core.tasks import Task, TaskState, move_to
from crewline.core.views import TaskInfo
from crewline.hub.agents import Roster
from crewline.hub.base import Call, Part, operator_looks
from crewline.hub.board import Board

MAX_CARDS = 1000


class ColumnsRequest(Request):
    search: Short = ""
    limit: Annotated[int, Field(ge=0, le=MAX_CARDS)] = 30


@dataclass(frozen=True, slots=True)
class Column:
    total: int
    tasks: list[TaskInfo]
    moves: list[str]
    """The states to which the operator can move its tasks."""


class Columns(Part):
    """The `columns` operation."""

    _roster: Roster
    _board: Board

    @operator_looks("columns")
    def columns(self, call: Call, request: ColumnsRequest) -> dict[str, Column]:
        """By state, the latest to change first. `search` looks in titles and ids."""
        words = request.search.casefold().split()
        found: dict[TaskState, list[Task]] = {state: [] for state in TaskState}
        for task in self._board.in_project(self._roster.caller(call).project_id):
            if not words or all(word in f"{task.id} {task.title}".casefold() for word in words):
                found[task.state].append(task)

        def column(state: TaskState, tasks: list[Task]) -> Column:
            top = heapq.nlargest(request.limit, reversed(tasks), key=lambda task: task.changed_at)
            sample = Task("", "", "", "", state=state)
            moves = [target.value for target in TaskState if move_to(sample, target)]
            return Column(len(tasks), [self._board.view(task) for task in top], moves)

        return {state.value: column(state, tasks) for state, tasks in found.items()}
