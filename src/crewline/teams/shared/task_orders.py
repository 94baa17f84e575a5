"""This device's tasks and commands, in the form in which a team's log carries them."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from crewline.core import board
from crewline.core.errors import Refusal
from crewline.core.shared import issues
from crewline.core.shared import tasks as rules
from crewline.core.shared.tasks import MAX_TEXT, Parcel, Step, Terms
from crewline.core.tasks import PersonMark, Task, TaskMove, TaskState
from crewline.core.text import listed
from crewline.core.views import Entry
from crewline.teams.shared.people import People

_WHOEVER_HOLDS_IT = (TaskMove.CLAIM, TaskMove.REPORT, TaskMove.ANSWER, TaskMove.CANCEL)


def fit_to_share(task: Task, tasks: Mapping[str, Task]) -> Task:
    """It no longer comes after those of this device's own tasks that are done."""
    earlier = [tasks[each] for each in task.after]
    own = [each for each in earlier if not each.is_shared]
    if unmet := [each.id for each in own if each.state is not TaskState.DONE]:
        reason = f"A shared task can't come after {listed(unmet)}, which only this device has."
        raise Refusal("invalid", f"{reason} Give those shared=true first.")
    return replace(task, after=tuple(each.id for each in earlier if each.is_shared))


def sharing(
    people: People, task: Task, log: list[Entry], parcel: Parcel | None, mark: PersonMark | None
) -> rules.Share:
    history = rules.abridged(
        Step(
            at=max(0, each.at + people.offset),
            actor=each.actor.partition("@")[0],
            move=TaskMove(each.what),
            text=(issues.heading(task.source, each.actor) + each.text)[:MAX_TEXT],
        )
        for each in log
        if each.what in tuple(TaskMove) and each.what != TaskMove.PLACE
    )
    for_team = replace(
        task,
        requester_id=people.person(task.requester_id),
        assignee=people.person(task.assignee),
        holder_id=people.person(task.holder_id),
        author_id=people.person(task.author_id),
        created_at=max(0, task.created_at + people.offset),
    )
    return rules.Share(
        task=Terms.of(for_team), history=history, parcel=parcel, needs_person=_sent(people, mark)
    )


def spelled(
    people: People,
    task: Task,
    command: board.Act | board.Edit | board.Park,
    parcel_follows: bool,
    mark: PersonMark | None,
) -> rules.Command:
    if isinstance(command, board.Act):
        # An agent's own standing is checked anyway. Others must not hit a holder they never saw.
        is_for_this_holder = (command.actor.is_operator or command.actor.is_crewline) and (
            command.move not in _WHOEVER_HOLDS_IT
        )
        holder = people.person(task.holder_id) if is_for_this_holder else None
        text = command.text[:MAX_TEXT]
        return rules.Act(task_id=task.id, move=command.move, text=text, holder=holder)
    assignee = None if command.assignee is None else people.person(command.assignee)
    if isinstance(command, board.Park):
        return rules.Park(
            task_id=task.id,
            text=command.text,
            assignee=assignee,
            parcel_follows=parcel_follows,
            needs_person=_sent(people, mark),
        )
    return rules.Edit.read({**asdict(command), "assignee": assignee})


def _sent(people: People, mark: PersonMark | None) -> rules.Mark | None:
    if mark is None:
        return None
    return rules.Mark(resume_at=mark.resume_at and max(0, mark.resume_at + people.offset))
