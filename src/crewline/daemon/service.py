"""The running hub: its socket, its HTTP listener, and the operations on the process itself."""

import asyncio
import contextlib
import gc
import logging
import os
from collections.abc import Callable
from pathlib import Path

from crewline import __version__
from crewline.bridge.home import Home
from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request
from crewline.daemon.assembly import assemble
from crewline.daemon.connections import HubConnection
from crewline.daemon.dashboard import DashboardServer
from crewline.daemon.web import Web
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call
from crewline.mcp_server.server import Tools
from crewline.store.database import Database
from crewline.system import loop

log = logging.getLogger(__name__)

_HOME_CHECK_SECONDS = 60


def serve(home: Home, database: Database, on_ready: Callable[[], None]) -> None:
    async def run() -> None:
        await Service(home, database).run(on_ready)

    try:
        loop.run_fast(run())
    finally:
        database.close()


class Service:
    def __init__(self, home: Home, database: Database) -> None:
        self.home = home
        self.hub = assemble(Path(home.path), database)
        self.tools = Tools(self.hub)
        self.connections: set[HubConnection] = set()
        self._web = Web(self.tools)
        self._dashboard = DashboardServer(self.hub)
        self._listener: asyncio.Server | None = None
        self._stopped = asyncio.Event()
        self._stays_stopped = False
        self.hub.operations |= {
            "hub.status": Operation(Request, self._status),
            "hub.stop": Operation(Request, self._stop, operator_only=True),
            **self._web.operations(),
            **self._dashboard.operations(),
        }

    async def run(self, on_ready: Callable[[], None]) -> None:
        loop.on_stop_request(lambda: self.stop(stay_stopped=True))
        self.hub.start()
        self._listener = await loop.serve_privately(self.home.socket, lambda: HubConnection(self))
        if self.hub.identity.token_holders():
            with contextlib.suppress(Refusal):  # `hub status` and `doctor` report it
                await self._web.start()
        await self._dashboard.resume()
        gc.freeze()  # the SDK's many types need never be scanned again
        gc.enable()
        log.info("Crewline %s is serving %s", __version__, self.home.path)
        on_ready()
        await self._until_stopped()
        self.hub.stop()
        for connection in list(self.connections):
            connection.shut_down(stay_stopped=self._stays_stopped)
        await self._web.stop()
        await self._dashboard.stop()
        log.info("Stopped")

    def stop(self, *, stay_stopped: bool) -> None:
        """Stop listening at once. Unless it is to stay stopped, bridges will start another hub."""
        if self._listener:
            self._listener.close()
        self._stays_stopped = stay_stopped
        self._stopped.set()

    async def _until_stopped(self) -> None:
        while not self._stopped.is_set():
            try:
                await asyncio.wait_for(self._stopped.wait(), _HOME_CHECK_SECONDS)
            except TimeoutError:
                self._stop_if_unreachable()

    def _stop_if_unreachable(self) -> None:
        if not os.path.exists(self.home.socket):
            self.stop(stay_stopped=not os.path.exists(self.home.path))

    async def _status(self, call: Call, request: Request) -> dict[str, object]:
        return {
            "running": True,
            "pid": os.getpid(),
            "version": __version__,
            "home": self.home.path,
            "log": self.home.log,
            "sessions": len(self.hub.presence.sessions()),
            "url": self._web.url,
            "problems": [
                *await self.hub.check_health(),
                *self._web.problems(),
                *self._dashboard.problems(),
            ],
        }

    async def _stop(self, call: Call, request: Request) -> dict[str, object]:
        self.stop(stay_stopped=True)
        return {"pid": os.getpid()}
