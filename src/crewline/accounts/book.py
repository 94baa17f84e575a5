"""The accounts of this device, a file for each, since the CLI and the hub both add to them."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Protocol

from crewline.core import accounts
from crewline.core.accounts import DEFAULT
from crewline.core.errors import Refusal
from crewline.core.text import listed, quoted
from crewline.system import private
from crewline.system.files import replacing

Environment = Mapping[str, str]

_FOLDER = "accounts"
_OF_RELEASE_ONE = "workers.env.json"
"""Release 0.1 knew one folder for each host, and kept its variables here."""


class Located(Protocol):
    """What the book needs of a `Host`."""

    @property
    def locators(self) -> tuple[str, ...]: ...

    @property
    def folder(self) -> Callable[[Environment], Path]: ...


@dataclass(frozen=True, slots=True)
class Account:
    host: str
    name: str
    locators: dict[str, str]
    """The variables with which its host finds it."""
    set_up_at: float | None = None
    """None for one that has only been seen, in a terminal or a session."""

    def __str__(self) -> str:
        return accounts.label(self.host, self.name)

    @property
    def id(self) -> str:
        return accounts.joined(self.host, self.name)


class AccountBook:
    def __init__(self, home: Path, hosts: Mapping[str, Located]) -> None:
        self._home, self.hosts = home, hosts

    def all(self, host: str) -> list[Account]:
        """Each in which Crewline may be, the usual one first."""
        stored = sorted(self._stored(host), key=lambda each: (not each.set_up_at, each.set_up_at))
        set_up = [each for each in stored if each.set_up_at]
        unwritten = self._among(stored, host, self._earlier_locators()), Account(host, DEFAULT, {})
        by_name: dict[str, Account] = {}
        for account in (*set_up, unwritten[0], *stored, unwritten[1]):
            by_name.setdefault(account.name, account)
        return list(by_name.values())

    def usual(self, host: str) -> Account:
        """For work that no terminal or session has chosen one for: the first that was set up."""
        return self.all(host)[0]

    def find(self, host: str, name: str) -> Account:
        """With no name, the usual one."""
        known = self.all(host)
        if account := next((each for each in known if name in ("", each.name)), None):
            return account
        names = listed(each.id for each in known if each.set_up_at or each is known[0])
        raise Refusal(
            "unknown",
            f"{host} has no account {quoted(name, 40)}. Use {names}, or add one with "
            f"`{self.hosts[host].locators[0]}=FOLDER crewline setup {host}`.",
        )

    def at(self, host: str, environment: Environment) -> Account:
        """The one that the host would use in that environment. Nothing is written."""
        return self._among(self.all(host), host, environment)

    def chosen_by(self, environment: Environment, at_work: str = "") -> dict[str, str]:
        """The accounts of a terminal, or of a session on the host `at_work`, by host.

        A terminal that sets nothing has the usual account, unless the default folder is set up.
        """
        chosen = {}
        for host in self.hosts:
            account = self.at(host, environment)
            if account.name != DEFAULT and account not in self._stored(host):
                with contextlib.suppress(OSError):  # a worker on it then says that it is unknown
                    self._write(account)
            is_meant = account.name != DEFAULT or account.set_up_at or host == at_work
            chosen[host] = account.name if is_meant else self.usual(host).name
        return chosen

    def folder_of(self, account: Account) -> Path:
        return self.hosts[account.host].folder(account.locators)

    def entered(self, account: Account, environment: Environment) -> dict[str, str]:
        """That environment, changed so that the host uses this account."""
        locators = self.hosts[account.host].locators
        return {k: v for k, v in environment.items() if k not in locators} | account.locators

    def add(self, host: str, environment: Environment) -> Account:
        """Crewline has been set up in that environment's folder."""
        known = self.at(host, environment)
        locators, at = self._locators(host, environment), known.set_up_at or time.time()
        if (account := replace(known, locators=locators, set_up_at=at)) != known:
            self._write(account)
        return account

    def remove(self, account: Account) -> None:
        self._file(account).unlink(missing_ok=True)

    def _among(self, known: list[Account], host: str, environment: Environment) -> Account:
        locators, folder_in = self._locators(host, environment), self.hosts[host].folder
        folder = os.path.realpath(folder_in(locators))
        for account in known:
            if os.path.realpath(self.folder_of(account)) == folder:
                return account
        if os.path.realpath(folder_in({})) == folder:
            return Account(host, DEFAULT, locators)
        name = accounts.name_for(host, str(folder_in(locators)), [each.name for each in known])
        return Account(host, name, locators)

    def _locators(self, host: str, environment: Environment) -> dict[str, str]:
        names = filter(environment.get, self.hosts[host].locators)
        return {name: os.path.abspath(os.path.expanduser(environment[name])) for name in names}

    def _stored(self, host: str) -> Iterator[Account]:
        """A damaged file counts as a missing one, and setup writes it anew."""
        for file in sorted((self._home / _FOLDER).glob(f"{host}.*.json")):
            with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
                account = Account(**json.loads(file.read_bytes()))
                locators, at = self._locators(host, account.locators), account.set_up_at
                if self._file(account) == file:
                    yield replace(account, locators=locators, set_up_at=at and float(at))

    def _earlier_locators(self) -> Environment:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads((self._home / _OF_RELEASE_ONE).read_bytes())["locators"]
            return {name: path for name, path in stored.items() if isinstance(path, str)}
        return {}

    def _file(self, account: Account) -> Path:
        return self._home / _FOLDER / f"{account.host}.{account.name}.json"

    def _write(self, account: Account) -> None:
        file = self._file(account)
        private.make_folder(self._home)
        private.make_folder(file.parent)
        with replacing(file, draft_name=f".{os.getpid()}", is_private=True) as draft:
            draft.write_text(json.dumps(asdict(account)))
