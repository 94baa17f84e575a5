"""Keeping the hub and one supervisor in step: launch it, read its journal, send it instructions.

Nothing leaves for the supervisor before it is on disk, and a place in the journal is stored with
all that followed from reading up to it. So the hub may be killed between any two lines of this.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path

from crewline.accounts.book import AccountBook
from crewline.core.workers import WorkerState
from crewline.hub.base import Part, Places, Settings, Transactions
from crewline.system.tree import Member
from crewline.workers import journal, launching
from crewline.workers.driver import Driver
from crewline.workers.runner import Json
from crewline.workers.supervisor_client import SupervisorClient
from crewline.workers.tree import worker_tree


class Follower(Part):
    """The hub's end of one supervisor. Set `news` when there is something to send."""

    _transactions: Transactions
    _settings: Settings
    _places: Places
    _book: AccountBook
    _folder: Path
    _driver: Callable[[], Driver | None]
    """Looks the worker up each time, since a rollback replaces or removes it."""

    def __post_init__(self) -> None:
        self.news = asyncio.Event()

    async def follow(self) -> None:
        commit, complaint = self._transactions.commit, ""
        line = await SupervisorClient.open(self._folder, self.news)
        if not line.is_open and (plan := await commit(self._plan)):
            complaint = await asyncio.to_thread(launching.launch, self._folder, plan)
            line = await SupervisorClient.open(self._folder, self.news)
        try:
            await self._exchange(line)
        finally:
            line.close()
        if driver := self._living():
            # Its supervisor was killed, and could not see to the rest.
            host = driver.run.host_process
            tree = worker_tree([host and Member(*host)], str(self._places.home))
            await asyncio.to_thread(tree.kill)
            await commit(lambda: self._give_up(complaint))

    async def _exchange(self, line: SupervisorClient) -> None:
        """Until the worker has ended, or its supervisor has gone and all has been read."""
        while self._living():
            self.news.clear()
            was_open = line.is_open
            has_read, place, instructions = await self._transactions.commit(self._catch_up)
            journal.discard(str(self._folder), place)
            line.send(instructions)
            if has_read:
                continue
            if not was_open:
                return
            await self.news.wait()

    def _living(self) -> Driver | None:
        driver = self._driver()
        return driver if driver and driver.run.worker.state is not WorkerState.ENDED else None

    def _plan(self) -> Json | None:
        driver = self._living()
        if driver is None or driver.run.read_to != (0, 0):
            return None
        names = self._settings.items("workers.env"), self._settings.items("workers.withheld")
        return launching.plan(self._places.home, self._book, driver.run, driver.runner, *names)

    def _catch_up(self) -> tuple[bool, tuple[int, int], list[Json]]:
        driver = self._living()
        if driver is None:
            return False, (0, 0), []
        entries, place = journal.read(str(self._folder), driver.run.read_to)
        if has_read := place != driver.run.read_to:
            driver.read(entries, place)
        return has_read, place, list(driver.run.outbox)

    def _give_up(self, complaint: str) -> None:
        if driver := self._living():
            driver.end(
                f"Its supervisor could not start: {complaint}. Check the disk of {self._folder}."
                if complaint
                else "Its supervisor was killed, or the machine restarted. Start the work again.",
                is_from_outside=not complaint,
            )
