"""What has changed where a task is worked on, committed or not. This runs git: use a thread."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from crewline.core.errors import Refusal
from crewline.core.redaction import redacted
from crewline.core.text import quoted
from crewline.git import files
from crewline.git.checkouts import MAX_FILES, Checkout, matcher, spelled

MAX_PATCH_BYTES = 200_000

_DIFF = (
    *("--literal-pathspecs", "-c", "core.bigFileThreshold=2m", "diff", "--no-color"),
    *("--no-ext-diff", "--no-textconv", "--no-renames", "--ignore-submodules=dirty"),
)


@dataclass(frozen=True, slots=True)
class FileDiff:
    path: str
    added: int | None
    removed: int | None
    """Lines. Both are None for a file that is binary, very large or untracked."""
    is_new: bool = False


@dataclass(frozen=True, slots=True)
class Diff:
    worktree: str
    base: str
    files: list[FileDiff] = field(default_factory=list)
    more_files: int = 0
    patch: str = ""
    """Of the one file that was asked for."""


def since(worktree: str, root: str, began: float, ignore: Sequence[str], path: str | None) -> Diff:
    """From where a worktree left the main checkout; in that itself, from the commit of the time."""
    checkout = Checkout.around(worktree)
    if checkout is None:
        raise Refusal("unknown", f"{spelled(worktree)} is gone, or is no git checkout.")
    main = Checkout.around(root)
    if main and main.top != checkout.top:
        base = checkout.ask("merge-base", "HEAD", main.commit("HEAD"))
    else:
        base = checkout.ask("rev-list", "-1", f"--min-age={int(began)}", "HEAD")
    base = base or checkout.ask("hash-object", "-t", "tree", os.devnull)
    is_ignored = matcher(ignore)
    changed = {name: each for name, each in _files(checkout, base).items() if not is_ignored(name)}
    shown = list(changed.values())[:MAX_FILES]
    diff = Diff(spelled(checkout.top), base, shown, len(changed) - len(shown))
    if path is None:
        return diff
    for name, each in changed.items():
        if each.path == path:
            return replace(diff, patch=_patch(checkout, base, name, is_new=each.is_new))
    raise Refusal("unknown", f"{quoted(path, 200)} is not among the changed files.")


def _files(checkout: Checkout, base: str) -> dict[str, FileDiff]:
    found = {}
    for entry in checkout.fields(*_DIFF, "--numstat", "-z", base, "--"):
        *counts, name = entry.split("\t", 2)
        added, removed = (int(each) if each.isdigit() else None for each in counts)
        found[name] = FileDiff(spelled(name), added, removed)
    for name in checkout.fields("ls-files", "--others", "--exclude-standard", "-z"):
        found[name] = FileDiff(spelled(name), None, None, is_new=True)
    return found


def _patch(checkout: Checkout, base: str, name: str, *, is_new: bool) -> str:
    if files.is_secret(name):
        return f"Not shown: {files.SECRET}."
    if is_new:
        data = _as_added(checkout, name)
    else:
        data = checkout.run(*_DIFF, base, "--", name)
        data = data[data.find(b"\n@@") + 1 :]
    rest = "\n… The rest is not shown." if len(data) > MAX_PATCH_BYTES else ""
    return redacted(data[:MAX_PATCH_BYTES].decode(errors="replace")) + rest


def _as_added(checkout: Checkout, name: str) -> bytes:
    path = checkout.top / name
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                data = file.read(MAX_PATCH_BYTES)
            if b"\0" not in data:
                return b"".join(b"+" + line for line in data.splitlines(keepends=True))
    return b"Not shown: it is no text file."
