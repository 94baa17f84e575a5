"""The arguments of the board's tools. As in `requests`, every description costs tokens."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from crewline.core.errors import Refusal
from crewline.core.hosts import HostName
from crewline.core.requests.basic import AsList, Line, Paths, Request, Seconds, Short, Word, as_list
from crewline.core.rooms import MAX_MEMBERS
from crewline.core.text import listed

MAX_TASK_TEXT = 20_000
MAX_NOTE_TEXT = 20_000
MAX_NOTES = 500
MAX_QUESTIONS = 12
MAX_OPEN_QUESTION = 1000
MAX_PIECES = 50

_STATES = {
    "cancelled": "canceled",
    "complete": "done",
    "completed": "done",
    "in_progress": "active",
    "pending": "queued",
    "todo": "queued",
}
_ACTIONS = {"assign": "update", "done": "complete", "finish": "complete", "start": "claim"}


def _one_of(synonyms: dict[str, str]) -> BeforeValidator:
    def as_word(value: object) -> object:
        if not isinstance(value, str):
            return value
        word = re.sub("[- ]", "_", value.strip().lower())
        return synonyms.get(word, word)

    return BeforeValidator(as_word)


def _also(*names: str) -> Any:
    """Unknown arguments are ignored, so what a model calls by another name would be lost."""
    return Field(validation_alias=AliasChoices(*names))


def _split_at_commas(items: object) -> object:
    if not isinstance(items, list):
        return items
    parts = (each.split(",") if isinstance(each, str) else [each] for each in items)
    return [part for some in parts for part in some if str(part).strip()]


_AtCommas = BeforeValidator(_split_at_commas)
Ids = Annotated[list[Short], Field(max_length=100), _AtCommas, AsList]
Members = Annotated[list[Short], Field(max_length=MAX_MEMBERS), _AtCommas, AsList]
Lines = Annotated[list[Line], Field(max_length=20), AsList]
TaskText = Annotated[str, Field(max_length=MAX_TASK_TEXT)]
TaskId = Annotated[Short | None, _also("id", "task_id", "taskId")]
_TEXT = ("text", "description", "result", "reason", "summary", "message", "content", "body")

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
    _one_of(_STATES),
]


class TasksRequest(Request):
    id: TaskId = Field(None, description="One task with its history, or a brief")
    query: Annotated[Line | None, _also("query", "search", "q")] = Field(
        None, description="Words to find in past conversations, briefs and tasks"
    )
    state: Annotated[StateName | None, _also("state", "status")] = None
    all: bool = Field(False, description="Ended ones too")
    offset: Annotated[int, Field(ge=0)] = 0


def _as_objects(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            pass  # a text that starts with a bracket
    return value if isinstance(value, list) else [value]


class PieceRequest(Request):
    title: Annotated[str, Field(min_length=1, max_length=200), _also("title", "name", "id")]
    text: Annotated[str, Field(max_length=4000), _also(*_TEXT)] = ""
    files: Paths = Field([])
    tier: Annotated[Short, Word] = ""
    after: Annotated[
        list[Annotated[str, Field(max_length=200), BeforeValidator(str)]],
        BeforeValidator(_as_objects),
        Field(max_length=50),
    ] = Field([])

    @model_validator(mode="before")
    @classmethod
    def _as_models_type_it(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {"title": value}
        return {key: each for key, each in value.items() if each not in (None, "")}


def _as_questions(value: object) -> object:
    """A list may also come as a text in Python's quotes, which `_as_objects` does not read."""
    found = _as_objects(value)
    return as_list(value) if found == [value] and isinstance(value, str) else found


def _label(option: object) -> object:
    """On one line, so that an option can't pass for several."""
    if isinstance(option, dict):
        option = option.get("label") or option.get("text") or option.get("value")
    return " ".join(option.split()) if isinstance(option, str) else option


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
            options = [_label(each) for each in options if each not in (None, "")]
        return {
            "text": value.get("text") or value.get("question"),
            "options": options,
            "multiple": value.get("multiple") or value.get("multiSelect") or False,
        }


class OpenQuestion(Asked):
    """One that comes with a result. It joins the task's history, so it is shorter."""

    text: Line

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len(self.in_words) > MAX_OPEN_QUESTION:
            reason = f"A question with its options has at most {MAX_OPEN_QUESTION:,} characters."
            raise Refusal("too_large", f"{reason} Shorten it, or use ask_human.")
        return self

    @property
    def in_words(self) -> str:
        return f"{self.text} Options: {'; '.join(self.options)}" if self.options else self.text


class TaskRequest(Request):
    action: Annotated[
        Literal["create", "claim", "update", "release", "complete", "fail", "cancel", "send_back"],
        _one_of(_ACTIONS),
    ]
    id: TaskId = Field(None, description="Omit to claim the next")
    title: Annotated[str | None, Field(max_length=200), _also("title", "subject")] = None
    text: Annotated[TaskText, _also(*_TEXT)] = Field(
        "", description="Request, progress, result or reason"
    )
    assignee: Annotated[Short | None, _also("assignee", "to", "owner")] = Field(
        None, description="Name, role:ROLE, human or nobody"
    )
    after: Annotated[Ids, _also("after", "depends_on", "blocked_by")] = Field(
        [], description="Task ids"
    )
    blocks: Ids = Field([])
    shared: bool = Field(False, description="With the team")
    criteria: Lines | None = None
    files: Paths | None = None
    questions: Annotated[
        list[OpenQuestion], Field(max_length=MAX_QUESTIONS), BeforeValidator(_as_questions)
    ] = Field([])
    pieces: Annotated[
        list[PieceRequest], Field(max_length=MAX_PIECES), BeforeValidator(_as_objects)
    ] = Field([], description="In pipelines")
    to_stage: Short = ""

    @property
    def in_words(self) -> str:
        """Its text for a task's history, with the lists that came with it."""
        lines = [self.text, f"Files: {listed(self.files, 100)}" if self.files else ""]
        lines += (f"Piece: {each.title}. {each.text}".strip()[:400] for each in self.pieces)
        lines += (f"Question: {each.in_words}" for each in self.questions)
        return "\n".join(filter(None, lines))


class AskHumanRequest(Request):
    questions: Annotated[
        list[Asked], Field(min_length=1, max_length=MAX_QUESTIONS), BeforeValidator(_as_objects)
    ]
    task_id: Short | None = None
    wait_seconds: Seconds = 0

    @model_validator(mode="before")
    @classmethod
    def _one_question_unwrapped(cls, value: dict[str, Any]) -> dict[str, Any]:
        is_unwrapped = "questions" not in value and value.keys() & {"question", "text"}
        return {**value, "questions": [value]} if is_unwrapped else value


class NotesRequest(Request):
    action: Annotated[Literal["list", "read", "write", "delete"], Word] | None = None
    topic: Annotated[Short | None, _also("topic", "title", "name")] = None
    text: Annotated[str, Field(max_length=MAX_NOTE_TEXT), _also("text", "content", "body")] = ""
    files: Paths = Field([])

    @property
    def meant(self) -> str:
        return self.action or ("write" if self.text else "read" if self.topic else "list")


class RoomRequest(Request):
    action: Annotated[Literal["list", "create", "invite", "leave", "mode"], Word] = "list"
    name: Annotated[Short | None, _also("name", "room")] = None
    topic: Line = ""
    members: Members = Field([])
    mode: Annotated[Literal["digest", "push", "mute"], Word] | None = Field(
        None, description="For posts without your @name"
    )


class HandoffRequest(Request):
    to: Short = Field("fresh", description="fresh (new session, same agent), queue, team or a name")
    title: Annotated[str, Field(max_length=200)] = ""
    text: Annotated[TaskText, _also(*_TEXT)] = Field(
        "", description="Progress, decisions, dead ends, next step"
    )
    resume_at: Short | None = Field(None, description="ISO time, or as in: in 2h")
    needs_person: bool = False
    watch: bool = Field(False, description="Have a worker resume it")


class SpawnRequest(Request):
    text: Annotated[TaskText, _also(*_TEXT)] = Field(description="The whole task")
    title: Annotated[str, Field(max_length=200)] = ""
    host: Annotated[HostName, Word] | None = None
    persona: Short | None = Field(None, description="dev, qa, reviewer, product or the project's")
    branch: Short | None = Field(None, description="Gives it a worktree")
