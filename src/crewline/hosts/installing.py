"""What every host's installer shares: changes are planned, shown, and only then made."""

import os
import shutil
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from crewline.bridge.home import Home


@dataclass(frozen=True, slots=True)
class Change:
    """A file to write or, with no content, a file or folder of ours to remove."""

    path: Path
    content: str | None

    def __str__(self) -> str:
        if self.content is None:
            return f"remove {self.path}"
        return f"{'update' if self.path.exists() else 'create'} {self.path}"

    def apply(self) -> None:
        if self.content is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.path.with_name(f".{self.path.name}.draft")
            draft.write_text(self.content, encoding="utf-8")
            draft.replace(self.path)
        elif self.path.is_dir() and not self.path.is_symlink():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `crewline doctor`. With a `fix` it is a problem."""

    subject: str
    detail: str
    fix: str = ""


class Installer(ABC):
    host: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, home: Home) -> None:
        self.home = home

    @abstractmethod
    def is_present(self) -> bool:
        """Whether the host seems to be on this machine."""

    @abstractmethod
    def install(self) -> list[Change]:
        """What must change for Crewline to be installed and current."""

    @abstractmethod
    def uninstall(self) -> list[Change]:
        """What must change for all of ours, and nothing else, to be gone."""

    @abstractmethod
    def check(self) -> list[Finding]: ...

    def command(self, *arguments: str) -> list[str]:
        return command(self.home, *arguments, "--host", self.host)


def command(home: Home, *arguments: str) -> list[str]:
    """How a host runs Crewline: deaf to PATH, PYTHONPATH and any modules in the project."""
    return [sys.executable, "-E", "-P", "-m", "crewline", *arguments, "--home", home.path]


def differences(wanted: dict[Path, str]) -> list[Change]:
    return [
        Change(path, content)
        for path, content in wanted.items()
        if not (os.path.isfile(path) and path.read_bytes() == content.encode())
    ]
