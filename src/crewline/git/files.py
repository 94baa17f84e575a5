"""A worktree's files as raw bytes, and which of them a snapshot may hold."""

import os
import re
import shutil
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crewline.core.checkouts import LeftOut
from crewline.core.redaction import redacted
from crewline.git import checkouts, furnishing
from crewline.git.checkouts import ABSENT, FILE, LINK, PROGRAM, Change, Checkout
from crewline.system.files import create, open_untrusted

SECRET = "it may hold secrets"
IN_SUBMODULE, NESTED = "it is a submodule", "it is a nested repository"

_SECRET_NAMES = """
    .env .env.* .env-* .env_* *.env .envrc .flaskenv .dev.vars .dev.vars.*
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx
    id_rsa* id_dsa* id_ecdsa* id_ed25519*
    .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .vault-token .s3cfg
    credentials .credentials credentials.json .credentials.json *[-_]credentials.json
    credentials.y*ml credentials.toml credentials.ini credentials.csv oauth_creds.json auth.json
    client_secret*.json service[-_]account*.json serviceaccount*.json kubeconfig *.kubeconfig
    .secrets secrets.json secrets.y*ml secrets.toml secrets.ini *.secret
    *.tfvars *.tfvars.json *.tfstate *.tfstate.*
"""
_SECRET_PLACES = """
    **/.ssh/** **/.gnupg/** **/.aws/** **/.secrets/** **/.kube/config **/.docker/config.json
"""
_has_secret_name = checkouts.matcher(_SECRET_NAMES.split())
_is_in_secret_place = checkouts.matcher(_SECRET_PLACES.split())
_HARMLESS_NAME = re.compile(r"[._-](?:example|sample|template|dist|pub)(?:\.\w+)?$|^example\.")
# A key file under any name, or a cloud account's. Source code that mentions a key is neither.
_KEY_FILE = re.compile(
    rb'\A\s*-----BEGIN [A-Z ]*PRIVATE KEY|\A\s*\{[^{}]*"private_key":\s*"-----BEGIN '
)
_KEY_FILE_START, _SETTINGS_BYTES = 2048, 2**18
ENCRYPTING_FILTER = re.compile("crypt|sops|secret|agebox")


@dataclass(frozen=True)
class Entry:
    """What a path holds now. A folder, or nothing, has the mode ABSENT."""

    path: str
    mode: str
    size: int = 0

    def read(self, top: Path, limit: int) -> bytes:
        if self.mode == LINK:
            return os.fsencode(os.readlink(top / self.path))
        if self.mode == ABSENT:
            return b""
        # It may have become a link or a pipe since it was looked at.
        with open_untrusted(top / self.path, follows_link=False) as file:
            return file.read(limit) or b""


def look_at(top: Path, path: str) -> Entry:
    """Never follows a link. Raises OSError for what git can't hold or we can't see."""
    if any(os.path.islink(top / folder) for folder in Path(path).parents[:-1]):
        return Entry(path, ABSENT)
    try:
        found = (top / path).lstat()
    except (FileNotFoundError, NotADirectoryError):
        return Entry(path, ABSENT)
    if stat.S_ISDIR(found.st_mode):
        return Entry(path, ABSENT)
    if stat.S_ISLNK(found.st_mode):
        return Entry(path, LINK, found.st_size)
    if not stat.S_ISREG(found.st_mode):
        raise OSError(0, "Not a regular file")
    return Entry(path, PROGRAM if found.st_mode & stat.S_IXUSR else FILE, found.st_size)


def put(top: Path, entry: Entry, content: bytes) -> None:
    """Make the path hold just that, clearing away what is in the way. Never follows a link."""
    file = top / entry.path
    folders = [top / folder for folder in Path(entry.path).parents[:-1]]
    for folder in reversed(folders):
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
        folder.mkdir(exist_ok=True)
    if file.is_dir() and not file.is_symlink():
        shutil.rmtree(file)
    file.unlink(missing_ok=True)
    if entry.mode == LINK:
        file.symlink_to(os.fsdecode(content))
    elif entry.mode != ABSENT:
        create(file, content, is_program=entry.mode == PROGRAM)
    else:
        for folder in folders:
            if not any(folder.iterdir()):
                folder.rmdir()


def holds(top: Path, entry: Entry, content: bytes) -> bool:
    """Whether the path has that content. Permissions don't count."""
    try:
        found = look_at(top, entry.path)
        same_kind = all((found.mode == mode) == (entry.mode == mode) for mode in (ABSENT, LINK))
        return same_kind and found.read(top, len(content) + 1) == content
    except OSError:
        return False


def choose(
    checkout: Checkout, changes: list[Change], ignore: Sequence[str]
) -> tuple[list[Entry], list[LeftOut]]:
    """The changes that may go into a snapshot, size aside, and those that may not."""
    ignored = checkouts.matcher(ignore)
    secrets = confidential(checkout, [change.path for change in changes])
    entries, left_out = [], []
    for change in changes:
        outcome: Entry | str
        if checkouts.SUBMODULE in (change.before, change.after):
            outcome = IN_SUBMODULE if change.tracked else NESTED
        elif change.after == checkouts.CLOSED_FOLDER:
            outcome = "the folder can't be read"
        elif ignored(change.path):
            outcome = "it matches handoff.ignore_files"
        elif change.path in secrets or (not change.is_committed and is_secret(change.path)):
            outcome = SECRET
        else:
            outcome = _entry_or_objection(checkout.top, change)
        if isinstance(outcome, Entry):
            entries.append(outcome)
        else:
            left_out.append(LeftOut(checkouts.spelled(change.path), outcome))
    return entries, left_out


def is_secret(path: str) -> bool:
    path = path.lower()
    name = path.rpartition("/")[2]
    return not _HARMLESS_NAME.search(name) and (_has_secret_name(name) or _is_in_secret_place(path))


def escaped(path: str) -> str:
    """In quotes, for a command of git's that reads a path a line."""
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'


def unreadable(error: OSError) -> str:
    return f"it can't be read ({error.strerror})"


def _entry_or_objection(top: Path, change: Change) -> Entry | str:
    try:
        entry = look_at(top, change.path)
        start = entry.read(top, _KEY_FILE_START)
    except OSError as error:
        return unreadable(error)
    if _KEY_FILE.match(start) or _has_gained_a_secret(top, entry):
        return SECRET
    if change.after == ABSENT and entry.mode != ABSENT:
        return "git no longer tracks it"
    if change.tracked and {entry.mode, change.after} == {FILE, PROGRAM}:
        return Entry(entry.path, change.after, entry.size)  # as core.fileMode has it
    return entry


def _has_gained_a_secret(top: Path, entry: Entry) -> bool:
    """A committed `.env` has placeholders, over which somebody may have typed the real thing."""
    if not (os.path.basename(entry.path).startswith(".") and is_secret(entry.path)):
        return False
    text = entry.read(top, _SETTINGS_BYTES).decode(errors="replace")
    return redacted(text) != text


def confidential(checkout: Checkout, paths: list[str]) -> set[str]:
    """What `.worktreeinclude` brought, and those of the files that a filter encrypts for git."""
    feed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    answers = checkout.fields("check-attr", "--stdin", "-z", "filter", feed=feed)
    filters = zip(answers[::3], answers[2::3], strict=True)
    encrypted = {path for path, name in filters if ENCRYPTING_FILTER.search(name)}
    return encrypted.union(furnishing.copied(checkout))
