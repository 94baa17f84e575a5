"""The kinds of a provider's refusal. `limits` has their rules, which a command need not load."""

from enum import StrEnum, auto


class Trouble(StrEnum):
    THROTTLE = auto()
    """Too many requests for the moment, or an overloaded provider."""
    LIMIT = auto()
    LOGIN = auto()
