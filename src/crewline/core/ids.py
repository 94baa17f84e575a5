"""Random ids such as `m-7hq2k9x4ab`, so that devices can mint them without asking each other."""

import re
from random import Random

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # no i, l, o or u: they are misread
_LENGTH = 12


def new_id(prefix: str, random: Random) -> str:
    bits = random.getrandbits(5 * _LENGTH)
    return f"{prefix}-" + "".join([_ALPHABET[bits >> 5 * i & 31] for i in range(_LENGTH)])


def id_prefix(prefix: str, typed: str) -> str | None:
    """What was typed as the start of an id, with or without its `m-`; None if it can't be one."""
    found = re.fullmatch(rf"(?:{prefix}-)?([a-z0-9]{{1,{_LENGTH}}})", typed.strip().lower())
    return f"{prefix}-{found[1]}" if found else None
