"""Which leases stand in the way of a commit.

The hub says what others hold around a checkout, and the committer's own process compares that with
its paths: tens of thousands of them would hold up the hub's one thread.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from crewline.core.extents import extent
from crewline.core.resources import Resource, Shape
from crewline.core.text import token

_MAX_LEASES_SHOWN = 10
_MAX_PATHS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Held:
    resource: Resource
    description: str


@dataclass(frozen=True, slots=True)
class Checkout:
    """A checkout as one project around it knows it, with others' leases that reach into it."""

    top: Resource
    held: list[Held]


@dataclass(frozen=True, slots=True)
class Surroundings:
    is_operator: bool
    checkouts: list[Checkout]


def objection(around: Surroundings, paths: Sequence[str]) -> str:
    """Why these paths, given from the checkout's top, may not be committed; or nothing."""
    found = (clash for each in around.checkouts if each.held for clash in _clashes(each, paths))
    clashes = list(islice(found, _MAX_LEASES_SHOWN + 1))
    if not clashes:
        return ""
    lines = ["Crewline stopped this commit, because it has leased files."]
    for held, files in clashes[:_MAX_LEASES_SHOWN]:
        lines += [held.description, *(f"  {token(file)}" for file in files[:_MAX_PATHS_SHOWN])]
        lines += ["  and more"] if len(files) > _MAX_PATHS_SHOWN else []
    lines += ["Other leases are in the way too."] if len(clashes) > _MAX_LEASES_SHOWN else []
    lines.append("Leave them out with `git restore --staged PATH`, or ask the holder to release.")
    if around.is_operator:
        lines.append(
            "To commit anyway: `crewline leases release --force RESOURCE`, or "
            "`git commit --no-verify`, which skips your other hooks too."
        )
    return "\n".join(lines)


def _clashes(checkout: Checkout, paths: Iterable[str]) -> Iterator[tuple[Held, list[str]]]:
    """Each lease is compared only with the paths that start as it does."""
    top = checkout.top
    files = {path: replace(top, text=f"{top.text}/{path}".lstrip("/")) for path in paths}
    ordered = sorted((f"{file.key}/", path) for path, file in files.items())
    for held in checkout.held:
        leased = held.resource
        stem = extent(leased.key, leased.shape is Shape.GLOB, leased.shape is Shape.FILE).stem
        near = ordered[bisect_left(ordered, (stem,)) : bisect_left(ordered, (stem + "\U0010ffff",))]
        covered = (path for _, path in near if leased.overlaps(files[path]))
        if some := list(islice(covered, _MAX_PATHS_SHOWN + 1)):
            yield held, some
