"""Which folders of new files are taken as one, so that they neither bury nor slow the real work.

Paths come sorted, so a folder is a range of them, and one that is set aside is never gone through.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_GENERATED = """
    node_modules bower_components .pnpm-store .next .nuxt .svelte-kit .turbo .parcel-cache .angular
    venv .venv site-packages __pycache__ __pypackages__ .tox .nox .eggs .mypy_cache .pytest_cache
    .ruff_cache .gradle .terraform .dart_tool .stack-work .zig-cache DerivedData
"""
_SURE_NAMES = frozenset(_GENERATED.split())
_SIGNS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt")
"""What tools leave in a folder of theirs, under any name."""
_SIGNS_BY_NAME = {
    "target": ("../Cargo.toml", "../pom.xml", "../build.sbt", "debug", "release"),
    "build": ("../build.gradle", "../build.gradle.kts", "../setup.py"),
    "dist": ("../package.json", "../pyproject.toml", "../setup.py"),
    "_build": ("../mix.exs", "../dune-project", "../conf.py"),
    "vendor": ("modules.txt", "autoload.php"),
    "Pods": ("../Podfile",),
}
"""People also write folders of these names."""
_MOST_NAMED, _DEEPEST = 10, 100


class Crowd(NamedTuple):
    name: str
    """As in `out/`, or `logs/*.tmp` for the files of one kind in a folder."""
    is_generated: bool = False


@dataclass(frozen=True)
class Sorter:
    """`is_committed` and `exists` are asked about a folder as in `src/`, and a path."""

    most_files: int
    is_committed: Callable[[str], bool]
    exists: Callable[[str], bool]

    def split(self, paths: Sequence[str]) -> tuple[list[str], list[Crowd]]:
        """At most `most_files` of the sorted paths, and the crowds that hold all the others."""
        return self._split(paths, "", 0, len(paths))

    def _split(
        self, paths: Sequence[str], folder: str, at: int, end: int
    ) -> tuple[list[str], list[Crowd]]:
        if (folder and paths[at] == folder) or folder.count("/") > _DEEPEST:
            return list(paths[at:end]), []  # git itself has named it as one
        is_new = bool(folder) and not self.is_committed(folder)
        if is_new and self._is_generated(folder):
            return [], [Crowd(folder, is_generated=True)]
        groups: defaultdict[str, list[str]] = defaultdict(list)
        crowds: dict[str, list[Crowd]] = {}
        count = unexplained = 0
        while at < end:
            name, slash, _ = paths[at][len(folder) :].partition("/")
            if slash:
                inner = f"{folder}{name}/"
                after = bisect_left(paths, f"{folder}{name}0", at, end)  # `0` follows `/`
                groups[inner], crowds[inner] = self._split(paths, inner, at, after)
                unexplained += sum(not each.is_generated for each in crowds[inner])
                at, count = after, count + len(groups[inner])
            else:
                _, dot, ending = name.rpartition(".")
                kind = f".{ending}" if dot and ending.isalpha() else ""
                groups[f"{folder}*{kind}"].append(paths[at])
                at, count = at + 1, count + 1
            if is_new and (count > self.most_files or unexplained > _MOST_NAMED):
                return [], [Crowd(folder)]
        for name in sorted(groups, key=lambda name: -len(groups[name])):
            if count > self.most_files:
                count -= len(groups.pop(name))
                crowds[name] = [Crowd(name)]
        kept = [path for group in groups.values() for path in group]
        return kept, [crowd for group in crowds.values() for crowd in group]

    def _is_generated(self, folder: str) -> bool:
        name = folder[:-1].rpartition("/")[2]
        if name in _SURE_NAMES or name.endswith(".egg-info"):
            return True
        return any(self.exists(folder + sign) for sign in (*_SIGNS, *_SIGNS_BY_NAME.get(name, ())))
