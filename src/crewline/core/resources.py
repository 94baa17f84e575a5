"""What can be leased: a file, a folder, a glob, or a name such as `port:5432`."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property, lru_cache

from crewline.core import globs
from crewline.core.errors import Refusal
from crewline.core.text import inert, quoted

MAX_GLOB = 200

_NAME = re.compile(r"[A-Za-z][\w-]*:\s*\S.*")


class Shape(StrEnum):
    NAME = auto()
    FILE = auto()
    FOLDER = auto()
    GLOB = auto()


@dataclass(frozen=True)
class Resource:
    """A resource in its one spelling. Paths are relative to their worktree, without links."""

    shape: Shape
    text: str
    project_id: str
    worktree: str
    ignores_case: bool = False
    label: str = ""
    """How it is shown, where that differs from `text`."""

    def __str__(self) -> str:
        return inert(self.label or self.text).replace("\n", "\\n")

    @property
    def is_port(self) -> bool:
        return self.shape is Shape.NAME and self.text.startswith("port:")

    @cached_property
    def key(self) -> str:
        text = unicodedata.normalize("NFC", self.text)
        return text.casefold() if self.ignores_case else text

    def overlaps(self, other: "Resource") -> bool:
        """Whether some file or name is in both, whichever worktrees they lie in."""
        if self.is_port or other.is_port:
            return self.shape is other.shape and self.key == other.key
        if self.project_id != other.project_id:
            return False
        if Shape.NAME in (self.shape, other.shape) or self.shape is other.shape is Shape.FILE:
            return self.shape is other.shape and self.key == other.key
        return _paths_overlap(self.shape, self.key, other.shape, other.key)

    def is_same(self, other: "Resource") -> bool:
        if (self.shape is Shape.NAME) != (other.shape is Shape.NAME) or self.key != other.key:
            return False
        return self.shape is Shape.NAME or self.worktree == other.worktree


@lru_cache(maxsize=8192)
def _paths_overlap(shape: Shape, key: str, other_shape: Shape, other_key: str) -> bool:
    theirs = _patterns(other_shape, other_key)
    return any(globs.intersect(a, b) for a in _patterns(shape, key) for b in theirs)


def _patterns(shape: Shape, key: str) -> tuple[globs.Pattern, ...]:
    if shape is Shape.FILE:
        return (globs.literal(key),)
    if shape is Shape.FOLDER:
        return ((*globs.literal(key), globs.ANY_SEGMENTS),)
    # As in a .gitignore, `src/*` takes in the folders that it matches.
    below = () if has_extension(key) else (globs.ANY_SEGMENTS,)
    return tuple((*pattern, *below) for pattern in globs.readings(key))


def has_extension(path: str) -> bool:
    return "." in path.rpartition("/")[2][1:]


def as_name(typed: str) -> str | None:
    """The one spelling of a named resource, or None if `typed` is a path."""
    if not _NAME.fullmatch(typed):
        return None
    kind, _, rest = typed.casefold().partition(":")
    rest = rest.strip()
    if kind != "port":
        return f"{kind}:{rest}"
    if not (re.fullmatch("[0-9]{1,9}", rest) and 0 < int(rest) < 65536):
        raise Refusal("invalid", f"{quoted(typed, 40)} is no port. Use port:1 to port:65535.")
    return f"port:{int(rest)}"


def split_glob(typed: str) -> tuple[str, str]:
    """Split a path into its plain start, which may hold links, and the glob that follows."""
    segments = typed.split("/")
    start = next((i for i, part in enumerate(segments) if globs.is_glob(part)), len(segments))
    if start == len(segments):
        return typed, ""
    glob = "/".join(part for part in segments[start:] if part not in ("", "."))
    if ".." in segments[start:]:
        raise Refusal("invalid", f"{quoted(typed, 80)} has .. after a wildcard. Spell it out.")
    if len(glob) > MAX_GLOB:
        raise Refusal("too_large", f"A glob is at most {MAX_GLOB} characters. Use a wider one.")
    globs.readings(glob)
    if len(segments) == 1 and "*" in glob and glob != "**":
        glob = f"**/{glob}"  # as in a .gitignore, `*.py` means at any depth
    return "".join(f"{part}/" for part in segments[:start]), glob
