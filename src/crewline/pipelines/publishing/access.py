"""How the hub reaches a run's remote and GitHub.

The terminal leaves it in a private file, since a token may be in the variables or in the remote's
address. It never crosses the socket or reaches the database.
"""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from crewline.core.errors import Refusal
from crewline.core.redaction import REDACTED, redacted
from crewline.git import preferences
from crewline.system import private
from crewline.system.files import replacing

_FOLDER = "pull-requests"
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_VARIABLES = (
    *(*_TOKENS, *_PROXIES, *map(str.lower, _PROXIES), *preferences.VARIABLES),
    *("HOME", "GH_HOST", "GH_CONFIG_DIR", "GIT_SSH", "GIT_SSH_COMMAND"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"),
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),  # the way to a keyring
)


@dataclass(frozen=True, slots=True, repr=False)
class Access:
    url: str
    """Where the operator pushed. A later change to the repository's remotes does not move it."""
    variables: dict[str, str]

    @classmethod
    def of_terminal(cls, url: str) -> Self:
        variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        # A relative entry would find programs in the checkout.
        variables["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        return cls(url, variables)

    @classmethod
    def read(cls, home: Path, run_id: str) -> Self:
        try:
            return TypeAdapter(cls).validate_json(_file(home, run_id).read_bytes())
        except (OSError, ValueError):
            raise Refusal("not_allowed", "The hub has lost the login that it was given.") from None

    def write(self, home: Path, run_id: str) -> None:
        file = _file(home, run_id)
        try:
            private.make_folder(file.parent)
            with replacing(file, draft_name=f"{file.name}.{os.getpid()}", is_private=True) as draft:
                draft.write_bytes(TypeAdapter(Access).dump_json(self))
        except OSError as error:
            reason = f"Can't write {file}: {error.strerror}. Put that right, and run this again."
            raise Refusal("invalid", reason) from None

    def hidden(self, text: str) -> str:
        for secret in filter(None, map(self.variables.get, _TOKENS)):
            text = text.replace(secret, REDACTED)
        return redacted(text)


def forget(home: Path, run_id: str) -> None:
    with contextlib.suppress(OSError):
        _file(home, run_id).unlink()


def _file(home: Path, run_id: str) -> Path:
    return home / _FOLDER / f"{run_id}.json"
