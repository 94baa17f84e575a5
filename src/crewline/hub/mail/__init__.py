"""Mailboxes, rooms, questions and wake-ups.

A message is stored once, with a delivery for each recipient. It counts as read only when a later
call shows that it arrived, so it may be offered twice but is never lost. This package knows a task
only by its id, and nothing of leases.
"""

from crewline.hub.mail.digests import Digests
from crewline.hub.mail.guard import Guard
from crewline.hub.mail.mailboxes import Mailboxes
from crewline.hub.mail.membership import Membership
from crewline.hub.mail.posting import Posts
from crewline.hub.mail.questions import Questions
from crewline.hub.mail.rooms import Rooms
from crewline.hub.mail.waking import RING, Waking

__all__ = [
    "RING",
    "Digests",
    "Guard",
    "Mailboxes",
    "Membership",
    "Posts",
    "Questions",
    "Rooms",
    "Waking",
]
