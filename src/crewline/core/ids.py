"""Random ids such as `m-7hq2k9x4ab`, so that devices can mint them without asking each other."""

import re
from collections.abc import Mapping
from random import Random
from typing import TypeVar

from crewline.core.errors import Refusal
from crewline.core.text import listed, quoted

Found = TypeVar("Found")

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # no i, l, o or u: they are misread
_LENGTH = 12


def new_id(prefix: str, random: Random) -> str:
    bits = random.getrandbits(5 * _LENGTH)
    return f"{prefix}-" + "".join([_ALPHABET[bits >> 5 * i & 31] for i in range(_LENGTH)])


def id_prefix(prefix: str, typed: str) -> str | None:
    """What was typed as the start of an id, with or without its `m-`; None if it can't be one."""
    found = re.fullmatch(rf"(?:{prefix}-)?([a-z0-9]{{1,{_LENGTH}}})", typed.strip().lower())
    return f"{prefix}-{found[1]}" if found else None


def only_match(found: Mapping[str, Found], typed: str, if_none: str) -> Found:
    """What was meant, among those, by id, that the start of an id has found."""
    if not found:
        raise Refusal("unknown", if_none)
    if len(found) > 1:
        choices = listed(found, 5)
        raise Refusal("ambiguous", f"{quoted(typed)} may be {choices}. Give more of the id.")
    return next(iter(found.values()))
