"""Editing the user's config.toml so that every byte that is not ours stays as it is."""

import tomllib
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from crewline.hosts.changes import Change, Step, read_text, unreadable
from crewline.hosts.transcripts import at

Keys = tuple[str, ...]

_MARK = "# Crewline:"
_WAS_EMPTY = " (this file was empty)"
_BOM = "\ufeff"


class Config:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._original = read_text(path)
        self._text = self._original.removeprefix(_BOM)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._data = self._parsed(self._text)

    def get(self, *keys: str) -> Any:
        return at(self._data, *keys)

    def table(self, *keys: str) -> dict[str, Any]:
        for depth in range(1, len(keys) + 1):
            if not isinstance(self.get(*keys[:depth]), dict | None):
                raise unreadable(self.path, f"{'.'.join(keys[:depth])} is not a table")
        return self.get(*keys) or {}

    @property
    def content(self) -> str:
        return (_BOM if self._original.startswith(_BOM) else "") + self._text

    def changes(self) -> list[Step]:
        content = self.content
        if content == self._original:
            return []
        is_gone = not (content or self.path.is_symlink() or _WAS_EMPTY in self._original)
        return [Change(self.path, None if is_gone else content, is_users=True)]

    def add_default(self, key: str, value: int, why: str) -> None:
        """A top-level key, unless the user has set it. Its comment marks it as ours."""
        if self.get(key) is None:
            note = _WAS_EMPTY if self.path.exists() and not self._original else ""
            self._become(f"{key} = {value} {_MARK} {why}{note}{self._newline}{self._text}")

    def remove_default(self, key: str, value: int) -> None:
        lines = self._text.splitlines(keepends=True)
        ours = f"{key} = {value} {_MARK}"
        self._become("".join(line for line in lines if not line.startswith(ours)))

    def update(self, keys: Keys, values: Mapping[str, object]) -> None:
        if values.items() <= self.table(*keys).items():
            return
        if self.get(*keys) is None and self._append(keys, values):
            return
        document = table = self._document()
        for key in keys:
            table = table.setdefault(key, tomlkit.inline_table())
        table.update(values)
        self._become(document.as_string())

    def remove(self, keys: Keys) -> None:
        if self.get(*keys) is None:
            return
        document = parent = self._document()
        for key in keys[:-1]:
            parent = parent[key]
        table = parent[keys[-1]]
        marker = uuid.uuid4().hex
        if isinstance(table, Table) and not table.is_super_table():
            # Deleting it whole would take along the comments that head the user's next table.
            for key in list(table):
                del table[key]
            table.comment(marker)
        if marker not in document.as_string():
            del parent[keys[-1]]
        kept: list[str] = []
        for line in document.as_string().splitlines(keepends=True):
            if marker not in line:
                kept.append(line)
            elif kept and not kept[-1].strip():
                kept.pop()
        self._become(self._with_same_ending("".join(kept)))

    def _append(self, keys: Keys, values: Mapping[str, object]) -> bool:
        """False if its parent is an inline table, which no later header may extend."""
        header = ".".join(tomlkit.key(key).as_string() for key in keys)
        gap = "\n\n" if self._ends_mid_line else "\n"
        block = f"{gap}[{header}]\n{tomlkit.dumps(values)}".replace("\n", self._newline)
        text = self._with_same_ending(self._text + block)
        try:
            self._data, self._text = tomllib.loads(text), text
        except tomllib.TOMLDecodeError:
            return False
        return True

    @property
    def _ends_mid_line(self) -> bool:
        return self._text[-1:] not in ("", "\n")

    def _with_same_ending(self, text: str) -> str:
        return text.removesuffix(self._newline) if self._ends_mid_line else text

    def _document(self) -> Any:
        try:
            return tomlkit.parse(self._text)
        except TOMLKitError as error:
            raise unreadable(self.path, error) from None

    def _become(self, text: str) -> None:
        self._data, self._text = self._parsed(text), text

    def _parsed(self, text: str) -> dict[str, Any]:
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise unreadable(self.path, error) from None
