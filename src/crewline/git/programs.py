"""The programs that a repository's configuration names, and what git is told in their place.

The operator's global and system configuration is theirs, and counts as it is.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterable

_FILTER = re.compile(r"(filter\..+)\.(?:clean|smudge|process)", re.DOTALL)
_FILTER_OFF = {"clean": "", "smudge": "", "process": "", "required": "false"}
# Signing and Git LFS run these. Each has what stands in for it, if the operator has set nothing.
_STAND_INS = {
    r"gpg\.(?:openpgp\.)?program": "gpg",
    r"gpg\.x509\.program": "gpgsm",
    r"gpg\.ssh\.program": "ssh-keygen",
    r"gpg\.ssh\.defaultkeycommand": "false",
    r"core\.sshcommand": "ssh",
    r"core\.(?:askpass|alternaterefscommand)|credential\.(?:.+\.)?helper": "",
    r"lfs\.(?:customtransfer\..+\.path|extension\..+\.(?:clean|smudge))": "false",
    r"alias\.lfs": "version",
    r"merge\..+\.driver": "git merge-file %A %O %B",
}


class Configuration:
    def __init__(self, fields: Iterable[str]) -> None:
        """From what `git config --list --show-scope -z` prints."""
        self._operators: dict[str, str] = {}
        self._own: dict[str, str] = {}
        for scope, entry in zip(*[iter(fields)] * 2, strict=True):
            key, _, value = entry.partition("\n")
            if scope != "command":
                (self._operators if scope in ("system", "global") else self._own)[key] = value

    def value(self, key: str) -> str:
        return self._own.get(key, self._operators.get(key, ""))

    @property
    def filters(self) -> dict[str, str]:
        """The filter commands that only the repository names, by key."""
        return {
            key: command
            for key, command in sorted(self._own.items())
            if _FILTER.fullmatch(key) and command != self._operators.get(key, "")
        }

    @property
    def filters_text(self) -> bytes:
        """What the operator approves. `repr` keeps one command from passing for two."""
        return os.fsencode("".join(f"{key} = {each!r}\n" for key, each in self.filters.items()))

    def unapproved(self, approved: Collection[str]) -> list[str]:
        """The names of the filters that stay off."""
        if hashlib.sha256(self.filters_text).hexdigest() in approved:
            return []
        return sorted({key.removeprefix("filter.").rpartition(".")[0] for key in self.filters})

    def overrides(self, approved: Collection[str]) -> dict[str, str]:
        # Filters that may run are repeated, so that a later edit of the file can't swap them.
        everything = self._operators | self._own
        found = {key: value for key, value in everything.items() if _FILTER.fullmatch(key)}
        for name in self.unapproved(approved):
            found |= {f"filter.{name}.{setting}": off for setting, off in _FILTER_OFF.items()}
        for key in everything:
            if key.startswith("hook.") and key.count(".") > 1:
                found[f"{key.rpartition('.')[0]}.enabled"] = "false"
        for pattern, stand_in in _STAND_INS.items():
            for key in filter(re.compile(pattern, re.DOTALL).fullmatch, self._own):
                # Helpers add up, and only an empty one clears the list.
                found[key] = "" if key.endswith(".helper") else self._operators.get(key, stand_in)
        return found
