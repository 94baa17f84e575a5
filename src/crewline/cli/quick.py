"""Running a plain command line without Typer, which takes longer to load than most commands run.

Only the command's own module is loaded. A line that is not plainly right is left to Typer, so help,
completion and every complaint about a line are Typer's alone.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from inspect import Parameter, signature
from typing import Any, NoReturn

from crewline.bridge.connection import HubUnavailable
from crewline.cli.arguments import Group
from crewline.cli.light_typer import Function, declaration
from crewline.cli.running import run
from crewline.core.errors import Refusal
from crewline.core.text import storable

AMONG_COMMANDS = {
    "agents": ("peers", "agent", "policy"),
    "approvals": ("approve",),
    "attention": ("needs", "answer", "log"),
    "briefs": ("briefs", "handoff"),
    "cleaning": ("clean",),
    "continuing": ("continue", "sessions"),
    "dashboard": ("dashboard",),
    "doctor": ("doctor",),
    "init": ("init",),
    "mail": ("send", "inbox", "mail", "guard"),
    "report": ("report",),
    "rooms": ("room", "notes"),
    "runs": ("run", "runs"),
    "search": ("search",),
    "setup": ("setup", "uninstall"),
    "tasks": ("tasks", "task"),
    "work": ("work",),
}
"""Modules, and the names in their `commands`. A command that is not listed only starts slowly."""
WHOLE_GROUPS = {
    "hub": "hub",
    "leases": "leases",
    "notify": "notify",
    "pair": "pairs",
    "pipeline": "pipelines",
    "projects": "projects",
    "settings": "settings",
    "team": "teams",
    "usage": "usage",
    "watch": "watch",
    "worker": "workers",
}
"""Names that stand for all of a module's `commands`."""

_ONLY_FOR_HELP = {"help", "metavar", "hidden", "show_default"}
_NUMBERS = {int: r"[0-9]{1,15}", float: r"[0-9]{1,15}(\.[0-9]{1,15})?"}
_KINDS: dict[object, type] = {
    written: kind for kind in (str, int, float, list[str]) for written in (kind, kind | None)
} | {bool: bool}


class _NotPlain(Exception):
    pass


class _Slot:
    """A parameter of a command. An argument has no flags."""

    def __init__(self, parameter: Parameter) -> None:
        written, declared = declaration(parameter.annotation) or _leave_to_typer()
        self.name, self.default = parameter.name, parameter.default
        self.kind = _KINDS.get(written) or _leave_to_typer()
        self.flags = declared.names
        is_switch = self.flags and self.default is False and "/" not in "".join(self.flags)
        if declared.details.keys() - _ONLY_FOR_HELP or (self.kind is bool and not is_switch):
            _leave_to_typer()
        if declared.kind == "Option" and not self.flags:
            self.flags = (f"--{self.name.replace('_', '-')}",)

    def value(self, words: list[str]) -> object:
        if not words:
            if self.default is Parameter.empty:
                _leave_to_typer()
            return None if self.default is None else self.kind(self.default)
        if self.kind in _NUMBERS and not re.fullmatch(_NUMBERS[self.kind], words[-1]):
            _leave_to_typer()
        return words if self.kind == list[str] else self.kind(words[-1])


def read(words: Sequence[str]) -> Callable[[], object] | None:
    """The command with its arguments, or None if the line is for Typer."""
    is_text = all(word == storable(word) for word in words)
    if not words or "--help" in words or not is_text or "_CREWLINE_COMPLETE" in os.environ:
        return None
    try:
        return _within(*_first_group(words))
    except _NotPlain:
        return None


def main(command: Callable[[], object]) -> None:
    def guarded() -> None:
        try:
            command()
        except (Refusal, HubUnavailable):
            raise
        except (Exception, KeyboardInterrupt) as problem:  # noqa: BLE001
            _end_as_typer_does(problem)

    run(guarded)


def _first_group(words: Sequence[str]) -> tuple[Group, Sequence[str]]:
    among = next((module for module, names in AMONG_COMMANDS.items() if words[0] in names), None)
    module = among or WHOLE_GROUPS.get(words[0]) or _leave_to_typer()
    return import_module(f"crewline.cli.{module}").commands, words if among else words[1:]


def _within(group: Group, words: Sequence[str]) -> Callable[[], object]:
    if group.listing and list(words) in ([], ["--json"]):
        return partial(group.listing, bool(words))
    found = group.plain.get(words[0]) if words else None
    if isinstance(found, Group):
        return _within(found, words[1:])
    command = found or _leave_to_typer()
    return partial(command, **_arguments(command, iter(words[1:])))


def _arguments(command: Function, words: Iterator[str]) -> dict[str, Any]:
    slots = [_Slot(each) for each in signature(command).parameters.values()]
    options = {flag: slot for slot in slots for flag in slot.flags}
    unfilled = [slot for slot in slots if not slot.flags]
    if any(slot.kind == list[str] for slot in unfilled[:-1]):
        _leave_to_typer()
    given: dict[_Slot, list[str]] = {slot: [] for slot in slots}
    for word in words:
        flag, has_value, value = word.partition("=") if word.startswith("--") else (word, "", "")
        slot = options.get(flag)
        if not _is_flag(word) and unfilled:
            slot, value = unfilled[0] if unfilled[0].kind == list[str] else unfilled.pop(0), word
        elif slot is None or (has_value and (slot.kind is bool or not value)):
            _leave_to_typer()
        elif slot.kind is bool:
            value = flag
        elif not has_value and _is_flag(value := next(words, "--")):
            _leave_to_typer()
        given[slot].append(value)
    return {slot.name: slot.value(each) for slot, each in given.items()}


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _leave_to_typer() -> NoReturn:
    raise _NotPlain


def _end_as_typer_does(problem: BaseException) -> None:
    """Ctrl-C, a closed pipe and an aborted prompt each have their message and exit code there."""
    import typer

    def fail() -> None:
        raise problem

    app = typer.Typer()
    app.command()(fail)
    typer.main.get_command(app)([], prog_name="crewline")
