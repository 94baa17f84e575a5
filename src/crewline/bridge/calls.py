"""Calling the hub's operations directly, as the CLI, the Python client and command hooks do."""

import time

from crewline.bridge import silence, wire
from crewline.bridge.connection import (
    ANSWER_SECONDS,
    MAX_TRIES,
    WAIT_WAS_STOPPED,
    Connection,
    Dialer,
    HubUnavailable,
    allowance,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Caller:
    """One call at a time. If the hub dies the call is made again, and the hub applies it once."""

    def __init__(self, dialer: Dialer, *, start: bool = True) -> None:
        self._dialer = dialer
        self._start = start
        self._connection: Connection | None = None
        self._number = 0
        self._unanswered: list[int] = []
        self._stopped_call = 0

    def connect(self) -> Connection:
        if self._connection:
            self._dialer.heed_silence()
        else:
            self._connection = self._dialer.connect(start=self._start)
            if self._stopped_call:  # mail may have been offered in the result that never came
                self._connection.send(wire.encode({"cancel": self._stopped_call}))
        return self._connection

    def call(self, operation: str, arguments: "Mapping[str, object]") -> "dict[str, Any]":
        """The hub's reply, which holds `result` or `error`."""
        self._number += 1
        request = {
            "number": self._number,
            "unanswered": self._unanswered[-16:],
            "operation": operation,
            "arguments": arguments,
        }
        self._unanswered.append(self._number)
        began, waited, seconds = time.monotonic(), 0.0, allowance(operation, arguments)
        for _ in range(MAX_TRIES):
            try:
                reply = self.connect().exchange({**request, "waited": waited}, seconds)
            except ConnectionError:
                self.close()
                waited = time.monotonic() - began
            except TimeoutError:
                self.close()
                silence.report(self._dialer.home)
                break
            except BaseException:
                self.close()  # or its reply would be taken for the next call's
                raise
            else:
                if not reply.get("stopped"):
                    self._unanswered.pop()
                    return reply
                self.close()
                if seconds > ANSWER_SECONDS:  # waiting on would undo the operator's stop
                    self._stopped_call = self._number
                    return {"error": {"code": "unconfirmed", "reason": WAIT_WAS_STOPPED}}
        raise HubUnavailable(
            "The hub did not confirm this, though it may have been done. Run `crewline doctor`."
        )

    def say_goodbye(self) -> bool:
        """Close, telling the hub first that all its replies arrived. False if it did not hear."""
        try:
            if self._connection:
                self._start = False
                self.call("goodbye", {})
                return True
        except HubUnavailable:
            pass  # mail that was offered is then offered again
        finally:
            self.close()
        return False

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
