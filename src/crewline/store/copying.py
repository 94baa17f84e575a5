"""Copying the live database through its one connection, a few pages at a time."""

import sqlite3
import threading
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

_PAGES = 32


class _Abandoned(Exception):
    pass


def in_steps(source: sqlite3.Connection, target: Path) -> Generator[None, None, None]:
    """Yields between steps, when the connection is free for other work. Close it when done.

    SQLite carries what that connection commits into the copy, which so ends as the database is at
    the last step. A step copies nothing while a transaction is open.

    Python makes a whole copy in one call, so the call is parked in a thread. The two threads take
    turns, and never use the connection at once.
    """
    may_go_on: SimpleQueue[bool] = SimpleQueue()
    outcomes: SimpleQueue[Exception | bool] = SimpleQueue()

    def pause(*_: int) -> None:
        outcomes.put(True)
        if not may_go_on.get():
            raise _Abandoned

    def copy() -> None:
        try:
            with closing(sqlite3.connect(target)) as draft:
                draft.execute("PRAGMA journal_mode = OFF")
                draft.execute("PRAGMA synchronous = OFF")
                source.backup(draft, pages=_PAGES, progress=pause, sleep=0)
        except Exception as error:  # noqa: BLE001 - the other thread raises it
            outcomes.put(error)
        else:
            outcomes.put(False)

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    try:
        while outcome := outcomes.get():
            if isinstance(outcome, Exception):
                raise outcome
            yield
            may_go_on.put(True)
    finally:
        may_go_on.put(False)
        thread.join()
