"""What all entries about shared things have in common: a version, an author, and bounds.

A person is `AGENT_ID:DEVICE` or `human:DEVICE`. The device of whoever gives an order is the one
that signed the entry, so no device can speak for another's people.
"""

from collections.abc import Iterable
from typing import Annotated, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crewline.core.errors import Refusal
from crewline.core.names import MAX_NAME, OPERATOR

VERSION = 1
"""Raised with any change to what an order does, here or in the rules that these call."""

_AGENT = "a-[0-9a-z]{12}"
_DEVICE = "[0-9a-f]{64}"
PERSON = f"(human|{_AGENT}):{_DEVICE}"


def id_of(prefix: str) -> object:
    return Field(pattern=f"^{prefix}-[0-9a-z]{{12}}$")


AgentId = Annotated[str, id_of("a")]
TaskId = Annotated[str, id_of("t")]
Device = Annotated[str, Field(pattern=f"^{_DEVICE}$")]
Person = Annotated[str, Field(pattern=f"^{PERSON}$")]
PersonOrNobody = Annotated[str, Field(pattern=f"^({PERSON})?$")]
Name = Annotated[str, Field(max_length=MAX_NAME)]
Time = Annotated[float, Field(ge=0, lt=2**40)]


class Wire(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, value: object) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError:
            raise Refusal("invalid", "It is not in the team's format.") from None


class Order(Wire):
    v: Annotated[int, Field(ge=VERSION, le=VERSION)] = VERSION
    id: Annotated[str, id_of("o")]
    by: Annotated[str, Field(pattern=f"^(human|crewline|{_AGENT})$")]
    names: Annotated[dict[Person, Name], Field(max_length=500)] = {}
    """What to call people of whom a device has not yet heard."""

    def author(self, device: str) -> str:
        return person(self.by, device)

    @property
    def is_operators(self) -> bool:
        return self.by == OPERATOR


Row = TypeVar("Row", bound=Wire)


class State(Generic[Row]):
    """Rows by key. An order that is refused changes none."""

    def __init__(self, rows: Iterable[tuple[str, Row]] = ()) -> None:
        self.rows = dict(rows)
        self._saved: dict[str, Row | None] = {}

    def check(self) -> None:
        """Refuse a state that no log leads to, and that the rules could not go on from."""

    def put(self, key: str, row: Row) -> None:
        self._saved.setdefault(key, self.rows.get(key))
        self.rows[key] = row

    def drop(self, key: str) -> None:
        self._saved.setdefault(key, self.rows.pop(key))

    def changes(self) -> dict[str, tuple[Row | None, Row | None]]:
        """Each row that has changed since `mark_saved`, as it was and as it is."""
        return {key: (row, self.rows.get(key)) for key, row in self._saved.items()}

    def mark_saved(self) -> None:
        self._saved = {}


def person(local_id: str, device: str) -> str:
    return f"{local_id}:{device}"


def device_of(who: str) -> str:
    return who.partition(":")[2]
