"""Finding a project's files by name, and reading each one once, so that what is judged is used."""

import codecs
import hashlib
import os
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.core.text import listed, quoted, suggestion, token
from crewline.system.files import open_untrusted

FOLDER = ".crewline"
MAX_BYTES = 256 * 1024
MAX_FILES = 200

_NAME = re.compile(r"[^\W_][\w.-]{0,63}")


@dataclass(frozen=True, slots=True)
class Source:
    path: str
    """As messages name it. A project's file is relative to its checkout."""
    data: bytes
    is_built_in: bool = False

    @property
    def name(self) -> str:
        return Path(self.path).stem.lower()

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def text(self) -> str:
        is_utf16 = self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = self.data.decode("utf-16" if is_utf16 else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.refusal(line, "This is not UTF-8 text. Save the file as UTF-8.") from None
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def refusal(self, line: int, reason: str) -> Refusal:
        return Refusal("invalid", f"{token(self.path)}:{line}: {reason}")


def read(path: str | Path, shown: str, *, is_built_in: bool = False) -> Source:
    try:
        # A repository can hold a link to a pipe, and opening that would wait for ever.
        with open_untrusted(path, follows_link=True) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise Refusal("invalid", f"{token(shown)} is not a plain file. Replace it.")
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal("invalid", f"Can't read {token(shown)}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise Refusal("too_large", f"{token(shown)} is over {MAX_BYTES:,} bytes. Shorten it.")
    return Source(shown, data, is_built_in)


@dataclass(frozen=True, slots=True)
class Kind:
    """One folder of `.crewline/`. A file there replaces a built-in one of the same name."""

    noun: str
    built_in: Path | None = None
    endings: tuple[str, ...] = (".yml", ".yaml")

    @property
    def folder(self) -> str:
        return f"{FOLDER}/{self.noun}s"

    def paths(self, checkout: str) -> list[str]:
        """The project's own files, relative to `checkout`."""
        return [f"{self.folder}/{each.name}" for each in self._files(Path(checkout, self.folder))]

    def names(self, checkout: str) -> list[str]:
        files = [*self._files(Path(checkout, self.folder)), *self._files(self.built_in)]
        return sorted({each.stem.lower() for each in files})

    def find(self, checkout: str, name: str) -> Source:
        wanted = name.strip().lower()
        own = [path for path in self.paths(checkout) if Path(path).stem.lower() == wanted]
        if len(own) > 1:
            raise Refusal("ambiguous", f"{' and '.join(own)} have the same name. Remove one.")
        if own:
            return read(Path(checkout, own[0]), own[0])
        for file in self._files(self.built_in):
            if file.stem == wanted:
                return read(file, f"built-in/{file.name}", is_built_in=True)
        known = self.names(checkout)
        hint = suggestion(name, known) or f" Use {listed(known)}, or add it to {self.folder}/."
        raise Refusal("unknown", f"There is no {self.noun} {quoted(name, 40)}.{hint}")

    def _files(self, folder: Path | None) -> list[Path]:
        try:
            files = sorted(folder.iterdir()) if folder else []
        except OSError:
            return []
        of_kind = (each for each in files if each.suffix.lower() in self.endings)
        return [each for each in of_kind if _NAME.fullmatch(each.stem)][:MAX_FILES]


Asks = Callable[[Source, str], list[str]]
"""What approval would allow a file in a project (by id), a phrase each. It may be nothing."""
