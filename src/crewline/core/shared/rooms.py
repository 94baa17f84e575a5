"""A team's rooms. A room is known by its name, so two that were opened apart become one.

How a member hears a room, what it has seen and the loop guard are each device's own business.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from crewline.core.errors import Refusal
from crewline.core.mail import MAX_TEXT_BYTES
from crewline.core.names import OPERATOR, SYSTEM
from crewline.core.requests.basic import Line, Short
from crewline.core.rooms import MAX_MEMBERS, MAX_ROOMS, Mode, room_name
from crewline.core.shared.orders import Order, Person, State, TaskId, Time, Wire, device_of, id_of

MAX_POSTS = 1000
_POSTS_CHARACTERS = 4 * MAX_TEXT_BYTES
"""With `MAX_POSTS`: how much of its rooms' talk a team keeps for devices that catch up."""


def _spelled(name: str) -> str:
    if room_name(name) != name:
        raise ValueError
    return name


RoomName = Annotated[Short, AfterValidator(_spelled)]
MessageId = Annotated[str, id_of("m")]
Members = Annotated[tuple[Person, ...], Field(max_length=MAX_MEMBERS)]


class Hall(Wire):
    name: RoomName
    topic: Line
    mode: Mode
    members: Members


class Open(Wire):
    """Makes the room if there is none, and adds the members."""

    op: Literal["open"] = "open"
    room: RoomName
    topic: Line = ""
    mode: Mode = Mode.DIGEST
    members: Members = ()


class Leave(Wire):
    op: Literal["leave"] = "leave"
    room: RoomName
    members: Members


class Close(Wire):
    op: Literal["close"] = "close"
    room: RoomName


class Post(Wire):
    op: Literal["post"] = "post"
    room: RoomName
    id: MessageId
    kind: Literal["message", "question", "update"] = "message"
    text: Annotated[str, Field(max_length=MAX_TEXT_BYTES)]
    topic: Short | None = None
    reply_to: MessageId | None = None
    task_id: TaskId | None = None
    at_idle: bool = False
    calls: Members = ()
    """Those whom it mentions, since names differ from device to device."""


class Said(Wire):
    post: Post
    sender: Person
    at: Time
    place: Annotated[int, Field(ge=0, lt=2**62)]


Command = Open | Leave | Close | Post


class RoomOrder(Order):
    command: Annotated[Command, Field(discriminator="op")]


class Kept(Wire):
    """A room under `#name`, or a post under its id."""

    hall: Hall | None = None
    said: Said | None = None


class SharedRooms(State[Kept]):
    """A team's rooms, and their latest posts."""

    def hall(self, name: str) -> Hall | None:
        row = self.rows.get(f"#{name}")
        return row.hall if row else None

    def halls(self) -> list[Hall]:
        return [row.hall for row in self.rows.values() if row.hall]

    def posts(self) -> list[Said]:
        """The oldest first."""
        kept = (row.said for row in self.rows.values() if row.said)
        return sorted(kept, key=lambda each: each.place)

    def check(self) -> None:
        keys = [*(f"#{each.name}" for each in self.halls()), *(e.post.id for e in self.posts())]
        if sorted(keys) != sorted(self.rows) or len(keys) > MAX_ROOMS + MAX_POSTS:
            raise Refusal("invalid", "The rooms contradict themselves.")

    def play(self, order: RoomOrder, device: str, at: float) -> Said | None:
        command, author = order.command, order.author(device)
        hall, key = self.hall(command.room), f"#{command.room}"
        if order.by == SYSTEM:
            raise Refusal("invalid", "Crewline is in no room.")
        if isinstance(command, Open):
            self.put(key, Kept(hall=self._opened(hall, command)))
        elif hall is None:
            raise Refusal("unknown", f"{key} has been closed.")
        elif isinstance(command, Post):
            if not (order.is_operators or author in hall.members):
                raise Refusal("not_allowed", f"You are no longer in {key}.")
            return self._keep(command, author, at)
        elif isinstance(command, Leave):
            if not order.is_operators and any(device_of(e) != device for e in command.members):
                raise Refusal("not_yours", "Only an operator can do that for others.")
            staying = tuple(each for each in hall.members if each not in command.members)
            self.put(key, Kept(hall=hall.model_copy(update={"members": staying})))
        elif order.is_operators:
            self.drop(key)
        else:
            raise Refusal("not_yours", "Only an operator can close a room.")
        return None

    def _opened(self, hall: Hall | None, command: Open) -> Hall:
        if hall is None and len(self.halls()) >= MAX_ROOMS:
            raise Refusal("full", f"A team has at most {MAX_ROOMS} rooms.")
        hall = hall or Hall(name=command.room, topic=command.topic, mode=command.mode, members=())
        agents = (each for each in command.members if not each.startswith(OPERATOR))
        members = tuple(dict.fromkeys([*hall.members, *agents]))
        if len(members) > MAX_MEMBERS:
            raise Refusal("full", f"A room has at most {MAX_MEMBERS} members.")
        return hall.model_copy(update={"members": members})

    def _keep(self, post: Post, sender: str, at: float) -> Said:
        if post.id in self.rows:
            raise Refusal("conflict", f"{post.id} has been posted already.")
        earlier = self.posts()
        said = Said(post=post, sender=sender, at=at, place=earlier[-1].place + 1 if earlier else 0)
        self.put(post.id, Kept(said=said))
        size = sum(len(each.post.text) for each in (*earlier, said))
        for count, oldest in enumerate(earlier):
            if size <= _POSTS_CHARACTERS and len(earlier) - count < MAX_POSTS:
                break
            size -= len(oldest.post.text)
            self.drop(oldest.post.id)
        return said
