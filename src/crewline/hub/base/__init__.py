"""What every part of the hub stands on: steps, time, events, operations, settings and places.

A step is a plain function that never yields. All that it writes is stored together or not at all,
and nobody is told of it before it is on disk. This package knows of no agent, mail or task but by
their types.
"""

from crewline.hub.base.background import Deadline, KeyedTasks
from crewline.hub.base.clock import Clock, Timer
from crewline.hub.base.events import Event, Events
from crewline.hub.base.hub_part import HubPart
from crewline.hub.base.operations import operation, operator_acts, operator_looks
from crewline.hub.base.parts import Part, mint
from crewline.hub.base.places import Place, Places
from crewline.hub.base.sessions import Call, Hello, Link, Session
from crewline.hub.base.settings import Settings
from crewline.hub.base.signals import ACTIVITY, POLICY, PRESENCE, Signals
from crewline.hub.base.threads import for_hook
from crewline.hub.base.transactions import Transactions, Unstored

__all__ = [
    "ACTIVITY",
    "POLICY",
    "PRESENCE",
    "Call",
    "Clock",
    "Deadline",
    "Event",
    "Events",
    "Hello",
    "HubPart",
    "KeyedTasks",
    "Link",
    "Part",
    "Place",
    "Places",
    "Session",
    "Settings",
    "Signals",
    "Timer",
    "Transactions",
    "Unstored",
    "for_hook",
    "mint",
    "operation",
    "operator_acts",
    "operator_looks",
]
