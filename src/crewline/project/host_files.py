"""A repository's configuration for a host that, headless, reads it without asking for trust."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from crewline.project.files import Source

_HARMLESS = {"$schema", "model", "small_model", "theme", "attribution", "includeCoAuthoredBy"}
_NARROWING = {"deny", "ask"}
# A backslash could spell any of the others.
_POWERS = re.compile(r"hooks|tools|permission|mcp|\\", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class HostFiles:
    host: str
    patterns: tuple[str, ...]

    def paths(self, checkout: str) -> list[str]:
        found = (path for pattern in self.patterns for path in Path(checkout).glob(pattern))
        return sorted({str(path.relative_to(checkout)) for path in found if not path.is_dir()})

    def asks(self, source: Source, project_id: str) -> list[str]:
        if _is_harmless(source):
            return []
        return [f"configuring workers on {self.host}, which may run its code or widen permissions"]


def _is_harmless(source: Source) -> bool:
    text = source.data.decode("utf-8-sig", errors="replace").lstrip()
    if source.path.endswith(".md"):
        return not (text.startswith("---") and _POWERS.search(text[3:].partition("\n---")[0]))
    try:
        settings = json.loads(text)
        rules = settings.pop("permissions", {})
        return bool(settings.keys() <= _HARMLESS and rules.keys() <= _NARROWING)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return False
