"""The `task.import` operation: a plan or some issues become tasks, all of them or none."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import Field, TypeAdapter

from crewline.core.agents import Agent
from crewline.core.board import Create
from crewline.core.errors import Refusal
from crewline.core.plans import matching
from crewline.core.plans.items import MAX_ITEMS, Item, Plan, from_issue
from crewline.core.plans.matching import MAX_RECORDS, Matches, Record
from crewline.core.plans.reading import in_order, read_plan
from crewline.core.requests.basic import Request
from crewline.core.tasks import ENDED, SOURCE, Task
from crewline.core.text import listed
from crewline.core.views import Import, ImportedItem
from crewline.hub.agents import Roster
from crewline.hub.base import Call, HubPart, mint, operator_acts
from crewline.hub.board.board import Board, actor
from crewline.store.events import EventStore
from crewline.store.facts import FactStore

_RECORDS = TypeAdapter(list[Record], config={"defer_build": True})


class IssueRequest(Request):
    source: Annotated[str, Field(pattern=f"^{SOURCE}$")]
    title: Annotated[str, Field(max_length=2_000)] = ""
    text: str = ""
    closed: bool = False


class ImportRequest(Request):
    plan: str = ""
    name: Annotated[str, Field(max_length=4_096)] = ""
    """The plan's file, which tells its items from those of other plans."""
    issues: Annotated[list[IssueRequest], Field(max_length=MAX_ITEMS)] | None = None
    again: bool = False
    """Items whose tasks have ended get new ones."""
    dry_run: bool = False


class Importing(HubPart):
    """Remembers what it has imported for longer than the board keeps an ended task."""

    _facts: FactStore
    _history: EventStore
    _roster: Roster
    _board: Board

    @operator_acts("task.import")
    async def _import(self, call: Call, request: ImportRequest) -> Import:
        operator = await self._roster.identify(call)
        plan = await asyncio.to_thread(_read, request)
        return await self._transactions.once(
            call, Import, lambda: self._apply(operator, plan, request)
        )

    def _apply(self, operator: Agent, plan: Plan, request: ImportRequest) -> Import:
        key = f"imports:{operator.project_id}"
        records = {e.task_id: e for e in _RECORDS.validate_json(self._facts.get(key) or "[]")}
        tasks = self._board.in_project(operator.project_id)
        open_tasks = {task.id: task for task in tasks if task.state not in ENDED}
        shared = [self._record_of(task) for task in tasks if task.source and task.id not in records]
        name = request.name or mint(matching.UNNAMED)
        found = matching.match(plan.items, [*shared, *records.values()], name, open_tasks)
        known = found.known
        for item in plan.items if request.again else ():
            record = known.get(item.position)
            if record and not item.is_done and record.task_id not in open_tasks:
                records.pop(known.pop(item.position).task_id, None)

        new = [e for e in in_order(plan.items) if not (e.is_done or e.position in known)]
        ids = {position: record.task_id for position, record in known.items()}
        ids |= {item.position: mint("t") for item in new}
        notes = [*plan.notes, *self._notes(plan, found, new, open_tasks)]
        if not request.dry_run:
            for item in new:
                self._create(operator, item, plan, ids)
            for position, task_id in sorted(ids.items()):
                item = plan.items[position - 1]
                record = known.get(position) or Record.of(item, task_id, found.plan)
                records.pop(task_id, None)  # so that the longest unseen is forgotten first
                records[task_id] = record.seen_as(item, name)
            self._facts.put(key, _RECORDS.dump_json([*records.values()][-MAX_RECORDS:]).decode())
        return Import([self._view(e, plan, ids, known) for e in plan.items], notes)

    def _notes(
        self, plan: Plan, found: Matches, new: Sequence[Item], open_tasks: Mapping[str, Task]
    ) -> Iterator[str]:
        if gone := listed(each.task_id for each in found.dropped):
            way_out = "If an item was reworded or dropped, use `crewline task cancel ID`."
            yield f"Still on the board, but no longer in the plan: {gone}. {way_out}"
        others = open_tasks.keys() - {each.task_id for each in found.known.values()}
        namesakes = {open_tasks[each].title: each for each in others}
        if alike := listed(namesakes[item.title] for item in new if item.title in namesakes):
            yield f"A new item has the title of {alike}. If it is the same work, cancel one."
        awaited = {each for item in new for each in _open_before(item, plan)}
        earlier = (record.task_id for place, record in found.known.items() if place in awaited)
        if lost := listed(each for each in earlier if each not in self._board.tasks):
            yield f"Nothing waits for {lost}, which ended and left the board long ago."

    def _create(self, operator: Agent, item: Item, plan: Plan, ids: Mapping[int, str]) -> None:
        earlier = (ids[each] for each in _open_before(item, plan))
        task = Task(
            id=ids[item.position],
            project_id=operator.project_id,
            title=item.title,
            requester_id=operator.id,
            after=tuple(each for each in earlier if each in self._board.tasks),
            files=item.files,
            source=item.source,
        )
        self._board.run(Create(actor(operator), task, item.text))

    def _record_of(self, task: Task) -> Record:
        """For an issue that a teammate has imported."""
        text = "".join(each.text for each in self._history.history(task.id, 0))
        return Record.of(Item(0, task.title, text, source=task.source), task.id, "")

    def _view(
        self, item: Item, plan: Plan, ids: Mapping[int, str], known: Mapping[int, Record]
    ) -> ImportedItem:
        record = known.get(item.position)
        task = self._board.tasks.get(ids.get(item.position, ""))
        outcome = "known" if record else "skipped" if item.is_done else "new"
        return ImportedItem(
            position=item.position,
            line=item.line or None,
            source=item.source or None,
            title=item.title,
            text=item.text,
            after=list(item.after),
            files=list(item.files),
            outcome=outcome,
            id=record.task_id if record else task.id if task else None,
            state=task.state.value if task else None,
            differs=self._differences(item, plan, ids, known, task) if record and task else [],
        )

    def _differences(
        self,
        item: Item,
        plan: Plan,
        ids: Mapping[int, str],
        known: Mapping[int, Record],
        task: Task,
    ) -> list[str]:
        met = {ids.get(each) for each in item.after if plan.items[each - 1].is_done}
        met |= {ids[e] for e in item.after if e in known and ids[e] not in self._board.tasks}
        wanted = {ids[each] for each in _open_before(item, plan)} - met
        differs = {
            "title": matching.key_of(item.title) != matching.key_of(task.title),
            "text": matching.digest_of(item.text) != known[item.position].digest,
            "after": not item.source and wanted != set(task.after) - met,
            "files": not item.source and set(item.files) != set(task.files),
            "done": item.is_done and task.state not in ENDED,
        }
        return [name for name, is_so in differs.items() if is_so]


def _open_before(item: Item, plan: Plan) -> list[int]:
    """A ticked item counts as met."""
    return [each for each in item.after if not plan.items[each - 1].is_done]


def _read(request: ImportRequest) -> Plan:
    if request.issues is None:
        return read_plan(request.plan)
    if request.plan:
        raise Refusal("invalid", "Give a plan or issues, not both.")
    distinct = {each.source.casefold(): each for each in request.issues}.values()
    read = [
        from_issue(position, each.source, each.title, each.text, is_closed=each.closed)
        for position, each in enumerate(distinct, 1)
    ]
    items = tuple(item for each in read for item in each.items)
    return Plan(items, tuple(note for each in read for note in each.notes))
