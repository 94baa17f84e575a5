"""How a part of the hub says what it needs."""

from dataclasses import dataclass
from random import Random
from typing import TypeVar, dataclass_transform

from crewline.core.ids import new_id

Part = TypeVar("Part")

_RANDOM = Random()


@dataclass_transform(eq_default=False)
def part(kind: type[Part]) -> type[Part]:
    """The class's fields are all that it can reach. Its own state is set in `__post_init__`."""
    return dataclass(eq=False, repr=False)(kind)


def mint(prefix: str) -> str:
    """A new id. `core` leaves the randomness to its caller."""
    return new_id(prefix, _RANDOM)
