"""The files that a path or glob covers, and whether two of these share one.

Most pairs are told apart at a glance, by how they start or end. Only the rest are walked.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

from crewline.core import globs

GLANCE = 50
"""What a glance costs, in the steps of a walk."""
_CLASS_STEPS = 10  # for each character of a class such as `[a-z]`

_NOT_LITERAL = re.compile(r"[\[{].*[\]}]|[*?/]", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Extent:
    path: str
    is_glob: bool
    is_file: bool
    stem: str
    """How all that it covers starts."""

    def overlaps(self, other: "Extent") -> bool:
        verdict = self._glance(other)
        return _walk(self, other) if verdict is None else verdict

    def effort(self, other: "Extent") -> int:
        return self._size * other._size if self._glance(other) is None else 0

    def _glance(self, other: "Extent") -> bool | None:
        holds_other, is_within = other.stem.startswith(self.stem), self.stem.startswith(other.stem)
        if not (holds_other or is_within):
            return False
        # Even a file holds what lies beneath it: one that is yet to be made may become a folder.
        if (holds_other and not self.is_glob) or (is_within and not other.is_glob):
            return True
        if self.is_file or other.is_file:
            file, glob = (self, other) if self.is_file else (other, self)
            may_meet = file.path.endswith(glob._endings) and glob._longest_literal in file.path
        else:
            may_meet = self._may_end_like(other) or other._may_end_like(self)
        return None if may_meet else False

    def _may_end_like(self, other: "Extent") -> bool:
        return any(ending.endswith(other._endings) for ending in self._endings)

    @cached_property
    def patterns(self) -> tuple[globs.Pattern, ...]:
        if not self.is_glob:
            below = () if self.is_file else (globs.ANY_SEGMENTS,)
            return ((*globs.literal(self.path), *below),)
        # As in a .gitignore, `src/*` takes in the folders that it matches.
        return tuple(
            pattern if has_extension(alternative) else (*pattern, globs.ANY_SEGMENTS)
            for alternative in globs.alternatives(self.path)
            for pattern in globs.readings(alternative)
        )

    @cached_property
    def _endings(self) -> tuple[str, ...]:
        last_segments = (pattern[-1] for pattern in self.patterns)
        literal = (takewhile(lambda token: len(token) == 1, each[::-1]) for each in last_segments)
        return tuple({"".join(backwards)[::-1] for backwards in literal})

    @cached_property
    def _longest_literal(self) -> str:
        return max(_NOT_LITERAL.split(self.path), key=len)

    @cached_property
    def _size(self) -> int:
        tokens = (token for pattern in self.patterns for segment in pattern for token in segment)
        return sum(_CLASS_STEPS * len(token) if token[0] == "[" else 1 for token in tokens)


@lru_cache(maxsize=8192)
def extent(path: str, is_glob: bool, is_file: bool) -> Extent:
    stem = re.split(r"[*?\[{]", path, maxsplit=1)[0] if is_glob else path and f"{path}/"
    return Extent(path, is_glob, is_file, stem)


def has_extension(path: str) -> bool:
    """Whether it is named like a file. `[...slug]` and `conf.d` are named like folders."""
    name = re.sub(r"\[[^\]]*\]", "x", path.rpartition("/")[2])
    return "." in name[1:] and not name.endswith(".d")


@lru_cache(maxsize=16384)
def _walk(first: Extent, second: Extent) -> bool:
    return any(globs.intersect(a, b) for a in first.patterns for b in second.patterns)
