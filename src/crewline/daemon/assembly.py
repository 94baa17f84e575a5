"""A hub with all that is built on it."""

from pathlib import Path

from crewline.hosts.adapters import ADAPTERS
from crewline.hub.clock import Clock
from crewline.hub.extension import Extension
from crewline.hub.hub import Hub
from crewline.store.database import Database

EXTENSIONS: tuple[type[Extension], ...] = ()


def assemble(home: Path, database: Database, clock: Clock | None = None) -> Hub:
    return Hub(home, database, ADAPTERS, EXTENSIONS, clock)
