"""A worker's environment, built from nothing.

The hub has no keys, so the operator's terminal leaves the values in a private file. The CLI writes
that file and the hub reads it: they never cross the socket or reach the database.

A run or job keeps that file as it was when it began, under its own id, so that the next terminal
changes nothing for it.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from crewline.git import preferences
from crewline.system import private
from crewline.system.files import replacing

FILE = "workers.env.json"
SHARE = "Run `crewline hub start` in a terminal"

_KEPT = "environments"
_BASICS = ("PATH", "LANG", "TMPDIR", "TZ")
_SHORTEST_SECRET = 8


@dataclass(frozen=True, slots=True)
class Shared:
    basics: dict[str, str] = field(default_factory=dict)
    named: dict[str, str] = field(default_factory=dict)
    """Those of the setting `workers.env`."""
    locators: dict[str, str] = field(default_factory=dict)
    """Where release 0.1 was set up in each host. `accounts.book` reads them."""
    umask: int = 0o022
    git: dict[str, str] = field(default_factory=dict)
    """For the git that the hub runs."""

    @classmethod
    def read(cls, home: Path, owner: str = "") -> Self:
        """What `owner` has kept, with any variable that has been named since. Else the latest."""
        latest = cls._from(home / FILE) or cls()
        kept = cls._from(home / _KEPT / owner) if owner else None
        if kept is None:
            return latest
        return replace(kept, named=latest.named | kept.named, locators=latest.locators)

    @classmethod
    def _from(cls, file: Path) -> Self | None:
        """A damaged file counts as a missing one, and is mended in the same way."""
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            shared = cls(**json.loads(file.read_bytes()))
            values = [*shared.basics.values(), *shared.named.values(), *shared.locators.values()]
            values += shared.git.values()
            if all(isinstance(each, str) for each in values) and isinstance(shared.umask, int):
                return shared
        return None

    def write(self, home: Path) -> None:
        with replacing(home / FILE, draft_name=f"{FILE}.{os.getpid()}", is_private=True) as draft:
            draft.write_text(json.dumps(asdict(self)))

    def for_worker(self, home: Path, names: Iterable[str]) -> dict[str, str]:
        return {
            **_picked(os.environ, ("HOME", "PATH", "TZ")),
            **self.basics,
            **_picked(self.named, names),
            "CREWLINE_HOME": str(home),
        }

    @property
    def secrets(self) -> dict[str, str]:
        """Values to keep out of logs. A short one, such as `1`, would be found everywhere."""
        return {name: value for name, value in self.named.items() if len(value) >= _SHORTEST_SECRET}

    def hidden(self, text: str) -> str:
        for name, value in self.secrets.items():
            text = text.replace(value, f"${name}")
        return text


def share(home: Path, names: list[str]) -> list[str]:
    """Keep this process's values, and older ones that it lacks. Returns the names without any."""
    shared = Shared.read(home)
    named = _picked({**shared.named, **os.environ}, names)
    umask = private.file_mask()
    shared = replace(shared, git=_picked(os.environ, preferences.VARIABLES))
    replace(shared, basics=_picked(os.environ, _BASICS), named=named, umask=umask).write(home)
    return [name for name in names if name not in named]


def keep(home: Path, owner: str, like: str = "") -> None:
    """The latest values, or those that `like` has kept. A link is quick, and stays private."""
    source, target = home / _KEPT / like, home / _KEPT / owner
    source = source if like and source.exists() else home / FILE
    with contextlib.suppress(OSError):  # with nothing to keep it gets the latest
        private.make_folder(target.parent)
        target.unlink(missing_ok=True)
        try:
            os.link(source, target)
        except OSError:
            shutil.copy(source, target)


def forget(home: Path, owner: str) -> None:
    with contextlib.suppress(OSError):
        (home / _KEPT / owner).unlink()


def _picked(values: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    return {name: values[name] for name in names if name in values}
