"""The calls that differ between operating systems."""

import _socket
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

Socket = _socket.socket

_MAX_SOCKET_PATH = 100  # macOS allows 104 bytes and Linux 108


def unix_socket() -> Socket:
    return Socket(_socket.AF_UNIX, _socket.SOCK_STREAM)


def at_socket_path(path: str, bind_or_connect: "Callable[[str], object]") -> None:
    """Bind or connect to a path of any length, if need be through a short link to its folder."""
    if len(os.fsencode(path)) <= _MAX_SOCKET_PATH:
        bind_or_connect(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        folder, name = os.path.split(path)
        os.symlink(folder, f"{short}/home")
        bind_or_connect(f"{short}/home/{name}")


def try_lock(descriptor: int) -> bool:
    """Take a lock that ends with its descriptor, however the process ends."""
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def parent_exit_descriptor() -> int | None:
    """A descriptor that becomes readable when our parent ends, where the system has those."""
    try:
        return os.pidfd_open(os.getppid())
    except (AttributeError, OSError):
        return None


def detach() -> None:
    """Leave the process tree and session of whoever started us, so that we outlive them."""
    if os.fork():
        os._exit(0)
    os.setsid()


def raise_open_file_limit() -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 4096 if hard == resource.RLIM_INFINITY else min(hard, 4096)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
