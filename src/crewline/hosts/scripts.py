"""The JavaScript that plugins are made of."""

import re
from importlib.resources import files

_IMPORT = re.compile(r"^import (?:.* from )?'(\.\.?)/(.+)'\n", re.MULTILINE)


def bundled(package: str, name: str) -> str:
    """A host's script as one file, with its imports from its own package or this one in place."""

    def imported(found: re.Match[str]) -> str:
        return _source(package if found[1] == "." else __package__, found[2]) + "\n"

    return _IMPORT.sub(imported, _source(package, name))


def _source(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")
