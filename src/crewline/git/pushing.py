"""Pushing one commit to one branch of a remote. It blocks, and it never forces."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.core.redaction import redacted
from crewline.core.text import listed, quoted, token
from crewline.git.checkouts import Checkout
from crewline.system import processes

_SECONDS = 600
_PUSH = ("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no")
_REPOSITORY = re.compile(r"[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/? \(fetch\)")
_NOT_FAST_FORWARD = ("[rejected] (fetch first)", "[rejected] (non-fast-forward)")


class Overtaken(Refusal):
    def __init__(self, branch: str) -> None:
        reason = (
            f"The push was rejected: the remote's {token(branch)} has commits that yours lacks, "
            "and Crewline never forces. Merge them into yours."
        )
        super().__init__("conflict", reason)


@dataclass(frozen=True, slots=True)
class Remote:
    name: str
    url: str
    """It may hold a password."""


def remote_for(folder: str, typed: str = "") -> Remote:
    """The one that is named, or else the one to which git would push a new branch."""
    checkout = _checkout(folder)
    known = checkout.ask("remote").split()
    usual = known[0] if len(known) == 1 else "origin"
    name = typed or checkout.configuration.value("remote.pushdefault") or usual
    if name not in known:
        way_out = f"Give --remote one of {listed(known)}." if known else "See `git remote add`."
        raise Refusal("unknown", f"This repository has no remote {quoted(name, 80)}. {way_out}")
    return Remote(name, checkout.ask("remote", "get-url", "--push", "--", name))


def repositories_of_remotes(folder: str) -> list[str]:
    """OWNER/REPO, as each remote's address ends."""
    lines = _checkout(folder).ask("remote", "--verbose").splitlines()
    return [found[1] for each in lines if (found := _REPOSITORY.search(each))]


def unpublished(folder: str, remote: Remote, commit: str) -> int:
    """How many of the commits up to that one the remote lacked when it was last fetched."""
    others = f"--remotes={remote.name}"
    return int(_checkout(folder).run("rev-list", "--count", commit, "--not", others, "--"))


def as_operator(folder: str, remote: Remote, commit: str, branch: str) -> None:
    """At their terminal, with their hooks. Git may ask them for a password."""
    command = ["git", *_PUSH, "--", remote.name, f"{commit}:refs/heads/{branch}"]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    if done.returncode:
        raise _rejection(done.stdout + done.stderr, branch)


def unattended(
    folder: str, url: str, commit: str, branch: str, environment: Mapping[str, str]
) -> None:
    """From an empty repository that borrows the objects, so that the operator's global
    configuration counts, and nothing that an agent may have written in the repository's.
    """
    checkout = _checkout(folder)
    shared = checkout.folder("--git-common-dir")
    hashes = f"--object-format={checkout.ask('rev-parse', '--show-object-format')}"
    # Made in there, it falls under the same `includeIf "gitdir:…"` as the repository.
    with tempfile.TemporaryDirectory(prefix="crewline-push-", dir=shared) as empty:
        variables = {**environment, "GIT_DIR": empty, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        _git(checkout.top, variables, branch, "init", "--quiet", "--bare", "--template=", hashes)
        with suppress(FileNotFoundError):
            shutil.copy(shared / "shallow", empty)
        variables["GIT_OBJECT_DIRECTORY"] = str(shared / "objects")
        refspec = f"{commit}:refs/heads/{branch}"
        _git(checkout.top, variables, branch, *_PUSH, "--no-verify", "--", url, refspec)


def origin_of_line(folder: str, commit: str, path: str, line: int, *, first_parent: bool) -> str:
    """The id and message of the commit that last changed a line. Nothing if git can't tell."""
    checkout = _checkout(folder)
    options = ("--porcelain", "--no-textconv", *(["--first-parent"] if first_parent else []))
    found = checkout.ask("blame", *options, f"-L{line},{line}", commit, "--", path).partition(" ")
    return found[0] and checkout.ask("log", "--max-count=1", "--format=%H %B", found[0], "--")


def _git(top: Path, variables: Mapping[str, str], branch: str, *arguments: str) -> None:
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with processes.start_group(["git", *arguments], cwd=top, env=variables, **streams) as process:
        try:
            output, _ = process.communicate(timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            processes.end_group(process.pid)
            reason = f"The push took over {_SECONDS} s. Check the network."
            raise Refusal("unconfirmed", reason) from None
    if process.returncode:
        raise _rejection(output, branch)


def _rejection(output: bytes, branch: str) -> Refusal:
    said = redacted(output.decode(errors="replace"))
    if any(words in said for words in _NOT_FAST_FORWARD):
        return Overtaken(branch)
    lines = (each for each in said.splitlines() if each != "Done" and not each.startswith("hint:"))
    why = quoted(" ".join(lines)[-1000:], 1000)
    return Refusal("invalid", f"Git could not push {token(branch)}: {why}. Put that right.")


def _checkout(folder: str) -> Checkout:
    if checkout := Checkout.around(folder):
        return checkout
    raise Refusal("unknown", f"The checkout {token(folder)} has gone. Restore it.")
