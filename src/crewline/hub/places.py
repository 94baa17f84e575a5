"""Projects and worktrees on disk, and the one spelling of a path within them.

Git's files are read directly: starting git would cost more than a whole tool call.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crewline.core import resources
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.ids import new_id
from crewline.core.resources import Resource, Shape
from crewline.core.text import harmless, one_line, quoted

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


@dataclass(frozen=True, slots=True)
class Place:
    project_id: str
    worktree: str
    cwd: str


class Places:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._ids: dict[str, str] = {}
        self._anchors: dict[str, str] = {}

    def reload(self) -> None:
        self._ids = self._hub.facts.projects()
        self._anchors = {project_id: anchor for anchor, project_id in self._ids.items()}

    def of(self, folder: str) -> Place:
        """The project and worktree around a folder. A new project is registered."""
        if "\0" in folder or not _is_utf8(cwd := os.path.realpath(folder)):
            raise Refusal("invalid", f"The folder's name, {quoted(folder)}, is not UTF-8 text.")
        checkouts = ((each, _common_git_folder(each)) for each in _upwards(cwd))
        worktree, anchor = next(((top, git) for top, git in checkouts if git), (cwd, cwd))
        if anchor not in self._ids:
            self._hub.facts.add_project(new_id("p", self._hub.random), anchor)
            self.reload()
        return Place(self._ids[anchor], worktree, cwd)

    def root(self, project_id: str) -> str:
        """The main checkout: how people know the project."""
        return self._anchors[project_id].removesuffix("/.git") or "/"

    def files_at(self, path: str) -> list[Resource]:
        """A file, as each known project around it calls it; a submodule's file has two names."""
        if "\0" in path or not _is_utf8(path):
            return []
        real = os.path.realpath(path)
        tops: dict[str, str] = {}
        for top in _upwards(real):
            if project_id := self._ids.get(_common_git_folder(top) or top):
                tops.setdefault(project_id, top)  # a worktree may lie inside the main checkout
        return [
            Resource(Shape.FILE, _relative(real, top), project_id, top, _ignores_case(top))
            for project_id, top in tops.items()
        ]

    def resource(self, typed: str, agent: Agent, cwd: str) -> Resource:
        typed = typed.strip()
        if not typed or harmless(typed) != typed or "\n" in typed:
            raise Refusal("invalid", f"{quoted(typed, 80)} is not a path or a name.")
        name = resources.as_name(typed)
        if name and not os.path.lexists(os.path.join(cwd, typed)):
            return Resource(Shape.NAME, name, agent.project_id, agent.worktree)
        path = os.path.join(cwd, os.path.expanduser(typed))
        start, glob = (path, "") if os.path.lexists(path) else self._split(typed, cwd)
        found = (each for each in self.files_at(start) if each.project_id == agent.project_id)
        plain = next(found, None)
        if plain is None:
            raise Refusal(
                "invalid",
                f"{quoted(typed, 200)} lies outside this project, {one_line(agent.worktree)}. "
                "For anything else lease a name, such as db:main.",
            )
        return _shaped(plain, glob, is_folder=typed.endswith("/") or os.path.isdir(start))

    @staticmethod
    def _split(typed: str, cwd: str) -> tuple[str, str]:
        # The working folder is never part of a glob, whatever its own name holds.
        start, glob = resources.split_glob(os.path.expanduser(typed).removeprefix(cwd + "/"))
        return os.path.join(cwd, start), glob


def branch(worktree: str) -> str:
    head = _first_line(os.path.join(_git_folder(worktree) or worktree, "HEAD"))
    name = head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:8]
    return "" if name == ".invalid" else name  # a reftable repository keeps no name here


def _shaped(plain: Resource, glob: str, *, is_folder: bool) -> Resource:
    if glob not in ("", "**"):
        return replace(plain, shape=Shape.GLOB, text=f"{plain.text}/{glob}".lstrip("/"))
    if glob or is_folder:
        return replace(plain, shape=Shape.FOLDER, label=f"{plain.text}/**".lstrip("/"))
    exists = os.path.lexists(os.path.join(plain.worktree, plain.text))
    may_become_folder = not exists and not resources.has_extension(plain.text)
    return replace(plain, shape=Shape.FOLDER) if may_become_folder else plain


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0] if path != "/" else ""


def _relative(path: str, top: str) -> str:
    return path[len(top) :].lstrip("/")


def _git_folder(top: str) -> str | None:
    dot_git = top + "/.git"
    if not os.access(dot_git, os.F_OK):
        return None
    if os.path.isdir(dot_git):
        return dot_git
    pointer = _first_line(dot_git)
    return os.path.join(top, pointer[8:]) if pointer.startswith("gitdir: ") else None


def _common_git_folder(top: str) -> str | None:
    folder = _git_folder(top)
    if folder is None or folder == top + "/.git":
        return folder
    return os.path.realpath(os.path.join(folder, _first_line(f"{folder}/commondir")))


def _first_line(path: str) -> str:
    try:
        if os.path.isfile(path):  # opening a pipe would hang the hub
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.readline(4096).strip().replace("\0", "")
    except OSError:
        pass
    return ""


def _ignores_case(top: str) -> bool:
    swapped = top.swapcase()
    return swapped != top and os.access(swapped, os.F_OK) and os.path.samefile(top, swapped)


def _is_utf8(text: str) -> bool:
    return text.isascii() or text.encode(errors="replace").decode() == text
