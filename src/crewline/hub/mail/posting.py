"""A post in a room: who gets it at once, and the room's loop guard."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from crewline.core import rooms
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import Message
from crewline.core.rooms import Mode, Room
from crewline.core.text import counted, listed
from crewline.core.views import Receipt
from crewline.hub.agents.roster import operator_id

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


def room_addressed(
    hub: "Hub", sender: Agent, to: str | None, parent: Message | None
) -> Room | None:
    """A reply to a post goes to its room, unless it is addressed to somebody."""
    if to is None and parent and parent.room_id and hub.rooms.admits(parent.room_id, sender):
        to = parent.address
    if to is None or not to.lstrip().startswith("#"):
        return None
    room = hub.rooms.find(to, sender)
    if room.is_paused and not sender.is_operator and hub.settings.value("guard.enabled", sender):
        raise Refusal(
            "paused",
            f"{room.address} was paused after {room.posts} posts with no operator input, file edit "
            "or task change. The operator has been told. Go on with your own work.",
        )
    return room


def audience(
    hub: "Hub",
    room: Room,
    sender: Agent,
    text: str,
    parent: Message | None,
    calls: Collection[str] = (),
) -> list[Agent]:
    """Those who get a post as they would a message. What they missed before it goes first.

    A sender on another device knows people by other names, so its mentions come as `calls`.
    """
    everyone = (hub.roster.get(each) for each in (*room.members, operator_id(room.project_id)))
    others = [each for each in everyone if each.id != sender.id and hub.rooms.admits(room.id, each)]
    known_names = [] if sender.is_remote else [each.name for each in others]
    called = rooms.mentioned(text, ["all", *known_names])

    def hears_now(agent: Agent) -> bool:
        if agent.name in called or agent.id in calls or (parent and parent.sender_id == agent.id):
            return True
        mode = None if agent.is_operator else room.members[agent.id].mode
        return mode is Mode.PUSH or (mode is Mode.DIGEST and "all" in called)

    reachable = (each for each in others if hub.settings.policy("talk", each) != "off")
    listeners = [each for each in reachable if hears_now(each)]
    for listener in listeners:
        if not (listener.is_operator or listener.is_remote):
            hub.digests.deliver(listener.id, room)
    return listeners


def posted(
    hub: "Hub", room_id: str, sender: Agent, post: Message, listeners: list[Agent]
) -> list[Receipt]:
    room = _count(hub, hub.rooms.get(room_id), sender, post.seq)
    if not sender.is_remote:
        hub.sharing.rooms.posted(sender, room, post)
    served = {sender.id, *(each.id for each in listeners)}
    hearing = (each for each, member in room.members.items() if member.mode is not Mode.MUTE)
    later = [each for each in hearing if each not in served]
    for agent_id in later:
        hub.digests.consider(agent_id)
    details = []
    if remote := [each.name for each in listeners if each.is_remote]:
        details.append(f"on its way to {listed(remote)}")
    if later:
        members = counted(len(later), "member")
        details.append(f"in the next digest of {members}; @name reaches one now")
    if room.is_paused:
        details.append("the room is paused until `crewline guard resume`")
    crew = {each.name: each for each in hub.roster.known(room.project_id)}
    called = sorted(rooms.mentioned(post.text, list(crew)))
    outside = [name for name in called if crew[name].id not in room.members]
    return [
        Receipt(room.address, "posted", "; ".join(details)),
        *(Receipt(name, "refused", f"not in {room.address}; invite them") for name in outside),
    ]


def _count(hub: "Hub", before: Room, sender: Agent, seq: int) -> Room:
    is_guarded = hub.settings.value("guard.enabled", sender)
    limit = hub.settings.number("guard.room_posts", sender) if is_guarded else None
    room = rooms.after_post(before, seq, by_operator=sender.is_operator, limit=limit)
    if room.is_paused and not before.is_paused:
        hub.mailboxes.notify(
            operator_id(room.project_id),
            f"{room.address} was paused after {room.posts} posts with no progress. "
            "`crewline guard resume` lets it go on.",
            level="warn",
        )
    return hub.rooms.save(room)
