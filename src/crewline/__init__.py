"""Crewline makes the coding agents you already run work as one crew.

The names below are the Python API. Every other module is private.
"""

__version__ = "0.2.0"

__all__ = [
    "BriefInfo",
    "Client",
    "Entry",
    "Found",
    "Hit",
    "HubUnavailable",
    "Inbox",
    "LeaseInfo",
    "Leases",
    "Mail",
    "Note",
    "Peer",
    "Question",
    "Receipt",
    "Refusal",
    "RoomInfo",
    "Sent",
    "Status",
    "TaskInfo",
    "Waited",
]


def __getattr__(name: str) -> object:
    """The bridge imports this package at each start of a host, so nothing loads until asked for."""
    if name not in __all__:
        raise AttributeError(f"module 'crewline' has no attribute {name!r}")
    from importlib import import_module

    homes = ("core.views", "core.errors", "bridge.connection", "client")
    modules = (import_module(f"crewline.{each}") for each in homes)
    return next(getattr(each, name) for each in modules if hasattr(each, name))
