"""Naming an account: `HOST:ACCOUNT` as the operator types it, and the name that a folder gets."""

import re
from collections.abc import Collection, Iterable, Sequence

from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.text import quoted, suggestion

DEFAULT = "default"
"""The account in the folder that a host uses when no variable names another."""

_MAX_NAME = 32
_NAME = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{_MAX_NAME + 7}}}")
_SAYS_NOTHING = ("config", "home", "code", "cli", "local", "share", "data")


def split(typed: str, hosts: Sequence[str] = VENDORS) -> tuple[str, str]:
    """The host, and the account if one is named."""
    host, colon, name = (each.strip() for each in typed.lower().partition(":"))
    if host not in hosts:
        advice = suggestion(host, hosts) or f" Use one of {', '.join(hosts)}, or HOST:ACCOUNT."
        raise Refusal("unknown", f"There is no host {quoted(host, 40)}.{advice}")
    if colon and host not in VENDORS:
        raise Refusal("invalid", f"{host} has no accounts. Leave out the colon and what follows.")
    if colon and not _NAME.fullmatch(name):
        way_out = "`crewline usage` lists them."
        raise Refusal("invalid", f"{quoted(name, 40)} is no account's name. {way_out}")
    return host, name


def joined(host: str, name: str) -> str:
    """What `split` reads."""
    return f"{host}:{name}" if name else host


def label(host: str, name: str) -> str:
    """For people, most of whom have one account and need not hear of it."""
    return joined(host, "" if name == DEFAULT else name)


def check_one_each(choices: Iterable[tuple[str, str]]) -> None:
    """A list that Crewline picks from by itself may not lead from one account to another."""
    first: dict[str, str] = {}
    for host, name in choices:
        if first.setdefault(host, name) != name:
            raise Refusal(
                "invalid",
                f"{joined(host, first[host])} and {joined(host, name)} may be two accounts of one "
                "vendor, between which Crewline never changes by itself. Name one.",
            )


def name_for(host: str, folder: str, taken: Collection[str]) -> str:
    """The last part of its path that tells it apart: `work` for `.HOST-work` or `work/.HOST`."""
    parts = (re.findall("[a-z0-9]+", each) for each in reversed(folder.lower().split("/")))
    telling = ([word for word in words if word not in (host, *_SAYS_NOTHING)] for words in parts)
    name = "-".join(next(filter(None, telling), ["other"]))[:_MAX_NAME]
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 4))
    return next(each for each in (name, *numbered) if each not in taken and each != DEFAULT)
