"""What is known of the thread behind a session."""

import contextlib
from dataclasses import dataclass
from typing import Self, cast

import psutil

from crewline.hosts.codex import HOST
from crewline.hub.base.sessions import Session, SessionNotes

ANCHOR = "thread:codex:"


class Notes(SessionNotes, total=False):
    unanswered_wake_up: str | None
    """The turn of a tool output that the provider has not yet accepted."""
    provider_prefix: str
    """As `Provider.prefix`."""
    is_lenient: bool
    """Its provider is OpenAI, and has not failed at a wake-up by tool output."""


def notes(session: Session) -> Notes:
    return cast("Notes", session.notes)


@dataclass(frozen=True, slots=True)
class Thread:
    id: str
    codex_home: str
    program: str
    arguments: list[str]
    """Those of the Codex process that runs it."""

    @classmethod
    def of(cls, session: Session) -> Self | None:
        """All of it comes from the bridge, which says it again to a restarted hub."""
        for hello in (link.hello for link in session.links):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(hello.ppid)
                home = str(HOST.folder(hello.env))
                thread_id = session.anchor.removeprefix(ANCHOR)
                return cls(thread_id, home, process.exe(), process.cmdline()[1:])
        return None

    @property
    def is_in_daemon(self) -> bool:
        return "unix://" in self.arguments

    @property
    def ends_with_its_turn(self) -> bool:
        return not {"exec", "e", "review"}.isdisjoint(self.arguments)
