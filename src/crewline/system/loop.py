"""The event loop, and what only some systems' loops can do."""

import asyncio
import signal
import socket
from collections.abc import Callable, Coroutine
from typing import Any

from crewline.system import sockets

_BACKLOG = 1024


def run_fast(main: Coroutine[Any, Any, None]) -> None:
    """`asyncio.run`, on the fastest loop that this system has."""
    import uvloop

    uvloop.run(main)


def on_stop_request(stop: Callable[[], object]) -> None:
    """Call it when the system or the keyboard asks this process to end."""
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)


def on_dismissal(stop: Callable[[], object]) -> None:
    """Call it when the system asks this process to end, or its terminal closes."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop)


async def serve_privately(path: str, protocol: Callable[[], asyncio.Protocol]) -> asyncio.Server:
    return await asyncio.get_running_loop().create_unix_server(
        protocol, sock=sockets.listen_privately(path), backlog=_BACKLOG
    )


def connected_socket(path: str) -> socket.socket:
    """For a library that takes a socket. Raises OSError at once if nobody listens."""
    return socket.socket(fileno=sockets.connect(path, 0).detach())


async def connect(path: str, protocol: asyncio.Protocol) -> None:
    await asyncio.get_running_loop().create_unix_connection(
        lambda: protocol, sock=connected_socket(path)
    )


async def start_shell_group(command_line: str, **options: Any) -> asyncio.subprocess.Process:
    """`processes.end_group` ends it with all its children."""
    return await asyncio.create_subprocess_shell(command_line, start_new_session=True, **options)
