"""How a WebSocket gets to its relay: over the network, through ssh, or within this home."""

import asyncio
import contextlib
import ipaddress
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Mapping

from websockets.asyncio.client import ClientConnection, connect

from crewline.bridge import tunnel
from crewline.bridge.home import Home
from crewline.protocol.addresses import LOCAL, SshHost, ssh_host
from crewline.teams.link.ssh import Blocked, Session
from crewline.teams.terminal import environment

FIRST_REST = 30.0
LONGEST_REST = 300.0

Dial = Callable[..., connect]
Variables = Callable[[], Mapping[str, str]]
"""Gives those that the operator's terminal has shared."""


def route_to(url: str, home: Home, variables: Variables) -> "Route":
    host = ssh_host(url)
    return OnDemand(url, variables, home, host) if host or url == LOCAL else Route(url, variables)


class Route:
    """Over the network, to a relay that somebody keeps running."""

    def __init__(self, url: str, variables: Variables = dict) -> None:
        self.ends_here = False
        """Whether, when last connected, it led to this very machine."""
        self._url = url
        self._variables = variables

    @contextlib.asynccontextmanager
    async def opened(self, dial: Dial) -> AsyncIterator[ClientConnection]:
        is_secure = self._url.startswith("wss:")
        tls = await asyncio.to_thread(_tls, self._variables()) if is_secure else None
        async with dial(self._url, ssl=tls) as connection:
            near, far = connection.local_address[0], connection.remote_address[0]
            self.ends_here = near == far or ipaddress.ip_address(far).is_loopback
            yield connection

    async def may_open(self) -> bool:
        """Waits out an attempt that takes longer than a dial. False if that has failed."""
        return True

    def wake(self) -> bool:
        """The operator may have mended something. True if the route was held back for that."""
        return False


class OnDemand(Route):
    """To the relay of a home, which starts when it is reached: this home's, or one behind ssh.

    After a failure that only the operator can mend it rests, for longer each time, since servers
    lock out an address whose logins keep failing.
    """

    def __init__(self, url: str, variables: Variables, home: Home, host: SshHost | None) -> None:
        super().__init__(url, variables)
        self._home, self._host = home, host
        self._rest = 0.0
        self._is_open = False
        self._woken = asyncio.Event()
        self._attempt: asyncio.Future[bool] = asyncio.Future()

    @contextlib.asynccontextmanager
    async def opened(self, dial: Dial) -> AsyncIterator[ClientConnection]:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), self._rest)
        self._woken.clear()
        with contextlib.ExitStack() as held:
            try:
                line = await (self._through(self._host, held) if self._host else self._own(held))
                connection = await dial("ws://localhost/", sock=line)
            except Exception as error:
                if not self._woken.is_set():  # or else this attempt began before the mending
                    is_lasting = isinstance(error, Blocked) and error.is_lasting
                    longer = min(max(2 * self._rest, FIRST_REST), LONGEST_REST)
                    self._end_attempt(False, rest=longer if is_lasting else 0)
                raise
            self._end_attempt(True, rest=0)
            self._is_open = True
            try:
                async with connection:
                    yield connection
            finally:
                self._is_open = False

    async def may_open(self) -> bool:
        return self._is_open or (not self._rest and await asyncio.shield(self._attempt))

    def wake(self) -> bool:
        was_resting, self._rest = bool(self._rest), 0
        self._woken.set()
        return was_resting

    def _end_attempt(self, has_worked: bool, *, rest: float) -> None:
        self._rest = rest
        self._attempt.set_result(has_worked)
        self._attempt = asyncio.Future()

    async def _own(self, held: contextlib.ExitStack) -> socket.socket:
        self.ends_here = True
        try:
            line = await asyncio.to_thread(tunnel.reach, self._home)
        except tunnel.NoRelay as problem:
            raise Blocked(f"it can't start. {problem}", is_lasting=True) from None
        return held.enter_context(line)

    async def _through(self, host: SshHost, held: contextlib.ExitStack) -> socket.socket:
        session = Session(host, "tunnel", await asyncio.to_thread(environment, self._variables()))
        held.callback(session.close)
        try:
            self.ends_here = await session.greeted() == tunnel.mark(self._home)
        except Blocked as blocked:
            if not tunnel.has_relay(self._home):
                raise
            reason = f"{blocked} If {host.name} is this machine, use `--relay {LOCAL}`."
            raise Blocked(reason, is_lasting=blocked.is_lasting) from None
        return held.enter_context(session.line.dup())  # the WebSocket closes what it is given


def _tls(kept: Mapping[str, str]) -> ssl.SSLContext:
    """It trusts the system's authorities, and those that the operator has named."""
    context, variables = ssl.create_default_context(), environment(kept)
    file, folder = variables.get("SSL_CERT_FILE"), variables.get("SSL_CERT_DIR")
    try:
        if file or folder:
            context.load_verify_locations(file, folder)
    except OSError:
        raise Blocked(f"SSL_CERT_FILE must name PEM certificates, and {file} has none.") from None
    return context
