"""A host's ear on the hub: prints a line for each wake-up, for as long as the host lives."""

import os
import time

from crewline.bridge.calls import Caller
from crewline.bridge.connection import MAX_WAIT, Dialer, HubUnavailable

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


def run_listener(dialer: Dialer) -> None:
    host = os.getppid()
    caller = Caller(dialer, start=False)  # starting hubs is the bridge's job
    pause = _FIRST_PAUSE
    while os.getppid() == host:
        try:
            reply = caller.call("listen", {"wait_seconds": MAX_WAIT})
        except HubUnavailable:
            reply = {}
        if "result" not in reply:
            caller.close()
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            continue
        pause = _FIRST_PAUSE
        if reply["result"]:
            print(reply["result"], flush=True)
