"""Rooms: who hears a post at once, when the rest get their digest, and the room's loop guard."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from crewline.core.errors import Refusal
from crewline.core.names import MAX_NAME, name_key
from crewline.core.text import quoted

MAX_ROOMS = 200
MAX_MEMBERS = 200
_LONGEST_DELAY = 15
"""In quiet periods. It is also the least time between two digests that wake one member."""


class Mode(StrEnum):
    """How a member gets the posts that don't mention it."""

    DIGEST = auto()
    PUSH = auto()
    MUTE = auto()


@dataclass(frozen=True, slots=True)
class Member:
    """How one agent hears a room. It is stored with that room."""

    mode: Mode
    seen: int
    """The place of the last post that it has had, in the order of messages."""


@dataclass(frozen=True, slots=True)
class Room:
    """A room, with its members and the count of its loop guard. It is stored."""

    id: str
    project_id: str
    name: str
    topic: str = ""
    mode: Mode = Mode.DIGEST
    """For new members."""
    latest: int = 0
    posts: int = 0
    """Since the last operator input, file edit or task change."""
    is_paused: bool = False
    members: Mapping[str, Member] = field(default_factory=dict)
    is_shared: bool = False
    """With the team, if there is one. A room that Crewline makes for its workers is not."""

    @property
    def address(self) -> str:
        return f"#{self.name}"


def room_name(typed: str) -> str:
    name = "-".join(name_key(typed).removeprefix("#").split())
    if not re.fullmatch(rf"\w[\w.-]{{0,{MAX_NAME - 1}}}", name):
        raise Refusal(
            "invalid",
            f"{quoted(typed, 40)} can't be a room. Use up to {MAX_NAME} letters, digits and "
            "dashes.",
        )
    return name


def with_members(room: Room, agent_ids: list[str]) -> Room:
    newcomers = dict.fromkeys(agent_ids, Member(room.mode, room.latest))
    members = {**newcomers, **room.members}
    if len(members) > MAX_MEMBERS:
        raise Refusal("full", f"A room has at most {MAX_MEMBERS} members.")
    return replace(room, members=members)


def without_members(room: Room, agent_ids: list[str]) -> Room:
    staying = {each: member for each, member in room.members.items() if each not in agent_ids}
    return replace(room, members=staying)


def with_mode(room: Room, agent_ids: list[str], mode: Mode) -> Room:
    """What was posted while a member was muted does not come later."""
    changed = {
        each: Member(mode, room.latest if member.mode is Mode.MUTE else member.seen)
        for each, member in room.members.items()
        if each in agent_ids
    }
    return replace(room, members={**room.members, **changed})


def caught_up(room: Room, agent_id: str) -> Room:
    member = replace(room.members[agent_id], seen=room.latest)
    return replace(room, members={**room.members, agent_id: member})


def after_post(room: Room, seq: int, *, by_operator: bool, limit: int | None) -> Room:
    """Count one post. The one that reaches the limit still goes through; the next does not."""
    if room.is_paused:
        return replace(room, latest=seq)
    posts = 0 if by_operator or limit is None else room.posts + 1
    is_paused = limit is not None and posts >= limit
    return replace(room, latest=seq, posts=posts, is_paused=is_paused)


def mentioned(text: str, names: list[str]) -> set[str]:
    """Those of `names` that follow an @. The longest fits first, so @ann-2 does not call ann."""
    if "@" not in text or not names:
        return set()
    by_key = {name_key(name): name for name in names}
    choices = "|".join(map(re.escape, sorted(by_key, key=len, reverse=True)))
    pattern = rf"(?<![\w@])@({choices})(?![.-]*\w)"
    return {by_key[key] for key in re.findall(pattern, name_key(f". {text}"))}


def digest_due(first_post: float, last_post: float, last_digest: float, quiet: float) -> float:
    """When the talk has paused, or has gone on for long, and not soon after the last digest."""
    longest = _LONGEST_DELAY * quiet
    return max(min(last_post + quiet, first_post + longest), last_digest + longest)
