"""Reaching the relay that a home starts on demand: from its own hub, or through ssh.

`crewline tunnel` is what another machine runs here with ssh. It joins its standard input and
output to that relay's socket, so no port is opened and sshd need not allow forwarding. Its name
and its greeting stay, since the other machine may have another release.
"""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time

from crewline.bridge.home import Home
from crewline.bridge.launch import clean_environment
from crewline.system import sockets, user

GREETING = b"crewline is ready in "
"""Starts the line that ends whatever a login has printed. The home's `mark` follows."""
_START_SECONDS = 20
_CHUNK_BYTES = 65536


class RelayFiles:
    """Apart from those of `crewline relay`, which may run in the same home."""

    def __init__(self, home: Home) -> None:
        self.folder = os.path.join(home.path, "relay")
        self.socket = os.path.join(self.folder, "relay.sock")
        self.store = os.path.join(self.folder, "relay.db")
        self.lock = os.path.join(self.folder, "relay.lock")
        self.log = os.path.join(self.folder, "relay.log")


class NoRelay(Exception):
    """The home's relay can't be started. The message says why."""


def mark(home: Home) -> bytes:
    """What tells a hub that ssh has led it back to its own home."""
    return ascii((user.machine_name(), os.path.realpath(home.path))).encode()


def greet(home: Home) -> None:
    sys.stdout.buffer.write(b"\n" + GREETING + mark(home) + b"\n")
    sys.stdout.buffer.flush()


def has_relay(home: Home) -> bool:
    """Whether it has ever run here."""
    return os.path.exists(RelayFiles(home).store)


def reach(home: Home) -> socket.socket:
    """A connection to the home's relay, which is started if none runs. Raises NoRelay."""
    files, deadline = RelayFiles(home), time.monotonic() + _START_SECONDS
    try:
        while True:
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                line = sockets.connect(files.socket, _START_SECONDS)
                return socket.socket(fileno=line.detach())
            if time.monotonic() > deadline:
                raise NoRelay(f"It does not answer. End the process named in {files.lock}.")
            _start(home)
    except subprocess.TimeoutExpired:
        raise NoRelay(f"It was not ready in {_START_SECONDS} s. See {files.log}.") from None
    except OSError as error:
        raise NoRelay(f"Can't use {files.folder}: {error.strerror or error}.") from None


def run() -> int:
    home = Home()
    try:
        relay = reach(home)
    except NoRelay as problem:
        print(f"The relay can't start. {problem}", file=sys.stderr)
        return 1
    relay.settimeout(None)
    threading.Thread(target=_pass_input, args=[relay], daemon=True).start()
    with contextlib.suppress(OSError):  # either side hanging up is the usual end
        greet(home)
        while data := relay.recv(_CHUNK_BYTES):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    return 0


def _pass_input(relay: socket.socket) -> None:
    with contextlib.suppress(OSError):
        try:
            while data := os.read(sys.stdin.fileno(), _CHUNK_BYTES):
                relay.sendall(data)
        finally:
            relay.shutdown(socket.SHUT_RDWR)


def _start(home: Home) -> None:
    """The relay's process lets go of its output once it listens, or prints why it can't."""
    home.create()
    problem = subprocess.run(
        [sys.executable, "-P", "-m", "crewline.daemon.relay"],
        env=clean_environment(home),
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=_START_SECONDS,
    ).stdout.decode(errors="replace")
    if problem.strip():
        raise NoRelay(problem.strip().rpartition("\n")[2])
