"""The one way in which Crewline says no."""

from typing import Literal

Code = Literal[
    "unknown",
    "ambiguous",
    "invalid",
    "too_large",
    "conflict",
    "not_yours",
    "not_allowed",
    "paused",
    "full",
    "unconfirmed",
]


class Refusal(Exception):
    """A request that was not carried out. `code` is for programs; `reason` names the way out."""

    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(code, reason)
        self.code: Code = code
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.code}: {self.reason}"
