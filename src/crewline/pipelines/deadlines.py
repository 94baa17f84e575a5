"""The time at which a night is to pause, as the operator types it."""

from crewline.accounts.times import read_time
from crewline.core.errors import Refusal
from crewline.core.text import quoted
from crewline.system.local_time import moment

_LONGEST = 7 * 86400


def read_deadline(typed: str, now: float) -> float | None:
    if not typed.strip():
        return None
    if (at := read_time(typed, now)) is None:
        way_out = "Give one such as 07:00, 7am, 8h or 2027-01-31 07:00."
        raise Refusal("invalid", f"{quoted(typed, 40)} is no time. {way_out}")
    if not now < at <= now + _LONGEST:
        raise Refusal("invalid", f"That is {moment(at)}. Give a time within the next 7 days.")
    return at
