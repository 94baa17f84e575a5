"""The arguments of `crewline team` and `crewline pair`."""

from typing import Annotated

from pydantic import Field

from crewline.core.requests.basic import Line, Request, Short, Word
from crewline.core.teams import Trust
from crewline.teams.devices import MAX_RELAYS


class Naming(Request):
    device: Short | None = None
    """What this device is to be called."""


class InviteRequest(Request):
    hours: Annotated[float, Field(gt=0, le=168)] = 24
    uses: Annotated[int, Field(ge=1, le=256)] = 10


class CreateRequest(Naming, InviteRequest):
    name: Short
    relay: Line


class JoinRequest(Naming):
    code: Short
    password: Short
    relay: Line


class TerminalRequest(Request):
    variables: dict[
        Annotated[str, Field(pattern="^(PATH|SSH_AUTH_SOCK|SSL_CERT_FILE|SSL_CERT_DIR)$")],
        Annotated[str, Field(max_length=32_768, pattern=r"^[^\x00]*$")],
    ] = Field(default_factory=dict)


class LeaveRequest(Request):
    force: bool = False


class Other(Request):
    other: Line


class Trusting(Other):
    level: Annotated[Trust, Word]


class Renaming(Other):
    name: Short | None = None


class Reach(Naming):
    relays: Annotated[list[Line], Field(max_length=MAX_RELAYS)] = Field(default_factory=list)


class Approach(Reach, Other):
    name: Short | None = None
