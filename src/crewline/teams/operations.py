"""The operations of `crewline team` and `crewline pair`. No tool reaches them.

What only looks, and what must work without a key or a relay, is here. The rest is in `teaming` and
`pairing`, which come with the network.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Line, Request, Short, Word
from crewline.core.teams import Device, Json, Pairing, Team, Trust
from crewline.core.text import listed, quoted
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call

if TYPE_CHECKING:
    from crewline.teams.service import Teams

MAX_RELAYS = 8
_SHORTEST_MARK = 4


class Named(Request):
    device: Short | None = None
    """What this device is to be called."""


class Invite(Request):
    hours: Annotated[float, Field(gt=0, le=168)] = 24
    uses: Annotated[int, Field(ge=1, le=256)] = 10


class Create(Named, Invite):
    name: Short
    relay: Line


class Join(Named):
    code: Short
    password: Short
    relay: Line


class Leave(Request):
    force: bool = False


class Other(Request):
    other: Line


class Trusting(Other):
    level: Annotated[Trust, Word]


class Reach(Named):
    relays: Annotated[list[Line], Field(max_length=MAX_RELAYS)] = Field(default_factory=list)


class Approach(Reach, Other):
    name: Short | None = None


def operations(teams: "Teams") -> dict[str, Operation]:
    def own(request: type[Request], run: Callable[[Call, Any], Awaitable[object]]) -> Operation:
        return Operation(request, run, operator_only=True)

    return {
        "team.show": Operation(Request, partial(_show, teams)),
        "team.create": own(Create, lambda *given: teams.network.teaming.create(*given)),
        "team.invite": own(Invite, lambda *given: teams.network.teaming.invite(*given)),
        "team.join": own(Join, lambda *given: teams.network.teaming.join(*given)),
        "team.trust": own(Trusting, partial(_trust, teams)),
        "team.remove": own(Other, lambda *given: teams.network.teaming.remove(*given)),
        "team.leave": own(Leave, partial(_leave, teams)),
        "pair.self": Operation(Request, lambda *given: teams.network.pairs.itself(*given)),
        "pair.list": Operation(Request, partial(_pairs, teams)),
        "pair.discover": own(Reach, lambda *given: teams.network.pairs.discover(*given)),
        "pair.knock": own(Approach, lambda *given: teams.network.pairs.knock(*given)),
        "pair.add": own(Approach, lambda *given: teams.network.pairs.add(*given)),
        "pair.accept": own(Other, lambda *given: teams.network.pairs.accept(*given)),
        "pair.end": own(Other, partial(_end_pairing, teams)),
        "relays.check": Operation(Request, partial(_check, teams)),
    }


async def team_here(teams: "Teams", call: Call) -> Team:
    if team := teams.of((await teams.hub.identify(call)).project_id):
        return team
    raise Refusal(
        "unknown", "This project has no team. See `crewline team create` and `crewline team join`."
    )


def find(typed: str, among: list[Device], what: str) -> Device:
    """By name, by key, or by the start of its fingerprint."""
    from crewline.protocol.keys import fingerprint

    mark = "".join(typed.lower().replace(":", "-").replace("-", " ").split())

    def fits(device: Device) -> bool:
        starts = fingerprint(device.id).replace("-", "").startswith(mark)
        return device.id == mark or (starts and len(mark) >= _SHORTEST_MARK)

    # A name is the device's own choice, and must not pass for another's fingerprint.
    named = [each for each in among if names.name_key(each.name) == names.name_key(typed)]
    found = list({each.id: each for each in (*filter(fits, among), *named)}.values())
    if len(found) == 1:
        return found[0]
    choices = listed(f"{each.name} ({fingerprint(each.id)})" for each in found or among)
    if found:
        raise Refusal("ambiguous", f"{quoted(typed, 80)} may be {choices}. Give the fingerprint.")
    hint = f"There is {choices}." if among else "There is none at all."
    raise Refusal("unknown", f"{quoted(typed, 80)} is no {what}. {hint}")


def described(teams: "Teams", device: Device) -> Json:
    from crewline.protocol.keys import fingerprint

    state = "away" if teams.is_away(device.id) else "online"
    return {
        "name": device.name,
        "fingerprint": fingerprint(device.id),
        "key": device.id,
        "state": "this device" if device.id == teams.device else state,
        "trust": teams.trust(device.id),
        "pairing": device.pairing,
        "relays": teams.devices.relays(device.id),
        "seen_at": device.seen_at or None,
    }


def described_team(teams: "Teams", team: Team) -> Json:
    own = Device(teams.device, teams.name)
    others = (teams.devices[each] for each in team.members if each != teams.device)
    return {
        "name": team.name,
        "relay": team.relay,
        "members": [described(teams, each) for each in (own, *others)],
        "problems": teams.problems(),
        "dropped": teams.dropped(),
    }


async def _show(teams: "Teams", call: Call, request: Request) -> Json:
    await teams.settled()
    return described_team(teams, await team_here(teams, call))


async def _trust(teams: "Teams", call: Call, request: Trusting) -> Json:
    def step() -> Json:
        device = find(request.other, teams.devices.linked(), "teammate or paired device")
        return described(teams, teams.devices.update(device.id, trust=request.level))

    return await teams.hub.transactions.commit(step)


async def _leave(teams: "Teams", call: Call, request: Leave) -> Json:
    team = await team_here(teams, call)
    try:
        await teams.network.teaming.withdraw(team)
        was_told = True
    except Refusal as refusal:
        if not request.force:
            advice = "With --force this device forgets the team, and a member must remove it."
            raise Refusal(refusal.code, f"{refusal.reason} {advice}") from None
        was_told = False
    await teams.hub.transactions.commit(lambda: teams.forget(team))
    return {"name": team.name, "was_told": was_told}


async def _pairs(teams: "Teams", call: Call, request: Request) -> list[Json]:
    await teams.settled()
    return [described(teams, each) for each in _in_pairing(teams)]


async def _end_pairing(teams: "Teams", call: Call, request: Other) -> Json:
    """It holds here at once. The other device is told if it can be."""
    device = find(request.other, _in_pairing(teams), "paired or knocking device")

    def step() -> None:
        teams.devices.update(device.id, pairing=Pairing.NONE, relays=(), trust=Trust.INFORM)
        teams.devices.review(device.id)

    await teams.hub.transactions.commit(step)
    try:
        was_told = device.pairing is Pairing.DECLINED or await teams.network.pairs.part(device)
    except Refusal:  # this device has lost its key
        was_told = False
    return {**described(teams, teams.devices[device.id]), "was_told": was_told}


async def _check(teams: "Teams", call: Call, request: Request) -> Json:
    await teams.settled()
    relays = await teams.network.round_trips() if teams.is_on_relays else []
    return {"relays": relays, "dropped": teams.dropped()}


def _in_pairing(teams: "Teams") -> list[Device]:
    return [each for each in teams.devices.all() if each.pairing is not Pairing.NONE]
