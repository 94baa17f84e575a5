"""Reading and granting the trust of our hooks, through Codex: their hashes are its own affair."""

import contextlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from crewline import __version__
from crewline.core.errors import Refusal
from crewline.hosts.codex import plugin
from crewline.system import processes

Ask = Callable[..., Any]

_ANSWER_SECONDS = 60


def doubts(program: str, codex_home: Path) -> set[str]:
    """What keeps any of our hooks from running: `untrusted`, `modified`, both or neither."""
    with _app_server(program, codex_home) as ask:
        return {hook["trustStatus"] for hook in _our_hooks(ask)} & {"untrusted", "modified"}


def grant(program: str, codex_home: Path) -> None:
    with _app_server(program, codex_home) as ask:
        hashes = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in _our_hooks(ask)}
        edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": hashes}
        ask("config/batchWrite", edits=[edit])


def _our_hooks(ask: Ask) -> list[Any]:
    listed = ask("hooks/list", cwds=[])["data"][0]
    if ours := [hook for hook in listed["hooks"] if hook["pluginId"] == plugin.ID]:
        return ours
    raise ValueError(" ".join(each["message"] for each in listed["errors"]) or "it has loaded none")


@contextlib.contextmanager
def _app_server(program: str, codex_home: Path) -> Iterator[Ask]:
    try:
        with processes.start_group(  # `codex` may be a wrapper, whose children must end with it
            [program, "app-server"],
            cwd=codex_home,
            env={**os.environ, "CODEX_HOME": str(codex_home)},
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
        ) as server:
            deadline = threading.Timer(_ANSWER_SECONDS, processes.end_group, [server.pid])
            deadline.start()
            try:
                _ask(server, "initialize", clientInfo={"name": "crewline", "version": __version__})
                yield partial(_ask, server)
            finally:
                server.communicate()
                deadline.cancel()
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise Refusal(
            "unconfirmed",
            f"`{program} app-server` could not deal with Crewline's hooks: {error}. "
            "See that Codex starts and is up to date, then try again.",
        ) from None


def _ask(server: Popen[bytes], method: str, **params: object) -> Any:
    assert server.stdin is not None
    assert server.stdout is not None
    request = {"id": method, "method": method, "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    server.stdin.flush()
    for message in map(json.loads, server.stdout):
        if isinstance(message, dict) and message.get("id") == method:
            if "error" in message:
                raise ValueError(message["error"]["message"])
            return message["result"]
    raise ValueError("it gave no answer")
