"""A repository's snapshots in one pack file, and putting them back from it. It blocks."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.core.text import counted, listed, token
from crewline.git.checkouts import Checkout
from crewline.git.removing import SNAPSHOTS

MAX_HISTORY_BYTES = 200 * 2**20
_MAX_LANDMARKS = 100


@dataclass(frozen=True, slots=True)
class Packed:
    commits: dict[str, str]
    """By the snapshot's name."""
    landmarks: list[str]
    """Commits by which the repository is told from another at its path."""
    notes: list[str]


def pack(root: str, named: Mapping[str, str], file: Path) -> Packed:
    """Those in `named` and all that have a ref, with the commits under them that no remote has."""
    if (checkout := _repository(root)) is None:
        gone = f"The snapshots in {token(root)}: there is no repository. Their bundles are held."
        return Packed({}, [], [gone] if named else [])
    commits = _refs(checkout)
    there = _present(checkout, named.values())
    commits |= {name: commit for name, commit in named.items() if commit in there}
    notes = []
    if absent := [name for name, commit in named.items() if commit not in there]:
        notes.append(f"Not in {token(root)}, so only a bundle can have them: {listed(absent)}.")
    if not commits:
        return Packed({}, [], notes)
    wanted = list(commits.values())
    pushed = checkout.run("rev-parse", "--remotes").decode().split()
    bases = checkout.run("rev-parse", *(f"{each}^@" for each in wanted)).decode().split()
    measure = ("rev-list", "--objects", "--disk-usage", "--stdin")
    excluded = pushed
    if int(checkout.run(*measure, feed=_range(bases, pushed)) or 0) > MAX_HISTORY_BYTES:
        excluded = [*pushed, *bases]
        notes.append(
            f"The commits under the snapshots in {token(root)}: over "
            f"{MAX_HISTORY_BYTES // 2**20} MiB of them are on no remote."
        )
    with file.open("wb") as output:
        packing = ("pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
        checkout.write(output, *packing, feed=_range(wanted, excluded))
    roots = checkout.run("rev-list", "--max-parents=0", "--stdin", feed=_range(wanted, []))
    landmarks = dict.fromkeys([*roots.decode().split(), *bases, *pushed])
    return Packed(commits, list(landmarks)[:_MAX_LANDMARKS], notes)


def unpack(root: str, packed: Packed, file: Path) -> list[str]:
    """It only adds, and can be repeated. Returns what could not be put back, and why."""
    these = f"{counted(len(packed.commits), 'snapshot')} of {token(root)}"
    if (checkout := _repository(root)) is None:
        return [f"{these}: there is no repository. Clone it there, and restore again."]
    has_commits = checkout.run("rev-list", "--max-count=1", "--all")
    if has_commits and not _present(checkout, [*packed.landmarks, *packed.commits.values()]):
        return [f"{these}: another repository is there now."]
    refs, problems = _refs(checkout), []
    missing = {name: each for name, each in packed.commits.items() if refs.get(name) != each}
    if missing:
        checkout.run("index-pack", "--stdin", feed=file.read_bytes())
    for name, commit in missing.items():
        try:
            checkout.run("rev-list", "--quiet", "--objects", commit, "--not", "--all", "--")
        except Refusal:
            problems.append(
                f"Snapshot {name}: {token(root)} lacks commits under it. Run `git fetch` there, "
                "and restore again."
            )
            continue
        if later := refs.get(name):
            checkout.run("update-ref", f"{SNAPSHOTS}{name}-{later[:8]}", later)
        checkout.run("update-ref", f"{SNAPSHOTS}{name}", commit)
    return problems


def _repository(root: str) -> Checkout | None:
    """A bare one too, whose worktrees lie elsewhere."""
    is_bare = os.path.isfile(f"{root}/HEAD") and os.path.isdir(f"{root}/objects")
    return Checkout(Path(root)) if is_bare else Checkout.around(root)


def _refs(checkout: Checkout) -> dict[str, str]:
    listing = checkout.run("for-each-ref", "--format=%(refname:lstrip=3) %(objectname)", SNAPSHOTS)
    words = os.fsdecode(listing).split()
    return dict(zip(words[::2], words[1::2], strict=True))


def _present(checkout: Checkout, commits: Iterable[str]) -> set[str]:
    answers = checkout.run("cat-file", "--batch-check", feed=_range(commits, [])).decode()
    return {line.split()[0] for line in answers.splitlines() if line.split()[1:2] == ["commit"]}


def _range(wanted: Iterable[str], excluded: Iterable[str]) -> bytes:
    return "".join([*(f"{e}\n" for e in wanted), *(f"^{e}\n" for e in excluded)]).encode()
