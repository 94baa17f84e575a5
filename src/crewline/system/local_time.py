"""A time as this machine's people read it."""

from datetime import datetime

_LATEST = 2**37  # another device may name a later one than a date can hold


def moment(seconds: float) -> str:
    bounded = min(max(seconds, 0), _LATEST)
    return datetime.fromtimestamp(bounded).astimezone().strftime("%Y-%m-%d %H:%M %Z")
