"""The loopback HTTP listener. It opens only once an agent has a token."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

from crewline.core.errors import Refusal
from crewline.hub.agents import Roster
from crewline.hub.base import Call, HubPart, Places, operator_acts
from crewline.hub.identity import Identity
from crewline.hub.overview.controls import AgentRequest
from crewline.mcp_server.http import PATH, HttpApp
from crewline.store.facts import FactStore

_LOOPBACK = "127.0.0.1"
_CHOSEN_PORT = "http.port"
_MAX_CONNECTIONS = 1000


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the hub's

    async def main_loop(self) -> None:
        await asyncio.Future()  # uvicorn's own wakes ten times a second


async def serve_http(app: ASGIApp, listeners: list[socket.socket]) -> None:
    """Until it is cancelled. No request is logged, since an address may hold a secret."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=_MAX_CONNECTIONS,
    )
    server = _Server(config)
    try:
        await server.serve(listeners)
    finally:
        for each in server.servers if server.started else listeners:
            each.close()
        for connection in list(server.server_state.connections):
            connection.transport.abort()


class Web(HubPart):
    """Serves MCP over HTTP, and issues the tokens for it."""

    _places: Places
    _facts: FactStore
    _roster: Roster
    _identity: Identity
    _app: HttpApp

    def __post_init__(self) -> None:
        self._serving: asyncio.Task[None] | None = None
        self._problem = ""
        self.url: str | None = None

    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    async def resume(self) -> None:
        if self._identity.token_holders():
            with contextlib.suppress(Refusal):  # `hub status` and `doctor` report it
                await self.start()

    async def start(self) -> None:
        if self._serving:
            return
        # Clients hold the URL in their settings, so a port once picked is kept.
        port = self._settings.number("http.port") or int(self._facts.get(_CHOSEN_PORT) or 0)
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            self._problem = (
                f"Can't serve HTTP on port {port}: {error.strerror}. Free it, or choose another "
                "with `crewline settings set http.port N`, then restart the hub."
            )
            raise Refusal("conflict", self._problem) from None
        port = listener.getsockname()[1]
        self.url, self._problem = f"http://{_LOOPBACK}:{port}{PATH}", ""
        self._serving = asyncio.create_task(self._serve(listener))
        await self._transactions.commit(lambda: self._facts.put(_CHOSEN_PORT, str(port)))

    async def stop(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving], timeout=2)

    async def _serve(self, listener: socket.socket) -> None:
        async with self._app.manager.run():
            await serve_http(self._app, [listener])

    @operator_acts("agent.token")
    async def _issue_token(self, call: Call, request: AgentRequest) -> dict[str, object]:
        await self.start()
        agent, token = await self._transactions.commit(
            lambda: self._identity.issue_token(request.agent, self._places.of(call.link.hello.cwd))
        )
        self._app.drop_revoked()
        return {"name": agent.name, "url": self.url, "token": token}

    @operator_acts("agent.revoke")
    async def _revoke_token(self, call: Call, request: AgentRequest) -> None:

        def revoke() -> None:
            agent = self._roster.find(request.agent, self._roster.caller(call).project_id)
            if not self._identity.revoke_token(agent):
                raise Refusal("unknown", f"{agent.name} has no token.")

        await self._transactions.once(call, type(None), revoke)
        self._app.drop_revoked()
