"""The templates of a brief, which the operator may edit."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from crewline.core.redaction import redacted
from crewline.core.text import inert, one_line

if TYPE_CHECKING:
    from jinja2 import Template

TEMPLATES = ("brief.md", "narrative.md")
MAX_TEMPLATE_BYTES = 64 * 1024
MAX_TEXT = 1024 * 1024
_BLANK_LINES = re.compile(r"\n{3,}")


def default_template(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def filled(name: str, home: Path, values: Mapping[str, object]) -> tuple[str, str]:
    """The text, and a warning if the operator's own template could not be used for it."""
    own = home / "templates" / name
    warning = ""
    if own.is_file():
        try:
            return _render(_read(own), values), ""
        except Exception as error:  # noqa: BLE001 - no fault in a template may cost a brief
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            warning = f"{own}{line} was not used: {one_line(str(error))[:200]}. Mend or delete it."
    return _render(default_template(name), values), warning


def _read(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_TEMPLATE_BYTES + 1)
    if len(data) > MAX_TEMPLATE_BYTES:
        raise ValueError(f"it is over {MAX_TEMPLATE_BYTES:,} bytes")
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def _render(template: str, values: Mapping[str, object]) -> str:
    text = _compiled(template).render(values)
    if not text.strip():
        raise ValueError("it is empty")
    return _BLANK_LINES.sub("\n\n", inert(redacted(text[:MAX_TEXT]))).strip() + "\n"


@lru_cache(maxsize=4)
def _compiled(template: str) -> "Template":
    # Only now: most hubs never write a brief, and would carry Jinja for nothing.
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    environment.filters |= {"quote": _quote, "bullets": _bullets}
    return environment.from_string(template)


def _quote(text: str, mark: str = ">") -> str:
    """No line of it can then pass for a heading."""
    lines = inert(text.replace("\r\n", "\n")).splitlines()
    return "\n".join(f"{mark} {line}" for line in lines)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items)
