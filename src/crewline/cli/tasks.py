"""`crewline tasks` and `task`."""

import math
import time
from typing import Annotated, Any

from crewline.bridge.connection import MAX_WAIT
from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Group, text_or_input
from crewline.cli.calling import call
from crewline.cli.importing import import_tasks
from crewline.cli.terminal import age, exit_if_json, print_passage, print_table, say
from crewline.core.errors import Refusal
from crewline.core.views import TaskInfo, Waited
from crewline.core.wording import for_person, standing

commands = Group()
task_commands = commands.subgroup("task", "Create, assign, move or end one task.")

Id = Annotated[str, typer.Argument(help="A task's id, or the start of it.", metavar="ID")]
Words = Annotated[str, typer.Argument(help="What to say with it; - reads standard input.")]
After = Annotated[list[str] | None, typer.Option(help="A task that must be done first.")]
Criteria = Annotated[list[str] | None, typer.Option(help="What must hold when it is done.")]
Files = Annotated[list[str] | None, typer.Option(help="A file that it concerns.")]
State = Annotated[str, typer.Argument(help="backlog, queued, review, done, failed or canceled.")]
Patience = Annotated[float | None, typer.Option("--wait", help="Give up after this long.")]
Shared = Annotated[bool, typer.Option("--shared", help="Put it on the team's board.")]
_ASSIGNEE = "A name, role:ROLE, human or nobody."


@commands.command()
def tasks(
    state: Annotated[str | None, typer.Option(help="Only tasks in this state.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Ended ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the board."""
    found = call("tasks", list[TaskInfo], state=state, all=everything)
    exit_if_json(as_json, found)
    rows = [
        [
            task.id,
            task.title,
            f"{task.state}, {for_person(task.resume_time)}" if task.needs_person else task.state,
            task.assignee or "",
            task.requester,
            age(task.changed_at),
            ", ".join(task.blocked_by),
        ]
        for task in found
    ]
    headings = ["Task", "Title", "State", "Assignee", "From", "Since", "Blocked by"]
    print_table(headings, rows, 'No tasks. Add one with `crewline task create "TITLE"`.')


@task_commands.command()
def show(task_id: Id, as_json: AsJson = False) -> None:
    """Show a task with its history."""
    (task,) = call("tasks", list[TaskInfo], id=task_id)
    exit_if_json(as_json, task)
    facts = [
        ("state", standing(task)),
        ("from", task.requester),
        ("source", task.source or ""),
        ("worktree", task.worktree or ""),
        ("shared", "with the team" if task.shared else ""),
        ("review", "you accept its result" if task.needs_review else ""),
        *(("after", each) for each in task.after),
        *(("done when", each) for each in task.criteria),
        *(("file", each) for each in task.files),
    ]
    print_table([task.id, task.title], [fact for fact in facts if fact[1]], "")
    for entry in task.history:
        print_passage(f"{entry.actor} {entry.what}", f"{age(entry.at)} ago", entry.text)
    for brief in task.briefs:
        say(f"Read its brief with `crewline briefs {brief.id}`.")


@task_commands.command()
def create(
    title: Annotated[str, typer.Argument(help="What is to be done, in a line.")],
    text: Words = "",
    assignee: Annotated[str | None, typer.Option("--assignee", "--to", help=_ASSIGNEE)] = None,
    after: After = None,
    criterion: Criteria = None,
    file: Files = None,
    backlog: Annotated[bool, typer.Option("--backlog", help="Nobody may start it yet.")] = False,
    review: Annotated[bool, typer.Option("--review", help="You accept its result.")] = False,
    shared: Shared = False,
    as_json: AsJson = False,
) -> None:
    """Put a task on the board. An idle assignee is woken for it."""
    _change(
        "task.create",
        as_json,
        action="create",
        title=title,
        text=text_or_input(text),
        assignee=assignee,
        after=after,
        criteria=criterion,
        files=file,
        backlog=backlog,
        review=review,
        shared=shared,
    )


task_commands.command("import")(import_tasks)


@task_commands.command()
def assign(
    task_id: Id, assignee: Annotated[str, typer.Argument(help=_ASSIGNEE)], as_json: AsJson = False
) -> None:
    """Give a task to somebody else. Whoever holds it is told to stop."""
    _change("task", as_json, action="update", id=task_id, assignee=assignee)


@task_commands.command()
def update(
    task_id: Id,
    text: Words = "",
    title: Annotated[str | None, typer.Option(help="A new title.")] = None,
    description: Annotated[
        str | None, typer.Option(help="A new description; - reads standard input.")
    ] = None,
    after: After = None,
    not_after: Annotated[list[str] | None, typer.Option(help="A task to wait for no more.")] = None,
    criterion: Criteria = None,
    file: Files = None,
    shared: Shared = False,
    as_json: AsJson = False,
) -> None:
    """Add to a task's history, which its holder hears, or change it."""
    terms = {"id": task_id, "title": title, "after": after, "criteria": criterion, "files": file}
    if description is None and not not_after:
        _change("task", as_json, action="update", text=text_or_input(text), shared=shared, **terms)
        return
    if text or shared:
        raise Refusal("invalid", "Give TEXT or --shared in a command of its own.")
    wording = None if description is None else text_or_input(description) or " "
    _change("task.edit", as_json, description=wording, not_after=not_after, **terms)


@task_commands.command()
def move(task_id: Id, state: State, text: Words = "", as_json: AsJson = False) -> None:
    """Move a task to another column. From blocked to queued, it stops waiting for others."""
    _change("task.move", as_json, id=task_id, state=state, text=text_or_input(text))


@task_commands.command()
def accept(task_id: Id, text: Words = "", as_json: AsJson = False) -> None:
    """Accept a task that is in review."""
    words = text_or_input(text)
    _change("task.move", as_json, id=task_id, state="done", only_from="review", text=words)


@task_commands.command()
def wait(task_id: Id, seconds: Patience = None) -> None:
    """Wait until a task has ended. Exits with 1 if it has not."""
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    while True:  # one call blocks for only so long
        left = max(0, min(deadline - time.monotonic(), MAX_WAIT))
        waited = call("wait", Waited, task_id=task_id, wait_seconds=left)
        if waited.done or left < MAX_WAIT:
            break
    say(waited.detail)
    raise typer.Exit(0 if waited.done else 1)


@task_commands.command()
def send_back(
    task_id: Id,
    text: Words = "",
    piece: Annotated[list[str] | None, typer.Option(help="In a run: a title, or all.")] = None,
    file: Files = None,
    to_stage: Annotated[str, typer.Option(help="In a run: the stage to return it to.")] = "",
    as_json: AsJson = False,
) -> None:
    """Return finished work to its author, saying what must change."""
    where = {"pieces": piece, "files": file, "to_stage": to_stage}
    _change("task", as_json, action="send_back", id=task_id, text=text_or_input(text), **where)


def _add_action(action: str, help_text: str) -> None:
    @task_commands.command(action, help=help_text)
    def act(task_id: Id, text: Words = "", as_json: AsJson = False) -> None:
        _change("task", as_json, action=action, id=task_id, text=text_or_input(text))


_add_action("cancel", "Cancel a task. Its holder hears at the next tool boundary.")
_add_action("claim", "Take a task yourself.")
_add_action("release", "Put a task that somebody holds back in the queue.")
_add_action("complete", "Mark a task as done.")
_add_action("fail", "Mark a task as failed.")


def _change(operation: str, as_json: bool, **arguments: Any) -> None:
    task = call(operation, TaskInfo, **arguments)
    exit_if_json(as_json, task)
    say(f"{task.id} is {standing(task)}. {task.outlook}".strip())
