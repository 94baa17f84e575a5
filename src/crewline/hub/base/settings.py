"""The settings file: read when it changes, edited with its comments kept, never trusted blindly."""

import codecs
import logging
import os
import tomllib
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomlkit

from crewline.core import settings
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.settings import Value
from crewline.hub.base.signals import POLICY

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 256 * 1024
_LAST_GOOD = "settings.last_good"


@dataclass(frozen=True, slots=True)
class Layers:
    everywhere: dict[str, Value] = field(default_factory=dict)
    by_project: dict[str, dict[str, Value]] = field(default_factory=dict)


class Settings:
    def __init__(self, hub: "Hub", path: Path, known: settings.Known) -> None:
        self.known = known
        self._defaults = {key: each.default for key, each in known.items()}
        self._hub = hub
        self.path = path
        self.problem = ""
        self._layers = Layers()
        self._stamp: tuple[int, ...] | None = None

    def refresh(self) -> None:
        """Follow the file. While it is damaged the last good settings hold, across restarts too."""
        stamp = _stamp(self.path)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        last_good = self._hub.facts.get(_LAST_GOOD) or ""
        try:
            text = self._read()
            self._layers, self.problem = self._parse(text), ""
        except Refusal as refusal:
            self._layers = self._parse(last_good)
            self.problem = f"{refusal.reason} Until it is mended the last good settings hold."
            log.warning("%s", self.problem)
        else:
            if text != last_good:
                self._hub.transactions.soon(lambda: self._hub.facts.put(_LAST_GOOD, text))
        self._hub.signals.fire(POLICY)
        for extension in self._hub.extensions:
            extension.settings_changed()

    def sources(self, agent: Agent | None) -> list[tuple[str, Mapping[str, Value]]]:
        """The layers that apply to an agent, the strongest first."""
        shared = [("global", self._layers.everywhere), ("default", self._defaults)]
        if agent is None:
            return [*shared]
        session = self._hub.presence.session_of(agent.id)
        project = self._layers.by_project.get(self._hub.places.root(agent.project_id), {})
        return [
            ("environment", session.overrides if session else {}),
            ("project", project),
            *shared,
        ]

    def value(self, key: str, agent: Agent | None = None) -> Value:
        for _, values in self.sources(agent):
            if key in values:
                return values[key]
        raise KeyError(key)

    def everywhere(self, key: str, environment: Mapping[str, str]) -> list[Value]:
        """Each value that it has in some project, or in that environment."""
        layers = (
            settings.from_environment(self.known, environment),
            *self._layers.by_project.values(),
        )
        return [self.value(key), *(layer[key] for layer in layers if key in layer)]

    def number(self, key: str, agent: Agent | None = None) -> int:
        return int(str(self.value(key, agent)))

    def items(self, key: str, agent: Agent | None = None) -> list[str]:
        value = self.value(key, agent)
        assert isinstance(value, list)
        return value

    def policy(self, name: str, agent: Agent) -> str:
        if agent.is_operator:
            return settings.SETTINGS[f"policy.{name}"].choices[-1]
        return agent.policy.get(name) or str(self.value(f"policy.{name}", agent))

    def change(self, key: str, typed: str | None, project_root: str | None) -> None:
        """Set a key or, with None, reset it."""
        setting = settings.find(self.known, key, for_project=project_root is not None)
        value = None if typed is None else setting.read(typed)
        try:
            text = self._read()
            self._parse(text)
        except Refusal as refusal:
            raise Refusal("invalid", f"{refusal.reason} Mend it first; it is unchanged.") from None
        document = tomlkit.parse(text)
        scope = ["projects", _spelling(document, project_root)] if project_root else []
        _edit(document, [*scope, *setting.key.split(".")], value)
        edited = tomlkit.dumps(document)
        self._parse(edited)
        self._write(edited)
        self.refresh()

    def _read(self) -> str:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
            if len(data) > MAX_FILE_BYTES:
                raise ValueError(f"it is over {MAX_FILE_BYTES:,} bytes")
            is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
        except FileNotFoundError:
            return ""
        except (OSError, ValueError) as error:
            raise Refusal("invalid", f"Can't read {self.path} as UTF-8 text: {error}.") from None
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _parse(self, text: str) -> Layers:
        try:
            table = tomllib.loads(text)
            projects = table.pop("projects", {})
            if not isinstance(projects, dict) or not all(
                isinstance(each, dict) and root.startswith(("/", "~"))
                for root, each in projects.items()
            ):
                raise ValueError('a project is a table such as [projects."/path/to/it".guard]')
            by_project = {
                _real(root): settings.from_table(self.known, each, for_project=True)
                for root, each in projects.items()
            }
            return Layers(settings.from_table(self.known, table, for_project=False), by_project)
        except (ValueError, RecursionError) as error:
            raise Refusal("invalid", f"{self.path} is not valid: {error}.") from None
        except Refusal as refusal:
            raise Refusal("invalid", f"{self.path} is not valid. {refusal.reason}") from None

    def _write(self, text: str) -> None:
        target = self.path.resolve()  # it may be a link into the user's dotfiles
        draft = target.with_name(target.name + ".draft")
        try:
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise Refusal("full", f"Can't write {target}: {error}. It is unchanged.") from None


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _real(root: str) -> str:
    return os.path.realpath(os.path.expanduser(root))


def _spelling(document: Mapping[str, Any], root: str) -> str:
    return next((each for each in document.get("projects", {}) if _real(each) == root), root)


def _edit(table: MutableMapping[str, Any], path: list[str], value: Value | None) -> None:
    key, *rest = path
    for each in table:
        # A quoted key, as in "guard.enabled" = false, spells several parts of the path at once.
        spellings = (each, each.strip().lower().replace("-", "_"))
        if ".".join(path) in spellings:
            key, rest = each, []
            break
        if path[0] in spellings:
            key = each
    if not rest:
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
    elif key in table:
        _edit(table[key], rest, value)
    elif value is not None:
        nested: Any = value
        for part in reversed(rest):
            nested = {part: nested}
        table[key] = nested
