"""Changes to a host's files: planned, shown, and only then made."""

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crewline import __version__
from crewline.core.errors import Refusal
from crewline.system.files import replacing

MAX_FILE_BYTES = 16 * 1024 * 1024
ABOUT = {
    "name": "crewline",
    "version": __version__,
    "description": "Lets this session message other coding agents and lease files.",
}
"""What the manifest of every host's plugin says."""


@dataclass(frozen=True, slots=True)
class Change:
    """A file to write or, with no content, a file or folder of ours to remove."""

    path: Path
    content: str | None
    is_users: bool = False
    """The file holds the user's own entries too, so it is backed up first."""

    def __str__(self) -> str:
        if self.content is None:
            return f"remove {self.path}"
        return f"{'update' if self.path.exists() else 'create'} {self.path}"

    @property
    def to_back_up(self) -> Sequence[Path]:
        return [self.path] if self.is_users else []

    def apply(self) -> None:
        if self.content is not None:
            _write(self.path.resolve(), self.content)  # it may be a link into the user's dotfiles
        elif self.path.is_dir() and not self.path.is_symlink():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)


@dataclass(frozen=True, slots=True)
class Action:
    """A step that is more than writing a file. It raises Refusal if it fails."""

    description: str
    apply: Callable[[], object]
    to_back_up: Sequence[Path] = ()

    def __str__(self) -> str:
        return self.description


Step = Change | Action


@dataclass(frozen=True, slots=True)
class OwnFolder:
    """A plugin's folder, known for ours by the name in its manifest."""

    path: Path
    files: Mapping[str, str]
    manifest: str
    written_by_host: Sequence[str] = ()

    @property
    def is_installed(self) -> bool:
        return read_object(self.path / self.manifest).get("name") == ABOUT["name"]

    def install(self) -> list[Step]:
        if not self.is_installed and self.path.is_dir() and any(self.path.iterdir()):
            raise not_ours(self.path)
        # The manifest first, so that an interrupted install is still known for ours.
        names = sorted(self.files, key=lambda name: name != self.manifest)
        return differences({self.path / name: self.files[name] for name in names})

    def uninstall(self) -> list[Step]:
        if not self.is_installed:
            return []
        ours = [self.path / name for name in (*self.files, *self.written_by_host)]
        has_others = any(
            not path.is_dir() and not any(path.is_relative_to(each) for each in ours)
            for path in self.path.rglob("*")
        )
        return [
            Change(path, None) for path in (ours if has_others else [self.path]) if path.exists()
        ]


def differences(wanted: Mapping[Path, str]) -> list[Step]:
    return [
        Change(path, content)
        for path, content in wanted.items()
        if not (os.path.isfile(path) and path.read_bytes() == content.encode())
    ]


def read_text(path: Path) -> str:
    """A user's file with its byte order mark and line ends as they are; empty if there is none."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_BYTES:,} bytes")
        return data.decode()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None


def not_ours(path: Path) -> Refusal:
    return Refusal("conflict", f"{path} is not Crewline's plugin. Move it away, then try again.")


def unreadable(path: Path, why: object) -> Refusal:
    return Refusal("invalid", f"Can't read {path}: {why}. It is untouched. Mend it and try again.")


def read_object(path: Path) -> dict[str, Any]:
    """For looking only: a file that is not a JSON object counts as an empty one."""
    try:
        document = json.loads(read_text(path).removeprefix("\ufeff"))
    except (Refusal, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def as_json(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"


def _write(path: Path, content: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, keeps_mode=True) as draft:
        draft.write_bytes(content.encode())
