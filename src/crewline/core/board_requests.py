"""The arguments of the board's tools. As in `requests`, every description costs tokens."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from crewline.core.requests import AsList, Line, Paths, Request, Seconds, Short, Word
from crewline.core.rooms import MAX_MEMBERS

MAX_TASK_TEXT = 20_000
MAX_NOTE_TEXT = 20_000
MAX_QUESTIONS = 12

Ids = Annotated[list[Short], Field(max_length=100), AsList]
Lines = Annotated[list[Line], Field(max_length=20), AsList]
TaskText = Annotated[str, Field(max_length=MAX_TASK_TEXT)]


def _as_state(value: object) -> object:
    if not isinstance(value, str):
        return value
    word = value.strip().lower().replace("-", "_").replace(" ", "_")
    return {"cancelled": "canceled"}.get(word, word)


StateName = Annotated[
    Literal[
        "backlog",
        "blocked",
        "queued",
        "active",
        "needs_input",
        "review",
        "done",
        "failed",
        "canceled",
    ],
    BeforeValidator(_as_state),
]


class TasksRequest(Request):
    id: Short | None = Field(None, description="One task with its history")
    state: StateName | None = None
    all: bool = Field(False, description="Ended ones too")


class TaskRequest(Request):
    action: Annotated[
        Literal["create", "claim", "update", "release", "complete", "fail", "cancel", "send_back"],
        BeforeValidator(_as_state),
    ]
    id: Short | None = Field(None, description="Omit to claim the next")
    title: Annotated[str, Field(max_length=200)] | None = None
    text: TaskText = Field("", description="Request, progress, result or reason")
    assignee: Short | None = Field(None, description="Name, role:ROLE, human or nobody")
    after: Ids = Field([], description="Task ids")
    blocks: Ids = Field([])
    criteria: Lines | None = None
    files: Paths | None = None


class Asked(Request):
    text: Annotated[str, Field(min_length=1, max_length=4000)]
    options: Lines = Field([])
    multiple: bool = False

    @model_validator(mode="before")
    @classmethod
    def _as_models_type_it(cls, value: Any) -> Any:
        """Also a bare string, and the shape of hosts' own question tools."""
        if not isinstance(value, dict):
            return {"text": value}
        options = value.get("options") or []
        if isinstance(options, list):
            options = [each.get("label") if isinstance(each, dict) else each for each in options]
        return {
            "text": value.get("text") or value.get("question"),
            "options": options,
            "multiple": value.get("multiple") or value.get("multiSelect") or False,
        }


def _as_questions(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            pass  # a question that starts with a bracket
    return value if isinstance(value, list) else [value]


class AskHumanRequest(Request):
    questions: Annotated[
        list[Asked], Field(min_length=1, max_length=MAX_QUESTIONS), BeforeValidator(_as_questions)
    ]
    task_id: Short | None = None
    wait_seconds: Seconds = 0


class NotesRequest(Request):
    action: Annotated[Literal["list", "read", "write", "delete"], Word] | None = None
    topic: Short | None = None
    text: Annotated[str, Field(max_length=MAX_NOTE_TEXT)] = ""
    files: Paths = Field([])

    @property
    def meant(self) -> str:
        return self.action or ("write" if self.text else "read" if self.topic else "list")


class RoomRequest(Request):
    action: Annotated[Literal["list", "create", "invite", "leave", "mode"], Word] = "list"
    name: Short | None = None
    topic: Line = ""
    members: Annotated[list[Short], Field(max_length=MAX_MEMBERS), AsList] = Field([])
    mode: Annotated[Literal["digest", "push", "mute"], Word] | None = Field(
        None, description="For posts without your @name"
    )
