"""All that waits for the operator, gathered from where each thing lives."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crewline.core import names
from crewline.core.board import is_operators
from crewline.core.mail import DeliveryState
from crewline.core.tasks import ENDED, TaskState
from crewline.core.text import counted, listed
from crewline.core.views import Need
from crewline.hub.board.task_news import is_stuck

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_RESULT_CHARACTERS = 1000


def needs(hub: "Hub", project_id: str) -> list[Need]:
    return [
        *_questions(hub, project_id),
        *_tasks(hub, project_id),
        *(need for extension in hub.extensions for need in extension.needs(project_id)),
        *_stoppages(hub, project_id),
    ]


def _questions(hub: "Hub", project_id: str) -> Iterator[Need]:
    for ask in hub.asking.open.values():
        if ask.project_id == project_id:
            mail = hub.mail.message(ask.seq)
            asker = hub.roster.address(mail.sender_id, project_id)
            command = f"crewline answer {mail.id}"
            yield Need("question", mail.id, asker, mail.text, command, mail.task_id, ask.questions)


def _tasks(hub: "Hub", project_id: str) -> Iterator[Need]:
    for task in hub.board.in_project(project_id):
        is_due = task.state not in (*ENDED, TaskState.BACKLOG, TaskState.BLOCKED)
        if task.state is TaskState.REVIEW and not hub.roster.is_remote(task.requester_id):
            view = hub.board.view(task)
            author, command = view.assignee or view.requester, f"crewline task accept {task.id}"
            latest = hub.events.history(task.id, 1)[-1]
            result = latest.text[:_RESULT_CHARACTERS] if latest.actor == author else ""
            yield Need(
                "review", task.id, author, f"{task.title}\n{result}".strip(), command, task.id
            )
        elif is_stuck(hub, task):
            view = hub.board.view(task)
            text = f"{task.title}\nIt comes after {listed(view.blocked_by)}."
            command = f"crewline task move {task.id} queued"
            yield Need("blocked", task.id, view.requester, text, command, task.id)
        elif is_due and is_operators(task):
            requester, command = hub.board.view(task).requester, f"crewline task complete {task.id}"
            yield Need("task", task.id, requester, task.title, command, task.id)


def _stoppages(hub: "Hub", project_id: str) -> Iterator[Need]:
    def paused(parties: list[str], reason: str) -> Need:
        command = f"crewline guard resume {shlex.join(parties)}"
        return Need("paused", " and ".join(parties), names.SYSTEM, f"After {reason}.", command)

    for ids, reason in hub.guard.paused().items():
        if any(hub.roster.get(each).project_id == project_id for each in ids):
            yield paused([hub.roster.address(each, project_id) for each in ids], reason)
    for room in hub.rooms.all(project_id):
        if room.is_paused:
            yield paused([room.address], f"{room.posts} posts with no progress")
    for agent in hub.roster.all(project_id):
        if failed := hub.mail.count(agent.id, DeliveryState.FAILED):
            text = f"It could not be woken for {counted(failed, 'message')}."
            yield Need("undelivered", agent.name, names.SYSTEM, text, "crewline mail retry")
