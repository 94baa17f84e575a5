"""The variables with which the operator's terminal reaches relays, kept for the hub to use.

A hub outlives terminals, and a host or a login service may have started it with none of them.
Each names a place, and none holds a secret.
"""

import contextlib
import json
import os
from collections.abc import Mapping

from crewline.hub.base import Part
from crewline.store.facts import FactStore
from crewline.system import sockets

_FACT = "relays.variables"


class Terminal(Part):
    _facts: FactStore

    def variables(self) -> dict[str, str]:
        return dict(json.loads(self._facts.get(_FACT) or "{}"))

    def keep(self, given: Mapping[str, str]) -> None:
        """A terminal that lacks a variable changes nothing. An empty value forgets it."""
        kept = {name: value for name, value in {**self.variables(), **given}.items() if value}
        if kept != self.variables():
            self._facts.put(_FACT, json.dumps(kept))


def environment(kept: Mapping[str, str]) -> dict[str, str]:
    """The hub's own, with those of the terminal that still lead somewhere. It reads the disk."""
    chosen = {**os.environ, **kept}
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSH_AUTH_SOCK"):
        is_there = _is_listening if name == "SSH_AUTH_SOCK" else os.path.exists
        chosen.pop(name, None)
        for source in (os.environ, kept):
            if name in source and is_there(source[name]):
                chosen[name] = source[name]
    path = os.pathsep.join([kept.get("PATH", ""), os.environ.get("PATH", os.defpath)])
    folders = dict.fromkeys(filter(os.path.isabs, path.split(os.pathsep)))
    return {**chosen, "PATH": os.pathsep.join(folders)}


def _is_listening(path: str) -> bool:
    with contextlib.suppress(OSError):
        sockets.connect(path, 1).close()
        return True
    return False
