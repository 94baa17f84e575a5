"""A command hook: hands a host's event to the hub and prints the answer. It fails open."""

import sys

from crewline.bridge import wire
from crewline.bridge.calls import Caller
from crewline.bridge.connection import Dialer, HubUnavailable

_ALERT = 2


def run_hook(dialer: Dialer, *, alert: bool) -> int:
    """With `alert`, an answer goes to stderr with exit code 2, which hosts take as a signal."""
    caller = Caller(dialer)
    try:
        reply = caller.call("hook", wire.decode(sys.stdin.buffer.read(wire.MAX_LINE)))
    except (HubUnavailable, ValueError) as problem:
        reply = {"error": {"reason": str(problem)}}
    finally:
        caller.close()
    if "error" in reply:
        print(f"crewline: {reply['error']['reason']}", file=sys.stderr)
    elif reply["result"]:
        print(reply["result"], file=sys.stderr if alert else sys.stdout)
        return _ALERT if alert else 0
    return 0
