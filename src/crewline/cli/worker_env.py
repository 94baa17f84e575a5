"""Giving workers what only the operator's terminal has."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from crewline.bridge.home import Home
from crewline.cli.calling import Record
from crewline.cli.terminal import warn
from crewline.client import Operations
from crewline.core.errors import Refusal
from crewline.core.hosts import set_in
from crewline.core.text import listed
from crewline.workers import variables
from crewline.workers.variables import PASSED, WITHHELD


@dataclass(frozen=True, slots=True)
class Lack:
    """Variables for one purpose that this terminal has, and that workers may not have."""

    purpose: str
    names: list[str]
    deciding: Sequence[str] = ()
    """Those that choose a provider or a model."""

    @property
    def stops_workers(self) -> bool:
        return any(name in self.deciding for name in self.names)

    def __str__(self) -> str:
        stop = ", and so won't start" if self.stops_workers else ""
        return f"lack this terminal's {', '.join(self.names)} (for {self.purpose}){stop}"


def share_environment(operations: Operations) -> None:
    """Keep this terminal's PATH, and its values of `workers.env`. An agent's shell shares none."""
    from pathlib import Path

    from crewline.accounts.book import AccountBook
    from crewline.hosts import registry
    from crewline.workers import environment

    if (names := _passed(operations)) is None:
        return
    home = Path(Home().path)
    try:
        missing = environment.share(home, names, AccountBook(home, registry.HOSTS))
    except OSError as error:
        warn(f"Can't write {home / environment.FILE}: {error.strerror}. It is unchanged.")
        return
    if missing:
        warn(f"Workers have no value for {listed(missing)}. {environment.SHARE} where that is set.")


def well_known(hosts: Iterable[str] = ()) -> list[Lack]:
    """All that this terminal has for any host, and for those named or else those on PATH."""
    import shutil

    from crewline.hosts import registry

    found = []
    for host in (registry.HOSTS[each] for each in hosts or filter(shutil.which, registry.HOSTS)):
        own = variables.of_host(os.environ, host.variables)
        found.append(Lack(host.title, own, variables.deciding(host.variables, own)))
    for purpose, names in variables.FOR_ANY_HOST.items():
        found.append(Lack(purpose, set_in(os.environ, names)))
    return [each for each in found if each.names]


class Offer:
    """To pass on what workers lack. Nothing is passed but on a typed yes."""

    def __init__(self, operations: Operations, hosts: Iterable[str] = ()) -> None:
        self._operations = operations
        self._wanted = well_known(hosts)
        self._settings: dict[str, list[str]] = {}
        if self._wanted and _passed(operations) is None:
            self._wanted = []  # an agent's shell has its host's variables, not the operator's
        if self._wanted:
            values = {r["key"]: r["value"] for r in operations.call("settings.list", list[Record])}
            self._settings = {key: values[key] for key in (PASSED, WITHHELD)}

    def lacks(self) -> Iterator[Lack]:
        """Each name once, and none on which the operator has decided."""
        shown: set[str] = set()
        for each in self._wanted:
            decided = shown.union(*self._settings.values())
            if names := [name for name in each.names if name not in decided]:
                shown.update(names)
                yield replace(each, names=names)

    def way_out(self, names: list[str]) -> str:
        passing, withholding = (variables.adding(*each, names) for each in self._settings.items())
        return f"To pass on: {passing}. To go without: {withholding}."

    def ask(self) -> None:
        """In a terminal only."""
        for lack in self.lacks() if sys.stdin.isatty() and sys.stderr.isatty() else ():
            question = "Pass on? Their shell can read the values. [y/n, or Enter for not now] "
            print(f"Workers {lack}.\n{question}", end="", file=sys.stderr, flush=True)
            answer = sys.stdin.readline(100).strip().lower()
            if key := {"y": PASSED, "yes": PASSED, "n": WITHHELD, "no": WITHHELD}.get(answer):
                self._settings[key] += lack.names
                value = ",".join(self._settings[key])
                self._operations.call("settings.set", object, key=key, value=value, project=False)
                share_environment(self._operations)

    def tell(self) -> None:
        if lacks := list(self.lacks()):
            names = [name for each in lacks for name in each.names]
            warn(*(f"Workers {each}." for each in lacks), self.way_out(names))


def offer_and_share(
    operations: Operations,
    hosts: Iterable[str] = (),
    *,
    may_ask: bool = True,
    as_json: bool = False,
) -> None:
    """Before workers start. With `--json` nothing is said, and one that can't start says why."""
    if not as_json:
        offer = Offer(operations, hosts)
        if may_ask:
            offer.ask()
        offer.tell()
    share_environment(operations)


def _passed(operations: Operations) -> list[str] | None:
    """None in an agent's shell."""
    try:
        return operations.call("worker.variables", list[str])
    except Refusal as refusal:
        if refusal.code == "not_allowed":
            return None
        raise
