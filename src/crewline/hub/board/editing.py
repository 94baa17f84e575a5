"""`task.edit`: the operator changes a task's terms, its description among them."""

from typing import Annotated

from pydantic import Field

from crewline.core.board import Act, Edit
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Paths, Request, Short
from crewline.core.requests.board import Ids, Lines, TaskText
from crewline.core.tasks import REWORDED, TaskMove
from crewline.core.views import TaskInfo
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.base import Call, Part, operator_acts
from crewline.hub.board.board import Board, actor
from crewline.hub.board.tasking import Submitted, Tasking


class EditRequest(Request):
    """What is absent stays as it is. An empty list, or a blank description, wipes it."""

    id: Short
    title: Annotated[str, Field(max_length=200)] | None = None
    description: TaskText | None = None
    assignee: Short | None = None
    criteria: Lines | None = None
    files: Paths | None = None
    after: Ids = Field([])
    not_after: Ids = Field([])


class Editing(Part):
    _roster: Roster
    _activity: ActivityLog
    _board: Board
    _tasking: Tasking

    @operator_acts("task.edit")
    async def edit(self, call: Call, request: EditRequest) -> TaskInfo:
        return await self._tasking.change(call, "edit", lambda: self._edit(call, request))

    def _edit(self, call: Call, request: EditRequest) -> Submitted:
        board, operator = self._board, self._roster.caller(call)
        task = board.find(request.id, operator)
        after, dropped = (
            tuple(board.find(each, operator).id for each in typed)
            for typed in (request.after, request.not_after)
        )
        if request.title is not None and not request.title.strip():
            raise Refusal("invalid", "Give the task a title.")
        if task.is_shared and dropped:
            way_out = f"To waive them all: crewline task move {task.id} queued"
            raise Refusal("invalid", f"A shared task can't drop one dependency. {way_out}")
        edit = Edit(
            actor(operator),
            task.id,
            request.title and " ".join(request.title.split()),
            self._tasking.assignee(
                operator, request.assignee, is_shared=task.is_shared, or_paired=True
            ),
            None if request.criteria is None else tuple(request.criteria),
            None if request.files is None else tuple(request.files),
            after,
            not_after=dropped,
            is_reworded=request.description is not None,
        )
        if edit == Edit(edit.actor, task.id):
            raise Refusal("invalid", "Give something to change.")
        if self._tasking.must_share(task, edit.assignee):
            self._tasking.share(task)
        board.decide(edit)
        tickets = []
        if request.description is not None:
            text = request.description.strip()
            self._activity.record(task.project_id, "task", operator.id, REWORDED, task.id, text)
            if board.tasks[task.id].is_shared:  # the team's log can only add to a history
                news = f"The description now reads:\n{text}"
                tickets = board.submit(Act(edit.actor, task.id, TaskMove.REPORT, news))
        return Submitted(task.id, tickets + board.submit(edit))
