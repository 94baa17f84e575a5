"""The running hub: its socket, its HTTP listener, and the operations on the process itself."""

import asyncio
import gc
import logging
import os
from collections.abc import Callable
from pathlib import Path

from crewline import __version__
from crewline.bridge.home import Home
from crewline.core.requests.basic import Request
from crewline.daemon.connections import HubConnection
from crewline.daemon.tenure import Tenure
from crewline.daemon.wiring import assemble
from crewline.hub.base import Call, Clock, operation, operator_acts, threads
from crewline.store.database import Database
from crewline.system import loop

log = logging.getLogger(__name__)

_HOME_CHECK_SECONDS = 2


def serve(home: Home, tenure: Tenure, database: Database, on_ready: Callable[[], None]) -> None:
    async def run() -> None:
        await Service(home, tenure, database).run(on_ready)

    database.fence = tenure
    try:
        loop.run_fast(run())
    finally:
        tenure.check()
        database.close()


class Service:
    """Serves a hub on its socket, until it is stopped or its home has gone."""

    def __init__(self, home: Home, tenure: Tenure, database: Database) -> None:
        self._home, self._tenure = home, tenure
        tenure.on_deleted = self._dismiss
        self._hub = hub = assemble(Path(home.path), database, Clock())
        self._connections: set[HubConnection] = set()
        self._listener: asyncio.Server | None = None
        self._stopped = asyncio.Event()
        self._stays_stopped = False
        hub.operations.register(self)

    async def run(self, on_ready: Callable[[], None]) -> None:
        loop.on_stop_request(lambda: self.stop(stay_stopped=True))
        threads.put_loop_first()
        self._hub.events.started()
        noting = asyncio.create_task(self._hub.usual_tools.follow())
        self._hub.backups.start()
        self._tenure.check()  # or this would take the socket from the home's own hub
        self._listener = await loop.serve_privately(self._home.socket, self._connection)
        await self._hub.web.resume()
        await self._hub.dashboard.resume()
        gc.freeze()  # the SDK's many types need never be scanned again
        gc.enable()
        log.info("Crewline %s is serving %s", __version__, self._home.path)
        on_ready()
        await self._until_stopped()
        noting.cancel()
        self._hub.events.stopping()
        for connection in list(self._connections):
            connection.shut_down(stay_stopped=self._stays_stopped)
        await self._hub.web.stop()
        await self._hub.dashboard.stop()
        log.info("Stopped")

    def stop(self, *, stay_stopped: bool) -> None:
        """Stop listening at once. Unless it is to stay stopped, bridges will start another hub."""
        if self._listener:
            self._listener.close()
        self._stays_stopped = stay_stopped
        self._stopped.set()

    def _connection(self) -> HubConnection:
        return self._hub.connection(
            self._home.log, self._connections, self.stop, self._tenure.check
        )

    def _dismiss(self) -> None:
        for connection in self._connections:
            connection.dismiss()

    async def _until_stopped(self) -> None:
        while not self._stopped.is_set():
            try:
                await asyncio.wait_for(self._stopped.wait(), _HOME_CHECK_SECONDS)
            except TimeoutError:
                self._stop_if_unreachable()

    def _stop_if_unreachable(self) -> None:
        self._tenure.check()
        if not os.path.exists(self._home.socket):
            self.stop(stay_stopped=False)

    @operation("hub.status")
    async def _status(self, call: Call, request: Request) -> dict[str, object]:
        await self._hub.transactions.probe()
        return {
            "running": True,
            "pid": os.getpid(),
            "version": __version__,
            "home": self._home.path,
            "log": self._home.log,
            "sessions": len(self._hub.presence.sessions()),
            "url": self._hub.web.url,
            "problems": [
                *self._hub.events.problems(),
                *self._hub.web.problems(),
                *self._hub.dashboard.problems(),
            ],
        }

    @operator_acts("hub.stop")
    async def _stop(self, call: Call, request: Request) -> dict[str, object]:
        self.stop(stay_stopped=True)
        return {"pid": os.getpid()}
