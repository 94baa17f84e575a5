"""A brief as it travels. What comes from another device is text to read, and no more."""

from typing import Annotated

from pydantic import Field, ValidationError

from crewline.core.agents import Agent
from crewline.core.briefs import IN_PLACE, Brief, ConversationLog, InHand, Parked, Reason
from crewline.core.checkouts import Snapshot, in_short
from crewline.core.errors import Refusal
from crewline.core.leases import MAX_HELD, Lease, Scope
from crewline.core.requests.basic import Line, Short
from crewline.core.resources import Shape
from crewline.core.shared.leases import Want
from crewline.core.shared.orders import VERSION, Name, Time, Wire
from crewline.core.shared.tasks import Parcel, Title
from crewline.core.text import abridged, one_line
from crewline.core.workers import COMMAND, HOSTS
from crewline.hub.base import mint

MAX_TEXT, MAX_LEFT_OUT = 2_000_000, 4000
_NOT_ON_THE_WIRE = (Reason.MOVED, Reason.RELEASED)
"""Release 0.1 would refuse a brief with one of these."""

CommitId = Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})?$")]


class Packed(Wire):
    v: Annotated[int, Field(ge=VERSION, le=VERSION)] = VERSION
    agent_id: Annotated[str, Field(pattern="^(human|a-[0-9a-z]{12})$")] = "human"
    agent: Name = ""
    host: Short = ""
    reason: Reason = Reason.HANDED
    title: Title = ""
    text: Annotated[str, Field(max_length=MAX_TEXT)]
    resume_at: Time | None = None
    """In the relay's time."""
    needs_person: bool = False
    commit: CommitId = ""
    base: CommitId = ""
    branch: Line = ""
    leases: Annotated[tuple[Want, ...], Field(max_length=MAX_HELD)] = ()
    conversation: str = ""
    """Its entries, as lines of JSON. Release 0.1 neither sends nor reads them."""
    left_out: Annotated[str, Field(max_length=MAX_LEFT_OUT)] = (
        "anything that its brief lists as left out"
    )
    """What the snapshot lacks. Release 0.1 does not say."""


def packed(brief: Brief, text: str, conversation: str, clock_offset: float) -> bytes:
    snapshot, resume_at = brief.snapshot, brief.parked.resume_at
    leases = (each for each in brief.in_hand.leases if not each.resource.is_port)
    wire = Packed(
        agent_id=brief.agent_id,
        agent=brief.agent,
        host=brief.parked.own_host,
        reason=Reason.HANDED if brief.reason in _NOT_ON_THE_WIRE else brief.reason,
        title=brief.title[:200],
        text=text[:MAX_TEXT],
        resume_at=resume_at and resume_at + clock_offset,
        needs_person=brief.parked.needs_person,
        commit=snapshot.commit if snapshot else "",
        base=snapshot.base if snapshot else "",
        branch=snapshot.branch[:500] if snapshot else "",
        leases=tuple(map(Want.of, leases)),
        conversation=conversation,
        left_out=abridged(in_short(snapshot.left_out if snapshot else ()), MAX_LEFT_OUT),
    )
    return wire.model_dump_json().encode()


def opened(data: bytes) -> Packed:
    try:
        return Packed.model_validate_json(data)
    except ValidationError:
        raise Refusal("invalid", "It is not a brief, or needs a newer Crewline.") from None


def as_brief(
    wire: Packed, parcel: Parcel, author: Agent, bundle: str, now: float, clock_offset: float
) -> Brief:
    """It has no worktree, session or journal here."""
    host = wire.host if wire.host in HOSTS and wire.host != COMMAND else "generic"
    resume_at = wire.resume_at and wire.resume_at - clock_offset
    snapshot = Snapshot(wire.commit, wire.base, wire.branch, bundle, ())
    return Brief(
        id=parcel.brief_id,
        project_id=author.project_id,
        agent_id=author.id,
        agent=author.name,
        host=host,
        worktree="",
        reason=Reason.HANDED if wire.reason in IN_PLACE else wire.reason,
        created_at=now,
        conversation="",
        journal=ConversationLog(),
        session_notes={},
        in_hand=InHand(),
        title=one_line(wire.title),
        snapshot=snapshot if bundle and wire.commit else None,
        parked=Parked(own_host=host, resume_at=resume_at, needs_person=wire.needs_person),
        device=parcel.device,
        left_behind=one_line(wire.left_out),
    )


def leases_of(wire: Packed, author: Agent, *, is_trusted: bool) -> tuple[Lease, ...]:
    """An untrusted device can have its successor hold only paths in the work's own worktree."""
    return tuple(
        Lease(
            mint("l"),
            author.id,
            each.resource(author.project_id),
            each.scope if is_trusted else Scope.WORKTREE,
            each.ttl,
            each.note if is_trusted else "",
        )
        for each in wire.leases
        if is_trusted or each.shape is not Shape.NAME
    )
