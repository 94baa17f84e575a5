"""A team's leases, under the rules of `core.leases`.

Beside them are the leases that each device grants by itself. Those exclude nobody here: they are
kept so that agents on other devices can be warned.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crewline.core import leases, resources
from crewline.core.errors import Refusal
from crewline.core.leases import MAX_HELD, MAX_TTL, Ended, Ending, Event, Granted, Lease, Scope
from crewline.core.names import SYSTEM
from crewline.core.requests.basic import MAX_PATH, Line
from crewline.core.resources import Resource, Shape
from crewline.core.shared import orders
from crewline.core.shared.orders import Order, State, Wire, device_of, person

MAX_PER_DEVICE = 5 * MAX_HELD

LeaseId = Annotated[str, orders.id_of("l")]
LeaseIds = Annotated[tuple[LeaseId, ...], Field(max_length=MAX_PER_DEVICE)]
Path = Annotated[str, Field(max_length=4 * MAX_PATH)]


class Want(Wire):
    id: LeaseId
    shape: Shape
    text: Path
    scope: Scope
    ttl: Annotated[float, Field(gt=0, le=MAX_TTL)]
    note: Line = ""

    @classmethod
    def of(cls, lease: Lease) -> "Want":
        shape, text = lease.resource.shape, lease.resource.text
        terms = {"id": lease.id, "scope": lease.scope, "ttl": lease.ttl, "note": lease.note}
        return cls.read({**terms, "shape": shape, "text": text})

    @model_validator(mode="after")
    def _is_in_a_project(self) -> Self:
        if self.shape is Shape.NAME:
            if resources.as_name(self.text) != self.text or self.resource().is_port:
                raise ValueError
        elif self.text and {"", ".", ".."} & set(self.text.split("/")):
            raise ValueError
        elif self.shape is Shape.GLOB:
            resources.split_glob(self.text)
        return self

    def resource(self, project_id: str = "", worktree: str = "") -> Resource:
        label = f"{self.text}/**".lstrip("/") if self.shape is Shape.FOLDER else ""
        return Resource(self.shape, self.text, project_id, worktree, label=label)

    def lease(self, holder_id: str, expires_at: float = 0) -> Lease:
        return Lease(
            self.id, holder_id, self.resource(), self.scope, self.ttl, self.note, expires_at
        )


class Held(Wire):
    want: Want
    holder: orders.Person
    expires_at: orders.Time
    source: orders.Device | None = None
    """The device on whose word it rests, if it came in a snapshot."""


Wanted = Annotated[tuple[Want, ...], Field(min_length=1, max_length=MAX_HELD)]


class Acquire(Wire):
    op: Literal["acquire"] = "acquire"
    wanted: Wanted
    force: bool = False


class Announce(Wire):
    """Its device has granted or renewed these."""

    op: Literal["announce"] = "announce"
    wanted: Wanted


class Renew(Wire):
    op: Literal["renew"] = "renew"
    lease_ids: LeaseIds


class Release(Wire):
    op: Literal["release"] = "release"
    lease_ids: LeaseIds


class Transfer(Wire):
    op: Literal["transfer"] = "transfer"
    heir_id: orders.AgentId


Command = Acquire | Announce | Renew | Release | Transfer


class LeaseOrder(Order):
    command: Annotated[Command, Field(discriminator="op")]


class SharedLeases(State[Held]):
    """A team's leases by id, as stored rows and in the form that the rules take."""

    def __init__(self, rows: Iterable[tuple[str, Held]] = ()) -> None:
        super().__init__(rows)
        self.leases = {
            key: row.want.lease(row.holder, row.expires_at) for key, row in self.rows.items()
        }

    def check(self) -> None:
        if any(key != row.want.id for key, row in self.rows.items()):
            raise Refusal("invalid", "A lease contradicts itself.")

    def play(self, order: LeaseOrder, device: str, at: float) -> list[Event]:
        if order.by == SYSTEM:
            raise Refusal("invalid", "A lease needs a holder.")
        live = {key: each for key, each in self.leases.items() if each.expires_at > at}
        expired = [
            Ended(each, Ending.EXPIRED) for key, each in self.leases.items() if key not in live
        ]
        events = [*expired, *_effects(live, order.command, order.author(device), at)]
        for event in events:
            if isinstance(event, Granted):
                lease = event.lease
                self.leases[lease.id] = lease
                row = Held(want=Want.of(lease), holder=lease.holder_id, expires_at=lease.expires_at)
                self.put(lease.id, row)
            elif isinstance(event, Ended):
                del self.leases[event.lease.id]
                self.drop(event.lease.id)
        return events


def _effects(live: dict[str, Lease], command: Command, author: str, at: float) -> list[Event]:
    device = device_of(author)
    binding = leases.Table({key: each for key, each in live.items() if each.scope is Scope.TEAM})
    match command:
        case Acquire():
            wanted = _checked(live, command, author)
            others = (each for each in binding.leases.values() if each.holder_id != author)
            resources.check_effort([each.resource for each in wanted], (o.resource for o in others))
            return leases.decide(
                binding, leases.Acquire("", author, wanted, force=command.force), at
            )
        case Announce():
            wanted = _checked(live, command, author)
            return [Granted(replace(each, expires_at=at + each.ttl)) for each in wanted]
        case Renew():
            own = (key for key, each in live.items() if device_of(each.holder_id) == device)
            renewal = leases.Renew(tuple(sorted(set(command.lease_ids).intersection(own))))
            return leases.decide(binding, renewal, at)
        case Release():
            named = (live[key] for key in dict.fromkeys(command.lease_ids) if key in live)
            return [
                Ended(each, Ending.RELEASED)
                if device_of(each.holder_id) == device
                else Ended(each, Ending.TAKEN, author)
                for each in named
                if each.scope is Scope.TEAM or device_of(each.holder_id) == device
            ]
        case Transfer():
            heir = person(command.heir_id, device)
            return leases.decide(binding, leases.Transfer(author, heir), at)


def _checked(live: dict[str, Lease], command: Acquire | Announce, author: str) -> tuple[Lease, ...]:
    wanted, device = tuple(each.lease(author) for each in command.wanted), device_of(author)
    is_binding = isinstance(command, Acquire)
    for lease in wanted:
        former = live.get(lease.id)
        is_anothers = former and (
            is_binding or former.scope is Scope.TEAM or device_of(former.holder_id) != device
        )
        if is_anothers or (lease.scope is Scope.TEAM) != is_binding:
            raise Refusal("invalid", "A lease has another's id, or the wrong scope.")
    own = {key for key, each in live.items() if device_of(each.holder_id) == device}
    if len(own | {each.id for each in wanted}) > MAX_PER_DEVICE:
        raise Refusal("full", f"A device has at most {MAX_PER_DEVICE:,} leases in a team.")
    return wanted
