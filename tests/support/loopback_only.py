"""Runs a command with loopback as its only network, where the system allows that.

Elsewhere the command runs as it is, and hosts are held back by a proxy that leads nowhere.
"""

import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS = 0x8914
UP_LOOPBACK_RUNNING = 0x49
UNSHARE = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]


def can_unshare():
    if shutil.which("unshare") is None:
        return False
    return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


def main(command):
    if command[0] == "--inside":
        with socket.socket() as control:
            fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP_LOOPBACK_RUNNING))
        command = command[1:]
    elif can_unshare():
        command = [*UNSHARE, sys.executable, __file__, "--inside", *command]
    else:
        print("No network namespace here, so hosts get a dead proxy instead.", file=sys.stderr)
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
