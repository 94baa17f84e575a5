"""How a part says what it needs."""

from dataclasses import dataclass
from random import Random
from typing import dataclass_transform

from crewline.core.ids import new_id

_RANDOM = Random()


@dataclass_transform(eq_default=False)
class Part:
    """Its fields are its constructor's arguments, and all that it can reach.

    Its own state is set in `__post_init__`.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(eq=False, repr=False)(cls)


def mint(prefix: str) -> str:
    """A new id. `core` leaves the randomness to its caller."""
    return new_id(prefix, _RANDOM)
