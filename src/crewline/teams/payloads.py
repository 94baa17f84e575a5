"""What devices say to each other inside their envelopes. All of it is untrusted, so bounded."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.mail import MAX_TEXT_BYTES
from crewline.core.requests.basic import Line, Short
from crewline.core.requests.board import MAX_QUESTIONS
from crewline.core.shared.tasks import Criteria, Files, Text, Title
from crewline.core.tasks import SOURCE, TaskMove, TaskState
from crewline.core.teams import MAX_MEMBERS, Json
from crewline.core.text import one_line

MAX_AGENTS = 200
MAX_ITEMS = 200
MAX_LISTED = 10
MAX_EARLIER = 30
ON_DELEGATED_WORK = ("assignment", "amendment", "progress", "remark", "closed")


def _agent_name(name: str) -> str:
    return name if name == names.OPERATOR else names.checked_name(name)


def _sized(text: str) -> str:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise ValueError("is too long")
    return text


Number = Annotated[int, Field(ge=0, lt=2**53)]
Time = Annotated[float, Field(gt=-(2**40), lt=2**40)]
DeviceId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
MessageId = Annotated[str, Field(pattern=r"^m-[0-9a-z]{12}$")]
TaskId = Annotated[str, Field(pattern=r"^t-[0-9a-z]{12}$")]
Mark = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Name = Annotated[Short, AfterValidator(names.checked_name)]
Lines = Annotated[list[Line], Field(max_length=MAX_LISTED)]


class Payload(BaseModel):
    """Unknown fields are ignored, so that a later version can add some."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def read(cls, given: bytes | str | Json) -> Self:
        try:
            if isinstance(given, bytes | str):
                return cls.model_validate_json(given)
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors(include_input=False, include_url=False)[0]
            where = ".".join(map(str, problem["loc"]))
            reason = f"Another device sent a bad {cls.__name__}: {where} {problem['msg']}."
            raise Refusal("invalid", one_line(reason[:200])) from None

    def written(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


class Card(Payload):
    """Names an agent, or with the id `human` an operator."""

    id: Annotated[str, Field(pattern=r"^(a-[0-9a-z]{12}|human)$")]
    name: Annotated[Short, AfterValidator(_agent_name)]
    host: Short = "generic"
    team: Short | None = None
    project: Annotated[str, Field(pattern=r"^p-[0-9a-z]{12}$")] | None = None
    """Between paired devices, in place of a team: the id of its project on its own device."""


class Sighting(Card):
    """An agent as its device sees it now."""

    state: Literal["working", "waiting", "idle", "limited", "offline"] = "offline"
    seen_at: Time = 0
    cwd: Line = ""
    repository: Short = ""
    """The name of its project's main checkout. Release 0.1 neither sends nor reads it."""
    branch: Line = ""
    role: Short = ""
    goal: Line = ""
    summary: Line = ""
    summary_at: Time = 0
    working_on: Lines = []
    leases: Lines = []
    tasks: Annotated[list[TaskId], Field(max_length=MAX_LISTED)] = []
    unread: Number = 0
    reach: Short | None = None
    """If it keeps to its `project` or `machine`. Then nothing is said of its work."""
    takes_mail: bool | None = None
    """False if its policy is `talk = off`."""


class Asked(Payload):
    """One of the questions in a post."""

    text: Annotated[str, Field(min_length=1, max_length=4000)]
    options: Annotated[list[Line], Field(max_length=20)] = []
    multiple: bool = False


class Post(Payload):
    """A message, for one recipient."""

    type: Literal["post"] = "post"
    id: MessageId
    sender: Card
    recipient: Card
    to_all: bool = False
    kind: Literal["message", "question", "update"]
    text: Annotated[str, AfterValidator(_sized)]
    sent_at: Time
    topic: Short | None = None
    reply_to: MessageId | None = None
    task_id: TaskId | None = None
    level: Literal["info", "warn", "error"] | None = None
    at_idle: bool = False
    progress: Number = 0
    """Changes when the sender has done something that the loop guard counts as progress."""
    questions: Annotated[list[Asked], Field(min_length=1, max_length=MAX_QUESTIONS)] | None = None
    """For an operator: the text in its parts, with their options."""


class Report(Payload):
    """What has become of a message on its recipient's device."""

    type: Literal["report"] = "report"
    id: MessageId
    recipient: Short
    state: Literal["unread", "read", "answered", "replaced", "refused"]
    why: Short = ""


class Again(Payload):
    """Its sender has lost mail that it had confirmed, and asks for all that it has not read."""

    type: Literal["again"] = "again"


class Closed(Payload):
    """A question that went to both devices' operators waits for this one no more."""

    type: Literal["closed"] = "closed"
    id: MessageId
    why: Short
    unused: bool = False
    """This device's operator has answered, and that did not count."""


class OnTask(Payload):
    """Of a task that is delegated to a paired device. Its sender's numbers on that task rise."""

    task_id: TaskId
    round: Number
    number: Number = 0


class Terms(Payload):
    title: Title
    text: Text = ""
    criteria: Criteria = ()
    files: Files = ()


class Earlier(Payload):
    """A step of a task's history, on the word of its requester's device."""

    name: Short
    move: TaskMove
    text: Text


class Assignment(OnTask):
    """It begins a round."""

    type: Literal["assignment"] = "assignment"
    requester: Card
    assignee: Card
    terms: Terms
    source: Annotated[str, Field(pattern=f"^{SOURCE}$")] | None = None
    earlier: Annotated[list[Earlier], Field(max_length=MAX_EARLIER)] = []


class Amendment(OnTask):
    """What has been done to a task on its requester's device."""

    type: Literal["amendment"] = "amendment"
    move: Literal["reported", "edited", "canceled"]
    by: Card | None = None
    text: Text = ""
    terms: Terms | None = None


class Progress(OnTask):
    """What has been done to the copy, and how it then stands."""

    type: Literal["progress"] = "progress"
    by: Card
    move: TaskMove
    text: Text = ""
    state: TaskState
    holder: Card | None = None
    assignee: Card | None = None


class Remark(OnTask):
    """Why nobody has begun."""

    type: Literal["remark"] = "remark"
    why: Short
    code: Short = ""


class Batch(Payload):
    """Items in their sender's order, numbered from `first`. None before `floor` will come again."""

    type: Literal["batch"] = "batch"
    floor: Number
    first: Number
    items: Annotated[list[Json], Field(min_length=1, max_length=MAX_ITEMS)]
    ahead: Time
    """The relay's clock less the sender's, by which the sender's times are put right."""
    confirmed: Number = 0
    """The number that the recipient has last confirmed to the sender."""


class Pulse(Payload):
    """A sign of life. `have` confirms the recipient's items up to that number."""

    type: Literal["pulse"] = "pulse"
    number: Number
    name: Name
    have: Number
    ahead: Time
    took: Short = ""
    """The tag of the item at `have`."""
    confirmed: Number = 0
    is_paired: bool = False
    delegates: bool = False
    """Its sender knows the items on delegated work."""
    wants_answer: bool = False
    agents: Annotated[list[Sighting], Field(max_length=MAX_AGENTS)] | None = None


class Word(Payload):
    """A knock, or the end of a pairing."""

    type: Literal["knock", "parting"]
    number: Number
    name: Name


class Letter(Payload):
    says: Annotated[Batch | Pulse | Word, Field(discriminator="type")]


class Record(Payload):
    """An entry of a team's log."""

    id: Annotated[str, Field(pattern=r"^e-[0-9a-z]{12}$")]
    number: Number
    kind: Short
    body: Json
    follows: tuple[Number, Mark] | None = None
    """The place and mark of the latest entry that its author had read."""


class Stamp(Payload):
    """An entry of a device's roll. It counts only as the next after the place `after`."""

    number: Number
    after: Number
    asks: bool = False
    """From a copy that has stopped, to learn whether the other is running."""


class Named(Payload):
    """Of a device that joins a team, or can be discovered."""

    name: Name


class Welcome(Payload):
    team: Annotated[Short, AfterValidator(names.plain_name)]


class Snapshot(Payload):
    epoch: Number
    at: Time
    members: Annotated[dict[DeviceId, Name], Field(max_length=MAX_MEMBERS)]
    applied: dict[DeviceId, Number]
    needs_new_key: bool = False
    halts: Annotated[tuple[DeviceId, ...], Field(max_length=MAX_MEMBERS)] = ()
    replicas: dict[Short, Any]

    def covers(self, applied: dict[str, int]) -> bool:
        return all(number <= self.applied.get(each, 0) for each, number in applied.items())
