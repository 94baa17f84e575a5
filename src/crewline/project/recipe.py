"""`.crewline/project.yml`: how a fresh worktree is made ready, checked and cleared away."""

import os
from dataclasses import dataclass
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.core.text import quoted
from crewline.project import files
from crewline.project.document import Node, parse
from crewline.project.files import FOLDER, Kind, Source

PATH = f"{FOLDER}/project.yml"
MAX_COMMAND, MAX_COMMANDS = 2000, 20

_LISTS = ("setup", "check", "teardown")


@dataclass(frozen=True, slots=True)
class Recipe:
    """Shell commands, each run at the top of a worktree. It is stored with a run or a job."""

    setup: tuple[str, ...] = ()
    teardown: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    setup_minutes: float = 20
    """For each command of `setup` or `teardown`."""


class _ProjectFile(Kind):
    """One file, where the other kinds have a folder."""

    def paths(self, checkout: str) -> list[str]:
        names = (f"{FOLDER}/{self.noun}{ending}" for ending in self.endings)
        return [each for each in names if os.path.lexists(Path(checkout, each))]


PROJECT_FILE = _ProjectFile("project")


def source_in(checkout: str) -> Source | None:
    paths = PROJECT_FILE.paths(checkout)
    if len(paths) > 1:
        raise Refusal("ambiguous", f"There are both {' and '.join(paths)}. Remove one.")
    return files.read(Path(checkout, paths[0]), paths[0]) if paths else None


def read_recipe(source: Source) -> Recipe:
    fields = parse(source).fields((*_LISTS, "setup_minutes"))
    setup, check, teardown = (_commands(fields[each]) if each in fields else () for each in _LISTS)
    limit = fields.get("setup_minutes")
    return Recipe(
        setup, teardown, check, limit.number(0.01, 1440) if limit else Recipe().setup_minutes
    )


def asks(recipe: Recipe) -> list[str]:
    """What the operator must approve."""
    commands = dict.fromkeys((*recipe.setup, *recipe.check, *recipe.teardown))
    return [f"running {quoted(each, MAX_COMMAND)}" for each in commands]


def _commands(node: Node) -> tuple[str, ...]:
    """One that was copied from a web page may have no-break spaces."""
    typed = (each.text(MAX_COMMAND) for each in node.items(MAX_COMMANDS))
    return tuple(each.replace("\xa0", " ") for each in typed if each)
