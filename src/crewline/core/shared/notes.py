"""A team's notes. Of two writes to one topic, the later in the log stands."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from crewline.core.errors import Refusal
from crewline.core.names import name_key
from crewline.core.requests.board import MAX_NOTE_TEXT, MAX_NOTES
from crewline.core.shared.orders import Device, Name, Order, State, Time, Wire
from crewline.core.shared.tasks import Files


def _spelled(topic: str) -> str:
    if topic != " ".join(topic.split()):
        raise ValueError
    return topic


Topic = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_spelled)]
Text = Annotated[str, Field(max_length=MAX_NOTE_TEXT)]


class Page(Wire):
    topic: Topic
    text: Text
    files: Files
    author: Name
    device: Device
    at: Time


class Write(Wire):
    op: Literal["write"] = "write"
    topic: Topic
    text: Text
    files: Files = ()
    author: Name
    only_if_new: bool = False
    """A note from before its device joined gives way to the team's."""
    first_at: Time = 0
    """Of a note that is put back after a fork. The rules don't read it."""


class Delete(Wire):
    op: Literal["delete"] = "delete"
    topic: Topic


class NoteOrder(Order):
    command: Annotated[Write | Delete, Field(discriminator="op")]


class SharedNotes(State[Page]):
    """A team's notes, by the key of their topic."""

    def check(self) -> None:
        is_sound = all(key == name_key(page.topic) for key, page in self.rows.items())
        if not is_sound or len(self.rows) > MAX_NOTES:
            raise Refusal("invalid", "The notes contradict themselves.")

    def play(self, order: NoteOrder, device: str, at: float) -> None:
        command = order.command
        key = name_key(command.topic)
        if isinstance(command, Delete):
            if key in self.rows:
                self.drop(key)
        elif key not in self.rows and len(self.rows) >= MAX_NOTES:
            raise Refusal("full", f"A team has at most {MAX_NOTES} notes. Delete or merge some.")
        elif key not in self.rows or not command.only_if_new:
            written = command.model_dump(include={"topic", "text", "files", "author"})
            self.put(key, Page(**written, device=device, at=at))
